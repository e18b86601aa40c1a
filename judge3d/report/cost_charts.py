"""The score that sorts the leaderboard, plotted against each cost."""

from collections.abc import Iterable, Mapping

from judge3d.core.columns import Column
from judge3d.core.text import file_name, in_words
from judge3d.metrics.cost import in_reading_order
from judge3d.report.charts import short_name
from judge3d.report.leaderboard import deciding_column, overall_results
from judge3d.report.plots import Estimate, Series, cost_axis, plot, score_axis
from judge3d.results.summary import Result, Summary


def chart_names(columns: Iterable[Column]) -> dict[str, Column]:
    """Return the columns that are costs, by the names of their charts' files."""
    costs = in_reading_order(column for column in columns if column.is_cost)
    return {file_name(f"cost-{column.name.replace('@', '-')}"): column for column in costs}


def cost_charts(summary: Summary, colours: Mapping[str, str]) -> dict[str, str]:
    """Return a chart for each cost that is known for two methods or more, by its file's name."""
    costs = chart_names(summary.columns.values())
    if not costs or deciding_column(summary).is_cost:
        return {}
    charts = {name: _chart(summary, deciding_column(summary), cost, colours) for name, cost in costs.items()}
    return {name: svg for name, svg in charts.items() if svg}


def estimate_of(result: Result | None) -> Estimate | None:
    if result is None or result["mean"] is None:
        return None
    return Estimate(result["mean"], result["low"], result["high"])


def _chart(summary: Summary, score: Column, cost: Column, colours: Mapping[str, str]) -> str:
    scores, costs = overall_results(summary, score), overall_results(summary, cost)
    points = {}
    for method in sorted(scores):
        x, y = estimate_of(costs[method]), estimate_of(scores[method])
        if x and y:
            points[method] = x, y
    if len(points) < 2:
        return ""
    notes = [f"{'Up' if score.higher_is_better else 'Down'} and to the left is better."]
    if any(estimate.low is not None for point in points.values() for estimate in point):
        notes.append("Bars are 95% intervals.")
    if absent := [short_name(method) for method in sorted(scores) if method not in points]:
        notes.append(f"There is no such figure for {in_words(absent)}.")
    if partial := [short_name(method) for method in points if costs[method]["inapplicable"]]:
        notes.append(f"The cost is known for only some assets of {in_words(partial)}.")
    return plot(
        f"Each method's {score.title.removeprefix('the ')} against its {cost.title}",
        cost_axis(cost.title, [x for x, _ in points.values()]),
        score_axis(score, [y for _, y in points.values()]),
        [Series(method, colours[method], list(colours).index(method), [point]) for method, point in points.items()],
        " ".join(notes),
    )
