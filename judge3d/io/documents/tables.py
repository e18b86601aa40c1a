"""CSV and TSV as spreadsheets save them: any common separator, title rows, empty rows, any letter case."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge3d.core.errors import RunError, nearest
from judge3d.core.text import from_spreadsheet_cell, one_line, text_key
from judge3d.io.documents.grids import HEADER_WITHIN, Columns, Grid, header_fit
from judge3d.io.documents.text import MAX_BYTES, read_text

_SEPARATORS = ",;\t|"
CONTINUATION = re.compile(r"(\w+(ing|ed) )?(and|with|on|in|at|of|by|from|under|near|an?|the) ", re.IGNORECASE)
"""How the rest of a prompt begins after a comma, as in "sitting on a chair"."""
_READS_ON = re.compile(r"\d{3}\b|[a-z]\w* \w")


@dataclass(frozen=True)
class Record:
    """A row's non-empty cells: by known column, and the `others` by their title."""

    cells: dict[str, str]
    others: dict[str, str]
    place: str


def match_columns(names: Sequence[str], columns: Columns, place: str) -> dict[str, int]:
    """Where each column stands among `names`.

    Other names are the user's own, unless they look like a slip for a column that is absent.
    """
    keys = [text_key(name) for name in names]
    found = {}
    for column, spellings in columns.items():
        spelling = next((spelling for spelling in spellings if spelling in keys), None)
        if spelling is not None:
            if keys.count(spelling) > 1:
                raise RunError(f"{place}: {spelling!r} appears twice.")
            found[column] = keys.index(spelling)
    absent = [column for column in columns if column not in found and len(column) > 2]  # "uid" is no slip for "id"
    for index, name in enumerate(names):
        meant = None if index in found.values() else nearest(name, absent, cutoff=0.8)
        if meant:
            raise RunError(f"{place}: unknown name {name!r}. Did you mean {meant!r}?")
    return found


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> list[Record]:
    grid = read_delimited(path, columns, required)
    positions = match_columns(grid.header, columns, grid.header_place)
    others: dict[str, int] = {}
    for index, title in enumerate(map(one_line, grid.header)):
        if index not in positions.values():
            others[title if title and title not in others else f"{title or 'column'} {index + 1}"] = index

    def filled(row: list[str], chosen: dict[str, int]) -> dict[str, str]:
        return {name: from_spreadsheet_cell(row[index]) for name, index in chosen.items() if one_line(row[index])}

    return [
        Record(filled(row, positions), filled(row, others), place)
        for row, place in zip(grid.rows, grid.places, strict=True)
    ]


def read_delimited(path: Path, columns: Columns, required: Sequence[str] = (), limit: int = MAX_BYTES) -> Grid:
    lines = read_text(path, limit).split("\n")
    separator, header_line, header = _find_header(path, lines, columns, required)
    grid = Grid(header, f"{path}, line {header_line}", decimal_commas=separator == ";")
    cuts = _PromptCuts(header, lines[header_line - 1], separator, columns)
    for line, row in _rows(path, lines, header_line, separator):
        place = f"{path}, line {line}"
        if len(header) == 1 and any(row[1:]):  # a lone column needs no quotes around its commas
            row = [lines[line - 1]]
        if any(map(one_line, row[len(header) :])):
            raise RunError(f"{place}: more cells than the header has. Put quotes around text with {separator!r} in it.")
        cuts.look_at(row, lines[line - 1], place)
        grid.add(row, place)
    cuts.refuse_any()
    return grid


class _PromptCuts:
    """Notices an unquoted prompt whose end has slipped into the next column, as in `1,A frog, sitting on a chair`.

    The space after the separator gives it away, unless the file is plainly typed with such spaces, or other rows
    have that very text in the next column. Without a space, it is text that reads on where other rows end early.
    """

    def __init__(self, header: list[str], header_text: str, separator: str, columns: Columns) -> None:
        keys = [*map(text_key, header), ""]
        self._prompt = next((keys.index(key) for key in columns.get("prompt", ()) if key in keys), len(header))
        self._next_is_known = any(set(keys[self._prompt + 1 :][:1]) & set(spellings) for spellings in columns.values())
        self._width, self._separator, self._header_is_spaced = len(header), separator, f"{separator} " in header_text
        self._rows = self._short_rows = 0
        self._suspects: list[tuple[str, str, str]] = []
        self._unspaced: list[tuple[str, str]] = []
        self._usual_next_cells: set[str] = set()

    def look_at(self, row: list[str], text: str, place: str) -> None:
        prompt, following = [*row[self._prompt :], "", ""][:2]
        if not prompt.strip():
            return
        self._rows += 1
        self._short_rows += len(row) < self._width
        whole = f"{prompt}{self._separator} {following}"
        padded = following != following.rstrip()  # on both sides, which the end of a sentence is not
        if following.strip() and whole in text and not padded:
            self._suspects.append((place, whole, following))
        else:
            self._usual_next_cells.add(following.strip())
        tight = f"{prompt}{self._separator}{following}"
        if tight in text and not self._next_is_known and _READS_ON.match(following):
            self._unspaced.append((place, tight))

    def _continues_prompt(self, cell: str) -> bool:
        return cell not in self._usual_next_cells and cell[0].islower() and bool(CONTINUATION.match(cell))

    def refuse_any(self) -> None:
        suspects = [(place, whole) for place, whole, cell in self._suspects if cell not in self._usual_next_cells]
        if self._short_rows:
            suspects += self._unspaced
        if not suspects:
            return
        spaced_throughout = len(suspects) == self._rows and self._next_is_known
        if (self._header_is_spaced or spaced_throughout) and not self._short_rows:
            suspects = [(place, whole) for place, whole, cell in self._suspects if self._continues_prompt(cell)]
        if not suspects:
            return
        place, whole = suspects[0]
        raise RunError(
            f"{place}: {whole!r} is read as a prompt and another cell. If it is one prompt, put it in quotes. "
            "If they are two cells, put the prompt alone in quotes."
        )


def _find_header(path: Path, lines: list[str], columns: Columns, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the row that looks most like the header."""
    candidates = []
    for line, text in enumerate(lines[:HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            row = next(csv.reader([text[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if fit := header_fit(row, columns, required):
                candidates.append(((*fit, -line, len(row)), (separator, line, row)))
    if not candidates:
        hint = (
            f"It must name the columns: {', '.join(required)}." if any(map(text_key, lines)) else "The file is empty."
        )
        raise RunError(f"{path}, line 1: found no header row. {hint}")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _rows(path: Path, lines: list[str], header_line: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with the line on which it starts."""
    body = (text.rstrip(" ") + "\n" for text in lines[header_line:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            yield line, row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise RunError(
            f"{path}, line {line}: the quotes do not pair up ({error}). "
            "Put the whole cell in quotes, and double each quote inside it."
        ) from error
