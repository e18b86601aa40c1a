"""The leaderboard in the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from judge3d.cli.terminal import say, show_table
from judge3d.core.columns import Column
from judge3d.report.leaderboard import Board, Cell, leaderboard, legend, meanings
from judge3d.report.sets import set_tables
from judge3d.report.tables import guidance_table
from judge3d.results.summary import Summary, SummaryJson


def show_leaderboard(written: SummaryJson) -> None:
    """Print the main tables for every group, and the others for the mean over the groups. The report has the rest."""
    summary = Summary.from_json(written)
    boards = leaderboard(summary)
    if boards:
        _show_boards(summary, boards)
    for table in set_tables(summary):
        say(f"\n{table.title}", "bold")
        show_table(table.columns, table.rows, table.numeric)
        say(f"\n{textwrap.fill(table.note, 79)}", "dim")
    if summary.sets:
        say("\n".join(str(record.metric.signature) for record in summary.sets), "dim")


def _show_boards(summary: Summary, boards: Sequence[Board]) -> None:
    main, *further = boards
    headings = [column.short_heading for column in main.columns]
    rows = [
        [line.group, line.method, *map(_cell_text, line.cells), line.counts.replace(", ", "\n")] for line in main.lines
    ]
    show_table(["group", "method", *headings, "samples"], rows, numeric=headings)
    for board in further:
        headings = [column.short_heading for column in board.columns]
        say("")
        if board.is_main:
            rows = [[line.group, line.method, *map(_cell_text, line.cells)] for line in board.lines]
            show_table(["group", "method", *headings], rows, headings)
            continue
        lines = [line for line in board.lines if line.group == main.lines[0].group]
        show_table(["method", *headings], [[line.method, *map(_cell_text, line.cells)] for line in lines], headings)
    if summary.guidance:
        table = guidance_table(summary.guidance)
        say(f"\n{table.title}", "bold")
        show_table(table.columns, table.rows, table.numeric)
    show_meanings(column for board in boards for column in board.columns)
    signatures = [str(metric.signature) for metric in summary.metrics]
    say("\n".join(["", textwrap.fill(legend(boards), 79), *signatures]), "dim")


def show_meanings(columns: Iterable[Column]) -> None:
    """Print how to read each score that says so."""
    lines = [textwrap.fill(f"{name}: {text}", 79, subsequent_indent="  ") for name, text in meanings(columns).items()]
    if lines:
        say("\n".join(["", *lines]))


def _cell_text(cell: Cell) -> str:
    return "\n".join([f"{cell.mean} {cell.ties}".strip(), *cell.notes])
