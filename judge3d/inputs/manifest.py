"""Reading a manifest.csv, in which the user lists the assets."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judge3d.core.arguments import parse_axis
from judge3d.core.errors import RunError
from judge3d.core.records import OVERALL, Prompt, Sample
from judge3d.core.text import name_key, one_line
from judge3d.inputs.asset_names import own_name
from judge3d.inputs.matching import PromptIndex
from judge3d.io.documents.tables import Record, read_table

REFERENCE_NAMES = ("reference", "ref", "groundtruth", "gt")
_COLUMNS = {
    "method": ("method", "model"),
    "prompt": ("prompt",),
    "group": ("group", "category"),
    "path": ("path", "file"),
    "sample": ("sample", "seed"),
    "up": ("up", "upaxis"),
    "reference": REFERENCE_NAMES,
}
_DATA_SET_COLUMNS = _COLUMNS | {"asset": ("asset", "name", "uid", "id")}


@dataclass(frozen=True)
class Manifest:
    """The contents of a manifest.

    `unmatched` describes the rows that match no prompt. `real_paths` has every asset and reference that any row names,
    with links resolved.
    """

    samples: list[Sample]
    unmatched: list[str]
    real_paths: set[str]


def is_manifest(path: Path) -> bool:
    """Return whether the path that --assets gives is a manifest, and not a folder."""
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv")


def manifest_path_in(folder: Path) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == "manifest.csv"), None)


def read_manifest(path: Path, index: PromptIndex) -> Manifest:
    """Read a manifest, and match its rows to prompts. Raise RunError if a row is incomplete or repeats another."""
    records = read_table(path, _COLUMNS, ["method", "prompt", "path"])
    _require_cells(records, ["method", "prompt"])
    return _manifest_of(records, path.parent, lambda record: _prompts_of(record, index))


def read_data_set_manifest(path: Path, default_method: str) -> Manifest:
    """Read a manifest for a run without prompts. It needs only paths, and its prompts serve only as names."""
    records = read_table(path, _DATA_SET_COLUMNS, ["path"])
    if not any("method" in record.cells for record in records):
        records = [replace(record, cells=record.cells | {"method": default_method}) for record in records]
    _require_cells(records, ["method"])
    names = _asset_names(records)
    return _manifest_of(records, path.parent, lambda record: [Prompt("", id=names[record.place])])


def _require_cells(records: Sequence[Record], columns: Sequence[str]) -> None:
    for record in records:
        for column in columns:
            if column not in record.cells:
                raise RunError(f"{record.place}: the {column} is empty.")


def _asset_names(records: Sequence[Record]) -> dict[str, str]:
    """Return the name of each row's asset, by the row's place. Without one in the row, it comes from the path."""
    names = {}
    unnamed: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        cells = record.cells
        if given := cells.get("asset") or cells.get("prompt"):
            names[record.place] = one_line(given)
            continue
        path = _path_in(record, "path", Path())
        if path is None:
            raise RunError(f"{record.place}: the path is empty. To list a missing asset, name it in a column `asset`.")
        unnamed[name_key(cells["method"]), own_name(path), cells.get("sample", "")].append(record)
    for (_, name, _), namesakes in unnamed.items():
        for record in namesakes:
            names[record.place] = name if len(namesakes) == 1 else one_line(record.cells["path"])
    return names


def _manifest_of(records: Sequence[Record], folder: Path, prompts_of: Callable[[Record], list[Prompt]]) -> Manifest:
    samples = []
    unmatched = []
    real_paths: set[str] = set()
    first_places: dict[tuple[object, ...], str] = {}
    method_spellings: dict[str, str] = {}
    for record in records:
        cells = record.cells
        asset = _path_in(record, "path", folder)
        reference = _path_in(record, "reference", folder)
        real_paths.update(os.path.realpath(file) for file in (asset, reference) if file)
        typed_method = one_line(cells["method"])
        method = method_spellings.setdefault(name_key(typed_method), typed_method)
        prompts = prompts_of(record)
        if not prompts:
            unmatched.append(f"{record.place}: {one_line(cells['prompt'])}")
        for prompt in prompts:
            first_place = first_places.setdefault((method, prompt, cells.get("sample") or asset), record.place)
            if first_place != record.place:
                raise RunError(f"{record.place}: this sample repeats {first_place}.")
            sample_name = one_line(cells.get("sample", ""))
            samples.append(Sample(method, prompt, sample_name, asset, _up_axis(record), reference))
    return Manifest(_numbered(samples), unmatched, real_paths)


def _path_in(record: Record, column: str, folder: Path) -> Path | None:
    """Return the path in a row's cell, where a relative one starts at `folder`, or None if the cell is empty."""
    if column not in record.cells:
        return None
    return folder / Path(record.cells[column].replace("\\", "/")).expanduser()


def _prompts_of(record: Record, index: PromptIndex) -> list[Prompt]:
    """Return the prompts that a row names. If the row has a group, prompts in other groups are left out."""
    prompts = index.match(one_line(record.cells["prompt"]))
    if "group" not in record.cells:
        return prompts
    groups = (OVERALL, name_key(record.cells["group"]))
    return [prompt for prompt in prompts if name_key(prompt.group) in groups]


def _up_axis(record: Record) -> str | None:
    if "up" not in record.cells:
        return None
    try:
        return parse_axis(record.cells["up"])
    except ValueError as error:
        raise RunError(f"{record.place}: {error}") from error


def _numbered(samples: list[Sample]) -> list[Sample]:
    """Return the samples, with unnamed ones called #1, #2 and so on where a method has several for one prompt."""
    totals = Counter((sample.method, sample.prompt) for sample in samples)
    seen: Counter[tuple[str, Prompt]] = Counter()
    numbered = []
    for sample in samples:
        key = sample.method, sample.prompt
        seen[key] += 1
        if not sample.name and totals[key] > 1:
            sample = replace(sample, name=f"#{seen[key]}")
        numbered.append(sample)
    return numbered
