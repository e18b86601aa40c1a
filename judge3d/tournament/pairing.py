"""Which two methods to compare next: those whose order is least certain."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import expit

from judge3d.core.geometry import Floats
from judge3d.stats.bradley_terry import fit

Pair = tuple[int, int]


def opening(pairs: Sequence[Pair], frozen: Floats) -> list[Pair]:
    """The fewest of `pairs`, in their order, that link every method, so that even a small budget gives ratings."""
    piece = np.where(np.isnan(frozen), np.arange(len(frozen)), -1)
    chosen = []
    for first, second in pairs:
        if piece[first] != piece[second]:
            piece[piece == piece[first]] = piece[second]
            chosen.append((first, second))
    return chosen


def least_certain(
    wins: Floats, frozen: Floats, pairs: Sequence[Pair], is_open: Callable[[Pair], bool]
) -> Iterator[Pair]:
    """Pairs, one after another, as if those before had been played and gone as expected.

    A pair is worth what one more game takes from the variance of each difference, weighted by the doubt about its sign.
    """
    fitted = fit(wins, frozen, prior=True)
    covariance, (first, second) = fitted.covariance.copy(), np.array(pairs).T
    gaps = fitted.strengths[first] - fitted.strengths[second]
    information = expit(gaps) * expit(-gaps)
    closed = np.zeros(len(pairs), bool)
    while True:
        columns = covariance[:, first] - covariance[:, second]
        variances = (columns[first, np.arange(len(pairs))] - columns[second, np.arange(len(pairs))]).clip(1e-12)
        doubt = np.zeros_like(covariance)
        doubt[first, second] = doubt[second, first] = np.exp(-(gaps**2) / variances / 2) / variances
        taken = np.einsum("ip,ip->p", columns, (np.diag(doubt.sum(axis=1)) - doubt) @ columns)
        # Once every order is sure, the wider interval decides.
        worth = (taken + 1e-6 * variances) * information / (1 + information * variances)
        for best in np.argsort(-np.round(worth / worth.max(), 9), kind="stable").tolist():
            closed[best] = closed[best] or not is_open(pairs[best])
            if not closed[best]:
                break
        else:
            return
        yield pairs[best]
        shrink = information[best] / (1 + information[best] * variances[best])
        covariance -= shrink * np.outer(columns[:, best], columns[:, best])
