"""Reading a run folder back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from judge3d.assets import AssetFile
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.notices import warn_of
from judge3d.core.records import Orientation, Prompt, PromptPicture, Row, Sample, Source, StatedSize, Status
from judge3d.results.folder import FORMAT, PICTURES_FORMAT
from judge3d.results.migrations import metrics_from_signatures
from judge3d.results.records import MetricRecord, SampleRecord, columns_of, metrics_from_json
from judge3d.results.selections import selections_of
from judge3d.results.sets import SetRecord, sets_from_json

_FACTS = ("representation", "grid_level", "declared_up")


class _WrittenFormat(BaseModel):
    format: int


class _WrittenSettings(BaseModel):
    protocol: str
    grid_level: float | None


class _WrittenSummary(BaseModel):
    judge3d: str
    suite: str
    assets: Path
    settings: _WrittenSettings
    signatures: dict[str, str]
    orientations: list[Any]
    inapplicable: dict[str, str] = {}


class _WrittenRow(BaseModel):
    """Every further key is the metric's evidence."""

    model_config = ConfigDict(extra="allow")

    score: float | None
    status: Status
    reason: str
    flags: tuple[str, ...]


class _WrittenMembership(BaseModel):
    status: Status
    reason: str
    flags: tuple[str, ...]


class _WrittenImage(BaseModel):
    path: Path | None
    digest: str
    attachment: str | None


class _WrittenSample(BaseModel):
    method: str
    group: str
    prompt: str
    id: str | None
    sample: str
    path: Path | None
    up: str | None
    digest: str | None
    contents: str | None = None
    image: _WrittenImage | None = None
    source: Path | None = None
    reference: Path | None = None
    size: str | None = None
    checked_up: str | None = None
    metrics: dict[str, _WrittenRow]
    sets: dict[str, _WrittenMembership] = {}


@dataclass(frozen=True)
class StoredRun:
    """A run folder as it was read.

    Attributes:
        version: The version of judge3d that wrote it.
        assets: Where the assets were when they were scored.
        moved_to: Where the assets are now, if the user said that they have moved.
        inapplicable: The columns that were left out since they are meant for none of its assets, each with the reason.
    """

    root: Path
    version: str
    suite: str
    protocol: str
    grid_level: float | None
    metrics: list[MetricRecord]
    samples: list[SampleRecord]
    orientations: list[Orientation]
    assets: Path
    moved_to: Path | None
    inapplicable: dict[str, str]
    sets: list[SetRecord]

    @property
    def selections(self) -> dict[str, str]:
        """The rule by which each method's assets were chosen from among others, for the methods that have one."""
        return selections_of([*self.metrics, *(record.metric for record in self.sets)])

    def where_now(self, path: Path) -> Path:
        """Return the present path of a file that the run recorded, which may have moved with the assets."""
        if self.moved_to and path.is_relative_to(self.assets):
            return self.moved_to / path.relative_to(self.assets)
        return path

    def asset(self, record: SampleRecord) -> AssetFile:
        """Return the very asset that was scored. Raise SampleError if it is gone or has changed."""
        path = record.sample.path
        if path is None or record.digest is None:
            raise Unscorable("the run could not read this asset")
        path = self.where_now(path)
        if not path.exists():
            raise Unscorable(f"there is no file {path}; if the assets have moved, name their folder with --assets")
        asset = AssetFile(path, record.sample.up, self.moved_to or self.assets, self.grid_level)
        # Run folders of the first release hold no `contents`.
        if asset.recorded_digest != record.digest or record.contents not in (None, asset.contents_digest):
            raise Unscorable(f"{path} has changed since it was scored; run again")
        return asset


def read_run(root: Path, moved_to: Path | None = None) -> StoredRun:
    """Return the run in a folder. Raise RunError if the folder holds none, or is damaged."""
    _require_summary(root)
    tree = read_json(root / "summary.json", PICTURES_FORMAT)
    with _undamaged(root / "summary.json"):
        summary = _WrittenSummary.model_validate(tree)
        metrics = (
            metrics_from_json(tree["metrics"]) if "metrics" in tree else metrics_from_signatures(summary.signatures)
        )
        sets = sets_from_json(tree.get("sets", []))
    with _undamaged(root / "samples.jsonl"), (root / "samples.jsonl").open("rb") as lines:
        samples = [_sample_record(json.loads(line)) for line in lines if line.strip()]
        columns = columns_of(metrics).keys()
        expected = set(columns), {record.metric.name for record in sets}
        if not samples or any((set(record.rows), set(record.memberships)) != expected for record in samples):
            raise ValueError("its scores are not those that summary.json lists")
    return StoredRun(
        root=root,
        version=summary.judge3d,
        suite=summary.suite,
        protocol=summary.settings.protocol,
        grid_level=summary.settings.grid_level,
        metrics=metrics,
        samples=samples,
        orientations=summary.orientations,
        assets=summary.assets,
        moved_to=moved_to,
        inapplicable=summary.inapplicable,
        sets=sets,
    )


def _require_summary(root: Path) -> None:
    if (root / "summary.json").is_file():
        return
    if (root / ".judge3d-report.json").is_file():
        raise RunError(f"{root} holds only a report. Name the runs that it was made from.")
    if (root / ".judge3d-run.json").is_file():
        raise RunError(f"{root} is not whole: its run was stopped while it wrote there. Run again: scores are cached.")
    raise RunError(f"{root} is not a run folder: it has no summary.json. `judge3d run --out DIR` makes one.")


def _sample_record(tree: Any) -> SampleRecord:
    written = _WrittenSample.model_validate(tree)
    picture = PromptPicture(written.image.digest, written.image.path) if written.image else None
    is_edit = "source" in tree and bool(written.prompt or picture)
    prompt = Prompt(written.prompt, written.group, written.id, picture, is_edit)
    source = Source(written.source) if written.source else None
    sample = Sample(
        written.method,
        prompt,
        written.sample,
        written.path,
        written.up,
        written.reference,
        source=source,
        size=StatedSize(written.size, "samples.jsonl") if written.size else None,
        checked_up=written.checked_up,
    )
    rows = {
        name: Row(sample, name, row.score, row.status, row.reason, row.flags, row.model_extra or {})
        for name, row in written.metrics.items()
    }
    facts = {key: tree[key] for key in _FACTS if tree.get(key) is not None}
    input_picture = written.image.attachment if written.image else None
    memberships = {
        name: Row(sample, name, None, row.status, row.reason, row.flags) for name, row in written.sets.items()
    }
    return SampleRecord(
        sample, rows, written.digest, written.contents, facts, tree.get("pictures"), input_picture, memberships
    )


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else brief(error)
        raise RunError(f"{path} is damaged ({cause}). Run again: scores are cached.") from error


def read_json(path: Path, newest_format: int = FORMAT) -> dict[str, Any]:
    """Return a run's summary.json, a tournament's ratings.json or a validation.json, after checking its format."""
    with _undamaged(path):
        tree: dict[str, Any] = json.loads(path.read_bytes())
        written_format = _WrittenFormat.model_validate(tree).format
    if not FORMAT <= written_format <= newest_format:
        raise RunError(
            f"{path} has format {written_format}, and this judge3d reads up to format {newest_format}. Upgrade it."
        )
    return tree


def scores_digest(root: Path) -> str | None:
    """Return the digest by which a validation knows the scores that it measured."""
    return digest_bytes((root / "scores.csv").read_bytes()) if (root / "scores.csv").is_file() else None


def validations_in(root: Path, digest: str | None) -> list[dict[str, Any]]:
    """Return the validations in a run folder that measured the scores with this digest, and not an earlier run's.

    Each has the further key `page`: the path of its validation.html within the run folder, or None if that is gone.
    """
    validations = []
    for path in sorted(root.glob("validation-*/validation.json")):
        try:
            validation = read_json(path)
        except RunError as error:
            warn_of("Not in the report", [str(error)])
            continue
        if digest and digest in validation["scores_digests"]:
            page = path.with_suffix(".html")
            validations.append({**validation, "page": page.relative_to(root).as_posix() if page.is_file() else None})
    return validations
