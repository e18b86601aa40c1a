"""Writing a suite, in the format that its file's name asks for."""

import csv
import io
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge3d.core.errors import RunError, unknown
from judge3d.core.text import file_name, spreadsheet_cell
from judge3d.inputs.suites.lists import Entry, from_lines
from judge3d.inputs.suites.reading import FORMAT, PATH_SETTINGS, SUFFIXES, SuiteFile
from judge3d.io.atomic import write_atomically
from judge3d.io.documents.trees import json_text, yaml_text
from judge3d.io.outputs import OutputFolder

log = logging.getLogger(__name__)


class SuiteOutput:
    """Checks at once that the file may be written: unless `overwrite`, it is no input and no file of the user's."""

    def __init__(self, path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
        self.path, self._overwrite = path.expanduser(), overwrite
        self._folder = OutputFolder(self.path.parent, f"prompts-{file_name(self.path.name)}")
        if self.path.suffix.lower() not in SUFFIXES:
            raise RunError(f"--out {path}: {unknown('kind of suite file', path.suffix, SUFFIXES)}")
        if overwrite:
            return
        if self.path.exists() and any(map(self.path.samefile, inputs)):
            raise RunError(f"{path} is an input, so it is left alone. Name another --out, or add --overwrite.")
        if not self._folder.may_write(self.path.name):
            raise RunError(f"{path} exists, and is left alone. Name another --out, or add --overwrite.")
        self._folder.check([self.path.name])

    def write(self, suite: SuiteFile) -> None:
        data = _text(replace(suite, path=self.path)).encode(errors="replace")
        if self._overwrite:
            write_atomically(self.path.resolve(), data)
        else:
            self._folder.write({self.path.name: data})


def _text(suite: SuiteFile) -> str:
    suffix = suite.path.suffix.lower()
    if suffix in (".yaml", ".yml", ".json"):
        return json_text(_tree(suite), indent=2) + "\n" if suffix == ".json" else yaml_text(_tree(suite))
    text = _lines(suite) if suffix == ".txt" else _table(suite.entries, "\t" if suffix == ".tsv" else ",")
    if lost := [*suite.settings, *(key for key in suite.about if key in ("license", "description"))]:
        log.warning("A %s file cannot hold the suite's %s; YAML and JSON can.", suffix, ", ".join(lost))
    return text


def _tree(suite: SuiteFile) -> dict[str, Any]:
    settings = dict(suite.settings)
    for key in settings.keys() & PATH_SETTINGS:
        if Path(settings[key]).exists():
            settings[key] = os.path.relpath(settings[key], suite.path.parent)
    groups: dict[str, list[object]] = {}
    for entry in suite.entries:
        fields = {"id": entry.id} if entry.id else {}
        item = {**fields, "prompt": entry.text, **entry.extra} if fields or entry.extra else entry.text
        groups.setdefault(entry.group, []).append(item)
    return {"format": FORMAT, **suite.about, **settings} | (
        {"prompts": groups[""]} if "" in groups else {"groups": groups}
    )


def _lines(suite: SuiteFile) -> str:
    text = "".join(f"{entry.text}\n" for entry in suite.entries)
    plain = not any(entry.id or entry.extra or entry.group != suite.entries[0].group for entry in suite.entries)
    if not plain or len(from_lines(text, "", "")) < len(suite.entries):
        raise RunError(
            f"{suite.path}: a text file cannot hold ids, groups, other fields or a prompt that starts with #. "
            "Name a .yaml, .json or .csv file with --out."
        )
    return text


def _table(entries: Sequence[Entry], separator: str) -> str:
    rows = [{"id": entry.id, "group": entry.group, "prompt": entry.text, **entry.extra} for entry in entries]
    columns = list(dict.fromkeys(name for row in rows for name, value in row.items() if value not in ("", None)))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    lines: list[Sequence[object]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    for cells in lines:
        texts = ("" if cell is None else cell if isinstance(cell, str) else json_text(cell) for cell in cells)
        writer.writerow(map(spreadsheet_cell, texts))
    return text.getvalue()
