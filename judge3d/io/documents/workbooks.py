"""A sheet of an Excel workbook."""

import io
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from judge3d.core.errors import RunError, brief, choose
from judge3d.io.documents.grids import HEADER_WITHIN, Columns, Grid, check_size, header_fit
from judge3d.io.documents.text import read_bytes

SUFFIXES = (".xlsx", ".xlsm")
_MAX_UNPACKED = 2**30


def read_workbook(path: Path, columns: Columns, limit: int, sheet: str | None = None) -> Grid:
    """The sheet of that name, or else the visible one whose header names the most known columns."""
    data = io.BytesIO(read_bytes(path, limit))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > _MAX_UNPACKED:
            raise RunError(f"{path} unpacks to more than the limit of {_MAX_UNPACKED // 2**30} GiB.")
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        listed = [item for item in book.sheets_metadata if item.typ == SheetTypeEnum.WorkSheet]
        names = [item.name for item in listed if item.visible == SheetVisibleEnum.Visible]
        if sheet and len(listed) > 1:
            names = sorted(choose("sheet", [sheet], [item.name for item in listed]))
        sheets = {name: _cells(book.get_sheet_by_name(name, load_merged_cells=True), path) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise RunError(f"cannot open {path} ({brief(error)}). Save it as XLSX or CSV, with no password.") from error
    headers = {
        name: max(fits)
        for name, rows in sheets.items()
        if (fits := [(fit, -i) for i, row in enumerate(rows[:HEADER_WITHIN]) if (fit := header_fit(row, columns))])
    }
    if not headers:
        raise RunError(f"{path} is empty.")
    # A summary sheet names one known column. Two sheets that name more may both be data.
    enough = min(2, max(fit[0] for fit, _ in headers.values()))
    name, *rivals = (name for name, (fit, _) in headers.items() if fit[0] >= enough)
    if rivals:
        raise RunError(f"{path} has a table on several sheets: {', '.join([name, *rivals])}. Choose one with --sheet.")
    top = -headers[name][1]
    where = f"{path}, sheet {name}" if len(listed) > 1 else str(path)
    grid = Grid(sheets[name][top], f"{where}, row {top + 1}")
    for number, row in enumerate(sheets[name][top + 1 :], top + 2):
        grid.add(row, f"{where}, row {number}")
    return grid


def _cells(sheet: CalamineSheet, path: Path) -> list[list[str]]:
    if sheet.end:
        check_size(sheet.end[0], sheet.end[1], f"{path}, sheet {sheet.name}")
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # a prompt merged down its methods' rows is in each
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! must not pass for an empty cell
