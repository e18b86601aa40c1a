"""A chart with two axes as SVG, in which each method has its own colour and, for print in grey, its own marker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judge3d.core.columns import Column
from judge3d.report.charts import round_ticks, short_name
from judge3d.report.templates import render_page

_LOGARITHMIC_FROM = 30
_MOST_LABELS = 8


@dataclass(frozen=True)
class Estimate:
    """A value, with its interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def ends(self) -> list[float]:
        return [end for end in (self.value, self.low, self.high) if end is not None]


@dataclass(frozen=True)
class Series:
    """One method's points, as x and y. Neighbours are joined by a line, unless None lies between them.

    `marker` is the number of its points' shape. In place of points it may have a `level`, which is a dashed line.
    """

    name: str
    colour: str
    marker: int
    points: Sequence[tuple[Estimate, Estimate] | None] = ()
    level: Estimate | None = None


@dataclass(frozen=True)
class Axis:
    """`along` takes a value to its place from 0 to 1. `ticks` has the label of each value that is marked."""

    title: str
    ticks: dict[float, str]
    along: Callable[[float], float]


def _linear_axis(title: str, estimates: Sequence[Estimate], *, from_zero: bool = False) -> Axis:
    values = [end for estimate in estimates for end in estimate.ends] + ([0] if from_zero else [])
    ticks = round_ticks(min(values), max(values))
    return Axis(title, _labelled(ticks), lambda value: (value - ticks[0]) / (ticks[-1] - ticks[0]))


def score_axis(column: Column, estimates: Sequence[Estimate]) -> Axis:
    """The direction is in words, since an arrow in a title that runs upward would point sideways."""
    title = column.title.removeprefix("the ")
    return _linear_axis(title if column.higher_is_better else f"{title} (lower is better)", estimates)


def cost_axis(title: str, estimates: Sequence[Estimate]) -> Axis:
    """Return an axis from zero, or a logarithmic one where one method takes seconds and another hours."""
    values = [estimate.value for estimate in estimates]
    if min(values) <= 0 or max(values) < _LOGARITHMIC_FROM * min(values):
        return _linear_axis(title, estimates, from_zero=True)
    powers = [math.log10(end) for estimate in estimates for end in estimate.ends if end > 0]
    first, last = math.floor(min(powers)), math.ceil(max(powers))
    ticks = [10.0**power for power in range(first, last + 1, math.ceil((last - first) / 6))]
    return Axis(
        f"{title}, log scale",
        _labelled(ticks),
        lambda value: (math.log10(max(value, ticks[0])) - first) / (last - first),
    )


def named_axis(title: str, names: Sequence[str]) -> Axis:
    """Return an axis on which the names are at 0, 1, 2 and so on. If they are many, only some are written."""
    step = math.ceil(len(names) / _MOST_LABELS)
    ticks = {float(index): short_name(name) for index, name in enumerate(names) if index % step == 0}
    return Axis(title, ticks, lambda value: (value + 0.5) / len(names))


def plot(description: str, x: Axis, y: Axis, series: Sequence[Series], note: str = "") -> str:
    """Return the chart. `description` is for readers who cannot see it, and `note` is printed below the legend."""
    values = {"description": description, "x": x, "y": y, "all_series": series, "note": note}
    return render_page("judge3d.report", "plot.svg", **values, short=short_name)


def _labelled(ticks: Sequence[float]) -> dict[float, str]:
    return {tick: f"{tick:,.0f}" if 1000 <= abs(tick) < 1e9 and tick % 1 == 0 else f"{tick:g}" for tick in ticks}
