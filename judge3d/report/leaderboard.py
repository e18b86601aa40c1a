"""The leaderboard that the terminal and the page both show."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import networkx as nx

from judge3d.core.columns import column
from judge3d.core.records import FLAGS, OVERALL, Status
from judge3d.results.summary import AVERAGE, AVERAGED
from judge3d.stats.resampling import MIN_PROMPTS

_MOST_COLUMNS = 5


@dataclass(frozen=True)
class Line:
    """One method in one group, with its results by metric, and the number of its `samples` by status."""

    group: str
    method: str
    results: dict[str, dict[str, Any]]
    samples: dict[Status, int]

    @property
    def counts(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.samples.items() if count)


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
    ties, ranks = _ties(summary), defaultdict(list)
    cells: dict[str, dict[str, dict[str, Any]]] = {}
    for result in summary["results"]:
        ranks[result["group"], result["metric"]].append(result["rank"])
    for result in summary["results"]:
        beats_another = any(rank and rank > 1 for rank in ranks[result["group"], result["metric"]])
        marked = result | {
            "ties": ties.get((result["group"], result["metric"], result["method"]), ""),
            "best": result["rank"] == 1 and beats_another,
        }
        cells.setdefault(result["group"], {}).setdefault(result["method"], {})[result["metric"]] = marked
    counts = {(entry["group"], entry["method"]): {s: entry[s] for s in Status} for entry in summary["counts"]}
    metrics = list(dict.fromkeys(result["metric"] for result in summary["results"]))
    if AVERAGE in metrics:  # beside what it is the average of
        metrics = [*AVERAGED, AVERAGE, *(name for name in metrics if name not in (*AVERAGED, AVERAGE))]
    deciding = deciding_metric(metrics)
    ranked = [
        Line(group, method, results, counts[group, method])
        for group in sorted(cells, key=lambda group: group != OVERALL)
        for method, results in sorted(cells[group].items(), key=lambda item: in_rank_order(item[1][deciding]))
    ]
    return [
        Board(title, names, [replace(line, results={name: line.results[name] for name in names}) for line in ranked])
        for title, names in _boards(metrics)
    ]


def headlines(metrics: Sequence[str]) -> list[str]:
    return [name for name in metrics if column(name).headline] or list(metrics)


def deciding_metric(metrics: Sequence[str]) -> str:
    """The one that methods are ranked by."""
    return next((name for name in (AVERAGE, "consensus") if name in metrics), headlines(metrics)[0])


def in_rank_order(result: dict[str, Any]) -> float:
    """The key that sorts results from the best down, with those that have no rank last."""
    return float(result["rank"] or math.inf)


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
    ranks = {(r["group"], r["metric"], r["method"]): r["rank"] for r in summary["results"] if r["mean"] is not None}
    undecided: dict[tuple[str, str], nx.Graph] = defaultdict(nx.Graph)
    for pair in summary["comparisons"]:
        ends = [(pair["group"], pair["metric"], pair[side]) for side in ("method", "other")]
        if not pair["distinct"] and all(map(ranks.get, ends)) and not column(pair["metric"]).of_set:
            undecided[pair["group"], pair["metric"]].add_edge(*ends)
    letters: dict[tuple[str, str, str], str] = defaultdict(str)
    for graph in undecided.values():
        tied = sorted(nx.find_cliques(graph), key=lambda members: sorted((ranks[end], end) for end in members))
        for index, members in enumerate(tied):
            for end in members:
                letters[end] += ascii_lowercase[index % 26] + str(index // 26 or "")
    return letters


def cell(result: dict[str, Any]) -> tuple[str, list[str]]:
    """The mean, and the notes that go beside it."""
    spelled, counts = column(result["metric"]).spelled, result["counts"]
    notes = [] if result["low"] is None else [f"[{spelled(result['low'])}, {spelled(result['high'])}]"]
    if result["floor"]:
        notes.append(f"floor {spelled(result['floor'])}")
    if result.get("left_out"):
        notes.append(f"{result['left_out']} left out")
    elif result["mean_found"] is not None and (counts[Status.MISSING] or counts[Status.INVALID]):
        notes.append(f"found {spelled(result['mean_found'])}")
    if counts[Status.UNSCORED]:
        notes.append(f"{counts[Status.UNSCORED]} unscored")
    if _is_ranked_on_fewer(result):
        notes.append(f"ranked as {spelled(result['ranked_mean'])} on {result['ranked_on']}")
    if result["flagged"]:
        notes.append(f"{result['flagged']} flagged")
    return "n/a" if result["mean"] is None else spelled(result["mean"]), notes


def _is_ranked_on_fewer(result: dict[str, Any]) -> bool:
    if result["ranked_mean"] is None or result["mean"] is None:
        return False
    return bool(result["ranked_on"] < result["prompts"] or not math.isclose(result["ranked_mean"], result["mean"]))


def legend(boards: Sequence[Board]) -> str:
    results = [result for board in boards for line in board.lines for result in line.results.values()]
    samples_by_group = defaultdict(set)
    for line in (line for board in boards for line in board.lines):
        samples_by_group[line.group].add(sum(line.samples.values()))
    sentences = {
        "Brackets hold a 95% bootstrap interval over prompts.": any(result["low"] is not None for result in results),
        f"An interval takes at least {MIN_PROMPTS} prompts, and scores that vary.": any(
            result["low"] is None and result["mean"] is not None for result in results
        ),
        "Methods that share a letter cannot be told apart on that metric; with under 6 prompts, none can.": any(
            result["ties"] for result in results
        ),
        '"Floor" is what a perfect shape would score, from sampling alone.': any(result["floor"] for result in results),
        "An arrow down means that lower is better.": any(not column(r["metric"]).higher_is_better for r in results),
        'Missing and invalid assets count against a method; "found" is the mean without them.': any(
            note.startswith("found") for result in results for note in cell(result)[1]
        ),
        '"Left out" counts missing and invalid assets, which get no such score and lower the rank.': any(
            result.get("left_out") for result in results
        ),
        "Unscored samples are in no mean.": any(result["counts"][Status.UNSCORED] for result in results),
        'Methods are ranked on the same prompts: those that could be scored for all of them. "Ranked as 40 on 5" '
        "means a mean of 40 on 5 such prompts. A missing or invalid asset counts on any prompt.": any(
            map(_is_ranked_on_fewer, results)
        ),
        "The methods have different numbers of samples, so check that none left out its worst seeds.": any(
            len(totals) > 1 for totals in samples_by_group.values()
        ),
        "A method is not ranked where too little of it could be scored.": any(not result["rank"] for result in results),
    }
    flags = sorted({flag for result in results for flag in result["flags"]})
    meanings = "; ".join(f"{flag} ({FLAGS.get(flag, 'see scores.csv')})" for flag in flags)
    sentences[f'"Flagged" counts the samples whose score is in doubt: {meanings}.'] = bool(flags)
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
