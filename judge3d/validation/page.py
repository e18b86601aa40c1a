"""validation.html: one file, with its plots and pictures inside and no scripts."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats
from judge3d.report.templates import render_page
from judge3d.stats.resampling import SEED
from judge3d.validation.analysis import Analysis
from judge3d.validation.pictures import Picture
from judge3d.validation.tables import further_tables, main_tables, matching_line

_MAX_POINTS = 2000
_MAX_POINTS_A_PAGE = 30_000
_MAX_LISTED = 1000


@dataclass(frozen=True)
class Axis:
    """Positions run from 0 to 100."""

    title: str
    ticks: list[tuple[float, str]]
    positions: list[float]


def _axis(title: str, values: Floats) -> Axis:
    low, high = float(values.min()), float(values.max())
    margin = (high - low) * 0.05 or abs(low) * 0.05 or 1
    low, span = low - margin, high - low + 2 * margin
    decade = 10 ** math.floor(math.log10(span / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if span / (decade * factor) <= 6)
    marks = [index * step for index in range(math.ceil(low / step), math.floor((low + span) / step) + 1)]
    ticks = [(round(100 * (mark - low) / span, 1), f"{mark:g}") for mark in marks]
    return Axis(title, ticks, np.round(100 * (values - low) / span, 1).tolist())


def validation_html(
    result: dict[str, Any], analysis: Analysis, items: pd.DataFrame, pictures: Mapping[int, Picture]
) -> str:
    cases: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for case in result["disagreements"]:
        cases.setdefault((case["rating"], case["metric"]), []).append(case)
    pairs = [(rating, metric) for rating in analysis.panels for metric in analysis.metrics]
    most = min(_MAX_POINTS, _MAX_POINTS_A_PAGE // max(1, len(pairs)))
    plots = []
    for rating, metric in pairs:
        panel = analysis.panels[rating]
        x, y, owners = panel.points(analysis.metrics[metric])
        if len(x):
            shown = np.random.default_rng(SEED).permutation(len(x))[:most]
            across, up = (title.format(metric=metric, rating=rating) for title in panel.AXES)
            plots.append(
                {
                    "rating": rating,
                    "metric": metric,
                    "x": _axis(across, x[shown]),
                    "y": _axis(up, y[shown]),
                    "methods": panel.method_of[owners[shown]].tolist(),
                    "of": len(x),
                    "cases": cases.get((rating, metric), []),
                }
            )
    return render_page(
        "judge3d.validation",
        "validation.html",
        result=result,
        matching=matching_line(result),
        main=main_tables(result),
        further=further_tables(result),
        plots=plots,
        methods=sorted(items["method"].unique()),
        pictures=pictures,
        encoded=lambda data: base64.b64encode(data).decode(),
        most_listed=_MAX_LISTED,
    )
