"""Who won, and whether to believe it, in a few sentences."""

from collections.abc import Sequence
from typing import Any

from judge3d.core.columns import column
from judge3d.core.records import Status
from judge3d.report.leaderboard import Board, behind_when_paired, deciding_metric, merit
from judge3d.runs.summary import AVERAGE

_MIN_PROMPTS = 6


def verdict(summary: dict[str, Any], boards: Sequence[Board]) -> list[str]:
    metric, group = deciding_metric([name for board in boards for name in board.metrics]), boards[0].lines[0].group
    results = sorted((r for r in summary["results"] if (r["metric"], r["group"]) == (metric, group)), key=merit)[::-1]
    ranked, spelled = [result for result in results if result["mean"] is not None], column(metric).spelled
    metric = "the average of quality and alignment" if metric == AVERAGE else metric
    if not ranked:
        return [f"No method has a mean on {metric}."]
    first = ranked[0]
    if len(ranked) == 1:
        sentences = [f"{first['method']} scores {spelled(first['mean'])} on {metric}."]
    else:
        second = ranked[1]
        lead = "is level with" if first["mean"] == second["mean"] else "leads"
        means = f"{spelled(first['mean'])} against {spelled(second['mean'])}"
        sentences = [
            f"{first['method']} {lead} {second['method']} on {metric}, {means}.",
            _belief(summary, first, second),
        ]
    for result in results:
        counts = result["counts"]
        faults = [f"{counts[status]:,} {status}" for status in Status if status != Status.OK and counts[status]]
        if faults:
            sentences.append(f"Of {sum(counts.values()):,} samples, {result['method']} has {' and '.join(faults)}.")
    return sentences


def _belief(summary: dict[str, Any], first: dict[str, Any], second: dict[str, Any]) -> str:
    wanted = first["group"], first["metric"], {first["method"], second["method"]}
    pair = next(
        (p for p in summary["comparisons"] if (p["group"], p["metric"], {p["method"], p["other"]}) == wanted), None
    )
    if pair and behind_when_paired(pair, first["method"]):
        shared = f"on the {pair['prompts']:,} that both have, {second['method']} is ahead"
        return f"But those means are over different prompts: {shared}."
    if not pair or pair["prompts"] < _MIN_PROMPTS:
        return f"It takes at least {_MIN_PROMPTS} prompts to tell a gap from chance."
    if pair["distinct"]:
        return f"Over {pair['prompts']:,} prompts, that gap is unlikely to be chance."
    return f"Over {pair['prompts']:,} prompts, the two cannot be told apart."
