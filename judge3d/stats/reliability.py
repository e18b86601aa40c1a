"""How well raters agree with each other: Krippendorff's alpha, and Shrout and Fleiss's intraclass correlations.

Each function takes arrays of shape (ratings,), which hold each rating's value, item and prompt. Every item needs at
least two ratings.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.resampling import Draws, Resampler, ratio


class _ItemSums:
    """The sums for each item, from which every statistic here follows for any weighting of the prompts."""

    def __init__(self, values: Floats, items: Indices, prompts: Indices, resampler: Resampler) -> None:
        # These two have shape (ratings,).
        self.centred = values - values.mean()
        _, first_ratings, self.item_of = np.unique(items, return_index=True, return_inverse=True)
        self._item_prompts = prompts[first_ratings]
        self._resampler = resampler

        # These have shape (items,).
        self.sizes = np.bincount(self.item_of).astype(float)
        item_totals = np.bincount(self.item_of, self.centred)
        item_means = item_totals / self.sizes
        self.squared_deviations = np.bincount(self.item_of, (self.centred - item_means[self.item_of]) ** 2)

        # These are draws. The last three are the terms of an analysis of variance.
        self.item_count = self.total(np.ones(len(first_ratings)))
        self.rating_count = self.total(self.sizes)
        self.correction_for_mean = ratio(self.total(item_totals) ** 2, self.rating_count)
        self.squares_within = self.total(self.squared_deviations)
        self.squares_between = np.round(self.total(item_totals**2 / self.sizes) - self.correction_for_mean, 9)

    def total(self, by_item: ArrayLike) -> Draws:
        """Return draws of the sum over items of an array of shape (items,) or (items, columns)."""
        return self._resampler.totals(by_item, self._item_prompts)


def krippendorff_alpha(
    values: Floats, items: Indices, prompts: Indices, resampler: Resampler, *, ordinal: bool
) -> Draws:
    """Return draws of Krippendorff's alpha, for ordinal ratings or else for ratings on an interval scale."""
    if ordinal:
        # The ordinal distance between two values is the difference of their midranks.
        values = rankdata(values) / len(values)
    sums = _ItemSums(values, items, prompts, resampler)
    observed = ratio(sums.total(sums.sizes * sums.squared_deviations / (sums.sizes - 1)), sums.rating_count)
    expected = ratio(sums.squares_within + sums.squares_between, sums.rating_count - 1)
    return 1 - ratio(observed, expected)


def intraclass_correlations(
    values: Floats, items: Indices, raters: Indices, prompts: Indices, resampler: Resampler
) -> dict[str, Draws]:
    """Return draws of each form of the intraclass correlation, under the name of the form.

    Forms 1 and 1k are always present. Forms 2, 2k, 3 and 3k are present only if every rater rated every item.
    """
    sums = _ItemSums(values, items, prompts, resampler)
    # As in Shrout and Fleiss, n counts the items and k the raters of an item. Where items have unequal numbers of
    # ratings, k is an adjusted mean. `between`, `within` and `error` are mean squares.
    n = sums.item_count
    k = ratio(sums.rating_count - ratio(sums.total(sums.sizes**2), sums.rating_count), n - 1)
    between = ratio(sums.squares_between, n - 1)
    within = ratio(sums.squares_within, sums.rating_count - n)
    forms = {"1": ratio(between - within, between + (k - 1) * within), "1k": ratio(between - within, between)}

    distinct_raters, rater_of = np.unique(raters, return_inverse=True)
    if len(values) != len(distinct_raters) * len(sums.sizes):
        return forms
    table = np.zeros((len(sums.sizes), len(distinct_raters)))
    table[sums.item_of, rater_of] = sums.centred
    squares_of_raters = ratio((sums.total(table) ** 2).sum(axis=1), n) - sums.correction_for_mean
    error = ratio(sums.squares_within - squares_of_raters, (n - 1) * (k - 1))
    rater_variance = ratio(squares_of_raters / (k - 1) - error, n)
    return forms | {
        "2": ratio(between - error, between + (k - 1) * error + k * rater_variance),
        "2k": ratio(between - error, between + rater_variance),
        "3": ratio(between - error, between + (k - 1) * error),
        "3k": ratio(between - error, between),
    }
