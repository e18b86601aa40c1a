"""Choosing which two methods to compare next: those whose order is least certain."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import expit

from judge3d.core.geometry import Floats
from judge3d.stats.bradley_terry import fit

Pair = tuple[int, int]
"""A pair holds the indices of two methods."""


def opening(pairs: Sequence[Pair], frozen: Floats) -> list[Pair]:
    """Return the fewest of `pairs`, in their order, that link every method, so that a small budget gives ratings too.

    `frozen` has shape (methods,). It holds the strengths that are given, and NaN for the others.
    """
    # Each method starts in a group by itself, except that the frozen ones are linked already and share group -1.
    groups = np.where(np.isnan(frozen), np.arange(len(frozen)), -1)
    chosen = []
    for first, second in pairs:
        if groups[first] != groups[second]:
            groups[groups == groups[first]] = groups[second]
            chosen.append((first, second))
    return chosen


def least_certain(
    wins: Floats, frozen: Floats, pairs: Sequence[Pair], is_open: Callable[[Pair], bool]
) -> Iterator[Pair]:
    """Yield the most useful pair to play, again and again, as if the earlier ones had been played and gone as expected.

    A pair's worth is how much one more game would reduce the variance of every gap between two strengths. Each gap is
    weighted by the doubt about its sign.

    `wins` has shape (methods, methods), and `frozen` is as in `opening`. A pair is dropped for good once `is_open`
    returns False for it, and the iterator ends when no pair is left.
    """
    fitted = fit(wins, frozen, prior=True)
    covariance = fitted.covariance.copy()
    first, second = np.array(pairs).T
    pair_indices = np.arange(len(pairs))
    gaps = fitted.strengths[first] - fitted.strengths[second]
    information = expit(gaps) * expit(-gaps)  # One game gives this much Fisher information about its pair's gap.
    closed = np.zeros(len(pairs), bool)
    while True:
        # This is the covariance of each strength with each gap, of shape (methods, pairs).
        gap_covariance = covariance[:, first] - covariance[:, second]
        variances = (gap_covariance[first, pair_indices] - gap_covariance[second, pair_indices]).clip(1e-12)
        doubt = np.zeros_like(covariance)
        doubt[first, second] = doubt[second, first] = np.exp(-(gaps**2) / variances / 2) / variances
        # The Laplacian's quadratic form sums over all gaps at once, each weighted by its doubt.
        laplacian = np.diag(doubt.sum(axis=1)) - doubt
        reduction = np.einsum("ip,ip->p", gap_covariance, laplacian @ gap_covariance)
        # Once every order is sure, the small second term picks the pair with the widest interval.
        worth = (reduction + 1e-6 * variances) * information / (1 + information * variances)

        for best in np.argsort(-np.round(worth / worth.max(), 9), kind="stable").tolist():
            if not closed[best] and is_open(pairs[best]):
                break
            closed[best] = True
        if closed.all():
            return
        yield pairs[best]

        shrink = information[best] / (1 + information[best] * variances[best])
        covariance -= shrink * np.outer(gap_covariance[:, best], gap_covariance[:, best])
