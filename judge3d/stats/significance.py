"""Tests of whether one method beats another.

Scores come as arrays of shape (prompts, methods), with NaN where a method has no score for a prompt.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TypedDict

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats
from judge3d.stats.resampling import MIN_PROMPTS, Draws, Resampler, float_or_none, interval, mean_interval

ALPHA = 0.05
_MAX_ENUMERATED = 13


class DifferenceTest(TypedDict):
    """A test of whether the mean difference between two methods is 0.

    Attributes:
        test: The name of the test, which is "wilcoxon", "mann-whitney" or "dunn".
        prompts: The number of prompts that took part.
        difference: The mean difference. `low` and `high` bound its 95% interval.
        p: The p-value, or None if the pair was not tested.
        p_holm: The p-value after Holm's correction for the number of pairs.
        distinct: Whether `p_holm` is below `ALPHA`, and the interval, if there is one, excludes 0.
    """

    test: str
    prompts: int
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    distinct: bool


class PairedTest(DifferenceTest):
    """A test on prompts that both methods have. `deviation` is the standard deviation of the differences."""

    deviation: float | None


class MethodComparison(DifferenceTest):
    """A test between two named methods, with its effect size. `difference` is `method` minus `other`."""

    method: str
    other: str
    cliffs_delta: float | None


class PairedComparison(MethodComparison, PairedTest):
    """A comparison of two methods on the prompts that both have."""


class _Difference(TypedDict):
    difference: float | None
    low: float | None
    high: float | None


def compare_paired(groups: Sequence[Floats], methods: Sequence[str]) -> list[PairedComparison]:
    """Compare each pair of methods on the prompts that both have.

    `groups` holds an array of scores for each group of prompts.
    """
    firsts, seconds = np.triu_indices(len(methods), 1)
    scores = np.concatenate(groups)
    # Equal means can differ in their last digits, and a test of signs would count that as a win.
    tolerance = 1e-9 * (np.nanmax(np.abs(scores), initial=0) or 1)
    differences_by_group = []
    for group in groups:
        differences = group[:, firsts] - group[:, seconds]
        differences_by_group.append(np.where(np.abs(differences) < tolerance, 0, differences))
    results = paired_differences(differences_by_group)

    rounded = np.round(scores / tolerance)
    pairs: list[PairedComparison] = []
    for first, second, result in zip(firsts.tolist(), seconds.tolist(), results, strict=True):
        delta = None
        if result["difference"] is not None:
            shared = ~np.isnan(rounded[:, first] - rounded[:, second])
            delta = cliffs_delta(rounded[shared, first], rounded[shared, second])
        pairs.append({"method": methods[first], "other": methods[second], **result, "cliffs_delta": delta})
    return pairs


def paired_differences(groups: Sequence[Floats]) -> list[PairedTest]:
    """Test each pair's differences against 0, and correct the tests as one family.

    `groups` holds an array of differences, of shape (prompts, pairs), for each group of prompts. The `difference` is
    the mean of the groups' means. A pair that has no prompt in some group gets None for it, and is not tested.
    """
    results: list[PairedTest] = []
    for pair in range(groups[0].shape[1]):
        by_group = [_without_nan(group[:, pair]) for group in groups]
        differences = np.concatenate(by_group)
        in_every_group = all(len(group) > 0 for group in by_group)
        low, high = mean_interval(by_group) or (None, None)
        results.append(
            {
                "test": "wilcoxon",
                "prompts": len(differences),
                "difference": float(np.mean([group.mean() for group in by_group])) if in_every_group else None,
                "low": low,
                "high": high,
                "deviation": float(differences.std(ddof=1)) if len(differences) > 1 else None,
                "p": wilcoxon(differences) if in_every_group else None,
                "p_holm": None,
                "distinct": False,
            }
        )
    _fill_in_verdicts(results)
    return results


def compare_independent(scores: Floats, methods: Sequence[str]) -> tuple[list[MethodComparison], float | None]:
    """Compare methods that had different prompts. Return a result for each pair, and the Kruskal-Wallis p-value.

    Two methods get the Mann-Whitney test, and more get Dunn's test. The Kruskal-Wallis p-value is None for two
    methods, and when all scores are equal.
    """
    scores = scores.round(9)
    samples = [_without_nan(column) for column in scores.T]
    ranks = stats.rankdata(scores.ravel(), nan_policy="omit").reshape(scores.shape)
    mean_ranks = np.nanmean(ranks, axis=0)
    rank_variance = float(np.nanvar(ranks, ddof=1))
    means = Resampler(len(scores)).means(scores, np.arange(len(scores)))
    results: list[MethodComparison] = []
    for first, second in combinations(range(len(methods)), 2):
        first_size, second_size = len(samples[first]), len(samples[second])
        if rank_variance == 0:
            p_value = 1.0
        elif len(methods) == 2:
            p_value = stats.mannwhitneyu(samples[first], samples[second]).pvalue
        else:
            standard_error = math.sqrt(rank_variance * (1 / first_size + 1 / second_size))
            p_value = 2 * stats.norm.sf(abs(mean_ranks[first] - mean_ranks[second]) / standard_error)
        results.append(
            {
                "method": methods[first],
                "other": methods[second],
                "test": "mann-whitney" if len(methods) == 2 else "dunn",
                "prompts": first_size + second_size,
                **_difference_with_interval(means[:, first] - means[:, second], min(first_size, second_size)),
                "p": float(p_value),
                "cliffs_delta": cliffs_delta(samples[first], samples[second]),
                "p_holm": None,
                "distinct": False,
            }
        )
    _fill_in_verdicts(results)
    if len(methods) <= 2 or rank_variance == 0:
        return results, None
    return results, float(stats.kruskal(*samples).pvalue)


def wilcoxon(differences: Floats) -> float:
    """Return the two-sided p-value of the signed-rank test, as SciPy gives it. Differences of zero are dropped."""
    if not differences.any():
        return 1.0
    # Without rounding, 4.1 - 4 and 3.1 - 3 would not tie.
    differences = np.round(differences / np.abs(differences).max(), 8)
    if len(differences) > _MAX_ENUMERATED:
        return float(stats.wilcoxon(differences).pvalue)
    # For so few differences SciPy also tries every choice of signs, but it takes over a second.
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    bits = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks))) & 1
    every_choice_of_signs = bits * 2 - 1
    observed = abs(np.sign(nonzero) @ ranks)
    return float(np.mean(np.abs(every_choice_of_signs @ ranks) >= observed))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values adjusted by Holm's method, in the order in which they were given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())


def cliffs_delta(first: Floats, second: Floats) -> float:
    """Return the probability that a value of `first` is above one of `second`, minus that of its being below."""
    ordered = np.sort(second)
    below = ordered.searchsorted(first, "left")
    below_or_equal = ordered.searchsorted(first, "right")
    return float(np.mean(below + below_or_equal) / len(second) - 1)


def _without_nan(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _difference_with_interval(draws: Draws, prompts: int) -> _Difference:
    bounds = interval(draws, prompts) if prompts >= MIN_PROMPTS else None
    low, high = bounds or (None, None)
    return {"difference": float_or_none(draws[0]), "low": low, "high": high}


def _fill_in_verdicts(results: Sequence[DifferenceTest]) -> None:
    """Fill in the `p_holm` and `distinct` of each result.

    The tests compare ranks, but methods are ordered by their means. So an interval of the mean difference that
    contains 0 overrules a significant test.
    """
    adjusted = iter(holm([result["p"] for result in results if result["p"] is not None]))
    for result in results:
        p_holm = None if result["p"] is None else next(adjusted)
        significant = p_holm is not None and p_holm < ALPHA
        low, high = result["low"], result["high"]
        interval_agrees = low is None or high is None or low * high > 0
        result["p_holm"] = p_holm
        result["distinct"] = significant and interval_agrees
