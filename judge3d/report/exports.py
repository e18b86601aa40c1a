"""The leaderboard as LaTeX, Markdown and CSV. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from judge3d.core.columns import column
from judge3d.core.records import Status
from judge3d.core.text import one_line, spreadsheet_cell
from judge3d.report.leaderboard import Board, cell, heading, legend

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↓": r"$\downarrow$"}
    # After a row's end, these would be taken for its options. Two hyphens, or a grave accent, would make a ligature.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\`{}"}
)


def _in_latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", re.sub(r'"([^"]*)"', "\u201c\\1\u201d", one_line(text)).translate(_LATEX))


def latex(boards: Sequence[Board], scope: str) -> str:
    def spelled(result: dict[str, Any]) -> str:
        mean, notes = cell(result)
        small = _in_latex(", ".join(notes))
        mean = (rf"\textbf{{{mean}}}" if result["best"] else mean) + rf"\textsuperscript{{{result['ties']}}}" * bool(
            result["ties"]
        )
        return re.sub(r"(?<![e\d])-(?=\d)", "$-$", mean + rf" {{\scriptsize {small}}}" * bool(notes))

    tables = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for number, board in enumerate(boards, 1):
        groups = [list(lines) for _, lines in groupby(board.lines, lambda line: line.group)]
        labels = ["group", "method"][len(groups) == 1 :]
        body = [" & ".join([*labels, *(_in_latex(heading(metric)) for metric in board.metrics)]) + r" \\"]
        for lines in groups:
            body.append(r"\midrule")
            for line in lines:
                names = [line.group if line is lines[0] else "", line.method][-len(labels) :]
                body.append(" & ".join([*map(_in_latex, names), *map(spelled, line.results.values())]) + r" \\")
        caption = _in_latex(f"Mean scores on {scope}{f' ({board.title})' * bool(board.title)}. {legend([board])}")
        tables += [
            *(
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{caption}}}",
                rf"\label{{tab:judge3d-{number}}}",
                r"\begin{adjustbox}{max width=\linewidth}",
            ),
            *(rf"\begin{{tabular}}{{{'l' * (len(labels) + len(board.metrics))}}}", r"\toprule", *body, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}", ""),
        ]
    return "\n".join(tables)


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", one_line(text))


def markdown(boards: Sequence[Board]) -> str:
    def spelled(result: dict[str, Any]) -> str:
        mean, notes = cell(result)
        return " ".join(filter(None, [f"**{mean}**" if result["best"] else mean, result["ties"], ", ".join(notes)]))

    parts = []
    for board in boards:
        rows = [
            ["group", "method", *(_in_markdown(heading(metric)) for metric in board.metrics)],
            ["---", "---", *["---:"] * len(board.metrics)],
            *([_in_markdown(o.group), _in_markdown(o.method), *map(spelled, o.results.values())] for o in board.lines),
        ]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join([*parts, legend(boards).replace("_", r"\_")]) + "\n"


def spreadsheet(boards: Sequence[Board]) -> str:
    """A row for each group, method and metric, with every digit."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    figures = ("mean", "low", "high", "mean_found", "prompts", "ties")
    ranking = ("rank", "ranked_mean", "ranked_on")
    writer.writerow(["group", "method", "metric", *figures, *Status, "better", "signature", *ranking, "flags"])
    for result in (result for board in boards for line in board.lines for result in line.results.values()):
        names = (spreadsheet_cell(result[key]) for key in ("group", "method", "metric"))
        better = "higher" if column(result["metric"]).higher_is_better else "lower"
        counts = (result["counts"][status] for status in Status)
        last = (*map(result.get, ranking), " ".join(f"{flag}={count}" for flag, count in result["flags"].items()))
        writer.writerow([*names, *map(result.get, figures), *counts, better, result["signature"], *last])
    return text.getvalue()


def pairs_spreadsheet(comparisons: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(comparisons[0]), lineterminator="\n")
    writer.writeheader()
    for pair in comparisons:
        writer.writerow({key: spreadsheet_cell(own) if isinstance(own, str) else own for key, own in pair.items()})
    return text.getvalue()
