"""`judge3d geometry`: distances between two files, or between the files of two folders that share a name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from judge3d.assets import SUFFIXES
from judge3d.assets.formats import PREFERENCE
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import Prompt, Sample, Status
from judge3d.core.settings import BY_FORMAT, Settings
from judge3d.core.text import file_name, id_key, one_line
from judge3d.inputs.discovery import asset_files
from judge3d.inputs.references import ReferenceSet
from judge3d.io.outputs import OutputFolder
from judge3d.pipeline.metric_table import Material, make_metrics
from judge3d.pipeline.run import Evaluation
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.writing import signatures_of, warn_of_faults
from judge3d.results import folder
from judge3d.results.summary import summarise

_ANY_SHAPE = re.compile(
    r"(raw|textured)?_?(model|mesh|shape|scene|points?_?(cloud)?|output|result|pred|gt)(_normalized)?"
)


def geometry(
    predicted: str | Path,
    reference: str | Path,
    out: str | Path | None = None,
    *,
    progress: Progress = no_progress,
    **settings: Any,
) -> dict[str, Any]:
    """`scores` are the means over the pairs, and `items` has each pair's own."""
    ours, theirs = Path(predicted).expanduser(), Path(reference).expanduser()
    if settings.get("up") and not settings.get("reference_up"):  # here it speaks of the predicted shapes alone
        settings["reference_up"] = BY_FORMAT
    toolkit = Toolkit(Settings.parse(settings | {"metrics": "geometry"}))
    samples = _samples(ours, theirs)
    output = OutputFolder(Path(out).expanduser(), "geometry") if out else None
    if output:
        output.check(["scores.csv"])
    references = ReferenceSet(samples, [], None, toolkit.settings, toolkit.cache)
    metrics = make_metrics(toolkit, Material(references=references))
    evaluation = Evaluation(samples, ours if ours.is_dir() else None, [], toolkit, progress, metrics)
    rows = evaluation.rows()
    if all(row.score is None for row in rows):
        first = next((row for row in rows if row.status != Status.MISSING), rows[0])
        raise RunError(f"cannot measure {first.sample.path}: {first.reason}.")
    signatures, records = signatures_of(toolkit, metrics, rows), folder.sample_records(rows)
    results = summarise(rows, signatures, "files")["results"]
    if output:
        clouds = {
            f"{file_name(record['prompt'])}-{side}.ply": toolkit.cache.file(name)
            for record in records
            for side, name in record["metrics"]["chamfer_l1"].get("files", {}).items()
        }
        output.write(_Files({"scores.csv": folder.scores_csv(rows).encode(errors="replace"), **clouds}))
    warn_of_faults(rows)
    warn_of("No predicted shape, so in no mean", [sample.prompt.text for sample in samples if not sample.path])
    return {
        "scores": {result["metric"]: result["mean"] for result in results},
        "signature": metrics[0].signature,
        "results": results,
        "items": [_item(record) for record in records],
        "unscored": sum(row.status == Status.UNSCORED for row in rows),
        "out": str(output.root) if output else None,
    }


def _samples(predicted: Path, reference: Path) -> list[Sample]:
    for path in (predicted, reference):
        if not path.exists():
            raise RunError(f"there is no file or folder {path}.")
    if predicted.is_dir() != reference.is_dir():
        raise RunError(f"of {predicted} and {reference}, one is a folder. Name two files, or two folders.")
    method = one_line(predicted.resolve().name)
    if not predicted.is_dir():
        return [Sample("", Prompt(one_line(predicted.stem)), path=predicted, reference=reference)]
    ours, theirs = _by_name(predicted), _by_name(reference)
    if not ours.keys() & theirs.keys():
        examples = " and ".join(repr(min(side.values())[0]) for side in (ours, theirs))
        raise RunError(f"no shape in {predicted} has the name of one in {reference}; they have {examples}.")
    nothing = "", None
    return [
        Sample(method, Prompt(name), path=ours.get(key, nothing)[1], reference=theirs.get(key, nothing)[1])
        for key, (name, _) in sorted((ours | theirs).items())
    ]


def _by_name(root: Path) -> dict[str, tuple[str, Path]]:
    """Each shape's name and file. `chair/model.obj` is `chair`, if it is alone in its folder."""
    files = [path for path in asset_files(root) if not path.is_dir()]
    stems = defaultdict(set)
    for path in files:
        stems[path.parent].add(path.stem)
    named: dict[str, tuple[str, Path]] = {}
    for path in sorted(files, key=lambda path: PREFERENCE.index(path.suffix.lower())):
        nameless = _ANY_SHAPE.fullmatch(path.stem.lower()) or path.stem == path.parent.name
        alone = nameless and path.parent != root and len(stems[path.parent]) == 1
        name = one_line((path.parent if alone else path.with_suffix("")).relative_to(root).as_posix())
        earlier, first = named.setdefault(id_key(name), (name, path))
        if earlier != name:
            raise RunError(f"{first} and {path} have the same name but for case, punctuation or zeros. Rename one.")
    if not named:
        raise RunError(f"{root} holds no shape. These are read: {', '.join(SUFFIXES)}.")
    warn_of("Passed over for another format", map(str, sorted(set(files) - {path for _, path in named.values()})))
    return named


def _item(record: Mapping[str, Any]) -> dict[str, Any]:
    first = record["metrics"]["chamfer_l1"]
    return {
        "name": record["prompt"],
        "predicted": record["path"],
        "reference": record.get("reference"),
        **{key: first.get(key) for key in ("status", "reason", "flags", "points", "unit", "floor")},
        "scores": {name: result["score"] for name, result in record["metrics"].items()},
        "floors": {name: result["floor"] for name, result in record["metrics"].items() if "floor" in result},
    }


class _Files(Mapping[str, bytes]):
    """Reads each file when it is asked for, so that thousands need not be held at once."""

    def __init__(self, sources: Mapping[str, bytes | Path | None]) -> None:
        self._sources = {name: source for name, source in sources.items() if source is not None}

    def __getitem__(self, name: str) -> bytes:
        source = self._sources[name]
        return source if isinstance(source, bytes) else source.read_bytes()

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)
