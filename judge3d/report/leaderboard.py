"""The leaderboard, which the terminal, the page and the tables for a paper all show."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import networkx as nx

from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES, OVERALL, SAMPLE_STATUSES, Status, meaning_of
from judge3d.metrics.average import AVERAGE, AVERAGED
from judge3d.metrics.cost import in_reading_order
from judge3d.results.comparisons import Comparison
from judge3d.results.summary import Result, Summary
from judge3d.stats.resampling import MIN_PROMPTS

DASH = "\u2013"
"""This stands in place of a score that is not meant for an asset."""
_MOST_COLUMNS = 5
_HEADLINES = "headline scores"
_CellKey = tuple[str, str, str]
"""A group, a column and a method."""


@dataclass(frozen=True)
class Cell:
    """One result as a table shows it.

    Attributes:
        ties: Letters that it shares with the methods from which it cannot be told apart.
        is_best: Whether it ranks first, and ahead of at least one other method.
    """

    result: Result
    column: Column
    ties: str = ""
    is_best: bool = False

    @property
    def does_not_apply(self) -> bool:
        """Whether there is no mean because the score is not meant for the method's kind of asset."""
        return self.result["mean"] is None and bool(self.result["inapplicable"])

    @property
    def mean(self) -> str:
        if self.does_not_apply:
            return DASH
        return "n/a" if self.result["mean"] is None else self.column.format(self.result["mean"])

    @property
    def interval(self) -> str:
        low, high = self.result["low"], self.result["high"]
        return "" if low is None or high is None else f"[{self.column.format(low)}, {self.column.format(high)}]"

    @property
    def floor(self) -> str:
        return self.column.format(self.result["floor"]) if self.result["floor"] else ""

    @property
    def notes(self) -> list[str]:
        """The short notes that go beside the mean, which the legend explains."""
        result = self.result
        notes = [self.interval] if self.interval else []
        if self.floor:
            notes.append(f"floor {self.floor}")
        if result["inapplicable"] and not self.does_not_apply:
            count = sum(result["inapplicable"].values())
            notes.append(f"unknown for {count}" if self.column.is_cost else f"not for {count}")
        if self.left_out:
            notes.append(f"{self.left_out} left out")
        if self.mean_without_failures is not None:
            notes.append(f"found {self.column.format(self.mean_without_failures)}")
        if result["counts"][Status.UNSCORED]:
            notes.append(f"{result['counts'][Status.UNSCORED]} unscored")
        if self.other_ranked_mean is not None:
            notes.append(f"ranked as {self.column.format(self.other_ranked_mean)} on {result['ranked_on']}")
        if result["flagged"]:
            notes.append(f"{result['flagged']} flagged")
        return notes

    @property
    def left_out(self) -> int:
        """The number of missing and invalid assets that the mean lacks."""
        return 0 if self.does_not_apply else self.result["left_out"]

    @property
    def mean_without_failures(self) -> float | None:
        """The mean of the delivered assets alone, if penalties for missing or invalid ones are in the mean."""
        has_failures = any(self.result["counts"][status] for status in GENERATOR_FAILURES)
        return self.result["mean_found"] if has_failures and not self.result["left_out"] else None

    @property
    def other_ranked_mean(self) -> float | None:
        """The mean by which the method is ranked, if that is not the mean that is shown."""
        mean, ranked_mean = self.result["mean"], self.result["ranked_mean"]
        if mean is None or ranked_mean is None or self.column.is_cost:
            return None
        is_the_same = self.result["ranked_on"] >= self.result["prompts"] and math.isclose(ranked_mean, mean)
        return None if is_the_same else ranked_mean


@dataclass(frozen=True)
class Line:
    """One method in one group, with a cell for each column, and the number of its `samples` that have each status."""

    group: str
    method: str
    cells: list[Cell]
    samples: dict[Status, int]

    @property
    def counts(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.samples.items() if count)


@dataclass(frozen=True)
class Board:
    """As many of the columns as fit in one table. The first board has no title. `unit` and `paired` are the run's."""

    title: str
    columns: list[Column]
    lines: list[Line]
    unit: str
    paired: bool

    @property
    def is_main(self) -> bool:
        """Whether it is the first board, or holds the headline columns for which that had no room."""
        return self.title in ("", f"{_HEADLINES}, continued")

    @property
    def has_only_costs(self) -> bool:
        return all(column.is_cost for column in self.columns)


def leaderboard(summary: Summary) -> list[Board]:
    """Return the tables. In each, the mean over the groups comes first, and within a group the best method.

    There are none if the run's only figures are for sets.
    """
    if not summary.columns:
        return []
    cells = _cells(summary)
    columns = shown_columns(summary)
    deciding = deciding_column(summary).name
    counts = {(entry["group"], entry["method"]): entry for entry in summary.counts}
    methods_by_group: dict[str, list[str]] = defaultdict(list)
    for group, column, method in cells:
        if column == deciding:
            methods_by_group[group].append(method)
    lines = []
    for group in sorted(methods_by_group, key=lambda group: group != OVERALL):
        ranks = {method: in_rank_order(cells[group, deciding, method].result) for method in methods_by_group[group]}
        for method in sorted(ranks, key=ranks.__getitem__):
            tally: Mapping[str, Any] = counts[group, method]
            lines.append(Line(group, method, [], {status: tally[status] for status in SAMPLE_STATUSES}))

    def with_cells(line: Line, shown: Sequence[Column]) -> Line:
        return replace(line, cells=[cells[line.group, column.name, line.method] for column in shown])

    return [
        Board(title, shown, [with_cells(line, shown) for line in lines], summary.unit, summary.paired)
        for title, shown in _split(summary, columns)
    ]


def shown_columns(summary: Summary) -> list[Column]:
    """Return the columns in the order of the tables, where the average stands beside its inputs.

    The average and its inputs come first, unless another column outranks it. That one then leads, and they come last.
    """
    averaged = [*AVERAGED, AVERAGE.name] if AVERAGE.name in summary.columns else []
    leading = [name for name, column in summary.columns.items() if column.ranking_priority > AVERAGE.ranking_priority]
    others = [name for name in summary.columns if name not in (*leading, *averaged)]
    others.sort(key=lambda name: not summary.columns[name].ranking_priority)
    names = [*leading, *others, *averaged] if leading else [*averaged, *others]
    return in_reading_order(summary.columns[name] for name in names)


def headlines(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that stand for their metrics where there is no room for all."""
    return [column for column in columns if column.headline] or _without_costs(columns)


def _without_costs(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that are scores, or all of them in a run that has only costs."""
    return [column for column in columns if not column.is_cost] or list(columns)


def deciding_column(summary: Summary) -> Column:
    """Return the column by which the methods are sorted. Among equals, one that every asset can have wins."""
    not_for_all = {result["metric"] for result in summary.results if result["inapplicable"]}
    candidates = headlines(shown_columns(summary))
    return max(candidates, key=lambda column: (column.ranking_priority, column.name not in not_for_all))


def overall_results(summary: Summary, column: Column) -> dict[str, Result]:
    """Return each method's result in a column, over all the groups."""
    results = [result for result in summary.results if result["metric"] == column.name]
    groups = {result["group"] for result in results}
    return {result["method"]: result for result in results if len(groups) == 1 or result["group"] == OVERALL}


def pair_between(summary: Summary, first: Result, second: Result) -> Comparison | None:
    """Return the test between two methods' results in one group and column, if there is one."""
    for pair in summary.comparisons:
        is_their_cell = (pair["group"], pair["metric"]) == (first["group"], first["metric"])
        if is_their_cell and {pair["method"], pair["other"]} == {first["method"], second["method"]}:
            return pair
    return None


def meanings(columns: Iterable[Column]) -> dict[str, str]:
    """Return how to read each column that says so, by the column's name."""
    return {column.name: column.meaning for column in columns if column.meaning}


def in_rank_order(result: Result) -> float:
    """Return the key that sorts results from the best down, with those that have no rank last."""
    return float(result["rank"] or math.inf)


def _cells(summary: Summary) -> dict[_CellKey, Cell]:
    ties = _tie_letters(summary)
    has_losers = {(result["group"], result["metric"]) for result in summary.results if (result["rank"] or 0) > 1}
    cells = {}
    for result in summary.results:
        key = result["group"], result["metric"], result["method"]
        is_best = result["rank"] == 1 and (result["group"], result["metric"]) in has_losers
        column = summary.columns[result["metric"]]
        if is_best and column.is_cost:
            is_best = _is_cheapest(summary, result)
        cells[key] = Cell(result, column, ties.get(key, ""), is_best)
    return cells


def _is_cheapest(summary: Summary, result: Result) -> bool:
    """A faster method can rank lower for a missing asset, and a cost in bold would still be read as the lowest."""
    cell = result["group"], result["metric"]
    means = [other["mean"] for other in summary.results if (other["group"], other["metric"]) == cell]
    return result["mean"] == min((mean for mean in means if mean is not None), default=None)


def _split(summary: Summary, columns: Sequence[Column]) -> Iterator[tuple[str, list[Column]]]:
    """Yield the title and the columns of each table: the headlines first, and then each metric's other columns."""
    scores = _without_costs(columns)
    first = scores if len(scores) <= _MOST_COLUMNS else headlines(scores)
    by_title = {"": first}
    for metric in summary.metrics:
        others = in_reading_order(column for column in metric.columns if column not in first)
        if others:
            by_title[metric.name] = others
    for title, members in by_title.items():
        tables = math.ceil(len(members) / (_MOST_COLUMNS + 1))
        width = math.ceil(len(members) / tables)
        yield title, members[:width]
        for start in range(width, len(members), width):
            yield f"{title or _HEADLINES}, continued", members[start : start + width]


def _tie_letters(summary: Summary) -> Mapping[_CellKey, str]:
    """Give one letter to each largest set of methods of which no two can be told apart."""
    ranks = {
        (result["group"], result["metric"], result["method"]): result["rank"]
        for result in summary.results
        if result["mean"] is not None and result["rank"]
    }
    undecided: dict[tuple[str, str], nx.Graph] = defaultdict(nx.Graph)
    for pair in summary.comparisons:
        group, column = pair["group"], pair["metric"]
        ends = (group, column, pair["method"]), (group, column, pair["other"])
        if not pair["distinct"] and all(end in ranks for end in ends) and not summary.columns[column].of_set:
            undecided[group, column].add_edge(*ends)
    letters: dict[_CellKey, str] = defaultdict(str)
    for graph in undecided.values():
        tied_sets = sorted(nx.find_cliques(graph), key=lambda members: sorted((ranks[key], key) for key in members))
        for index, members in enumerate(tied_sets):
            lap, position = divmod(index, len(ascii_lowercase))
            for key in members:
                letters[key] += ascii_lowercase[position] + (str(lap) if lap else "")
    return letters


def legend(boards: Sequence[Board]) -> str:
    """Return the sentences that explain whatever marks and notes these tables have."""
    if not boards:
        return ""
    unit, paired = boards[0].unit, boards[0].paired
    lines = [line for board in boards for line in board.lines]
    cells = [cell for line in lines for cell in line.cells]
    results = [cell.result for cell in cells]
    sentences = []
    if not paired:
        sentences.append("The methods hold different assets, so each is ranked on its own, and none counts as missing.")
    if any(cell.interval for cell in cells):
        sentences.append(f"Brackets hold a 95% bootstrap interval over {unit}s.")
    if any(result["low"] is None and result["mean"] is not None for result in results):
        sentences.append(f"An interval takes at least {MIN_PROMPTS} {unit}s, and scores that vary.")
    if any(cell.ties for cell in cells):
        sentences.append(
            f"Methods that share a letter cannot be told apart on that metric; with under 6 {unit}s, none can."
        )
    if any(result["floor"] for result in results):
        sentences.append('"Floor" is what a perfect shape would score, from sampling alone.')
    if any(not cell.column.higher_is_better for cell in cells):
        sentences.append("An arrow down means that lower is better.")
    if any(cell.mean_without_failures is not None for cell in cells):
        sentences.append('Missing and invalid assets count against a method; "found" is the mean without them.')
    if any(cell.left_out for cell in cells):
        sentences.append('"Left out" counts missing and invalid assets, which get no such score and lower the rank.')
    if any(result["counts"][Status.UNSCORED] for result in results):
        sentences.append("Unscored samples are in no mean.")
    sentences += _why_inapplicable([cell for cell in cells if not cell.column.is_cost])
    sentences += _why_unknown([cell for cell in cells if cell.column.is_cost])
    if any(cell.other_ranked_mean is not None for cell in cells):
        sentences.append(_ranking_rule(unit, paired))
    sizes = {(line.group, sum(line.samples.values())) for line in lines}
    if paired and len(sizes) > len({line.group for line in lines}):
        sentences.append("The methods have different numbers of samples, so check that none left out its worst seeds.")
    if any(not cell.result["rank"] and not cell.does_not_apply and not cell.column.is_cost for cell in cells):
        sentences.append("A method is not ranked where too little of it could be scored.")
    flags = sorted({flag for result in results for flag in result["flags"]})
    if flags:
        meanings = "; ".join(f"{flag} ({meaning_of(flag)})" for flag in flags)
        sentences.append(f'"Flagged" counts the samples whose score is in doubt: {meanings}.')
    return " ".join(sentences)


def _ranking_rule(unit: str, paired: bool) -> str:
    if not paired:
        return '"Ranked as" counts each delivered asset that has no score as the mean of those that have one.'
    return (
        f'Methods are ranked on the same {unit}s: those that could be scored for all of them. "Ranked as 40 on 5" '
        f"means a mean of 40 on 5 such {unit}s. A missing or invalid asset always counts."
    )


def _why_unknown(costs: Sequence[Cell]) -> list[str]:
    sentences = []
    if any(cell.does_not_apply for cell in costs):
        sentences.append(
            "A dash in place of a cost means that it is not known, or that the time is for another device."
        )
    if any(cell.result["inapplicable"] and not cell.does_not_apply for cell in costs):
        sentences.append('"Unknown for 2" counts the assets that lack that cost, and which are not in its mean.')
    return sentences


def _why_inapplicable(cells: Sequence[Cell]) -> list[str]:
    """Return the sentences that explain the dashes, and the means that only some of a method's assets are in."""
    sentences = []
    if any(cell.does_not_apply for cell in cells):
        sentences.append("A dash is no failure: the score is not meant for that method's kind of asset.")
    if any(cell.result["inapplicable"] and not cell.does_not_apply for cell in cells):
        sentences.append('"Not for 2" counts the assets for which the score is not meant, and which are in no mean.')
    reasons = dict.fromkeys(reason.rstrip(".") for cell in cells for reason in cell.result["inapplicable"])
    if reasons:
        sentences.append(f"Why: {'; '.join(reasons)}.")
    return sentences
