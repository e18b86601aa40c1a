"""Intervals from resampling prompts."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 5000
SEED = 0
_DRAWS_AT_ONCE = 2_000_000


def mean_interval(groups: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean of the groups' means, resampling within each group.

    None where a group has fewer than two values, whose spread cannot be estimated.
    """
    if not groups or min(map(len, groups)) < 2:
        return None
    rng = np.random.default_rng(SEED)
    means = np.zeros(RESAMPLES)
    for group in groups:
        # Sorted, so that the order of the prompts does not move the interval.
        values = np.sort(group)
        step = max(1, _DRAWS_AT_ONCE // len(values))
        for start in range(0, RESAMPLES, step):
            chunk = means[start : start + step]
            chunk += rng.choice(values, (len(chunk), len(values))).mean(axis=1)
    low, high = np.quantile(means / len(groups), [0.025, 0.975])
    return float(low), float(high)
