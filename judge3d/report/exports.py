"""The leaderboard as LaTeX, Markdown and CSV. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from judge3d.core.records import Status
from judge3d.core.text import one_line, spreadsheet_cell
from judge3d.report.latex import in_latex
from judge3d.report.leaderboard import Board, Cell, legend
from judge3d.report.tables import Table
from judge3d.results.comparisons import Comparison
from judge3d.results.sets import SetComparison, SetResult


def latex(boards: Sequence[Board], scope: str, others: Sequence[Table] = ()) -> str:
    """Return a table for each board, and then the `others`. `scope` says which prompts the figures are for."""
    tables = []
    for board in boards:
        title = f" ({board.title})" if board.title else ""
        tables.append((f"Mean scores on {scope}{title}. {legend([board])}", _latex_tabular(board)))
    tables += [(f"{table.title}, on {scope}. {table.note}", _plain_tabular(table)) for table in others]
    return _latex_floats(tables, "judge3d")


def latex_of_tables(tables: Sequence[Table], label: str) -> str:
    """Return these tables, with their titles and notes as captions. Their labels start with `label`."""
    return _latex_floats([(f"{table.title}. {table.note}", _plain_tabular(table)) for table in tables], label)


def _latex_floats(tables: Sequence[tuple[str, Sequence[str]]], label: str) -> str:
    """Return a `table` environment for each caption and the lines of its `tabular`."""
    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for number, (caption, tabular) in enumerate(tables, 1):
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{in_latex(caption)}}}",
            rf"\label{{tab:{label}-{number}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            *tabular,
            r"\end{adjustbox}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _latex_tabular(board: Board) -> list[str]:
    groups = [list(lines) for _, lines in groupby(board.lines, lambda line: line.group)]
    shows_groups = len(groups) > 1
    headings = ["group", "method"] if shows_groups else ["method"]
    headings += [in_latex(column.heading) for column in board.columns]
    rows = [rf"\begin{{tabular}}{{{'l' * len(headings)}}}", r"\toprule", " & ".join(headings) + r" \\"]
    for lines in groups:
        rows.append(r"\midrule")
        for line in lines:
            entries = [in_latex(line.method), *map(_latex_cell, line.cells)]
            if shows_groups:
                entries.insert(0, in_latex(line.group) if line is lines[0] else "")
            rows.append(" & ".join(entries) + r" \\")
    return [*rows, r"\bottomrule", r"\end{tabular}"]


def _plain_tabular(table: Table) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        labels, figures = cells[: table.label_columns], cells[table.label_columns :]
        return " & ".join([*map(in_latex, labels), *(_with_minus_signs(in_latex(text)) for text in figures)]) + r" \\"

    opening = [rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}", r"\toprule", line(table.columns), r"\midrule"]
    return [*opening, *map(line, table.rows), r"\bottomrule", r"\end{tabular}"]


def _latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{cell.mean}}}" if cell.is_best else cell.mean
    if cell.ties:
        text += rf"\textsuperscript{{{cell.ties}}}"
    if cell.notes:
        text += rf" {{\scriptsize {in_latex(', '.join(cell.notes))}}}"
    return _with_minus_signs(text)


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(?<![e\d])-(?=\d)", "$-$", text)


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", one_line(text))


def markdown(boards: Sequence[Board], others: Sequence[Table] = ()) -> str:
    """Return a table for each board, the legend, and then the `others` with their titles and notes."""
    tables = []
    for board in boards:
        rows = [
            ["group", "method", *(_in_markdown(column.heading) for column in board.columns)],
            ["---", "---", *("---:" for _ in board.columns)],
        ]
        for line in board.lines:
            rows.append([_in_markdown(line.group), _in_markdown(line.method), *map(_markdown_cell, line.cells)])
        tables.append(_markdown_rows(rows))
    parts = [*tables, legend(boards).replace("_", r"\_")] if boards else []
    for table in others:
        headings, *rows = [list(map(_in_markdown, row)) for row in (table.columns, *table.rows)]
        alignments = ["---:" if column in table.numeric else "---" for column in table.columns]
        parts += [_in_markdown(table.title), _markdown_rows([headings, alignments, *rows]), _in_markdown(table.note)]
    return "\n\n".join(parts) + "\n"


def _markdown_rows(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _markdown_cell(cell: Cell) -> str:
    mean = f"**{cell.mean}**" if cell.is_best else cell.mean
    return " ".join(filter(None, [mean, cell.ties, ", ".join(cell.notes)]))


def spreadsheet(boards: Sequence[Board]) -> str:
    """Return a row for each group, method and column, with every digit."""
    rows = []
    for board in boards:
        rows += [_spreadsheet_row(cell) for line in board.lines for cell in line.cells]
    return _as_csv(rows)


def _spreadsheet_row(cell: Cell) -> dict[str, object]:
    result = cell.result
    return {
        "group": result["group"],
        "method": result["method"],
        "metric": result["metric"],
        "mean": result["mean"],
        "low": result["low"],
        "high": result["high"],
        "mean_found": result["mean_found"],
        "prompts": result["prompts"],
        "ties": cell.ties,
        **result["counts"],
        "better": cell.column.better,
        "signature": result["signature"],
        "rank": result["rank"],
        "ranked_mean": result["ranked_mean"],
        "ranked_on": result["ranked_on"],
        "flags": " ".join(f"{flag}={count}" for flag, count in result["flags"].items()),
        "inapplicable": sum(result["inapplicable"].values()),
    }


def sets_spreadsheet(results: Sequence[SetResult]) -> str:
    """Return a row for each method and each figure for a set, with every digit and the sizes of both sets."""
    return _as_csv([_set_row(result) for result in results])


def _set_row(result: SetResult) -> dict[str, object]:
    return {
        "method": result["method"],
        "metric": result["metric"],
        "value": result["value"],
        "low": result["low"],
        "high": result["high"],
        "rank": result["rank"],
        "over_all_pairs": result["over_all_pairs"],
        **result["size"],
        **{f"real_{name}": count for name, count in result["real_size"].items()},
        **{status.value: result["left_out"].get(status, 0) for status in Status if status != Status.OK},
        "reason": result["reason"],
        "flags": " ".join(f"{flag}={count}" for flag, count in result["flags"].items()),
        "signature": result["signature"],
    }


def pairs_spreadsheet(comparisons: Sequence[Comparison] | Sequence[SetComparison]) -> str:
    """Return a row for each test between two methods."""
    return _as_csv(comparisons)


def _as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {key: spreadsheet_cell(value) if isinstance(value, str) else value for key, value in row.items()}
        )
    return text.getvalue()
