"""The page validation.html, which is one file with its plots and pictures inside it, and has no scripts."""

import base64
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats
from judge3d.report.agreement import worded
from judge3d.report.best_metrics import answers
from judge3d.report.templates import render_page
from judge3d.stats.resampling import SEED
from judge3d.validation.analysis import Analysis
from judge3d.validation.pictures import Picture
from judge3d.validation.records import DisagreementEntry, ValidationJson
from judge3d.validation.tables import detail_tables, leading_tables, main_tables, matching_line

_MAX_POINTS_PER_PLOT = 2000
_MAX_POINTS_PER_PAGE = 30_000
_MAX_LISTED = 1000
_MAX_OPEN_ROWS = 15
_MAX_TICK_STEPS = 6
_AXIS_MARGIN = 0.05


@dataclass(frozen=True)
class Axis:
    """An axis of a scatter plot runs from position 0 to position 100.

    `ticks` holds the position and label of each tick, and `positions` holds the position of each point.
    """

    title: str
    ticks: list[tuple[float, str]]
    positions: list[float]


@dataclass(frozen=True)
class Plot:
    """A plot sets one metric against people's answers on one criterion, beside their worst disagreements.

    `point_methods` holds the index of the method of each point that is drawn. `total_points` also counts the points
    that are left out to keep the page small.
    """

    criterion: str
    metric: str
    x: Axis
    y: Axis
    point_methods: list[int]
    total_points: int
    disagreements: list[DisagreementEntry]


def validation_html(
    result: ValidationJson, analysis: Analysis, items: pd.DataFrame, pictures: Mapping[int, Picture]
) -> str:
    """Return the page for `result`, which is the content of validation.json. `pictures` is keyed by item."""
    return render_page(
        "judge3d.validation",
        "validation.html",
        result=result,
        worded=partial(worded, simulated=result["simulated"]),
        matching=matching_line(result),
        answers=answers(result),
        leading_tables=leading_tables(result),
        main_tables=main_tables(result),
        detail_tables=detail_tables(result),
        plots=_plots(analysis, result["disagreements"]),
        methods=sorted(items["method"].unique()),
        pictures=pictures,
        lost_pictures=sum(1 for picture in pictures.values() if picture.losses),
        to_base64=_to_base64,
        max_listed=_MAX_LISTED,
        max_open_rows=_MAX_OPEN_ROWS,
    )


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _plots(analysis: Analysis, disagreements: list[DisagreementEntry]) -> list[Plot]:
    """Return a plot for each criterion and metric that have any point in common."""
    disagreements_by_plot = defaultdict(list)
    for entry in disagreements:
        disagreements_by_plot[entry["rating"], entry["metric"]].append(entry)
    plot_count = len(analysis.panels) * len(analysis.metrics)
    max_points = min(_MAX_POINTS_PER_PLOT, _MAX_POINTS_PER_PAGE // max(1, plot_count))

    plots = []
    for criterion, panel in analysis.panels.items():
        for metric, scores in analysis.metrics.items():
            x, y, items = panel.points(scores)
            if len(x) == 0:
                continue
            shown = np.random.default_rng(SEED).permutation(len(x))[:max_points]
            x_title, y_title = panel.AXIS_TITLES
            plots.append(
                Plot(
                    criterion=criterion,
                    metric=metric,
                    x=_axis(x_title.format(metric=metric, rating=criterion), x[shown]),
                    y=_axis(y_title.format(metric=metric, rating=criterion), y[shown]),
                    point_methods=panel.method_of[items[shown]].tolist(),
                    total_points=len(x),
                    disagreements=disagreements_by_plot[criterion, metric],
                )
            )
    return plots


def _axis(title: str, values: Floats) -> Axis:
    """Return an axis that spans `values`, of shape (points,), with a small margin and with ticks at round numbers."""
    lowest = float(values.min())
    highest = float(values.max())
    margin = (highest - lowest) * _AXIS_MARGIN
    if margin == 0:  # All values are equal, but the axis still needs a length.
        margin = abs(lowest) * _AXIS_MARGIN or 1
    start = lowest - margin
    span = highest - lowest + 2 * margin

    power_of_ten = 10 ** math.floor(math.log10(span / _MAX_TICK_STEPS))
    round_steps = [power_of_ten * factor for factor in (1, 2, 5, 10)]
    step = next(step for step in round_steps if span / step <= _MAX_TICK_STEPS)
    ticks = []
    for multiple in range(math.ceil(start / step), math.floor((start + span) / step) + 1):
        value = multiple * step
        ticks.append((round(100 * (value - start) / span, 1), f"{value:g}"))
    return Axis(title, ticks, np.round(100 * (values - start) / span, 1).tolist())
