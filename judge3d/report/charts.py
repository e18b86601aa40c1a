"""Charts as SVG, which serve both the page and a paper. Their text takes the colour of its surroundings."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judge3d.core.records import OVERALL
from judge3d.core.text import file_name
from judge3d.metrics.average import AVERAGE
from judge3d.report.leaderboard import Board, Cell, headlines
from judge3d.report.standings import Standing
from judge3d.report.templates import render_page

_LONGEST_NAME = 22
_FEWEST_AXES = 3
_MOST_AXES = 12


@dataclass(frozen=True)
class _Dot:
    """One method's value in a chart, with its interval."""

    name: str
    colour: str
    value: float | None
    low: float | None
    high: float | None


def of_leaderboard(boards: Sequence[Board], colours: Mapping[str, str]) -> dict[str, str]:
    """Return a radar chart, and a chart of means and intervals for each headline column, by their files' names."""
    columns = headlines([column for board in boards for column in board.columns])
    lines = [line for board in boards for line in board.lines]
    cells = [cell for line in lines for cell in line.cells if cell.column in columns]
    charts = {"radar": _radar(cells, colours)}
    for column in columns:
        panels: dict[str, list[_Dot]] = defaultdict(list)
        for result in [cell.result for cell in cells if cell.column == column]:
            method = result["method"]
            panels[result["group"]].append(_Dot(method, colours[method], result["mean"], result["low"], result["high"]))
        charts[file_name(column.name)] = _intervals(column.heading, panels)
    return {name: svg for name, svg in charts.items() if svg}


def of_standing(standing: Standing, colours: Mapping[str, str]) -> str:
    """Return a chart of the Elo ratings on one criterion."""
    dots = [
        _Dot(rated.method, colours[rated.method], rated.rating["elo"], rated.rating["low"], rated.rating["high"])
        for rated in standing.rated
    ]
    return _intervals(f"Elo: {standing.criterion}", {"": dots})


def _intervals(title: str, panels: Mapping[str, Sequence[_Dot]]) -> str:
    all_dots = [dot for dots in panels.values() for dot in dots]
    values = [value for dot in all_dots for value in (dot.value, dot.low, dot.high) if value is not None]
    if not values:
        return ""
    ticks = round_ticks(min(values), max(values))
    return render_page(
        "judge3d.report",
        "intervals.svg",
        title=title,
        panels=panels,
        ticks=ticks,
        along=lambda value: (value - ticks[0]) / (ticks[-1] - ticks[0]),
        short=short_name,
        longest=max(len(short_name(dot.name)) for dot in all_dots),
    )


def round_ticks(low: float, high: float) -> list[float]:
    """Return at most six round numbers, of which the first and the last enclose both values."""
    span = high - low
    if span <= 1e-9 * abs(high):
        span = abs(high) or 1.0
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= span / 4)
    first = math.floor(low / step)
    last = first + 1
    while step * last < high:
        last += 1
    return [step * multiple for multiple in range(first, last + 1)]


def _radar(cells: Sequence[Cell], colours: Mapping[str, str]) -> str:
    """Return a chart on whose axes the best method's mean lies at the rim, or "" if there is too little to show."""
    spokes = [spoke for name, on_axis in sorted(_axes(cells).items()) if (spoke := _spoke(name, on_axis))]
    methods = list(dict.fromkeys(cell.result["method"] for cell in cells))
    if len(spokes) < _FEWEST_AXES or len(methods) < 2:
        return ""
    for index, spoke in enumerate(spokes):
        angle = math.tau * index / len(spokes)
        spoke.update(x=math.sin(angle), y=-math.cos(angle))
    return render_page(
        "judge3d.report",
        "radar.svg",
        spokes=spokes,
        colours={method: colours[method] for method in methods},
        short=short_name,
    )


def _axes(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """Return the cells on each axis. With too few columns for a radar, each group gets its own, or the average one."""
    measured = [cell for cell in cells if cell.column.name != AVERAGE.name]
    column_count = len({cell.column.name for cell in measured})
    group_count = len({cell.result["group"] for cell in cells} - {OVERALL})
    axes = defaultdict(list)
    if column_count < _FEWEST_AXES and _FEWEST_AXES <= column_count * group_count <= _MOST_AXES:
        for cell in measured:
            if cell.result["group"] != OVERALL:
                axes[f"{cell.column.name}, {short_name(cell.result['group'])}"].append(cell)
        return axes
    shown = cells if column_count < _FEWEST_AXES else measured
    for cell in shown:
        if cell.result["group"] == cells[0].result["group"]:
            axes[cell.column.name].append(cell)
    return axes


def _spoke(name: str, cells: Sequence[Cell]) -> dict[str, Any] | None:
    """Return one axis, with how far out each method reaches on it, from 0 to 1."""
    column = cells[0].column
    means = {cell.result["method"]: cell.result["mean"] for cell in cells if cell.result["mean"] is not None}
    if not means:
        return None
    best = max(means.values()) if column.higher_is_better else min(means.values())
    if best < 0 or (best == 0 and column.higher_is_better):  # a ratio to the best would mean nothing
        return None
    reach = {}
    for method, mean in means.items():
        if mean == best:
            reach[method] = 1.0
        elif column.higher_is_better:
            reach[method] = max(0.0, mean / best)
        else:
            reach[method] = best / mean
    return {"name": name, "best": column.format(best), "reach": reach}


def short_name(name: str) -> str:
    """Return a long name cut in the middle, since methods' names often differ only at the end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
