"""What ratings and votes have in common: a panel of people, against whom a metric is measured."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.correlation import COEFFICIENTS, MIN_ITEMS, can_correlate, row_correlations
from judge3d.stats.resampling import MIN_PROMPTS, Draws, Resampler, interval, number, ratio

"""With fewer, a bootstrap's interval would only look like one."""


@dataclass(frozen=True)
class Measure:
    """Named statistics of `n` things from `prompts` prompts. Where there are no `draws`, `reason` says why."""

    names: tuple[str, ...]
    n: int
    prompts: int = 0
    draws: Draws | None = None
    reason: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    def bounds(self, draws: Draws) -> list[float] | None:
        found = interval(draws, self.prompts) if self.prompts >= MIN_PROMPTS else None
        return list(found) if found else None

    def reported(self) -> dict[str, Any]:
        rows = np.full((len(self.names), 1), np.nan) if self.draws is None else self.draws
        draws = dict(zip(self.names, rows, strict=True))
        return {
            "n": self.n,
            "prompts": self.prompts,
            **{name: number(values[0]) for name, values in draws.items()},
            "intervals": {name: self.bounds(values) for name, values in draws.items()},
            "reason": self.reason,
            **self.details,
        }


def why_not(x: Floats, y: Floats, things: str) -> str:
    """The reason that metric values `x` and people's `y` have no correlation, if there is one."""
    if len(x) < MIN_ITEMS:
        return f"too few {things} ({len(x)}); a correlation takes {MIN_ITEMS}"
    return "" if can_correlate(x, y) else f"the {'rating' if np.ptp(x) else 'metric'} is constant over the {things}"


class Panel(ABC):
    """People's answers on one criterion. A metric is an array by item, with NaN where it has no score."""

    AXES: ClassVar[tuple[str, str]]

    def __init__(self, items: pd.DataFrame, answers: pd.DataFrame, resampler: Resampler, *, exact: bool) -> None:
        self.answers = answers
        self.prompts: Indices = items["cluster"].to_numpy()
        self.method_of, names = pd.factorize(items["method"], sort=True)
        self.methods: list[str] = list(names)
        self._resampler, self._exact = resampler, exact
        self._measured: dict[bytes, dict[str, Measure]] = {}

    def measure(self, metric: Floats) -> dict[str, Measure]:
        """By level: `pairwise`, and those of `item`, `within_method` and `method` that apply. The main one is first."""
        key = metric.tobytes()
        if key not in self._measured:
            self._measured[key] = self._measure(metric)
        return self._measured[key]

    @abstractmethod
    def _measure(self, metric: Floats) -> dict[str, Measure]: ...

    @abstractmethod
    def ceiling(self) -> dict[str, Measure]:
        """How well the people agree with each other; empty without individual answers."""

    @abstractmethod
    def points(self, metric: Floats) -> tuple[Floats, Floats, Indices]:
        """For a scatter plot along `AXES`: the metric's side, people's side, and each point's item."""

    @abstractmethod
    def disagreements(self, metric: Floats, count: int) -> list[dict[str, Any]]:
        """Each has its `items`, with what people and the metric made of them."""

    @abstractmethod
    def method_statistics(self) -> dict[str, Any]:
        """People's verdict on the `methods`, and the `comparisons` of each pair."""

    def _share(self, credit: Floats, counted: Floats, prompts: Indices, nothing: str, **details: Any) -> Measure:
        if not counted.any():
            return Measure(("agreement",), 0, reason=nothing, details=details)
        draws = ratio(self._resampler.totals(credit, prompts), self._resampler.totals(counted, prompts))
        return Measure(
            ("agreement",), int(counted.sum()), len(np.unique(prompts[counted > 0])), draws[None], "", details
        )

    def _between_methods(self, x: Floats, y: Floats, items: Indices) -> Measure:
        """The correlation of the methods' means, of values that belong to `items`."""
        (methods, present), prompts = pd.factorize(self.method_of[items], sort=True), self.prompts[items]
        if len(present) < MIN_ITEMS:
            return Measure(COEFFICIENTS, len(present), reason=why_not(x[: len(present)], y, "methods"))
        draws = row_correlations(*(self._resampler.means_by(methods, side, prompts) for side in (x, y)))
        if np.isnan(draws[0, 0]):
            return Measure(COEFFICIENTS, len(present), reason="the methods' means are constant")
        return Measure(COEFFICIENTS, len(present), int(pd.Series(prompts).groupby(methods).nunique().min()), draws)
