"""Reading a manifest.csv, in which the user lists the assets."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from judge3d.core.arguments import parse_axis
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import OVERALL, Prompt, PromptPicture, Sample, Source, StatedSize
from judge3d.core.text import name_key, one_line, text_key
from judge3d.inputs.asset_names import own_name
from judge3d.inputs.costs.fields import CostReader, meaning_of_title
from judge3d.inputs.layouts import folder_name
from judge3d.inputs.manifest_edits import named_after_sources, possible_ids
from judge3d.inputs.matching import PromptIndex
from judge3d.inputs.prompt_pictures import COLUMN_TITLES, names_picture_files, path_in_cell, picture_in_cell
from judge3d.inputs.source_cells import names_source_files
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
    "image": COLUMN_TITLES,
    "size": ("size",),
    "checked_up": ("checkedup",),
    "selection_rule": ("selectionrule",),
}
_DATA_SET_COLUMNS = _COLUMNS | {"asset": ("asset", "name", "uid", "id")}
_EDIT_COLUMNS = _DATA_SET_COLUMNS | {"prompt": ("prompt", "instruction"), "source": ("source",)}


@dataclass(frozen=True)
class Manifest:
    """The contents of a manifest.

    `unmatched` describes the rows that match no prompt. `real_paths` has every asset, reference and source that any
    row names, with links resolved.
    """

    samples: list[Sample]
    unmatched: list[str]
    real_paths: set[str]


@dataclass(frozen=True)
class PromptRow:
    """A row of a manifest that has pictures or sources. Its own `picture` is None if it gives none."""

    record: Record
    picture: PromptPicture | None

    @property
    def picture_name(self) -> str:
        return Path(self.record.cells.get("image", "").replace("\\", "/")).stem

    def prompts_by_name(self, index: PromptIndex) -> list[Prompt]:
        """Return the prompts that the row's text or name stands for, or else the one that is named as its picture."""
        cells = self.record.cells
        text = text_key(cells.get("prompt", ""))
        # Prompts that share a text can be told apart only by their ids.
        for identifier in possible_ids(self.record):
            if same_text := [prompt for prompt in index.by_id(identifier) if text and text_key(prompt.text) == text]:
                return _in_its_group(same_text, self.record)
        name = cells.get("prompt") or cells.get("asset") or self.picture_name
        return _in_its_group(index.match(one_line(name)), self.record)

    def prompts(self, index: PromptIndex) -> list[Prompt]:
        """Return the prompts that have the row's picture. Where several do, the row's text or name chooses."""
        if self.picture is None:
            return self.prompts_by_name(index)
        cells = self.record.cells
        with_picture = _in_its_group(index.by_picture(self.picture), self.record)
        same_text = [prompt for prompt in with_picture if text_key(prompt.text) == text_key(cells.get("prompt", ""))]
        for named in (index.by_id(cells.get("asset", "")), same_text, self.prompts_by_name(index)):
            if len(chosen := [prompt for prompt in with_picture if prompt in named]) == 1:
                return chosen
        if len(with_picture) > 1:
            raise RunError(f"{self.record.place}: several prompts have this image. Name one in a column `id`.")
        return with_picture


def is_manifest(path: Path) -> bool:
    """Return whether the path that --assets gives is a manifest, and not a folder."""
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv")


def manifest_path_in(folder: Path) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == "manifest.csv"), None)


def manifest_at(assets: Path) -> Path | None:
    """Return the manifest that --assets names, or that its folder holds, if there is one."""
    if is_manifest(assets):
        return assets
    return manifest_path_in(assets) if assets.is_dir() else None


def has_sources(path: Path) -> bool:
    """Return whether a manifest's column `source` names assets. Otherwise that column is the user's own."""
    records = read_table(path, _COLUMNS, [])
    cells = (cell for record in records for title, cell in record.others.items() if text_key(title) == "source")
    return names_source_files(cells, path.parent)


def edit_rows(path: Path) -> list[PromptRow]:
    """Return a manifest's rows without their pictures, or no rows if it names no sources."""
    if not has_sources(path):
        return []
    records = _with_method(read_table(path, _EDIT_COLUMNS, ["path"]), folder_name("", path.parent))
    return [PromptRow(record, None) for record in named_after_sources(records)]


def picture_rows(path: Path) -> list[PromptRow]:
    """Return a manifest's rows with their pictures, or no rows if it names no picture files."""
    if not names_picture_files(record.cells.get("image", "") for record in read_table(path, _COLUMNS, [])):
        return []
    records = [row.record for row in edit_rows(path)] or read_table(path, _DATA_SET_COLUMNS, ["path"])
    first_places = {record.cells.get("image"): record.place for record in reversed(records)}

    @cache
    def picture_of(cell: str | None) -> PromptPicture | None:
        return picture_in_cell(cell, path.parent, first_places[cell]) if cell else None

    named = _with_method(records, folder_name("", path.parent))
    return [PromptRow(record, picture_of(record.cells.get("image"))) for record in named]


def read_manifest(path: Path, index: PromptIndex) -> Manifest:
    """Read a manifest, and match its rows to prompts. Raise RunError if a row is incomplete or repeats another."""
    with_pictures = picture_rows(path) if index.has_pictures else []
    rows = {row.record.place: row for row in with_pictures or edit_rows(path)}
    if rows:
        records = [row.record for row in rows.values()]
        _warn_of_unused_columns(path, records, [] if with_pictures else ["image"])
        _refuse_other_pictures(with_pictures, index)
        return _manifest_of(records, path.parent, lambda record: rows[record.place].prompts(index))
    records = read_table(path, _COLUMNS, ["method", "prompt", "path"])
    _require_cells(records, ["method", "prompt"])
    _warn_of_unused_columns(path, records, ["image"])
    return _manifest_of(
        records, path.parent, lambda record: _in_its_group(index.match(one_line(record.cells["prompt"])), record)
    )


def _refuse_other_pictures(rows: Sequence[PromptRow], index: PromptIndex) -> None:
    """Raise RunError if a row names a prompt and gives another picture, which would leave its asset missing."""
    listed = {(name_key(row.record.cells["method"]), prompt) for row in rows for prompt in row.prompts(index)}
    for row in rows:
        if row.picture is None or index.by_picture(row.picture):
            continue
        cells = row.record.cells
        names = (cells.get("asset", ""), cells.get("prompt", ""), row.picture_name)
        named = [prompt for name in filter(None, names) for prompt in index.match(one_line(name))]
        for prompt in _in_its_group(named, row.record):
            if (name_key(cells["method"]), prompt) not in listed:
                raise RunError(
                    f"{row.record.place}: this image differs from the picture of the prompt {prompt.name!r}. All "
                    "methods are scored against one picture. Give that one, or leave out --prompts to use the "
                    "manifest's."
                )


def read_data_set_manifest(path: Path, default_method: str) -> Manifest:
    """Read a manifest for a run without prompts. It needs only paths, and its prompts serve only as names."""
    columns = _EDIT_COLUMNS if has_sources(path) else _DATA_SET_COLUMNS
    records = _with_method(read_table(path, columns, ["path"]), default_method)
    _warn_of_unused_columns(path, records, ["group", "image"])
    names = _asset_names(records)
    return _manifest_of(records, path.parent, lambda record: [Prompt("", id=names[record.place])])


def _with_method(records: list[Record], default_method: str) -> list[Record]:
    """Return the rows, which are all of the default method if none names one."""
    if not any("method" in record.cells for record in records):
        return [replace(record, cells=record.cells | {"method": default_method}) for record in records]
    _require_cells(records, ["method"])
    return records


def _warn_of_unused_columns(path: Path, records: Sequence[Record], unused: Sequence[str] = ()) -> None:
    """Name each column that has a value and no effect. `unused` are the known ones that this run has no use for."""
    titles = [column for column in unused if any(column in record.cells for record in records)]
    titles += dict.fromkeys(title for record in records for title in record.others if not meaning_of_title(title))
    warn_of(f"Columns of {path} that are not used", titles, shown=30)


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
        # The methods' completions of one source are for the same task, whatever their own files are called.
        path = _path_in(record, "source", Path()) or _path_in(record, "path", Path())
        if path is None:
            raise RunError(f"{record.place}: the path is empty. To list a missing asset, name it in a column `asset`.")
        unnamed[name_key(cells["method"]), own_name(path), cells.get("sample", "")].append(record)
    for (_, name, _), namesakes in unnamed.items():
        paths = {record.place: record.cells.get("source") or record.cells["path"] for record in namesakes}
        are_one = len(set(paths.values())) == 1
        names |= {place: name if are_one else one_line(whole_path) for place, whole_path in paths.items()}
    return names


def _manifest_of(records: Sequence[Record], folder: Path, prompts_of: Callable[[Record], list[Prompt]]) -> Manifest:
    samples = []
    unmatched = []
    real_paths: set[str] = set()
    first_places: dict[tuple[object, ...], str] = {}
    method_spellings: dict[str, str] = {}
    cost_reader = CostReader()
    costs = cost_reader.read_all({record.place: record.others for record in records})
    cost_reader.warn()
    for record in records:
        cells = record.cells
        asset = _path_in(record, "path", folder)
        reference = _path_in(record, "reference", folder)
        source_path = _path_in(record, "source", folder)
        source = Source(source_path) if source_path else None
        real_paths.update(os.path.realpath(file) for file in (asset, reference, source_path) if file)
        typed_method = one_line(cells["method"])
        method = method_spellings.setdefault(name_key(typed_method), typed_method)
        prompts = prompts_of(record)
        if not prompts:
            unmatched.append(f"{record.place}: {one_line(cells.get('image') or cells.get('prompt', ''))}")
        for prompt in prompts:
            first_place = first_places.setdefault((method, prompt, cells.get("sample") or asset), record.place)
            if first_place != record.place:
                raise RunError(f"{record.place}: this sample repeats {first_place}.")
            sample_name = one_line(cells.get("sample", ""))
            size = StatedSize(cells["size"], record.place) if "size" in cells else None
            sample = Sample(method, prompt, sample_name, asset, _up_axis(record), reference, source=source, size=size)
            selection = one_line(cells.get("selection_rule", ""))
            checked_up = _up_axis(record, "checked_up")
            samples.append(replace(sample, checked_up=checked_up, selection=selection, cost=costs[record.place]))
    return Manifest(_numbered(samples), unmatched, real_paths)


def _path_in(record: Record, column: str, folder: Path) -> Path | None:
    """Return the path in a row's cell, where a relative one starts at `folder`, or None if the cell is empty."""
    if column not in record.cells:
        return None
    return path_in_cell(record.cells[column], folder)


def _in_its_group(prompts: list[Prompt], record: Record) -> list[Prompt]:
    """Return the prompts, without those of other groups if the row has one."""
    if "group" not in record.cells:
        return prompts
    groups = (OVERALL, name_key(record.cells["group"]))
    return [prompt for prompt in prompts if name_key(prompt.group) in groups]


def _up_axis(record: Record, column: str = "up") -> str | None:
    if column not in record.cells:
        return None
    try:
        return parse_axis(record.cells[column])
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
