"""Whether one method beats another. Scores come as (prompts, methods) arrays, with NaN where there is none."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats
from judge3d.stats.resampling import MIN_PROMPTS, Draws, Resampler, interval, mean_interval, number

ALPHA = 0.05
_MAX_ENUMERATED = 13


def compare_paired(groups: Sequence[Floats], methods: Sequence[str]) -> list[dict[str, Any]]:
    """Each pair of methods, on the prompts that both have. A difference is the mean of its groups' means."""
    first, second = np.triu_indices(len(methods), 1)
    scores = np.concatenate(groups)
    # Equal means can differ in their last digits, and a test of signs would count that.
    noise = 1e-9 * (np.nanmax(np.abs(scores), initial=0) or 1)
    differences = (table[:, first] - table[:, second] for table in groups)
    results = paired_differences([np.where(np.abs(table) < noise, 0, table) for table in differences])
    scores = np.round(scores / noise)
    pairs = []
    for a, b, result in zip(first.tolist(), second.tolist(), results, strict=True):
        both = scores[:, [a, b]][~np.isnan(scores[:, a] - scores[:, b])]
        delta = None if result["difference"] is None else cliffs_delta(both[:, 0], both[:, 1])
        pairs.append({"method": methods[a], "other": methods[b], **result, "cliffs_delta": delta})
    return pairs


def paired_differences(groups: Sequence[Floats]) -> list[dict[str, Any]]:
    """Tests each column of (prompts, pairs) arrays of differences against 0, as one family."""
    results = []
    for pair in range(groups[0].shape[1]):
        by_group = [rows[~np.isnan(rows[:, pair]), pair] for rows in groups]
        differences, in_every_group = np.concatenate(by_group), all(map(len, by_group))
        low, high = mean_interval(by_group) or (None, None)
        results.append(
            {
                "test": "wilcoxon",
                "prompts": len(differences),
                "difference": float(np.mean([rows.mean() for rows in by_group])) if in_every_group else None,
                "low": low,
                "high": high,
                "deviation": float(differences.std(ddof=1)) if len(differences) > 1 else None,
                "p": wilcoxon(differences) if in_every_group else None,
            }
        )
    return _with_verdicts(results)


def compare_independent(scores: Floats, methods: Sequence[str]) -> tuple[list[dict[str, Any]], float | None]:
    """For methods that had different prompts: Mann-Whitney for two, or else Dunn's test and Kruskal-Wallis's p."""
    scores = scores.round(9)
    samples = [column[~np.isnan(column)] for column in scores.T]
    ranks = stats.rankdata(scores.ravel(), nan_policy="omit").reshape(scores.shape)
    mean_ranks, variance = np.nanmean(ranks, axis=0), float(np.nanvar(ranks, ddof=1))
    means = Resampler(len(scores)).means(scores, np.arange(len(scores)))
    results = []
    for a, b in combinations(range(len(methods)), 2):
        if not variance:
            p = 1.0
        elif len(methods) == 2:
            p = stats.mannwhitneyu(samples[a], samples[b]).pvalue
        else:
            error = math.sqrt(variance * (1 / len(samples[a]) + 1 / len(samples[b])))
            p = 2 * stats.norm.sf(abs(mean_ranks[a] - mean_ranks[b]) / error)
        results.append(
            {
                "method": methods[a],
                "other": methods[b],
                "test": "mann-whitney" if len(methods) == 2 else "dunn",
                "prompts": len(samples[a]) + len(samples[b]),
                **_difference(means[:, a] - means[:, b], min(len(samples[a]), len(samples[b]))),
                "p": float(p),
                "cliffs_delta": cliffs_delta(samples[a], samples[b]),
            }
        )
    return _with_verdicts(results), float(stats.kruskal(*samples).pvalue) if len(methods) > 2 and variance else None


def wilcoxon(differences: Floats) -> float:
    """The two-sided p of the signed-rank test, as SciPy gives it. Zeros are dropped."""
    if not differences.any():
        return 1.0
    # Or 4.1 - 4 and 3.1 - 3 would not tie.
    differences = np.round(differences / np.abs(differences).max(), 8)
    if len(differences) > _MAX_ENUMERATED:
        return float(stats.wilcoxon(differences).pvalue)
    # SciPy tries every choice of signs too, but takes over a second for it.
    signed = differences[differences != 0]
    ranks = stats.rankdata(np.abs(signed))
    signs = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) * 2 - 1
    return float(np.mean(np.abs(signs @ ranks) >= abs(np.sign(signed) @ ranks)))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())


def cliffs_delta(first: Floats, second: Floats) -> float:
    """How often a value of `first` is above one of `second`, minus how often it is below."""
    ordered = np.sort(second)
    return float(np.mean(ordered.searchsorted(first, "left") + ordered.searchsorted(first, "right")) / len(second) - 1)


def _difference(draws: Draws, prompts: int) -> dict[str, float | None]:
    found = interval(draws, prompts) if prompts >= MIN_PROMPTS else None
    low, high = found or (None, None)
    return {"difference": number(draws[0]), "low": low, "high": high}


def _with_verdicts(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The test is of ranks and the order is by means, so an interval that holds 0 overrules the test."""
    adjusted = iter(holm([result["p"] for result in results if result["p"] is not None]))
    for result in results:
        result["p_holm"] = None if result["p"] is None else next(adjusted)
        clear = result["low"] is None or result["low"] * result["high"] > 0
        result["distinct"] = clear and result["p_holm"] is not None and result["p_holm"] < ALPHA
    return results
