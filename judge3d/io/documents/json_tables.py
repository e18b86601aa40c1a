"""JSON and JSON Lines as a table: records, flat or nested, or the layouts that pandas writes."""

import re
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
_ONE_A_LINE = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
Placed = tuple[dict[str, str], str]


def read_json_table(path: Path, columns: Columns, limit: int) -> Grid:
    text = read_text(path, limit)
    if not text.strip():
        raise RunError(f"{path} is empty.")
    if _ONE_A_LINE.match(text) or (path.suffix.lower() != ".json" and text.lstrip().startswith("{")):
        lines = enumerate(text.split("\n"), 1)
        records = ((parse_json(line, path, n), f"{path}, line {n}") for n, line in lines if line.strip())
    else:
        known = {spelling for spellings in columns.values() for spelling in spellings}
        records = ((record, f"{path}, item {name}") for name, record in _records(parse_json(text, path), known, path))
    try:
        return grid_of(((row, place) for record, place in records for row in _flattened(record, place)), path)
    except RecursionError as error:
        raise RunError(f"{path} is nested too deeply.") from error


def grid_of(rows: Iterable[Placed], path: Path) -> Grid:
    """Keys are columns, in any letter case."""
    header: dict[str, str] = {}
    folded = []
    for row, place in rows:
        cells = {header.setdefault(name.strip().casefold(), name): cell for name, cell in row.items()}
        if len(cells) < len(row):
            raise RunError(f"{place}: a key appears twice, in different letter case.")
        folded.append((cells, place))
        check_size(len(folded), len(header), place)
    grid = Grid(list(header.values()), str(path))
    for cells, place in folded:
        grid.add([cells.get(name, "") for name in grid.header], place)
    return grid


def _records(root: Any, known: set[str], path: Path) -> Iterable[tuple[object, Any]]:
    """Each record, with its number or key."""
    if isinstance(root, dict) and {"columns", "data"} <= root.keys() and isinstance(root["data"], list):
        root = [root["columns"], *root["data"]]
    if isinstance(root, list):
        if root and all(isinstance(row, list) and len(row) == len(root[0]) for row in root):
            root = [dict(zip(map(str, root[0]), row, strict=True)) for row in root[1:]]
        return enumerate(root, 1)
    if not isinstance(root, dict):
        raise RunError(f'{path}: expected a list of records, such as [{{"id": 1, "rating": 4}}].')
    nested = {name: value for name, value in root.items() if isinstance(value, list | dict)}
    by_index = [dict(enumerate(value, 1)) if isinstance(value, list) else value for value in nested.values()]
    scalars_only = not any(isinstance(cell, list | dict) for column in by_index for cell in column.values())
    if len(nested) > 1 and scalars_only and known.intersection(map(text_key, nested)):  # a list or mapping a column
        if any(column.keys() != by_index[0].keys() for column in by_index):
            raise RunError(f"{path}: its columns differ in length.")
        return ((key, dict(zip(nested, (column[key] for column in by_index), strict=True))) for key in by_index[0])
    inner = [name for name in nested if text_key(name) in _WRAPPERS] or [name for name in nested if _lists(root[name])]
    if len(inner) == 1:
        return _records(root[inner[0]], known, path)
    return ((repr(key), {"key": key} | _as_record(value)) for key, value in root.items())


def _lists(value: Any) -> bool:
    """Whether it is a list of records."""
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _as_record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"rating": value}


def _flattened(record: Any, place: str) -> Iterator[dict[str, str]]:
    """A list of numbers becomes a column a rater. A list of records, or a mapping by method, becomes a row each."""
    if not isinstance(record, dict):
        raise RunError(f'{place}: expected a record, such as {{"id": 1, "rating": 4}}.')
    cells: dict[str, str] = {}
    branches: list[Any] = []
    fields = list(record.items())
    for name, value in fields:  # it grows as mappings and lists are unpacked
        if not isinstance(value, list | dict):
            if name in cells:
                raise RunError(f"{place}: the key {name!r} appears twice.")
            cells[name] = "" if value is None else str(value)
        elif isinstance(value, dict) and text_key(name) in _KEYED_BY:
            branches += [{_KEYED_BY[text_key(name)]: key} | _as_record(item) for key, item in value.items()]
        elif isinstance(value, dict):
            fields += [(key if text_key(name) in _WRAPPERS else f"{name} {key}", item) for key, item in value.items()]
        elif _lists(value):
            branches += value
        else:
            fields += [(f"{name} rater {number}", item) for number, item in enumerate(value, 1)]
    if not branches:
        yield cells
    for branch in branches:
        for row in _flattened(branch, place):
            # An inner id numbers the answer, and the outer one the asset.
            yield cells | row | {name: cell for name, cell in cells.items() if name.lower() == "id"}
