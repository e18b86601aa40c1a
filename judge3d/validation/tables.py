"""A validation's figures as tables of text."""

from collections.abc import Sequence

from judge3d.report.agreement import LEVELS, TITLES, Entry, correlations_table, estimate, pairwise_table
from judge3d.report.tables import Table, comparisons_table, figure, p_value, reasons
from judge3d.stats.correlation import COEFFICIENTS


def matching_line(result: Entry) -> str:
    matching = result["matching"]
    negated = ", ".join(result["lower_is_better"])
    return (
        f"Matched {matching['matched']:,} of {matching['rows']:,} rows by {' and '.join(matching['keys'])}: "
        f"{matching['assets']:,} assets, {matching['prompts']:,} prompts."
    ) + (negated and f" Negated, because lower is better: {negated}.")


def main_tables(result: Entry) -> list[Table]:
    """What the terminal shows. Without scores, that is people's verdict on the methods."""
    tables = [
        correlations_table(result["correlations"], result["kind"]),
        pairwise_table(result["pairwise"]),
        _ceiling(result["ceiling"]),
        _metric_comparisons(result, main=True),
        _ablation(result["ablation"]),
        *([] if result["scores"] else _of_methods(result)),
    ]
    return [table for table in tables if table.rows]


def further_tables(result: Entry) -> list[Table]:
    tables = [
        _each("method", [(entry, [entry["rating"], entry["metric"]]) for entry in result["correlations"]]),
        correlations_table(result["correlations_by_group"], result["kind"], ["group"]),
        pairwise_table(result["pairwise_by_group"], ["group"]),
        _metric_comparisons(result, main=False),
        *(_of_methods(result) if result["scores"] else []),
        _each("rater", [(entry.get("one_against_rest", {}), [entry["rating"]]) for entry in result["ceiling"]]),
        _attention(result["attention"]),
    ]
    return [table for table in tables if table.rows]


def _ceiling(entries: Sequence[Entry]) -> Table:
    labels = {
        "alpha": lambda name: f"Krippendorff's alpha, {name}",
        "icc": lambda name: f"ICC({name[0]},{name[1:] or 1})",
        "one_against_rest": lambda name: f"one rater against the rest, {name.replace('agreement', 'pairs').title()}",
    }
    measures = [(entry, kind, entry[kind]) for entry in entries for kind in labels if kind in entry]
    rows = [
        [entry["rating"], labels[kind](name), str(entry["alpha"]["raters"]), f"{item['n']:,}", estimate(item, name)]
        for entry, kind, item in measures
        for name in sorted(item["intervals"], key=lambda name: name if kind == "icc" else "")
    ]
    note = "One rater against the rest is the mark for a metric to reach."
    if any("icc" in entry for entry in entries):
        note += " With few raters it is a low mark, since a metric is set against the mean of them all."
    note += reasons([item for _, _, item in measures])
    return Table("How well people agree with each other", ["rating", "measure", "raters", "n", "value"], 2, rows, note)


def _metric_comparisons(result: Entry, *, main: bool) -> Table:
    first_level = "pairwise" if result["kind"] == "votes" else "item"
    rows = [
        [
            e["rating"],
            f"{e['metric']} - {e['other']}",
            *([] if main else [LEVELS[e["level"]]]),
            e["better"] or "cannot tell",
            figure(e["difference"], (e["low"], e["high"])),
        ]
        for e in result["metric_comparisons"]
        if (e["level"] == first_level) == main
    ]
    statistic = "agreement on pairs" if first_level == "pairwise" else "Spearman" if main else "Spearman or agreement"
    columns = ["rating", "metrics", *([] if main else ["level"]), "better", "difference"]
    note = (
        f"The difference in {statistic}, on the assets that both scored and the same resamples. "
        "Intervals are not widened for the number of comparisons."
    )
    title = "Which metric tracks people better" + ("" if main else ", within methods and prompts")
    return Table(title, columns, len(columns) - 1, rows, note)


def _ablation(entries: Sequence[Entry]) -> Table:
    name = "agreement" if entries and entries[0]["level"] == "pairwise" else "spearman"
    rows = [
        [
            *(e["rating"], e["metric"], e["variant"], estimate(e, name)),
            figure(e["gap"]["difference"], (e["gap"]["low"], e["gap"]["high"])) if e["gap"] else "",
        ]
        for e in entries
    ]
    note = "Each way to turn an asset's views into one score, and its difference from the regional convolution."
    columns = ["rating", "metric", "from", name.replace("spearman", "Spearman"), "difference"]
    return Table("From views to a score", columns, 3, rows, note + reasons(entries))


def _of_methods(result: Entry) -> list[Table]:
    methods = result["methods"]
    if result["kind"] == "votes":
        columns = ["votes", "win rate"]
        cells = [[f"{m['votes']:,}", figure(m["win_rate"])] for m in methods]
        note = "A tie is half a win. A pair's difference, below, is the share of wins minus the share of losses."
    else:
        columns = ["ratings", "median [quartiles]", "mean"]
        cells = [[f"{m['ratings']:,}", figure(m["median"], (m["q1"], m["q3"])), figure(m["mean"])] for m in methods]
        note = "Ratings on a short scale are ordinal: quote the median and the quartiles."
    note += "".join(
        f" Kruskal-Wallis on {test['rating']}: p {p_value(test['p'])}." for test in result["kruskal_wallis"]
    )
    rows = [[method["rating"], method["method"], *own] for method, own in zip(methods, cells, strict=True)]
    return [
        Table("What people made of each method", ["rating", "method", *columns], 2, rows, note),
        comparisons_table(result["method_comparisons"], ["rating"]),
    ]


def _each(kind: str, entries: Sequence[tuple[Entry, list[str]]]) -> Table:
    rows = []
    for entry, keys in entries:
        for own in entry.get("each", ()):
            rows.append([*keys, own[kind], f"{own['n']:,}", *(figure(own[name]) for name in COEFFICIENTS)])
        rows += [[*keys, name, "", *["n/a"] * len(COEFFICIENTS)] for name in entry.get("left_out", ())]
    keys = ["rating", "metric", kind] if kind == "method" else ["rating", kind]
    title = "Correlation within each method" if kind == "method" else "Each rater against the rest"
    note = (
        "n/a: fewer than 3 assets, or one side is constant." if any("n/a" in row[len(keys) :] for row in rows) else ""
    )
    return Table(title, [*keys, "n", *TITLES], len(keys), rows, note)


def _attention(raters: Sequence[Entry]) -> Table:
    rows = [[r["rater"], str(r["checks"]), str(r["failed"]), "no" if r["left_out"] else "yes"] for r in raters]
    return Table("Attention checks", ["rater", "checks", "failed", "used"], 1, rows)
