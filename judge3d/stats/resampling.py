"""A bootstrap over prompts.

Each resample is a set of weights, so the same resamples serve many statistics and keep them paired.

A statistic is computed as `Draws`: an array whose first entry is its value on the data, and whose other entries are
its values on the resamples. NaN marks a resample on which it is undefined.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from judge3d.core.geometry import Floats, Indices

RESAMPLES = 2000
SEED = 0
MIN_PROMPTS = 6
"""With fewer prompts, a 95% interval contains the true value far less than 95% of the time."""
_MIN_PROMPTS_PER_GROUP = 4
_MIN_PROMPTS_WITH_TIES = 10
_MAX_UNITS = 1000
Draws = Floats


class Resampler:
    """A fixed set of bootstrap resamples of the prompts, which are numbered from 0.

    What is drawn is a "unit". Up to 1,000 prompts, each prompt is a unit. Beyond that, the prompts are put into 1,000
    random bundles, which leaves the spread of a statistic as it is. `unit_of`, of shape (prompts,), holds each prompt's
    unit. `weights`, of shape (resamples + 1, units), holds how often each unit was drawn; its first row is all ones,
    and stands for the data. Resamplers with different values of `stream` are independent.
    """

    def __init__(self, prompts: int, stream: int = 0) -> None:
        rng = np.random.default_rng([SEED, stream])
        units = max(1, min(prompts, _MAX_UNITS))
        self.unit_of = rng.permutation(prompts) % units
        times_drawn = rng.multinomial(units, np.full(units, 1 / units), RESAMPLES)
        self.weights = np.vstack([np.ones(units), times_drawn])

    def totals(self, values: ArrayLike, prompts: Indices) -> Draws:
        """Return draws of the sum of `values` over its rows. `prompts`, of shape (rows,), holds each row's prompt.

        Values of shape (rows,) give (resamples + 1,), and (rows, columns) gives (resamples + 1, columns).
        """
        rows = len(prompts)
        membership = sparse.csr_array(
            (np.ones(rows), (self.unit_of[prompts], np.arange(rows))), shape=(self.weights.shape[1], rows)
        )
        return np.asarray(self.weights @ (membership @ values))

    def means(self, values: Floats, prompts: Indices) -> Draws:
        """Return draws of the mean of `values` over its rows, leaving out NaN. The shapes are as for `totals`."""
        present = ~np.isnan(values)
        return ratio(self.totals(np.nan_to_num(values), prompts), self.totals(present.astype(float), prompts))

    def means_by(self, classes: Indices, values: Floats, prompts: Indices) -> Draws:
        """Return draws of the mean of `values` in each class, with shape (resamples + 1, classes).

        All three arguments have shape (rows,). Classes are numbered from 0.
        """
        shape = (self.weights.shape[1], classes.max() + 1)
        sums = np.zeros(shape)
        counts = np.zeros(shape)
        np.add.at(sums, (self.unit_of[prompts], classes), values)
        np.add.at(counts, (self.unit_of[prompts], classes), 1)
        return ratio(self.weights @ sums, self.weights @ counts)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Return `top / bottom`, with NaN where `bottom` is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def interval(draws: Draws, prompts: int, groups: int = 1) -> tuple[float, float] | None:
    """Return the 95% expanded percentile interval (Hesterberg, 2015) of draws of shape (resamples + 1,).

    A plain percentile interval is too narrow for few prompts. The result is None if there are no more prompts than
    groups, or if the statistic is undefined on the data or on half of the resamples.
    """
    resampled = draws[1:]
    defined = resampled[~np.isnan(resampled)]
    degrees_of_freedom = prompts - groups
    if degrees_of_freedom < 1 or np.isnan(draws[0]) or len(defined) < len(draws) / 2:
        return None
    tail = special.ndtr(math.sqrt(prompts / degrees_of_freedom) * special.stdtrit(degrees_of_freedom, 0.025))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return float(low), float(high)


def mean_interval(groups: Sequence[Sequence[float] | Floats]) -> tuple[float, float] | None:
    """Return the 95% interval of the mean of the groups' means, resampling within each group.

    The interval spans both the expanded percentile interval and the studentised one, because scores are skewed and
    either alone covers too little. The result is None for too few prompts, and for scores that are all equal, whose
    spread cannot be estimated.
    """
    sizes = [len(group) for group in groups]
    prompts = sum(sizes)
    if prompts < MIN_PROMPTS or min(sizes) < _MIN_PROMPTS_PER_GROUP:
        return None
    means, errors = _means_and_standard_errors(groups)
    percentile = interval(means, prompts, len(groups))
    if percentile is None or errors[0] <= 1e-12 * abs(means[0]):
        return None
    has_spread = errors[1:] > 1e-6 * errors[0]
    if has_spread.mean() < 0.99:
        # So many scores are equal that resamples often have no spread for the studentised interval to divide by.
        return percentile if prompts >= _MIN_PROMPTS_WITH_TIES else None
    pivots = (means[1:][has_spread] - means[0]) / errors[1:][has_spread]
    low, high = means[0] - errors[0] * np.quantile(pivots, [0.975, 0.025])
    return min(float(low), percentile[0]), max(float(high), percentile[1])


def _means_and_standard_errors(groups: Sequence[Sequence[float] | Floats]) -> tuple[Draws, Draws]:
    """Return draws of the mean of the groups' means, and draws of its standard error."""
    means = np.zeros(RESAMPLES + 1)
    variances = np.zeros(RESAMPLES + 1)
    for stream, group in enumerate(groups):
        values = np.sort(group)  # Sorting keeps the order of the prompts from moving the interval.
        offsets = values - values.mean()
        resampler = _cached_resampler(len(values), stream)
        mean_offset, mean_square = resampler.means(np.c_[offsets, offsets**2], np.arange(len(values))).T
        means += (values.mean() + mean_offset) / len(groups)
        variances += np.maximum(mean_square - mean_offset**2, 0) / (len(values) - 1) / len(groups) ** 2
    return means, np.sqrt(variances)


@lru_cache(maxsize=16)
def _cached_resampler(prompts: int, stream: int) -> Resampler:
    """Return a shared resampler, since every method and metric of a run has the same numbers of prompts."""
    return Resampler(prompts, stream)


def float_or_none(value: float | np.floating) -> float | None:
    """Return `value` as a plain float, or None if it is NaN."""
    return None if math.isnan(value) else float(value)
