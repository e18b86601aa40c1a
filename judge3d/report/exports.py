"""The leaderboard as LaTeX, Markdown and CSV. Users' names stay text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby

from judge3d.core.records import FLAGS, Status
from judge3d.core.text import one_line, spreadsheet_cell
from judge3d.report.latex import in_latex
from judge3d.report.leaderboard import Board, Cell, legend
from judge3d.report.scope import scope, selection_sentences
from judge3d.report.tables import Table
from judge3d.results.comparisons import Comparison
from judge3d.results.sets import SetComparison, SetResult
from judge3d.results.summary import Summary

_HEADING_WIDTH = 16


def latex(boards: Sequence[Board], summary: Summary, others: Sequence[Table] = ()) -> str:
    """Return a table for each board of a run, and then the `others`."""
    selected = " ".join(selection_sentences(summary))
    tables = []
    for board in boards:
        what = "Further mean scores" if board.title else "Mean scores"
        if board.has_only_costs:
            what = "Mean costs"
        has_best = any(cell.is_best for line in board.lines for cell in line.cells)
        bold = "The first-ranked method is in bold." if has_best else ""
        caption = f"{what} on {scope(summary)}. {bold} {legend([board])} {selected}"
        tables.append((caption, _latex_tabular(board)))
    for table in others:
        tables.append((f"{table.title}, on {scope(summary)}. {table.note} {selected}", _plain_tabular(table)))
    return _latex_floats(tables, "judge3d")


def latex_of_tables(tables: Sequence[Table], label: str) -> str:
    """Return these tables, with their titles and notes as captions. Their labels start with `label`."""
    return _latex_floats([(f"{table.title}. {table.note}", _plain_tabular(table)) for table in tables], label)


def _latex_floats(tables: Sequence[tuple[str, Sequence[str]]], label: str) -> str:
    """Return a `table` environment for each caption and the lines of its `tabular`, which shrinks if it is too wide."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, (caption, tabular) in enumerate(tables, 1):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{in_latex(_for_readers(caption))}}}",
            rf"\label{{tab:{label}-{number}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *tabular,
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _for_readers(text: str) -> str:
    """Return a note without the flags' underscores, and without its advice to whoever ran judge3d."""
    for flag, meaning in FLAGS.items():
        text = text.replace(f"{flag} ({meaning})", f"{flag.replace('_', ' ')} ({meaning.partition(';')[0]})")
    return re.sub(r", so check [^.]*", "", text)


def _capitalised(heading: str) -> str:
    return heading[:1].upper() + heading[1:]


def _stacked(lines: Sequence[str], baseline: str) -> str:
    """Return lines of LaTeX as one cell, of which the top ("t") or the bottom ("b") line stands level with its row."""
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}c@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _latex_head(headings: Sequence[str], labels: int) -> list[str]:
    """Return the start of a `tabular`, whose first columns hold `labels`. Long headings take several lines."""
    cells = []
    for heading in map(_capitalised, headings):
        text, arrow, _ = heading.partition(" ↓")
        lines = textwrap.wrap(text, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False) or [""]
        lines[-1] += arrow
        cells.append(_stacked(list(map(in_latex, lines)), "b"))
    alignments = "l" * labels + "c" * (len(headings) - labels)
    return [rf"\begin{{tabular}}{{{alignments}}}", r"\toprule", " & ".join(cells) + r" \\"]


def _latex_tabular(board: Board) -> list[str]:
    groups = [list(lines) for _, lines in groupby(board.lines, lambda line: line.group)]
    labels = ["group", "method"] if len(groups) > 1 else ["method"]
    rows = _latex_head([*labels, *(column.heading for column in board.columns)], len(labels))
    for lines in groups:
        rows.append(r"\midrule")
        for line in lines:
            entries = [in_latex(line.method), *map(_latex_cell, line.cells)]
            if len(groups) > 1:
                entries.insert(0, in_latex(line.group) if line is lines[0] else "")
            rows.append(" & ".join(entries) + r" \\")
    return [*rows, r"\bottomrule"]


def _plain_tabular(table: Table) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        labels, figures = cells[: table.label_columns], cells[table.label_columns :]
        return " & ".join([*map(in_latex, labels), *(_typeset(in_latex(text)) for text in figures)]) + r" \\"

    return [*_latex_head(table.columns, table.label_columns), r"\midrule", *map(line, table.rows), r"\bottomrule"]


def _latex_cell(cell: Cell) -> str:
    """The notes go below the mean, so that a table with intervals still fits a page at its own size."""
    text = _typeset(in_latex(cell.mean))
    if cell.is_best:
        text = rf"\textbf{{{text}}}"
    if cell.ties:
        text += rf"\textsuperscript{{{cell.ties}}}"
    return _stacked([text, *(rf"{{\scriptsize {_typeset(in_latex(note))}}}" for note in cell.notes)], "t")


def _typeset(text: str) -> str:
    """Return a figure with true minus signs, and with a power of ten in place of a form such as 5.00e-05."""
    text = re.sub(r"(?<![e\d])-(?=\d)", "$-$", text)
    return re.sub(r"(?<=\d)e-0*(\d+)", r"${\\times}10^{-\1}$", text)


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", one_line(text))


def markdown(boards: Sequence[Board], summary: Summary, others: Sequence[Table] = ()) -> str:
    """Return a table for each board, the legend, and then the `others` with their titles and notes."""
    tables = []
    for board in boards:
        rows = [
            ["Group", "Method", *(_in_markdown(_capitalised(column.heading)) for column in board.columns)],
            ["---", "---", *("---:" for _ in board.columns)],
        ]
        for line in board.lines:
            rows.append([_in_markdown(line.group), _in_markdown(line.method), *map(_markdown_cell, line.cells)])
        tables.append(_markdown_rows(rows))
    parts = [*tables, _for_readers(legend(boards)).replace("_", r"\_")] if boards else []
    for table in others:
        headings, *rows = [list(map(_in_markdown, row)) for row in (map(_capitalised, table.columns), *table.rows)]
        alignments = ["---:" if column in table.numeric else "---" for column in table.columns]
        note = _in_markdown(_for_readers(table.note))
        parts += [_in_markdown(table.title), _markdown_rows([headings, alignments, *rows]), note]
    if summary.selections:
        parts.append(_in_markdown(" ".join(selection_sentences(summary))))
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
