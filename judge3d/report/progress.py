"""Each score over checkpoints, for a report of several runs in which one method has several versions."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judge3d.core.columns import Column
from judge3d.core.text import file_name
from judge3d.report.cost_charts import estimate_of
from judge3d.report.leaderboard import headlines, overall_results, shown_columns
from judge3d.report.plots import Estimate, Series, named_axis, plot, score_axis
from judge3d.report.templates import PALETTE
from judge3d.results.summary import Summary

NamesByRun = Mapping[str, Mapping[str, str]]
"""For each run's label, in order: the name that each of its methods has in the report."""
_APART = 0.07
"""Points at one checkpoint are moved this far apart, so that their intervals do not hide each other."""


@dataclass(frozen=True)
class ProgressChart:
    name: str
    svg: str
    is_headline: bool


def progress_charts(summary: Summary, runs: NamesByRun) -> list[ProgressChart]:
    """Return a chart for each score, or none if no method has several versions."""
    versions = _versions(runs)
    if not versions:
        return []
    labels = [label for label in runs if any(label in by_run for by_run in versions.values())]
    changing = {name for by_run in versions.values() for name in by_run.values()}
    fixed = sorted({name for names in runs.values() for name in names.values()} - changing)
    scores = [column for column in shown_columns(summary) if not column.is_cost and not column.correlated_with]
    of_sets = [column for record in summary.sets for column in record.metric.columns]
    charts = []
    for column in (*scores, *of_sets):
        estimates = _of_sets(summary, column) if column in of_sets else _of_assets(summary, column)
        if svg := _chart(column, labels, versions, fixed, estimates):
            is_headline = column in headlines([*scores, *of_sets])
            charts.append(ProgressChart(file_name(f"checkpoints-{column.name}"), svg, is_headline))
    return charts


def _versions(runs: NamesByRun) -> dict[str, dict[str, str]]:
    """Return each method that changes from run to run, with its name in the report for each run that has it.

    Methods such as step100 and step200 count as one if each is in a run of its own.
    """
    run_counts = Counter(method for names in runs.values() for method in names)
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for label, names in runs.items():
        patterns = {method: re.sub(r"\d+", "#", method) for method in names if run_counts[method] == 1}
        for method, name in names.items():
            is_numbered = list(patterns.values()).count(patterns.get(method, "")) == 1
            versions[patterns[method] if is_numbered else method][label] = name
    return {method: by_run for method, by_run in sorted(versions.items()) if len(set(by_run.values())) > 1}


def _of_assets(summary: Summary, column: Column) -> dict[str, Estimate | None]:
    return {method: estimate_of(result) for method, result in overall_results(summary, column).items()}


def _of_sets(summary: Summary, column: Column) -> dict[str, Estimate | None]:
    return {
        result["method"]: Estimate(result["value"], result["low"], result["high"])
        for result in summary.set_results
        if result["metric"] == column.name and result["value"] is not None
    }


def _chart(
    column: Column,
    labels: Sequence[str],
    versions: Mapping[str, Mapping[str, str]],
    fixed: Sequence[str],
    estimates: Mapping[str, Estimate | None],
) -> str:
    series = []
    for index, (method, by_run) in enumerate(versions.items()):
        shift = (index - (len(versions) - 1) / 2) * min(_APART, 0.6 / len(versions))
        values = [estimates.get(by_run.get(label, "")) for label in labels]
        points = [(Estimate(place + shift), value) if value else None for place, value in enumerate(values)]
        series.append(Series(method, PALETTE[index % len(PALETTE)], index, points))
    if not any(point for line in series for point in line.points):
        return ""
    for method in fixed:
        if level := estimates.get(method):
            series.append(Series(method, PALETTE[len(series) % len(PALETTE)], 0, level=level))
    known = [estimate for estimate in estimates.values() if estimate]
    return plot(
        f"{column.title.removeprefix('the ')} at each checkpoint, with 95% intervals",
        named_axis("checkpoint", labels),
        score_axis(column, known),
        series,
    )
