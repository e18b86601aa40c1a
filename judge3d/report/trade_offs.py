"""Whether the leading method is also the cheaper one, or its lead is a trade-off."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES
from judge3d.core.text import in_words
from judge3d.metrics.cost import in_reading_order, is_time, is_time_without_device
from judge3d.report.leaderboard import deciding_column, in_rank_order, overall_results, pair_between
from judge3d.results.summary import Result, Summary
from judge3d.stats.resampling import MIN_PROMPTS


class _Finding(Enum):
    """What the test between the leader and a rival shows on one axis."""

    AHEAD = auto()
    BEHIND = auto()
    UNDECIDED = auto()
    NOT_FOR_BOTH = auto()


def trade_offs(summary: Summary) -> list[str]:
    """Return a few sentences for each rival of the leader, from the best rival down.

    The axes are the score that sorts the leaderboard, and each cost. A method is ahead on an axis only if its test
    says so. "Ahead on every axis" needs all of those tests to pass, and so needs no correction for their number.
    """
    costs = in_reading_order(column for column in summary.columns.values() if column.is_cost)
    if not costs or (score := deciding_column(summary)).is_cost:
        return []
    results = sorted(overall_results(summary, score).values(), key=in_rank_order)
    ranked = [result for result in results if result["rank"]]
    if len(ranked) < 2:
        return []
    if max(result["prompts"] for result in ranked) < MIN_PROMPTS:
        return [f"It takes at least {MIN_PROMPTS} {summary.unit}s to weigh the scores against the costs."]
    leader, *rivals = (result["method"] for result in ranked)
    return [" ".join(_against(summary, [score, *costs], leader, rival)) for rival in rivals]


def _against(summary: Summary, axes: Sequence[Column], leader: str, rival: str) -> list[str]:
    found: dict[_Finding, list[Column]] = defaultdict(list)
    times: dict[str, set[str]] = defaultdict(set)
    for column in axes:
        results = overall_results(summary, column)
        known = [method for method in (leader, rival) if results[method]["prompts"]]
        if known:
            found[_finding(summary, column, results[leader], results[rival])].append(column)
        if is_time(column):
            for method in known:
                times[method].add(column.name)
    lacking = found.pop(_Finding.NOT_FOR_BOTH, [])
    compared_times = [column for columns in found.values() for column in columns if is_time(column)]
    sentences = [_balance(found, leader, rival, is_whole=not lacking)]
    if times[leader] and times[rival] and times[leader] != times[rival]:
        which = "Some of their times" if compared_times else "Their times"
        sentences.append(f"{which} are not from the same device, and are not compared.")
        lacking = [column for column in lacking if not is_time(column)]
    if lacking:
        sentences.append(f"They cannot be compared on {_names(lacking, 'or')}, which is not known for both.")
    if any(map(is_time_without_device, compared_times)):
        sentences.append("No device is stated, so their times compare only if it was the same.")
    return sentences


def _finding(summary: Summary, column: Column, leader: Result, rival: Result) -> _Finding:
    pair = pair_between(summary, leader, rival)
    if pair is None or pair["difference"] is None or not pair["prompts"]:
        return _Finding.NOT_FOR_BOTH
    if not pair["distinct"] or not pair["difference"]:
        return _Finding.UNDECIDED
    is_ahead = (column.sign * pair["difference"] > 0) == (pair["method"] == leader["method"])
    winner, loser = (leader, rival) if is_ahead else (rival, leader)
    # This test saw only delivered assets, and a method must not get ahead by leaving out its worst.
    if not column.is_cost and not column.penalises_failures and _failure_rate(winner) > _failure_rate(loser):
        return _Finding.UNDECIDED
    return _Finding.AHEAD if is_ahead else _Finding.BEHIND


def _failure_rate(result: Result) -> float:
    return sum(result["counts"][status] for status in GENERATOR_FAILURES) / sum(result["counts"].values())


def _balance(found: Mapping[_Finding, Sequence[Column]], leader: str, rival: str, *, is_whole: bool) -> str:
    ahead, behind, undecided = (found.get(kind, []) for kind in (_Finding.AHEAD, _Finding.BEHIND, _Finding.UNDECIDED))
    if ahead and behind:
        opening = (
            f"Between {leader} and {rival} there is a trade-off: {leader} is ahead on {_names(ahead)}, while {rival} "
            f"is ahead on {_names(behind)}"
        )
    elif ahead and not undecided and is_whole:
        opening = f"{leader} is ahead of {rival} on every axis: {_names(ahead)}"
    elif ahead:
        opening = f"{leader} is ahead of {rival} on {_names(ahead)}"
    elif behind:
        opening = f"{rival} is ahead of {leader} on {_names(behind)}"
    elif undecided:
        return f"{leader} and {rival} cannot be told apart on {_names(undecided, 'or')}."
    else:
        return f"{leader} and {rival} have no figure in common."
    return f"{opening}. They cannot be told apart on {_names(undecided, 'or')}." if undecided else f"{opening}."


def _names(columns: Sequence[Column], conjunction: str = "and") -> str:
    """Return the columns' titles as a phrase, without the units of costs."""
    titles = [re.sub(r" \(\w+\)$", "", column.title) if column.is_cost else column.title for column in columns]
    return in_words(titles, conjunction)
