"""Intervals from resampling prompts."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 5000
SEED = 0


def mean_interval(groups: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean of the groups' means, resampling within each group.

    None where a group has fewer than two values, whose spread cannot be estimated.
    """
    if not groups or min(map(len, groups)) < 2:
        return None
    counts = _counts(tuple(map(len, groups)))
    # Sorted, so that the order of the prompts does not move the interval.
    means = sum(
        np.einsum("rn,n->r", own, np.sort(group)) / len(group) for own, group in zip(counts, groups, strict=True)
    )
    low, high = np.quantile(means / len(groups), [0.025, 0.975])
    return float(low), float(high)


@lru_cache(maxsize=8)
def _counts(sizes: tuple[int, ...]) -> list[NDArray[np.uint8]]:
    """How often each resample draws each value. Every method and metric of a run has the same sizes."""
    rng, groups = np.random.default_rng(SEED), []
    for size in sizes:
        groups.append(counts := np.zeros((RESAMPLES, size), np.uint8))
        for piece in np.array_split(counts, 1 + counts.size // 2**21):
            drawn = rng.integers(size, size=piece.shape) + size * np.arange(len(piece))[:, None]
            piece[:] = np.bincount(drawn.ravel(), minlength=piece.size).reshape(piece.shape)
    return groups
