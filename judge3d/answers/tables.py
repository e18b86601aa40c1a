"""A table of scores, ratings or votes, and which of its columns plays which role."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from judge3d.core.errors import RunError, unknown
from judge3d.core.text import from_spreadsheet_cell, name_key, one_line, text_key
from judge3d.io.documents import json_tables, workbooks
from judge3d.io.documents.grids import Grid
from judge3d.io.documents.numbers import is_blank, is_number
from judge3d.io.documents.tables import read_delimited

MAX_BYTES = 256 * 2**20
PEOPLE = ("rater", "annotator", "worker", "participant", "subject", "user", "judge", "reviewer", "evaluator")
_METHODS = ("method", "model", "generator", "system")
_OF_ASSETS = {
    "method": (*_METHODS, "methodname", "modelname", "methods", "models", "algorithm"),
    "prompt": ("prompt", "prompts", "prompttext", "textprompt", "text"),
    "prompt_id": ("promptid", "promptindex", "promptidx"),
    "id": ("id", "itemid", "assetid", "uid", "uuid", "item", "asset", "unit", "target", "stimulus", "key"),
    "group": ("group", "category", "promptgroup"),
    "sample": ("sample", "seed", "sampleid", "seedid", "sampleindex", "sampleidx", "variant"),
    "digest": ("digest",),
    "picture": ("picture", "image", "file", "path", "filename"),
    "criterion": ("criterion", "dimension", "metric", "aspect", "criteria", "attribute", "question", "variable"),
    "value": ("value", "rating", "score"),
    "status": ("status", "assignmentstatus"),
}
_OF_SCORES = {"signature": ("signature",)}
_OF_PEOPLE = {
    "rater": tuple(person + ending for ending in ("", "id", "name") for person in PEOPLE),
    "method_a": (
        *(f"{word}{mark}" for word in _METHODS for mark in ("a", "1", "left")),
        "m1",
        "left",
        "a",
        "hometeam",
        "home",
    ),
    "method_b": (
        *(f"{word}{mark}" for word in _METHODS for mark in ("b", "2", "right")),
        "m2",
        "right",
        "b",
        "awayteam",
        "away",
    ),
    "winner": ("winner", "vote", "choice", "preferred", "preference", "result"),
    "loser": ("loser",),
    "wins_a": ("winsa", "awins", "wins1", "homewins"),
    "wins_b": ("winsb", "bwins", "wins2", "awaywins"),
    "ties": ("ties", "draws"),
    "count": ("count", "n", "votes", "size", "frequency", "weight"),
    **{f"{role}_{side}": (f"{role}{side}",) for role in ("sample", "digest") for side in "ab"},
}
ROLES = (*_OF_ASSETS, *_OF_SCORES, *_OF_PEOPLE)
_NEVER_NUMBERS = ("picture", "criterion", "status", "signature")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*")


@dataclass(frozen=True)
class RoleTable:
    """`roles` gives the position of the column that plays each role."""

    path: Path
    grid: Grid
    roles: dict[str, int]

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(self.grid.rows, columns=range(len(self.grid.header)), dtype=object)

    def column(self, role: str) -> pd.Series:
        return each_distinct(self.cells[self.roles[role]], lambda cell: one_line(from_spreadsheet_cell(cell)))

    @property
    def holds_votes(self) -> bool:
        layouts = (
            {"method_a", "method_b", "winner"},
            {"winner", "loser"},
            {"method_a", "method_b", "wins_a", "wins_b"},
        )
        return any(self.roles.keys() >= layout for layout in layouts)

    def names(self, role: str) -> set[str]:
        """Its methods, or its prompts."""
        playing = self.roles.keys() & {role, f"{role}_a", f"{role}_b"}
        return {name for own in playing for name in self.column(own).unique()}

    def recognise(self, role: str, names: Collection[str], key: Callable[[str], str], share: float) -> None:
        """Gives a vacant role to a column of any title, if more than `share` of its texts are among `names`."""
        known = {key(name) for name in names if not is_number(name)} - {""}
        for position in self.cells if known and not self.names(role) else ():
            cells = self.cells[position].unique()[:1000]
            if position not in self.roles.values() and sum(key(cell) in known for cell in cells) > share * len(cells):
                self.roles[role] = position
                return


def each_distinct(cells: pd.Series, convert: object) -> pd.Series:
    """`cells.map(convert)`, with one call for each distinct cell."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(distinct, dtype=object).map(convert).take(codes).set_axis(cells.index)


def without_prefix(title: str) -> str:
    """Mechanical Turk puts one before each of the requester's own columns."""
    return re.sub(r"^(Input|Answer)\.", "", title)


def parse_named_columns(given: Sequence[str] | Mapping[str, str]) -> list[tuple[str, str]]:
    """`--column ROLE=NAME` as pairs. A role may have two names, one for each file."""
    texts = [f"{role}={name}" for role, name in given.items()] if isinstance(given, Mapping) else given
    pairs = []
    for text in texts:
        role, _, name = text.partition("=")
        role = role.strip().lower().replace("-", "_")
        if not name.strip():
            raise RunError(f"--column {text}: write the role and then the column's name, as in method=generator.")
        if role not in ROLES:
            raise RunError(f"--column: {unknown('role', role, ROLES)}")
        pairs.append((role, one_line(name)))
    return pairs


def read_role_table(path: Path, named: Sequence[tuple[str, str]], *, people: bool, sheet: str | None) -> RoleTable:
    known = _OF_ASSETS | (_OF_PEOPLE if people else _OF_SCORES)
    columns = {role: (*(text_key(name) for r, name in named if r == role), *own) for role, own in known.items()}
    suffix = path.suffix.lower()
    if suffix in workbooks.SUFFIXES:
        grid = workbooks.read_workbook(path, columns, MAX_BYTES, sheet)
    elif suffix in json_tables.SUFFIXES:
        grid = json_tables.read_json_table(path, columns, MAX_BYTES)
    elif suffix in (".xls", ".ods", ".numbers", ".parquet"):
        raise RunError(f"{path}: save it as CSV, TSV, XLSX, JSON or JSON Lines.")
    else:
        grid = read_delimited(path, columns, limit=MAX_BYTES)
    return table_of(path, grid, named, people=people)


def table_of(path: Path, grid: Grid, named: Sequence[tuple[str, str]] = (), *, people: bool) -> RoleTable:
    if not grid.rows:
        raise RunError(f"{path} has no rows below its header.")
    known = _OF_ASSETS | (_OF_PEOPLE if people else _OF_SCORES)
    bare = list(map(without_prefix, grid.header))
    grid = replace(grid, header=bare if len(set(bare)) == len(set(grid.header)) else grid.header)
    titles = [name_key(one_line(title)) for title in grid.header]
    for position, title in enumerate(titles):
        if title and title in titles[:position]:
            raise RunError(f"{grid.header_place}: the column {grid.header[position]!r} appears twice.")
    keys = list(map(text_key, grid.header))
    sheet = RoleTable(path, grid, {})
    chosen = [(role, text_key(without_prefix(name)), True) for role, name in named if role in known]
    usual = [(role, key, False) for role, spellings in known.items() for key in spellings]
    for role, key, by_user in [*chosen, *usual]:
        if role not in sheet.roles and key in keys and (position := keys.index(key)) not in sheet.roles.values():
            filled = [cell for cell in sheet.cells[position].unique() if not is_blank(cell)]
            if filled and (by_user or _can_play(role, key, filled)):
                sheet.roles[role] = position
    if not sheet.holds_votes:  # so A, B and Result are raters or ratings
        for role in sheet.roles.keys() & (_OF_PEOPLE.keys() - {"rater"}):
            del sheet.roles[role]
    return sheet


def _can_play(role: str, key: str, cells: list[str]) -> bool:
    """A metric may be called "caption" or "image" too: its numbers give it away."""
    if role in _NEVER_NUMBERS or (role == "prompt" and key != role):
        return not all(map(is_number, cells))
    return (
        role in ("value", "winner", key) or not all(map(is_number, cells)) or not any(map(_FRACTION.fullmatch, cells))
    )
