"""Comparing each copy's score with its baseline's, and counting what each column noticed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev

import numpy as np

from judge3d.auditing.changes import ORIGINAL, Change
from judge3d.auditing.copies import Copy
from judge3d.auditing.records import ChangeFinding, ColumnFindings, Score, Tally, Total, Verdict
from judge3d.core.columns import Column
from judge3d.core.records import Row, Status
from judge3d.metrics.base import Metric
from judge3d.shapes.damage import NEVER_FITTED, STRENGTHS
from judge3d.stats.resampling import MIN_PROMPTS, Resampler, interval

THRESHOLD_SHARE = 0.1
_ROUNDING = 1e-6
"""A move by this share of the scores' size may come from rounding alone, so it never counts."""


@dataclass(frozen=True)
class _Compared:
    copy: Copy
    score: Score


def compare_column(
    column: Column, metric: Metric, signature: str, copies: Sequence[Copy], rows: Sequence[Row | None]
) -> tuple[ColumnFindings, list[Score]]:
    """Return what one column noticed, and each copy's score in it. A copy that is left out has no row."""
    values = [row.score if row and row.status == Status.OK else None for row in rows]
    value_of = {(copy.original, copy.change): value for copy, value in zip(copies, values, strict=True)}
    originals = [value for (_, change), value in value_of.items() if change == ORIGINAL and value is not None]
    deviation = stdev(originals) if len(originals) > 1 else None
    threshold = max(THRESHOLD_SHARE * (deviation or 0), _ROUNDING * max(map(abs, originals), default=0), 1e-12)

    compared = []
    for copy, row, value in zip(copies, rows, values, strict=True):
        baseline = value_of[copy.original, copy.baseline_change] if copy.baseline else None
        drop = None if value is None or baseline is None else column.sign * (baseline - value) + 0.0
        score: Score = {
            "score": value,
            "baseline": baseline,
            "drop": drop,
            "verdict": _verdict(copy, row, drop, threshold),
            "status": row.status.value if row else "left_out",
            "reason": row.reason if row else copy.left_out,
            "flags": list(dict.fromkeys(row.flags)) if row else [],
        }
        compared.append(_Compared(copy, score))

    by_change: dict[Change, list[_Compared]] = {}
    for item in compared:
        if item.copy.baseline:
            by_change.setdefault(item.copy.change, []).append(item)
    meant = [item for item in compared if not item.copy.change.is_hidden_from(metric)]
    damaged = [item for item in meant if item.copy.change.role == "damage"]
    findings: ColumnFindings = {
        "metric": metric.name,
        "better": column.better,
        "decimals": column.decimals,
        "signature": signature,
        "deviation": deviation,
        "threshold": threshold,
        "damage": _total(damaged),
        "never_fitted": _total([item for item in damaged if item.copy.change.name in NEVER_FITTED]),
        "strengths": _by_strength(damaged),
        "harmless": _total([item for item in compared if item.copy.change.role == "harmless"]),
        "changes": {change.name: _finding(change, items, metric, threshold) for change, items in by_change.items()},
    }
    return findings, [item.score for item in compared]


def _verdict(copy: Copy, row: Row | None, drop: float | None, threshold: float) -> Verdict | None:
    if not copy.baseline:
        return None
    if row is None:
        return "left_out"
    if drop is None:
        return "inapplicable" if row.status.value == "inapplicable" else "unscored"
    if copy.change.role != "damage":
        return "moved" if abs(drop) > threshold else "steady"
    if drop > threshold:
        return "noticed"
    return "rewarded" if drop < -threshold else "missed"


def _is_beyond(item: _Compared) -> bool:
    return item.score["verdict"] in ("noticed", "moved")


def _tally(items: Sequence[_Compared]) -> Tally:
    drops = [item.score["drop"] for item in items if item.score["drop"] is not None]
    verdicts = [item.score["verdict"] for item in items]
    beyond = sum(map(_is_beyond, items))
    return {
        "scored": len(drops),
        "unscored": verdicts.count("unscored"),
        "inapplicable": verdicts.count("inapplicable"),
        "left_out": verdicts.count("left_out"),
        "beyond": beyond,
        "share": beyond / len(drops) if drops else None,
        "rewarded": verdicts.count("rewarded"),
        "mean_drop": fmean(drops) if drops else None,
        "mean_move": fmean(map(abs, drops)) if drops else None,
        "largest_move": max(map(abs, drops), default=None),
    }


def _total(items: Sequence[_Compared]) -> Total:
    scored = [item for item in items if item.score["drop"] is not None]
    bounds = share_interval([item.copy.original for item in scored], [_is_beyond(item) for item in scored])
    return {**_tally(items), "interval": bounds}


def share_interval(assets: Sequence[int], hits: Sequence[bool]) -> list[float] | None:
    """Return the 95% interval of the share of hits, resampling the assets that they belong to. It needs six assets."""
    from scipy.stats import beta

    distinct, numbers = np.unique(assets, return_inverse=True)
    count = len(distinct)
    if count < MIN_PROMPTS:
        return None
    bounds = interval(Resampler(count).means(np.array(hits, float), numbers), count)
    assert bounds
    if bounds[1] - bounds[0] > 1e-9:
        return list(bounds)
    # All assets did alike, which resampling takes for certainty. Clopper and Pearson's interval, by assets, does not.
    successes = count * fmean(hits)
    low = beta.ppf(0.025, successes, count - successes + 1) if any(hits) else 0
    high = 1 if all(hits) else beta.ppf(0.975, successes + 1, count - successes)
    return [float(low), float(high)]


def _by_strength(items: Sequence[_Compared]) -> dict[str, Tally]:
    groups = {strength: [item for item in items if item.copy.strength == strength] for strength in STRENGTHS}
    return {strength: _tally(group) for strength, group in groups.items() if group}


def _finding(change: Change, items: Sequence[_Compared], metric: Metric, threshold: float) -> ChangeFinding:
    drops_by_asset: dict[int, list[float | None]] = {}
    for item in items:
        drops_by_asset.setdefault(item.copy.original, []).append(item.score["drop"])
    return {
        **_tally(items),
        "meant": not change.is_hidden_from(metric),
        "strengths": _by_strength(items),
        "grows": _grows(drops_by_asset, threshold),
    }


def _grows(drops_by_asset: Mapping[int, Sequence[float | None]], threshold: float) -> bool | None:
    """Return whether the mean drop rises at every step, and in all by more than the threshold.

    Only assets that have a score at every strength count, since otherwise each mean would be over other assets.
    """
    complete = [drops for drops in drops_by_asset.values() if len(drops) > 1 and None not in drops]
    if not complete:
        return None
    means = np.mean(np.array(complete, float), axis=0)
    rises = all(weaker < stronger for weaker, stronger in pairwise(means))
    return bool(rises and means[-1] - max(means[0], 0) > threshold)
