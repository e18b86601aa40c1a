"""How well raters agree with each other: Krippendorff's alpha, and Shrout and Fleiss's intraclass correlations.

Each function takes one row a rating: its value, its item and its prompt. Every item needs two ratings or more.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.resampling import Draws, Resampler, ratio


class _Items:
    """Sums by item, from which every statistic here can be had for any weighting of the prompts."""

    def __init__(self, values: Floats, items: Indices, prompts: Indices, resampler: Resampler) -> None:
        self.values = values - values.mean()
        _, first, self.index = np.unique(items, return_index=True, return_inverse=True)
        self._prompts, self._resampler = prompts[first], resampler
        self.sizes = np.bincount(self.index).astype(float)
        self.sums = np.bincount(self.index, self.values)
        self.spread = np.bincount(self.index, (self.values - (self.sums / self.sizes)[self.index]) ** 2)
        self.count, self.ratings = self.total(np.ones(len(first))), self.total(self.sizes)
        self.grand = ratio(self.total(self.sums) ** 2, self.ratings)
        self.within = self.total(self.spread)
        self.between = np.round(self.total(self.sums**2 / self.sizes) - self.grand, 9)

    def total(self, by_item: ArrayLike) -> Draws:
        return self._resampler.totals(by_item, self._prompts)


def krippendorff_alpha(
    values: Floats, items: Indices, prompts: Indices, resampler: Resampler, *, ordinal: bool
) -> Draws:
    # The ordinal distance between two values is the difference of their midranks.
    sums = _Items(rankdata(values) / len(values) if ordinal else values, items, prompts, resampler)
    observed = ratio(sums.total(sums.sizes * sums.spread / (sums.sizes - 1)), sums.ratings)
    return 1 - ratio(observed, ratio(sums.within + sums.between, sums.ratings - 1))


def intraclass_correlations(
    values: Floats, items: Indices, raters: Indices, prompts: Indices, resampler: Resampler
) -> dict[str, Draws]:
    """Forms 1 and 1k always. Forms 2, 3, 2k and 3k only where every rater rated every item."""
    sums = _Items(values, items, prompts, resampler)
    n = sums.count
    between, within = ratio(sums.between, n - 1), ratio(sums.within, sums.ratings - n)
    k = ratio(sums.ratings - ratio(sums.total(sums.sizes**2), sums.ratings), n - 1)  # the raters, if even
    forms = {"1": ratio(between - within, between + (k - 1) * within), "1k": ratio(between - within, between)}
    names, column = np.unique(raters, return_inverse=True)
    if len(values) == len(names) * len(sums.sizes):
        table = np.zeros((len(sums.sizes), len(names)))
        table[sums.index, column] = sums.values
        of_raters = ratio((sums.total(table) ** 2).sum(axis=1), n) - sums.grand
        error = ratio(sums.within - of_raters, (n - 1) * (k - 1))
        bias = ratio(of_raters / (k - 1) - error, n)
        forms |= {
            "2": ratio(between - error, between + (k - 1) * error + k * bias),
            "2k": ratio(between - error, between + bias),
            "3": ratio(between - error, between + (k - 1) * error),
            "3k": ratio(between - error, between),
        }
    return forms
