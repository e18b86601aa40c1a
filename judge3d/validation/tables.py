"""The figures of a validation, as tables of text.

Each `result` here is the content of validation.json. In the main tables, the first column is the rated criterion.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from judge3d.answers.answers_file import Attention
from judge3d.answers.cohorts import CohortEntry
from judge3d.report.agreement import (
    COEFFICIENT_TITLES,
    LEVEL_TITLES,
    CorrelationEntry,
    Correlations,
    Measured,
    correlations_table,
    credited,
    pairwise_table,
)
from judge3d.report.best_metrics import ranking_table
from judge3d.report.tables import (
    Table,
    comparison_cells,
    format_figure,
    format_p_value,
    significance_table,
    with_reasons,
)
from judge3d.validation.model_tables import model_tables
from judge3d.validation.records import (
    AblationEntry,
    CeilingEntry,
    Gap,
    MethodComparisonEntry,
    MetricComparison,
    ValidationJson,
)


@dataclass(frozen=True)
class _Statistic:
    """One row of the ceiling table: its label, and the `value` of the statistic that `measure` holds under `name`."""

    label: str
    measure: Measured
    name: str
    value: float | None


def matching_line(result: ValidationJson) -> str:
    """Return a sentence on how many of people's rows were matched, and another on any values that were negated."""
    matching = result["matching"]
    line = (
        f"Matched {matching['matched']:,} of {matching['rows']:,} rows by {' and '.join(matching['keys'])}: "
        f"{matching['assets']:,} assets, {matching['prompts']:,} prompts."
    )
    negated = ", ".join(result["lower_is_better"])
    if negated:
        line += f" Lower is better for {negated}, so those values are negated."
    return line


def leading_tables(result: ValidationJson) -> list[Table]:
    """Return the short comparison of the metrics, or no table if there are not two metrics to compare."""
    return credited([ranking_table(result)], result["simulated"])


def main_tables(result: ValidationJson) -> list[Table]:
    """Return the other tables that the terminal shows. Without scores, they include people's verdict on the methods."""
    tables = [
        correlations_table(result["correlations"], result["kind"]),
        pairwise_table(result["pairwise"]),
        _ceiling_table(result["ceiling"]),
        _ablation_table(result["ablation"]),
    ]
    if not result["scores"]:
        tables += _method_tables(result)
    tables += model_tables(result["mixed_models"])
    return credited(tables, result["simulated"])


def detail_tables(result: ValidationJson) -> list[Table]:
    """Return the further tables, which only validation.html shows."""
    full_ranking = ranking_table(result, limit=None)
    tables = [full_ranking] if full_ranking.rows != ranking_table(result).rows else []
    tables += [
        _main_metric_comparisons(result),
        _each_method_table(result["correlations"]),
        correlations_table(result["correlations_by_group"], result["kind"], ["group"]),
        pairwise_table(result["pairwise_by_group"], ["group"]),
        _other_metric_comparisons(result),
    ]
    if result["scores"]:
        tables += _method_tables(result)
    tables.append(_each_rater_table(result["ceiling"]))
    tables.append(_cohorts_table(result["cohorts"]))
    tables.append(_attention_table(result["attention"]))
    return credited(tables, result["simulated"])


def _ceiling_table(entries: Sequence[CeilingEntry]) -> Table:
    rows = []
    measures: list[Measured] = []
    for entry in entries:
        rater_count = str(entry["alpha"]["raters"])
        for statistic in _ceiling_statistics(entry):
            measure = statistic.measure
            measures.append(measure)
            value = format_figure(statistic.value, measure["intervals"][statistic.name])
            rows.append([entry["rating"], statistic.label, rater_count, f"{measure['n']:,}", value])

    note = 'A metric that reaches "one rater against the rest" agrees with people as well as a person does.'
    if any("icc" in entry for entry in entries):
        note += (
            " With few raters this is easier to reach, since a metric is compared with the mean of all the raters, "
            "and a rater only with the mean of the others."
        )
    return Table(
        title="How well people agree with each other",
        columns=["rating", "measure", "raters", "n", "value"],
        label_columns=2,
        rows=rows,
        note=with_reasons(note, measures),
    )


def _ceiling_statistics(entry: CeilingEntry) -> Iterator[_Statistic]:
    """Yield each statistic of how well people agree on one criterion."""
    alpha = entry["alpha"]
    for scale in ("interval", "ordinal"):
        if scale in alpha:
            yield _Statistic(f"Krippendorff's alpha, {scale}", alpha, scale, alpha[scale])

    if "icc" in entry:
        icc = entry["icc"]
        for form in ("1", "1k", "2", "2k", "3", "3k"):
            if form in icc:
                # In Shrout and Fleiss's notation, the form "2" is ICC(2,1) and the form "2k" is ICC(2,k).
                raters = "k" if form.endswith("k") else "1"
                yield _Statistic(f"ICC({form[0]},{raters})", icc, form, icc[form])

    if "one_against_rest" in entry:
        measure = entry["one_against_rest"]
        if "spearman" not in measure:
            yield _Statistic("one rater against the rest, Pairs", measure, "agreement", measure["agreement"])
        elif "agreement" not in measure:
            for name, title in COEFFICIENT_TITLES.items():
                yield _Statistic(f"one rater against the rest, {title}", measure, name, measure[name])


def _main_level(result: ValidationJson) -> str:
    return "pairwise" if result["kind"] == "votes" else "item"


def _main_metric_comparisons(result: ValidationJson) -> Table:
    """Compare the metrics at the main level: over all assets for ratings, and over pairs for votes."""
    entries = [entry for entry in result["metric_comparisons"] if entry["level"] == _main_level(result)]
    statistic = "agreement on pairs" if result["kind"] == "votes" else "Spearman's correlation"
    return _metric_comparisons_table("Each pair of metrics", entries, statistic, show_level=False)


def _other_metric_comparisons(result: ValidationJson) -> Table:
    """Compare the metrics at the remaining levels, which only ratings have."""
    entries = [entry for entry in result["metric_comparisons"] if entry["level"] != _main_level(result)]
    title = "Each pair of metrics, within methods and prompts"
    statistic = "Spearman's correlation or in agreement on pairs"
    return _metric_comparisons_table(title, entries, statistic, show_level=True)


def _metric_comparisons_table(
    title: str, entries: Sequence[MetricComparison], statistic: str, *, show_level: bool
) -> Table:
    columns = ["rating", "metrics"]
    if show_level:
        columns.append("level")
    columns += ["better", "difference"]

    rows = []
    for entry in entries:
        row = [entry["rating"], f"{entry['metric']} - {entry['other']}"]
        if show_level:
            row.append(LEVEL_TITLES[entry["level"]])
        row += [entry["better"] or "cannot tell", _format_gap(entry)]
        rows.append(row)
    note = (
        f"The difference is in {statistic}. It is measured on the assets that both metrics scored, with the same "
        "resamples for both. Intervals are not widened for the number of comparisons."
    )
    return Table(title, columns, label_columns=len(columns) - 1, rows=rows, note=note)


def _format_gap(gap: Gap) -> str:
    return format_figure(gap["difference"], (gap["low"], gap["high"]))


def _ablation_table(entries: Sequence[AblationEntry]) -> Table:
    statistic_title = "agreement" if entries and entries[0]["level"] == "pairwise" else "Spearman"
    rows = []
    for entry in entries:
        gap = _format_gap(entry["gap"]) if entry["gap"] else ""
        if "agreement" in entry:
            value = format_figure(entry["agreement"], entry["intervals"]["agreement"])
        else:
            value = format_figure(entry["spearman"], entry["intervals"]["spearman"])
        rows.append([entry["rating"], entry["metric"], entry["variant"], value, gap])
    note = (
        "Each row turns the scores of an asset's views into one score in a different way. The difference is that "
        "row's figure minus the figure for the regional convolution."
    )
    return Table(
        title="Ways to combine an asset's views",
        columns=["rating", "metric", "score from", statistic_title, "difference"],
        label_columns=3,
        rows=rows,
        note=with_reasons(note, entries),
    )


def _method_tables(result: ValidationJson) -> list[Table]:
    """Return people's verdict on each method, and the tests between each two methods."""
    rows = []
    if result["kind"] == "votes":
        columns = ["rating", "method", "votes", "win rate"]
        for entry in result["methods"]:
            rows.append([entry["rating"], entry["method"], f"{entry['votes']:,}", format_figure(entry["win_rate"])])
        note = (
            "A tie counts as half a win. In the next table, the difference between two methods is the first one's "
            "share of wins minus its share of losses."
        )
    else:
        columns = ["rating", "method", "ratings", "median [quartiles]", "mean"]
        for entry in result["methods"]:
            median = format_figure(entry["median"], (entry["q1"], entry["q3"]))
            mean = format_figure(entry["mean"])
            rows.append([entry["rating"], entry["method"], f"{entry['ratings']:,}", median, mean])
        note = "Ratings on a short scale are ordinal, so quote the median and the quartiles."
    for test in result["kruskal_wallis"]:
        note += f" The Kruskal-Wallis test on {test['rating']} gives a p-value of {format_p_value(test['p'])}."
    return [
        Table("How people judged each method", columns, label_columns=2, rows=rows, note=note),
        _method_comparisons_table(result["method_comparisons"]),
    ]


def _method_comparisons_table(entries: Sequence[MethodComparisonEntry]) -> Table:
    rows = [[entry["rating"], *comparison_cells(entry)] for entry in entries]
    return significance_table(entries, ["rating"], rows)


def _each_method_table(correlations: Sequence[CorrelationEntry]) -> Table:
    rows = []
    for entry in correlations:
        rows += _breakdown_rows(entry, "method", [entry["rating"], entry["metric"]])
    return _breakdown_table("Correlation within each method", ["rating", "metric", "method"], rows)


def _each_rater_table(ceilings: Sequence[CeilingEntry]) -> Table:
    rows = []
    for entry in ceilings:
        measure = entry.get("one_against_rest")
        if measure is not None and "agreement" not in measure:  # Only correlations are broken down by rater.
            rows += _breakdown_rows(measure, "rater", [entry["rating"]])
    return _breakdown_table("Each rater against the rest", ["rating", "rater"], rows)


def _breakdown_rows(measure: Correlations, kind: Literal["method", "rater"], labels: list[str]) -> list[list[str]]:
    """Return a row for each method or rater (as `kind` says) that a mean correlation includes or leaves out."""
    rows = []
    for part in measure.get("each", ()):
        coefficients = [format_figure(part[name]) for name in COEFFICIENT_TITLES]
        rows.append([*labels, part[kind], f"{part['n']:,}", *coefficients])
    for name in measure.get("left_out", ()):
        no_coefficients = ["n/a"] * len(COEFFICIENT_TITLES)
        rows.append([*labels, name, "", *no_coefficients])
    return rows


def _breakdown_table(title: str, label_titles: list[str], rows: list[list[str]]) -> Table:
    note = ""
    if any("n/a" in row[len(label_titles) :] for row in rows):
        note = "A correlation is n/a if there are fewer than 3 assets, or if either set of values is constant."
    columns = [*label_titles, "n", *COEFFICIENT_TITLES.values()]
    return Table(title, columns, label_columns=len(label_titles), rows=rows, note=note)


def _cohorts_table(entries: Sequence[CohortEntry]) -> Table:
    shown = entries if any(entry["cohort"] for entry in entries) else []
    rows = [[entry["rating"], entry["cohort"], f"{entry['raters']:,}", f"{entry['answers']:,}"] for entry in shown]
    return Table("Cohorts", ["rating", "cohort", "raters", "answers"], label_columns=2, rows=rows)


def _attention_table(attention: Sequence[Attention]) -> Table:
    rows = []
    for entry in attention:
        is_used = "no" if entry["left_out"] else "yes"
        rows.append([entry["rater"], str(entry["checks"]), str(entry["failed"]), is_used])
    return Table("Attention checks", ["rater", "checks", "failed", "used"], label_columns=1, rows=rows)
