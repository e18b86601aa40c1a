"""Figures for sets as tables and sentences. Each of these states the sizes of the sets."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES, meaning_of
from judge3d.core.text import in_words
from judge3d.metrics.selection import class_behind
from judge3d.metrics.wording import counted
from judge3d.report.leaderboard import DASH
from judge3d.report.tables import Table, format_figure, format_p_value, with_reasons
from judge3d.results.sets import SetComparison, SetRecord, SetResult
from judge3d.results.summary import Summary
from judge3d.stats.jackknife import MAX_BUNDLES, MIN_OBJECTS

_OTHER_SIZES = "*"
_ByMethod = Mapping[str, SetResult]


def set_tables(summary: Summary) -> list[Table]:
    """Return a table of figures for each metric for sets."""
    return [_figures_table(summary, record) for record in summary.sets]


def _results_in(summary: Summary, column: Column) -> _ByMethod:
    """Return the column's results, with the best method first."""
    results = [result for result in summary.set_results if result["metric"] == column.name]
    results.sort(key=lambda result: (result["rank"] is None, result["rank"]))
    return {result["method"]: result for result in results}


def _real_set(record: SetRecord) -> str:
    size = record.measurements.real_size
    details = []
    if size.objects != size.members:
        details.append(f"{size.objects:,} objects")
    if size.pictures != size.members:
        details.append(f"{size.pictures:,} pictures")
    phrase = f"{size.members:,} {record.measurements.real_kind}"
    return f"{phrase} ({', '.join(details)})" if details else phrase


def _size(result: SetResult) -> str:
    size = result["size"]
    return f"{counted(format(size['members'], ','), 'asset')} ({counted(format(size['pictures'], ','), 'picture')})"


def _of_other_size(column: Column, results: _ByMethod) -> list[str]:
    """Return the methods whose figure does not compare with that of the largest set."""
    sizes = {
        method: (result["size"]["pictures"], result["size"]["members"], result["size"]["objects"])
        for method, result in results.items()
        if result["value"] is not None and column.biased_by_size
    }
    return [method for method, size in sizes.items() if size != max(sizes.values())]


def _figure(result: SetResult, column: Column) -> str:
    return format_figure(result["value"], (result["low"], result["high"]), column.format)


def _figures_table(summary: Summary, record: SetRecord) -> Table:
    by_column = {column: _results_in(summary, column) for column in record.metric.columns}
    leading = by_column[record.metric.columns[0]]
    has_gaps = any(result["left_out"] for result in leading.values())
    rows = []
    for method, first in leading.items():
        row = [method, str(first["rank"] or DASH), f"{first['size']['members']:,}", f"{first['size']['pictures']:,}"]
        for column, results in by_column.items():
            is_marked = method in _of_other_size(column, results)
            row.append(_figure(results[method], column) + (_OTHER_SIZES if is_marked else ""))
        if has_gaps:
            row.append(", ".join(f"{count:,} {status}" for status, count in first["left_out"].items()))
        rows.append(row)
    headings = ["method", "rank", "assets", "pictures", *(column.heading for column in by_column)]
    return Table(
        title=f"Distances to the set of {_real_set(record)}",
        columns=[*headings, "left out"] if has_gaps else headings,
        label_columns=1,
        rows=rows,
        note=_note(summary, record, by_column),
    )


def _note(summary: Summary, record: SetRecord, by_column: Mapping[Column, _ByMethod]) -> str:
    leading = record.metric.columns[0]
    results = [result for of_column in by_column.values() for result in of_column.values()]
    measured = [result for result in results if result["value"] is not None]
    biased = [column for column in by_column if column.biased_by_size]
    sentences = [f"Each figure is for a method's whole set, and lower is better. The rank is by {leading.title}."]
    ranked = [result for result in by_column[leading].values() if result["rank"]]
    close = [
        f"{first['method']} and {second['method']}"
        for first, second in pairwise(ranked)
        if not _test_between(summary, first, second)["distinct"]
    ]
    if close:
        sentences.append(f"Neighbours in that order that cannot be told apart: {'; '.join(close)}.")
    if any(result["low"] is not None for result in measured):
        sentences.append("Brackets hold a 95% jackknife interval over whole objects, on both sides.")
    if any(result["low"] is None for result in measured):
        sentences.append(f"An interval takes at least {MIN_OBJECTS} objects in each set, and sets that differ.")
    if any(result["value"] is not None and result["value"] < 0 for result in results):
        sentences.append("An unbiased estimate can fall below 0 by chance.")
    if any(result["metric"] == column.name for result in measured for column in biased):
        sentences.append(f"A {biased[0].title} is biased upwards, so it and its interval hold only for these sizes.")
    if any(_of_other_size(column, by_column[column]) for column in biased):
        sentences.append(f"{_OTHER_SIZES} This set is smaller than another, so their figures do not compare.")
    if any(status in result["left_out"] for result in results for status in GENERATOR_FAILURES):
        sentences.append("Missing and invalid assets are in no set, and a method with more of them ranks lower.")
    if any(result["value"] is not None and not result["rank"] for result in by_column[leading].values()):
        sentences.append("A method has no rank if its set lacks an asset that it delivered and judge3d could not use.")
    flags_by_set = {"the real set": record.measurements.real_flags}
    flags_by_set |= {method: result["flags"] for method, result in by_column[leading].items()}
    for flag in sorted({flag for flags in flags_by_set.values() for flag in flags}):
        counts = ", ".join(f"{flags[flag]:,} of {name}" for name, flags in flags_by_set.items() if flag in flags)
        sentences.append(f"Flagged {flag} ({meaning_of(flag)}): {counts}.")
    return with_reasons(" ".join(sentences), results)


def set_pairs_table(summary: Summary) -> Table:
    """Return the table of tests between the methods' figures."""
    columns = {column.name: column for record in summary.sets for column in record.metric.columns}
    sizes = {(result["metric"], result["method"]): result["size"]["members"] for result in summary.set_results}
    rows = [
        [
            columns[pair["metric"]].heading,
            f"{pair['method']} - {pair['other']}",
            f"{sizes[pair['metric'], pair['method']]:,} and {sizes[pair['metric'], pair['other']]:,}",
            format_figure(pair["difference"], (pair["low"], pair["high"]), columns[pair["metric"]].format),
            format_p_value(pair["p_holm"]),
            "yes" if pair["distinct"] else "no",
        ]
        for pair in summary.set_comparisons
    ]
    reasons = dict.fromkeys(pair["reason"] for pair in summary.set_comparisons if pair["reason"])
    note = "The p-value comes from a jackknife that leaves the same objects out of both sets, with Holm's correction."
    return Table(
        title=f"Each pair of methods, by the distance to the {' and '.join(map(_real_set, summary.sets))}",
        columns=["metric", "methods", "assets", "difference", "p", "told apart"],
        label_columns=2,
        rows=rows,
        note=" ".join([note, *(f"{reason}." for reason in reasons)]),
    )


def set_verdict(summary: Summary) -> list[str]:
    """Return the sentences at the top of a report that has no per-asset score."""
    record = summary.sets[0]
    column = record.metric.columns[0]
    results = list(_results_in(summary, column).values())
    ranked = [result for result in results if result["rank"]]
    what = f"{column.title} to the {_real_set(record)}"
    if not ranked:
        return [f"No method can be ranked on the {what}."]
    figures = [f"{result['method']} has {_figure(result, column)} with {_size(result)}" for result in ranked[:2]]
    if len(ranked) == 1:
        sentences = [f"On the {what}, {figures[0]}."]
    else:
        first, second = ranked[:2]
        verb = "is level with" if first["rank"] == second["rank"] else "leads"
        sentences = [f"{first['method']} {verb} {second['method']} on the {what}.", f"{', and '.join(figures)}."]
        sentences.append(_belief(summary, first, second))
    unranked = [result["method"] for result in results if not result["rank"]]
    return [*sentences, f"Not ranked: {', '.join(unranked)}."] if unranked else sentences


def _test_between(summary: Summary, first: SetResult, second: SetResult) -> SetComparison:
    methods = {first["method"], second["method"]}
    return next(
        pair
        for pair in summary.set_comparisons
        if pair["metric"] == first["metric"] and {pair["method"], pair["other"]} == methods
    )


def _belief(summary: Summary, first: SetResult, second: SetResult) -> str:
    if first["rank"] != second["rank"] and (first["value"] or 0) >= (second["value"] or 0):
        return "It leads because a missing or invalid asset counts as worse than any delivered one."
    if min(first["size"]["objects"], second["size"]["objects"], first["real_size"]["objects"]) < MIN_OBJECTS:
        return f"It takes at least {MIN_OBJECTS} objects in each set to tell a gap from chance."
    if _test_between(summary, first, second)["distinct"]:
        return "That gap is unlikely to be chance."
    return "The two cannot be told apart."


def set_sentences(summary: Summary) -> list[str]:
    """Return what the methods paragraph says of the figures for sets."""
    sentences = []
    for record in summary.sets:
        signature = record.metric.signature
        by_column = {column: _results_in(summary, column) for column in record.metric.columns}
        leading = by_column[record.metric.columns[0]].values()
        sentences.append(class_behind(signature).describe(signature, []))
        sentences.append(f"The real set has {_real_set(record)}; {_method_sizes(list(leading))}.")
        reasons = dict.fromkeys(result["reason"] for results in by_column.values() for result in results.values())
        sentences += [f"Some figures are not given, because {reason}." for reason in filter(None, reasons)]
        if any(result["left_out"] for result in leading):
            sentences.append("Missing, invalid and unscored assets are in no set.")
        if any(result["low"] is not None for result in leading):
            sentences.append(
                f"Their 95% intervals come from a jackknife over whole prompts and real objects, in up to "
                f"{MAX_BUNDLES} bundles."
            )
    return sentences


def _method_sizes(results: Sequence[SetResult]) -> str:
    if len(results) > 1 and len(set(map(_size, results))) == 1:
        return f"each method has {_size(results[0])}"
    return in_words(f"{result['method']} has {_size(result)}" for result in results)
