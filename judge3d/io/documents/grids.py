"""A table as text, whatever kind of file it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from judge3d.core.errors import RunError
from judge3d.core.text import one_line, text_key

HEADER_WITHIN = 50
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5000
MAX_CELLS = 50_000_000
Columns = Mapping[str, Sequence[str]]
"""The columns that a reader knows, each with its accepted spellings as `text_key`s, the preferred one first."""


@dataclass
class Grid:
    """`places` says where each row stands in its file. `decimal_commas` is what the file's separator suggests."""

    header: list[str]
    header_place: str
    rows: list[list[str]] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    decimal_commas: bool = False

    def add(self, row: list[str], place: str) -> None:
        """Empty rows and repeats of the header are not data."""
        if row == self.header or not any(map(one_line, row)):
            return
        width = len(self.header)
        check_size(len(self.rows) + 1, width, place)
        self.rows.append([cell.strip() for cell in row[:width]] + [""] * (width - len(row)))
        self.places.append(place)


def check_size(rows: int, columns: int, place: str) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise RunError(
            f"{place}: a table may have {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells at most."
        )


def header_fit(row: Sequence[str], columns: Columns, required: Sequence[str] = ()) -> tuple[int, ...] | None:
    """Higher for a row that looks more like the header; a title may say "Prompts" too."""
    keys = set(map(text_key, row)) - {""}
    present = {column for column, spellings in columns.items() if keys.intersection(spellings)}
    if not keys or not present.issuperset(required):
        return None
    return len(present), len(keys & columns.keys()), len(keys)
