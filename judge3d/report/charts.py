"""Charts as SVG, which serve both the page and a paper. Their text takes the colour of its surroundings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby, takewhile
from typing import Any

from judge3d.core.columns import column
from judge3d.core.records import OVERALL
from judge3d.report.leaderboard import Board, heading, headlines
from judge3d.report.standings import Standing
from judge3d.report.templates import render_page
from judge3d.results.summary import AVERAGE

_LONGEST_NAME = 22
_MOST_AXES = 12


@dataclass(frozen=True)
class _Dot:
    name: str
    colour: str
    value: float | None
    low: float | None
    high: float | None


def of_leaderboard(boards: Sequence[Board], colours: Mapping[str, str]) -> dict[str, str]:
    results = [result for board in boards for line in board.lines for result in line.results.values()]
    metrics = headlines([name for board in boards for name in board.metrics])
    drawn = {"radar": _radar([result for result in results if result["metric"] in metrics], colours)}
    for metric in metrics:
        own = (result for result in results if result["metric"] == metric)
        panels = {
            group: [_Dot(r["method"], colours[r["method"]], r["mean"], r["low"], r["high"]) for r in members]
            for group, members in groupby(own, lambda result: result["group"])
        }
        drawn[metric] = _intervals(heading(metric), panels)
    return {name: svg for name, svg in drawn.items() if svg}


def of_standing(standing: Standing, colours: Mapping[str, str]) -> str:
    dots = [
        _Dot(own.method, colours[own.method], *map(own.rating.get, ("elo", "low", "high"))) for own in standing.rated
    ]
    return _intervals(f"Elo: {standing.criterion}", {"": dots})


def _intervals(title: str, panels: Mapping[str, Sequence[_Dot]]) -> str:
    values = [v for dots in panels.values() for dot in dots for v in (dot.value, dot.low, dot.high) if v is not None]
    if not values:
        return ""
    ticks = _ticks(min(values), max(values))
    return render_page(
        "judge3d.report",
        "intervals.svg",
        title=title,
        panels=panels,
        ticks=ticks,
        along=lambda value: (value - ticks[0]) / (ticks[-1] - ticks[0]),
        short=_short,
        longest=max(len(_short(dot.name)) for dots in panels.values() for dot in dots),
    )


def _ticks(low: float, high: float) -> list[float]:
    """At most six round numbers that span both."""
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= span / 4)
    first = math.floor(low / step)
    return [step * place for place in takewhile(lambda n: n < first + 2 or step * (n - 1) < high, count(first))]


def _radar(results: Sequence[dict[str, Any]], colours: Mapping[str, str]) -> str:
    """Each axis runs from 0 to the best method's mean. With few metrics, each group has its own axes."""
    metrics = {result["metric"] for result in results} - {AVERAGE}
    groups = {result["group"] for result in results} - {OVERALL}
    by_group = len(metrics) < 3 <= len(metrics) * len(groups) <= _MOST_AXES
    axes: dict[str, dict[str, dict[str, Any]]] = {}
    for result in results:
        if by_group and result["group"] != OVERALL and result["metric"] != AVERAGE:
            axes.setdefault(f"{result['metric']}, {_short(result['group'])}", {})[result["method"]] = result
        elif (
            not by_group
            and result["group"] == results[0]["group"]
            and (result["metric"] in metrics or len(metrics) < 3)
        ):
            axes.setdefault(result["metric"], {})[result["method"]] = result
    spokes = [spoke for name, own in sorted(axes.items()) if (spoke := _spoke(name, own))]
    methods = list(dict.fromkeys(result["method"] for result in results))
    if len(spokes) < 3 or len(methods) < 2:
        return ""
    turns = [math.tau * place / len(spokes) for place in range(len(spokes))]
    return render_page(
        "judge3d.report",
        "radar.svg",
        spokes=[spoke | {"x": math.sin(turn), "y": -math.cos(turn)} for spoke, turn in zip(spokes, turns, strict=True)],
        colours={method: colours[method] for method in methods},
        short=_short,
    )


def _spoke(name: str, results: Mapping[str, dict[str, Any]]) -> dict[str, Any] | None:
    means = {method: result["mean"] for method, result in results.items() if result["mean"] is not None}
    own = column(next(iter(results.values()))["metric"])
    if not means or (own.higher_is_better and max(means.values()) <= 0):
        return None
    best = max(means.values()) if own.higher_is_better else min(means.values())
    reach = {
        method: 1.0 if mean == best else max(0.0, mean / best) if own.higher_is_better else best / mean
        for method, mean in means.items()
    }
    return {"name": name, "best": own.spelled(best), "reach": reach}


def _short(name: str) -> str:
    """Cut in the middle, since methods' names often differ only at the end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
