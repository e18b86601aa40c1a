"""Testing which of several data sets can be told apart. They hold different assets, so no score has a partner."""

import warnings
from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats
from judge3d.stats.resampling import MIN_PROMPTS, float_or_none
from judge3d.stats.significance import ALPHA, PairedComparison, cliffs_delta, holm


def compare_unpaired(scores: Mapping[str, Collection[float]]) -> list[PairedComparison]:
    """Compare each pair of data sets by the Mann-Whitney test, and give Welch's interval of their difference.

    A result's `prompts` counts the assets of both. It has no `deviation`, since there are no differences to take it of.
    """
    arrays = {name: np.round(sorted(values), 9) for name, values in sorted(scores.items())}
    pairs = [_compare(first, second, arrays) for first, second in combinations(arrays, 2)]
    adjusted = iter(holm([pair["p"] for pair in pairs if pair["p"] is not None]))
    for pair in pairs:
        if pair["p"] is None:
            continue
        p_holm = next(adjusted)
        low, high = pair["low"], pair["high"]
        # The test compares ranks, and the order goes by means, so the interval of the means must agree.
        interval_agrees = low is None or high is None or low * high > 0
        pair["p_holm"] = p_holm
        pair["distinct"] = p_holm < ALPHA and interval_agrees
    return pairs


def _compare(method: str, other: str, arrays: Mapping[str, Floats]) -> PairedComparison:
    first, second = arrays[method], arrays[other]
    fewest = min(len(first), len(second))
    low = high = p_value = None
    if fewest >= MIN_PROMPTS:
        varies = np.ptp(np.concatenate([first, second])) > 0
        p_value = float(stats.mannwhitneyu(first, second).pvalue) if varies else 1.0
        low, high = _welch_interval(first, second)
    return {
        "method": method,
        "other": other,
        "test": "mann-whitney",
        "prompts": len(first) + len(second),
        "difference": float(first.mean() - second.mean()) if fewest else None,
        "low": low,
        "high": high,
        "deviation": None,
        "p": p_value,
        "p_holm": None,
        "distinct": False,
        "cliffs_delta": cliffs_delta(first, second) if fewest else None,
    }


def _welch_interval(first: Floats, second: Floats) -> tuple[float | None, float | None]:
    if not np.ptp(first) and not np.ptp(second):
        return None, None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # SciPy warns if one side is constant.
        low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    return float_or_none(low), float_or_none(high)
