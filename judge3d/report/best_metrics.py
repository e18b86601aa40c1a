"""Which metric agrees best with people. A validation's page, the terminal and a run's report all lead with this."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judge3d.core.text import in_words
from judge3d.report.tables import Table, format_figure

SHOWN_METRICS = 5
"""The short table has this many metrics for each criterion."""
_NAMED_RIVALS = 3
_RATING_LEVELS = {"item": "Spearman", "within_method": "within method", "pairwise": "pairs"}

_Json = Mapping[str, Any]


@dataclass(frozen=True)
class _Figure:
    """A metric's agreement with people on `n` assets or pairs. `chance` is what a random score would reach."""

    name: str
    value: float | None
    bounds: Sequence[float] | None
    chance: float
    n: int

    @property
    def text(self) -> str:
        return format_figure(self.value, self.bounds)

    @property
    def beats_chance(self) -> bool:
        return self.bounds is not None and self.bounds[0] > self.chance


@dataclass(frozen=True)
class Ranking:
    """The metrics that could be measured on one criterion, with the best first.

    Attributes:
        figures: Each metric's figure at each level, such as "item" or "pairwise".
        level: The level by which the metrics are ranked.
        behind: The metrics that clearly agree less with people than the first one does.
    """

    criterion: str
    metrics: list[str]
    figures: Mapping[tuple[str, str], _Figure]
    level: str
    behind: set[str]


def rankings(validation: _Json) -> list[Ranking]:
    """Return a ranking for each criterion in the contents of a validation.json on which any metric has a figure."""
    level = "pairwise" if validation["kind"] == "votes" else "item"
    figures: dict[str, dict[tuple[str, str], _Figure]] = defaultdict(dict)
    for entry in validation["correlations"]:
        figure = _Figure("Spearman", entry["spearman"], entry["intervals"].get("spearman"), 0, entry["n"])
        figures[entry["rating"]][entry["metric"], entry["level"]] = figure
    for entry in validation["pairwise"]:
        figure = _Figure("agreement on pairs", entry["agreement"], entry["intervals"].get("agreement"), 0.5, entry["n"])
        figures[entry["rating"]][entry["metric"], "pairwise"] = figure

    comparisons = defaultdict(list)
    for entry in validation["metric_comparisons"]:
        if entry["level"] == level:
            comparisons[entry["rating"]].append(entry)

    found = []
    for criterion, by_metric in figures.items():
        if metrics := _best_first(by_metric, level, comparisons[criterion]):
            found.append(Ranking(criterion, metrics, by_metric, level, _losers(comparisons[criterion], metrics[0])))
    return found


def _best_first(figures: Mapping[tuple[str, str], _Figure], level: str, comparisons: Sequence[_Json]) -> list[str]:
    """Return the metrics that have a figure at this level, from the highest figure down.

    A metric that scored only some easy assets can have the highest figure, and yet lose to another on those same
    assets. The first place therefore goes to the highest that lost no comparison.
    """
    values = {
        metric: figure.value for (metric, at), figure in figures.items() if at == level and figure.value is not None
    }
    metrics = sorted(values, key=lambda metric: -values[metric])
    beaten = _losers(comparisons)
    unbeaten = [metric for metric in metrics if metric not in beaten]
    return list(dict.fromkeys([*unbeaten[:1], *metrics]))


def _losers(comparisons: Sequence[_Json], winner: str | None = None) -> set[str]:
    """Return the metrics that clearly lost a comparison: with `winner`, or with any metric if that is None."""
    return {
        entry["other"] if entry["better"] == entry["metric"] else entry["metric"]
        for entry in comparisons
        if entry["better"] and winner in (None, entry["better"])
    }


def answers(validation: _Json) -> dict[str, str]:
    """Return, for each criterion, the sentences that say which metric agrees best with people, and how surely."""
    people = "simulated raters" if validation.get("simulated") else "people"
    return {ranking.criterion: _answer(ranking, people) for ranking in rankings(validation)}


def _answer(ranking: Ranking, people: str) -> str:
    first, *rivals = ranking.metrics
    figure = ranking.figures[first, ranking.level]
    measured = f"{figure.name} {figure.text}"
    opening = f"{first} comes first, with {measured}" if rivals else f"{first} has {measured}"
    if figure.bounds is None:
        return f"{opening}. There is no interval, so this may be chance."
    if not figure.beats_chance:
        return f"{opening}, but it does not clearly agree with {people} better than chance."
    if not rivals:
        return f"{first} agrees with {people} better than chance, with {measured}." + _within_methods(ranking)

    close = [metric for metric in rivals if metric not in ranking.behind]
    if close:
        answer = f"{opening}, but cannot be told apart from {_listed(close)}."
    else:
        behind = rivals[0] if len(rivals) == 1 else f"the other {len(rivals)}"
        answer = f"{first} agrees best with {people}, with {measured}, and is clearly ahead of {behind}."
    return answer + _within_methods(ranking)


def _within_methods(ranking: Ranking) -> str:
    """Return a caution if the first metric's figure may come only from telling the methods apart."""
    first = ranking.metrics[0]
    figure = ranking.figures.get((first, "within_method"))
    if figure is None or figure.beats_chance:
        return ""
    return " Among the assets of one method, it is not clearly better than chance."


def _listed(metrics: Sequence[str]) -> str:
    if len(metrics) <= _NAMED_RIVALS + 1:
        return in_words(metrics, "or")
    return in_words([*metrics[:_NAMED_RIVALS], f"{len(metrics) - _NAMED_RIVALS} others"], "or")


def ranking_table(validation: _Json, limit: int | None = SHOWN_METRICS) -> Table:
    """Return the first `limit` metrics of each criterion, each compared with the first. None means all of them."""
    holds_votes = validation["kind"] == "votes"
    levels = {"pairwise": "agreement"} if holds_votes else _RATING_LEVELS
    rows = []
    left_out = False
    for ranking in rankings(validation):
        if len(ranking.metrics) == 1:
            continue
        left_out |= limit is not None and len(ranking.metrics) > limit
        for metric in ranking.metrics[:limit]:
            figures = [ranking.figures.get((metric, level)) for level in levels]
            texts = [figure.text if figure else "n/a" for figure in figures]
            count = ranking.figures[metric, ranking.level].n
            rows.append([ranking.criterion, metric, _standing(ranking, metric), *texts, f"{count:,}"])

    note = (
        "Agreement is the share of pairs that a metric orders as people do, so 0.5 is chance. "
        if holds_votes
        else 'Metrics are ranked by Spearman\'s correlation with people over all assets. "Within method" is its mean '
        'over the methods, and "pairs" the share of pairs within a prompt that are ordered as people do. '
    )
    note += (
        'Brackets hold 95% intervals. A metric is "behind" if the interval of its difference from the first, on the '
        "assets that both scored, excludes 0. Intervals are not widened for the number of metrics."
    )
    if left_out:
        note += f" Only the first {limit} metrics of each rating are shown."
    title = "All metrics, from the best down" if limit is None else "The metrics that agree best with people"
    return Table(title, ["rating", "metric", "standing", *levels.values(), "n"], label_columns=3, rows=rows, note=note)


def _standing(ranking: Ranking, metric: str) -> str:
    if metric == ranking.metrics[0]:
        return "first"
    return "behind" if metric in ranking.behind else "cannot tell"
