"""The leaderboard that the terminal and the page both show."""

from collections import defaultdict
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import networkx as nx

from judge3d.core.records import OVERALL, Status


@dataclass(frozen=True)
class Line:
    """One method in one group, with its results by metric."""

    group: str
    method: str
    results: dict[str, dict[str, Any]]

    @property
    def counts(self) -> str:
        """Of the last metric: the average, where there is one, which is unscored wherever another is."""
        counts = list(self.results.values())[-1]["counts"]
        return ", ".join(f"{count} {status}" for status, count in counts.items() if count)


def leaderboard(summary: dict[str, Any]) -> list[Line]:
    """The mean over the groups first; within a group, the best method on the last metric first.

    Each result gains `ties`: letters that it shares with the methods from which it cannot be told apart.
    """
    ties = _ties(summary)
    cells: dict[str, dict[str, dict[str, Any]]] = {}
    for result in summary["results"]:
        marked = result | {"ties": ties.get((result["group"], result["metric"], result["method"]), "")}
        cells.setdefault(result["group"], {}).setdefault(result["method"], {})[result["metric"]] = marked

    def rank(line: Line) -> tuple[bool, float]:
        mean = list(line.results.values())[-1]["mean"]
        return mean is None, -(mean or 0)

    return [
        line
        for group in sorted(cells, key=lambda group: group != OVERALL)
        for line in sorted((Line(group, method, results) for method, results in cells[group].items()), key=rank)
    ]


def _ties(summary: dict[str, Any]) -> dict[tuple[str, str, str], str]:
    means = {(r["group"], r["metric"], r["method"]): r["mean"] for r in summary["results"]}
    undecided: dict[tuple[str, str], nx.Graph] = defaultdict(nx.Graph)
    for pair in summary["comparisons"]:
        ends = [(pair["group"], pair["metric"], pair[side]) for side in ("method", "other")]
        if not pair["distinct"] and all(means[end] is not None for end in ends):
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
    notes = [] if result["low"] is None else [f"[{result['low']:.1f}, {result['high']:.1f}]"]
    counts = result["counts"]
    if result["mean_found"] is not None and (counts[Status.MISSING] or counts[Status.INVALID]):
        notes.append(f"found {result['mean_found']:.1f}")
    if counts[Status.UNSCORED]:
        notes.append(f"{counts[Status.UNSCORED]} unscored")
    return "n/a" if result["mean"] is None else f"{result['mean']:.1f}", notes


LEGEND = (
    "Brackets hold a 95% bootstrap interval over prompts. Methods that share a letter cannot be told apart on that "
    "metric; it takes at least 6 prompts to tell any. Missing and invalid assets count against a method; "
    '"found" is the mean without them. Unscored samples are in neither.'
)
