"""The few sentences at the top of a report, which say who won and whether to believe it."""

from collections.abc import Sequence

from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES, Status
from judge3d.report.leaderboard import Board, deciding_column, in_rank_order, pair_between
from judge3d.report.scope import selection_sentences
from judge3d.report.sets import set_verdict
from judge3d.results.summary import Result, Summary
from judge3d.stats.resampling import MIN_PROMPTS


def verdict(summary: Summary, boards: Sequence[Board]) -> list[str]:
    """Return sentences about the first group of the leaderboard, which is the mean over all groups if there is one."""
    if not boards:
        return [*set_verdict(summary), *selection_sentences(summary)]
    column = deciding_column(summary)
    group = boards[0].lines[0].group
    results = [result for result in summary.results if (result["metric"], result["group"]) == (column.name, group)]
    ranked = [result for result in sorted(results, key=in_rank_order) if result["rank"]]
    if all(result["mean"] is None for result in results):
        sentences = [f"No method has a mean on {column.title}."]
    elif not ranked:
        sentences = [
            f"The methods cannot be ranked on {column.title}, since no {summary.unit} could be scored for all of them."
        ]
    elif len(ranked) == 1:
        sentences = [f"{ranked[0]['method']} scores {_ranked_mean(ranked[0], column)} on {column.title}."]
    else:
        sentences = _lead(summary, ranked[0], ranked[1], column)
    exempt = [result["method"] for result in results if result["inapplicable"] and not result["rank"]]
    if exempt:
        sentences.append(f"Not ranked, since that score is not meant for all of their assets: {', '.join(exempt)}.")
    for line in boards[0].lines:
        faults = [f"{count:,} {status}" for status, count in line.samples.items() if status != Status.OK and count]
        if faults and line.group == group:
            sentences.append(f"Of {sum(line.samples.values()):,} samples, {line.method} has {' and '.join(faults)}.")
    return [*sentences, *selection_sentences(summary)]


def _ranked_mean(result: Result, column: Column) -> str:
    return "n/a" if result["ranked_mean"] is None else column.format(result["ranked_mean"])


def _lead(summary: Summary, first: Result, second: Result, column: Column) -> list[str]:
    is_level = first["rank"] == second["rank"]
    opening = f"{first['method']} {'is level with' if is_level else 'leads'} {second['method']} on {column.title}"
    first_mean, second_mean = _ranked_mean(first, column), _ranked_mean(second, column)
    if not is_level and _leads_by_fewer_failures(first, second, column):
        sentences = [
            f"{opening}, because a missing or invalid asset counts as worse than any delivered one.",
            f"Their means are {first_mean} and {second_mean}.",
        ]
    else:
        sentences = [f"{opening}, {first_mean} against {second_mean}.", _belief(summary, first, second, column)]
    if not summary.paired:
        sentences.append("They hold different assets, so the gap may lie in what the assets show.")
    elif any(result["ranked_on"] < result["prompts"] for result in (first, second)):
        sentences.append(
            f"They are ranked on the {first['ranked_on']:,} {summary.unit}s that could be scored for every method."
        )
    return sentences


def _leads_by_fewer_failures(first: Result, second: Result, column: Column) -> bool:
    if not column.penalises_failures and _failures(second) > _failures(first):
        return True
    if first["ranked_mean"] is None or second["ranked_mean"] is None:
        return True
    return column.sign * first["ranked_mean"] <= column.sign * second["ranked_mean"]


def _failures(result: Result) -> int:
    return sum(result["counts"][status] for status in GENERATOR_FAILURES)


def _belief(summary: Summary, first: Result, second: Result, column: Column) -> str:
    """Return whether the gap between the first two methods could be chance."""
    pair = pair_between(summary, first, second)
    units = f"{summary.unit}s"
    if not summary.paired and min(first["prompts"], second["prompts"]) < MIN_PROMPTS:
        return f"It takes at least {MIN_PROMPTS} {units} in each to tell a gap from chance."
    if not pair or pair["prompts"] < MIN_PROMPTS:
        return f"It takes at least {MIN_PROMPTS} {units} to tell a gap from chance."
    lead = column.sign * (pair["difference"] or 0)
    if pair["method"] != first["method"]:
        lead = -lead
    if lead < -1e-12:
        which = "both have" if summary.paired else "have a score"
        return f"But on the {pair['prompts']:,} {units} that {which}, {second['method']} is ahead."
    if pair["distinct"]:
        return f"Over {pair['prompts']:,} {units}, that gap is unlikely to be chance."
    return f"Over {pair['prompts']:,} {units}, the two cannot be told apart."
