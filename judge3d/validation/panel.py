"""The parts of measuring a metric against people that are the same for ratings and for votes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypedDict

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats, Indices
from judge3d.report.agreement import Agreement, Breakdown, Correlations
from judge3d.stats.correlation import COEFFICIENTS, MIN_ITEMS, row_correlations
from judge3d.stats.resampling import MIN_PROMPTS, Draws, Resampler, float_or_none, interval, ratio
from judge3d.stats.significance import MethodComparison, PairedComparison
from judge3d.validation.records import Alpha, AlphaForms, Ceiling, Icc, IccForms, Percentiles


@dataclass(frozen=True)
class Measure:
    """A measure is a set of related statistics, such as the three correlations, with their bootstrap draws.

    Attributes:
        names: The names of the statistics.
        n: The number of assets, methods or pairs that they were computed from.
        prompts: The number of prompts that those came from.
        draws: The values, of shape (len(names), resamples + 1). Column 0 is the value on the data itself.
            It is None if the statistics cannot be computed.
        reason: Why there are no `draws`.
        ties: The number of pairs that were left out of a metric's agreement, because people called them a tie.
        breakdown: The methods or raters behind a mean correlation. It is empty for any other measure.
    """

    names: tuple[str, ...]
    n: int
    prompts: int = 0
    draws: Draws | None = None
    reason: str = ""
    ties: int = 0
    breakdown: Breakdown = field(default_factory=Breakdown)

    def bounds(self, draws: Draws) -> list[float] | None:
        """Return the 95% interval of draws of shape (resamples + 1,), or None if there is no sound one."""
        if self.prompts < MIN_PROMPTS:  # With so few prompts, a bootstrap interval would be misleading.
            return None
        bounds = interval(draws, self.prompts)
        return None if bounds is None else list(bounds)

    def as_correlations(self) -> Correlations:
        """Return a measure of the three correlations as validation.json holds it."""
        return {
            "n": self.n,
            "prompts": self.prompts,
            "spearman": self._value("spearman"),
            "kendall": self._value("kendall"),
            "pearson": self._value("pearson"),
            "intervals": self._intervals(),
            "reason": self.reason,
            **self.breakdown,
        }

    def as_agreement(self) -> Agreement:
        """Return a measure of agreement on pairs as validation.json holds it."""
        return {
            "n": self.n,
            "prompts": self.prompts,
            "agreement": self._value("agreement"),
            "intervals": self._intervals(),
            "reason": self.reason,
        }

    def as_alpha(self, rater_count: int) -> Alpha:
        """Return a measure of Krippendorff's alpha as validation.json holds it."""
        forms: AlphaForms = {"ordinal": self._value("ordinal")}
        if "interval" in self.names:
            forms = {"interval": self._value("interval"), "ordinal": forms["ordinal"]}
        return {
            "n": self.n,
            "prompts": self.prompts,
            **forms,
            "intervals": self._intervals(),
            "reason": self.reason,
            "raters": rater_count,
        }

    def as_icc(self) -> Icc:
        """Return a measure of the intraclass correlations as validation.json holds it."""
        forms: IccForms = {"1": self._value("1"), "1k": self._value("1k")}
        for form in ("2", "2k", "3", "3k"):
            if form in self.names:
                forms[form] = self._value(form)
        return {"n": self.n, "prompts": self.prompts, **forms, "intervals": self._intervals(), "reason": self.reason}

    def _value(self, name: str) -> float | None:
        """Return a statistic's value on the data itself, or None if it cannot be computed."""
        if self.draws is None:
            return None
        return float_or_none(self.draws[self.names.index(name), 0])

    def _intervals(self) -> dict[str, list[float] | None]:
        draws = np.full((len(self.names), 1), np.nan) if self.draws is None else self.draws
        return {name: self.bounds(statistic) for name, statistic in zip(self.names, draws, strict=True)}


class RatingEvidence(TypedDict):
    """This record shows how far apart people and a metric rank one asset."""

    mean_rating: float
    percentiles: Percentiles


class VoteEvidence(TypedDict):
    """This record gives the number of votes on a pair, and the share of them that went to people's favourite."""

    votes: int
    share: float


@dataclass(frozen=True)
class Disagreement:
    """A disagreement is an asset, or a pair with people's favourite first, that the metric judges unlike people."""

    items: list[int]
    evidence: RatingEvidence | VoteEvidence


class MethodRatings(TypedDict):
    """This record summarises the ratings of one method. `ratings` is their number."""

    method: str
    ratings: int
    mean: float
    q1: float
    median: float
    q3: float


class MethodVotes(TypedDict):
    """This record summarises the votes in which one method took part. `votes` is their number."""

    method: str
    votes: int
    win_rate: float


@dataclass(frozen=True)
class MethodStatistics:
    """These statistics are people's verdict on the methods, whatever the metrics say.

    `comparisons` holds a significance test for each pair of methods. `kruskal_wallis_p` is given only if three or more
    methods were rated on different prompts.
    """

    methods: Sequence[MethodRatings | MethodVotes]
    comparisons: Sequence[PairedComparison | MethodComparison] = ()
    kruskal_wallis_p: float | None = None


def too_few_to_correlate(count: int, things: str) -> str:
    """Return the reason to give when there are fewer than `MIN_ITEMS` assets or methods."""
    return f"too few {things} ({count}); a correlation needs {MIN_ITEMS}"


class Panel(ABC):
    """A panel holds people's answers on one criterion, and measures metrics against them.

    Each `metric` that it is given has shape (items,), with NaN where an item has no score.

    Attributes:
        answers: The rows of the ratings or votes, each with its `item`.
        prompt_of: The number of each item's prompt, of shape (items,).
        method_of: The index in `methods` of each item's method, of shape (items,).
        methods: The names of the methods, sorted. It is `[""]` if the files name none.
    """

    AXIS_TITLES: ClassVar[tuple[str, str]]
    """These are the titles of a scatter plot's x and y axes, with the placeholders {metric} and {rating}."""

    def __init__(self, items: pd.DataFrame, answers: pd.DataFrame, resampler: Resampler, *, exact: bool) -> None:
        """Set up the panel. Without `exact`, the correlations on resamples are approximated, which is much faster."""
        self.answers = answers
        self.prompt_of: Indices = items["prompt_number"].to_numpy()
        self.method_of, method_names = pd.factorize(items["method"], sort=True)
        self.methods: list[str] = list(method_names)
        self._resampler = resampler
        self._exact = exact
        self._cache: dict[bytes, dict[str, Measure]] = {}

    def measure(self, metric: Floats) -> dict[str, Measure]:
        """Return the metric's agreement with people at each level, with the main level first.

        The levels are "pairwise", and those of "item", "within_method" and "method" that apply.
        """
        key = metric.tobytes()
        if key not in self._cache:
            self._cache[key] = self._measure(metric)
        return self._cache[key]

    @abstractmethod
    def _measure(self, metric: Floats) -> dict[str, Measure]:
        """Compute the result of `measure`, which caches it."""

    @abstractmethod
    def ceiling(self) -> Ceiling | None:
        """Return how well people agree with each other, or None if nothing was judged by two raters."""

    @abstractmethod
    def points(self, metric: Floats) -> tuple[Floats, Floats, Indices]:
        """Return a scatter plot's x (from the metric), y (from people) and items, each of shape (points,)."""

    @abstractmethod
    def disagreements(self, metric: Floats, count: int) -> list[Disagreement]:
        """Return up to `count` cases in which the metric differs most from people, with the worst first."""

    @abstractmethod
    def method_statistics(self) -> MethodStatistics:
        """Return people's verdict on each method, and on each pair of methods."""

    def _agreement(
        self, agreements: Floats, pair_counts: Floats, prompts: Indices, reason_if_no_pairs: str, ties: int = 0
    ) -> Measure:
        """Return the share of pairs on which there is agreement.

        The three arrays have shape (rows,). Each row stands for `pair_counts` pairs from one of `prompts`, of which
        `agreements` were ordered alike.
        """
        if not pair_counts.any():
            return Measure(("agreement",), n=0, reason=reason_if_no_pairs, ties=ties)
        draws = ratio(self._resampler.totals(agreements, prompts), self._resampler.totals(pair_counts, prompts))
        prompt_count = len(np.unique(prompts[pair_counts > 0]))
        return Measure(("agreement",), int(pair_counts.sum()), prompt_count, draws[np.newaxis], ties=ties)

    def _between_methods(self, by_metric: Floats, by_people: Floats, items: Indices) -> Measure:
        """Correlate the methods' mean values by the metric with their mean values by people.

        The three arrays have shape (rows,), and `items` says which item each row belongs to.
        """
        methods, distinct_methods = pd.factorize(self.method_of[items], sort=True)
        method_count = len(distinct_methods)
        if method_count < MIN_ITEMS:
            return Measure(COEFFICIENTS, method_count, reason=too_few_to_correlate(method_count, "methods"))

        prompts = self.prompt_of[items]
        metric_means = self._resampler.means_by(methods, by_metric, prompts)
        people_means = self._resampler.means_by(methods, by_people, prompts)
        draws = row_correlations(metric_means, people_means)
        if np.isnan(draws[0, 0]):
            return Measure(COEFFICIENTS, method_count, reason="the methods' means are constant")
        fewest_prompts = int(pd.Series(prompts).groupby(methods).nunique().min())
        return Measure(COEFFICIENTS, method_count, fewest_prompts, draws)
