"""The leaderboard that the terminal and the page both show."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import networkx as nx

from judge3d.core.columns import column
from judge3d.core.records import OVERALL, Status
from judge3d.runs.summary import AVERAGE, AVERAGED

_MOST_COLUMNS = 5


@dataclass(frozen=True)
class Line:
    """One method in one group, with its results by metric."""

    group: str
    method: str
    results: dict[str, dict[str, Any]]

    @property
    def counts(self) -> str:
        """Of the metric with most unscored."""
        counts = max((result["counts"] for result in self.results.values()), key=lambda own: own[Status.UNSCORED])
        return ", ".join(f"{count} {status}" for status, count in counts.items() if count)


@dataclass(frozen=True)
class Board:
    """A table's worth of the metrics. The first board has no title."""

    title: str
    metrics: list[str]
    lines: list[Line]


def leaderboard(summary: dict[str, Any]) -> list[Board]:
    """The mean over the groups first; within a group, the best method first.

    Each result gains `best`, and `ties`: letters that it shares with the methods from which it cannot be told apart.
    """
    ties, best = _ties(summary), defaultdict(list)
    cells: dict[str, dict[str, dict[str, Any]]] = {}
    for result in summary["results"]:
        best[result["group"], result["metric"]].append(merit(result))
    beaten = {
        (pair["group"], pair["metric"], pair[side])
        for pair in summary["comparisons"]
        for side in ("method", "other")
        if behind_when_paired(pair, pair[side])
    }
    for result in summary["results"]:
        place = result["group"], result["metric"], result["method"]
        rivals = best[result["group"], result["metric"]]
        marked = result | {
            "ties": ties.get(place, ""),
            "best": merit(result) == max(rivals) > min(rivals) and place not in beaten,
        }
        cells.setdefault(result["group"], {}).setdefault(result["method"], {})[result["metric"]] = marked
    metrics = list(dict.fromkeys(result["metric"] for result in summary["results"]))
    if AVERAGE in metrics:  # beside what it is the average of
        metrics = [*AVERAGED, AVERAGE, *(name for name in metrics if name not in (*AVERAGED, AVERAGE))]
    deciding = deciding_metric(metrics)
    ranked = [
        (group, method, results)
        for group in sorted(cells, key=lambda group: group != OVERALL)
        for method, results in sorted(cells[group].items(), key=lambda own: -merit(own[1][deciding]))
    ]
    return [
        Board(title, names, [Line(group, method, {n: results[n] for n in names}) for group, method, results in ranked])
        for title, names in _boards(metrics)
    ]


def behind_when_paired(pair: dict[str, Any], method: str) -> bool:
    """On the prompts that both have. The better mean may be so only because it leaves out hard prompts."""
    sign = (1 if pair["method"] == method else -1) * (1 if column(pair["metric"]).higher_is_better else -1)
    return bool(sign * (pair["difference"] or 0) < -1e-12)


def headlines(metrics: Sequence[str]) -> list[str]:
    return [name for name in metrics if column(name).headline] or list(metrics)


def deciding_metric(metrics: Sequence[str]) -> str:
    """The one that methods are ranked by."""
    return next((name for name in (AVERAGE, "consensus") if name in metrics), headlines(metrics)[0])


def merit(result: dict[str, Any]) -> float:
    """The mean, signed so that more is better."""
    if result["mean"] is None:
        return -math.inf
    return float(result["mean"] if column(result["metric"]).higher_is_better else -result["mean"])


def _boards(metrics: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    first = list(metrics) if len(metrics) <= _MOST_COLUMNS else headlines(metrics)
    families: dict[str, list[str]] = {"": first}
    for name in metrics:
        if name not in first:
            families.setdefault("criteria" if name.startswith("criteria_") else column(name).metric, []).append(name)
    for family, names in families.items():
        most = math.ceil(len(names) / math.ceil(len(names) / (_MOST_COLUMNS + 1)))
        for start in range(0, len(names), most):
            yield (f"{family or 'headline scores'}, continued" if start else family), names[start : start + most]


def heading(metric: str) -> str:
    return metric if column(metric).higher_is_better else f"{metric} \u2193"


def _ties(summary: dict[str, Any]) -> dict[tuple[str, str, str], str]:
    means = {(r["group"], r["metric"], r["method"]): merit(r) for r in summary["results"]}
    undecided: dict[tuple[str, str], nx.Graph] = defaultdict(nx.Graph)
    for pair in summary["comparisons"]:
        ends = [(pair["group"], pair["metric"], pair[side]) for side in ("method", "other")]
        if not pair["distinct"] and all(math.isfinite(means[end]) for end in ends):
            undecided[pair["group"], pair["metric"]].add_edge(*ends)
    letters: dict[tuple[str, str, str], str] = defaultdict(str)
    for graph in undecided.values():
        tied = sorted(nx.find_cliques(graph), key=lambda members: sorted((-means[end], end) for end in members))
        for index, members in enumerate(tied):
            for end in members:
                letters[end] += ascii_lowercase[index % 26] + str(index // 26 or "")
    return letters


def cell(result: dict[str, Any]) -> tuple[str, list[str]]:
    """The mean, and the notes that go beside it."""
    spelled, counts = column(result["metric"]).spelled, result["counts"]
    notes = [] if result["low"] is None else [f"[{spelled(result['low'])}, {spelled(result['high'])}]"]
    if result.get("left_out"):
        notes.append(f"{result['left_out']} left out")
    elif result["mean_found"] is not None and (counts[Status.MISSING] or counts[Status.INVALID]):
        notes.append(f"found {spelled(result['mean_found'])}")
    if counts[Status.UNSCORED]:
        notes.append(f"{counts[Status.UNSCORED]} unscored")
    return "n/a" if result["mean"] is None else spelled(result["mean"]), notes


def legend(boards: Sequence[Board]) -> str:
    results = [result for board in boards for line in board.lines for result in line.results.values()]
    sentences = {
        "Brackets hold a 95% bootstrap interval over prompts.": True,
        "Methods that share a letter cannot be told apart on that metric; with under 6 prompts, none can.": any(
            result["ties"] for result in results
        ),
        "An arrow down means that lower is better.": any(not column(r["metric"]).higher_is_better for r in results),
        'Missing and invalid assets count against a method; "found" is the mean without them.': any(
            note.startswith("found") for result in results for note in cell(result)[1]
        ),
        '"Left out" counts missing and invalid assets, which have no such score: a method may gain by failing.': any(
            result.get("left_out") for result in results
        ),
        "Unscored samples are in no mean.": any(result["counts"][Status.UNSCORED] for result in results),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
