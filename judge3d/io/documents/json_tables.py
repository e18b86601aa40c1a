"""JSON and JSON Lines as a table: records, flat or nested, or the layouts that pandas writes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from judge3d.core.errors import RunError
from judge3d.core.text import text_key
from judge3d.io.documents.grids import Columns, Grid, check_size
from judge3d.io.documents.text import read_text
from judge3d.io.documents.trees import parse_json

SUFFIXES = (".json", ".jsonl", ".ndjson")
_KEYED_BY = {"models": "method", "methods": "method", "raters": "rater", "annotators": "rater"}
_WRAPPERS = ("ratings", "scores", "metrics", "values", "results", "data", "items", "rows", "records", "votes")
_JSON_LINES_START = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
Placed = tuple[dict[str, str], str]
"""This is a row's cells by column title, with the row's place in the file."""


def read_json_table(path: Path, columns: Columns, limit: int) -> Grid:
    """Read a JSON or JSON Lines file of at most `limit` bytes as a table."""
    text = read_text(path, limit)
    if not text.strip():
        raise RunError(f"{path} is empty.")
    has_lines_suffix = path.suffix.lower() != ".json"
    if _JSON_LINES_START.match(text) or (has_lines_suffix and text.lstrip().startswith("{")):
        records = _line_records(text, path)
    else:
        known_titles = {spelling for spellings in columns.values() for spelling in spellings}
        labelled = _records(parse_json(text, path), known_titles, path)
        records = ((record, f"{path}, item {label}") for label, record in labelled)
    try:
        return grid_of(_rows(records), path)
    except RecursionError as error:
        raise RunError(f"{path} is nested too deeply.") from error


def grid_of(rows: Iterable[Placed], path: Path) -> Grid:
    """Return a table with a column for each key of the rows. Keys that differ only in letter case share a column."""
    titles: dict[str, str] = {}
    retitled_rows = []
    for row, place in rows:
        cells = {}
        for key, cell in row.items():
            title = titles.setdefault(key.strip().casefold(), key)
            cells[title] = cell
        if len(cells) < len(row):
            raise RunError(f"{place}: a key appears twice, in different letter case.")
        retitled_rows.append((cells, place))
        check_size(len(retitled_rows), len(titles), place)
    grid = Grid(list(titles.values()), str(path))
    for cells, place in retitled_rows:
        grid.add([cells.get(title, "") for title in grid.header], place)
    return grid


def _line_records(text: str, path: Path) -> Iterator[tuple[Any, str]]:
    """Yield each record of a JSON Lines file, with its place."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield parse_json(line, path, number), f"{path}, line {number}"


def _rows(records: Iterable[tuple[Any, str]]) -> Iterator[Placed]:
    for record, place in records:
        for row in _flattened(record, place):
            yield row, place


def _records(root: Any, known_titles: set[str], path: Path) -> Iterable[tuple[object, Any]]:
    """Return each record of a JSON document as a pair: its number or key, and the record."""
    if isinstance(root, dict) and "columns" in root and isinstance(root.get("data"), list):
        root = [root["columns"], *root["data"]]  # This is the "split" layout of pandas.
    if isinstance(root, list):
        if root and all(isinstance(row, list) and len(row) == len(root[0]) for row in root):
            header = [str(title) for title in root[0]]
            root = [dict(zip(header, row, strict=True)) for row in root[1:]]
        return enumerate(root, 1)
    if not isinstance(root, dict):
        raise RunError(f'{path}: expected a list of records, such as [{{"id": 1, "rating": 4}}].')
    nested = {name: value for name, value in root.items() if isinstance(value, list | dict)}
    columns = {name: _as_column(value) for name, value in nested.items()}
    scalars_only = all(map(_holds_only_scalars, columns.values()))
    if len(columns) > 1 and scalars_only and known_titles.intersection(map(text_key, columns)):
        return _records_from_columns(columns, path)
    wrappers = [name for name in nested if text_key(name) in _WRAPPERS]
    if not wrappers:
        wrappers = [name for name, value in nested.items() if _is_list_of_records(value)]
    if len(wrappers) == 1:
        return _records(root[wrappers[0]], known_titles, path)
    return ((repr(key), {"key": key} | _as_record(value)) for key, value in root.items())


def _as_column(value: list[Any] | dict[Any, Any]) -> dict[Any, Any]:
    """Return a list or a mapping as a mapping from each row's number or key to its cell."""
    return dict(enumerate(value, 1)) if isinstance(value, list) else value


def _holds_only_scalars(column: dict[Any, Any]) -> bool:
    return not any(isinstance(cell, list | dict) for cell in column.values())


def _records_from_columns(columns: dict[str, dict[Any, Any]], path: Path) -> Iterator[tuple[object, Any]]:
    """Yield the records of a document that has a list or a mapping for each column."""
    row_keys = next(iter(columns.values())).keys()
    if any(column.keys() != row_keys for column in columns.values()):
        raise RunError(f"{path}: its columns differ in length.")
    for key in row_keys:
        yield key, {name: column[key] for name, column in columns.items()}


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _as_record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"rating": value}


def _flattened(record: Any, place: str) -> Iterator[dict[str, str]]:
    """Yield the flat rows that a nested record stands for.

    A list of numbers becomes one column for each rater. A list of records, or a mapping by method or by rater, becomes
    one row for each of its members.
    """
    if not isinstance(record, dict):
        raise RunError(f'{place}: expected a record, such as {{"id": 1, "rating": 4}}.')
    cells: dict[str, str] = {}
    inner_records: list[Any] = []
    pending = deque(record.items())
    while pending:
        name, value = pending.popleft()
        if not isinstance(value, list | dict):
            if name in cells:
                raise RunError(f"{place}: the key {name!r} appears twice.")
            cells[name] = "" if value is None else str(value)
        elif _is_list_of_records(value):
            inner_records += value
        elif isinstance(value, list):
            pending.extend((f"{name} rater {number}", item) for number, item in enumerate(value, 1))
        elif text_key(name) in _KEYED_BY:
            column = _KEYED_BY[text_key(name)]
            inner_records += [{column: key} | _as_record(item) for key, item in value.items()]
        elif text_key(name) in _WRAPPERS:
            pending.extend(value.items())
        else:
            pending.extend((f"{name} {key}", item) for key, item in value.items())
    if not inner_records:
        yield cells
        return
    # The outer id wins, because it identifies the asset. An inner id only numbers the answer.
    outer_ids = {name: cell for name, cell in cells.items() if name.lower() == "id"}
    for inner_record in inner_records:
        for row in _flattened(inner_record, place):
            yield cells | row | outer_ids
