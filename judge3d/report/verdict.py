"""Who won, and whether to believe it, in a few sentences."""

from collections.abc import Sequence
from typing import Any

from judge3d.core.columns import column
from judge3d.core.records import Status
from judge3d.report.leaderboard import Board, deciding_metric, in_rank_order
from judge3d.results.summary import AVERAGE
from judge3d.stats.resampling import MIN_PROMPTS

Result = dict[str, Any]


def verdict(summary: dict[str, Any], boards: Sequence[Board]) -> list[str]:
    metric, group = deciding_metric([name for board in boards for name in board.metrics]), boards[0].lines[0].group
    results = [result for result in summary["results"] if (result["metric"], result["group"]) == (metric, group)]
    ranked = [result for result in sorted(results, key=in_rank_order) if result["rank"]]
    title = "the average of quality and alignment" if metric == AVERAGE else metric
    if all(result["mean"] is None for result in results):
        sentences = [f"No method has a mean on {title}."]
    elif not ranked:
        sentences = [f"The methods cannot be ranked on {title}, since no prompt could be scored for all of them."]
    elif len(ranked) == 1:
        sentences = [f"{ranked[0]['method']} scores {_spelled(ranked[0])} on {title}."]
    else:
        sentences = _lead(summary, ranked[0], ranked[1], title)
    for line in (line for line in boards[0].lines if line.group == group):
        faults = [f"{count:,} {status}" for status, count in line.samples.items() if status != Status.OK and count]
        if faults:
            sentences.append(f"Of {sum(line.samples.values()):,} samples, {line.method} has {' and '.join(faults)}.")
    return sentences


def _spelled(result: Result) -> str:
    return "n/a" if result["ranked_mean"] is None else column(result["metric"]).spelled(result["ranked_mean"])


def _lead(summary: dict[str, Any], first: Result, second: Result, title: str) -> list[str]:
    lead = "is level with" if first["rank"] == second["rank"] else "leads"
    opening = f"{first['method']} {lead} {second['method']} on {title}"
    failures = [result["counts"][Status.MISSING] + result["counts"][Status.INVALID] for result in (first, second)]
    means = first["ranked_mean"], second["ranked_mean"]
    sign = 1 if column(first["metric"]).higher_is_better else -1
    left_out = not column(first["metric"]).penalises_failures and failures[1] > failures[0]
    if first["rank"] < second["rank"] and (left_out or None in means or sign * means[0] <= sign * means[1]):
        sentences = [f"{opening}, because a missing or invalid asset counts as worse than any delivered one."]
        sentences.append(f"Their means are {_spelled(first)} and {_spelled(second)}.")
    else:
        sentences = [f"{opening}, {_spelled(first)} against {_spelled(second)}.", _belief(summary, first, second)]
    if any(result["ranked_on"] < result["prompts"] for result in (first, second)):
        sentences.append(
            f"They are ranked on the {first['ranked_on']:,} prompts that could be scored for every method."
        )
    return sentences


def _belief(summary: dict[str, Any], first: Result, second: Result) -> str:
    wanted = first["group"], first["metric"], {first["method"], second["method"]}
    pair = next(
        (p for p in summary["comparisons"] if (p["group"], p["metric"], {p["method"], p["other"]}) == wanted), None
    )
    if not pair or pair["prompts"] < MIN_PROMPTS:
        return f"It takes at least {MIN_PROMPTS} prompts to tell a gap from chance."
    sign = 1 if (pair["method"] == first["method"]) == column(pair["metric"]).higher_is_better else -1
    if sign * (pair["difference"] or 0) < -1e-12:
        return f"But on the {pair['prompts']:,} prompts that both have, {second['method']} is ahead."
    if pair["distinct"]:
        return f"Over {pair['prompts']:,} prompts, that gap is unlikely to be chance."
    return f"Over {pair['prompts']:,} prompts, the two cannot be told apart."
