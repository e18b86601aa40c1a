"""A bootstrap over prompts as weights, so that one set of draws serves many statistics and keeps them paired.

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
"""With fewer, a 95% interval covers far less."""
_MIN_PROMPTS_A_GROUP = 4
_MIN_PROMPTS_WITH_TIES = 10
_MAX_UNITS = 1000
Draws = Floats


class Resampler:
    """Prompts are numbered from 0. Past 1,000 they are drawn in random bundles, which leaves the spread as it is."""

    def __init__(self, prompts: int, stream: int = 0) -> None:
        rng = np.random.default_rng([SEED, stream])
        units = max(1, min(prompts, _MAX_UNITS))
        self.unit_of = rng.permutation(prompts) % units
        drawn = rng.multinomial(units, np.full(units, 1 / units), RESAMPLES)
        self.weights = np.vstack([np.ones(units), drawn])

    def totals(self, values: ArrayLike, prompts: Indices) -> Draws:
        """The sums of `values`, of shape (rows,) or (rows, columns). `prompts` has each row's prompt."""
        rows = len(prompts)
        membership = sparse.csr_array(
            (np.ones(rows), (self.unit_of[prompts], np.arange(rows))), shape=(self.weights.shape[1], rows)
        )
        return np.asarray(self.weights @ (membership @ values))

    def means(self, values: Floats, prompts: Indices) -> Draws:
        """Like `totals`, leaving out NaN."""
        return ratio(self.totals(np.nan_to_num(values), prompts), self.totals(~np.isnan(values) * 1.0, prompts))

    def means_by(self, classes: Indices, values: Floats, prompts: Indices) -> Draws:
        """The mean of (rows,) values in each class, as (resamples + 1, classes). Classes are numbered from 0."""
        sums, counts = np.zeros((2, self.weights.shape[1], classes.max() + 1))
        np.add.at(sums, (self.unit_of[prompts], classes), values)
        np.add.at(counts, (self.unit_of[prompts], classes), 1)
        return ratio(self.weights @ sums, self.weights @ counts)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where `bottom` is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def interval(draws: Draws, prompts: int, groups: int = 1) -> tuple[float, float] | None:
    """The 95% expanded percentile interval (Hesterberg, 2015): a plain one is too narrow for few prompts."""
    defined, freedom = draws[1:][~np.isnan(draws[1:])], prompts - groups
    if freedom < 1 or np.isnan(draws[0]) or len(defined) < len(draws) / 2:
        return None
    tail = special.ndtr(math.sqrt(prompts / freedom) * special.stdtrit(freedom, 0.025))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return float(low), float(high)


def mean_interval(groups: Sequence[Sequence[float] | Floats]) -> tuple[float, float] | None:
    """Return the 95% interval of the mean of the groups' means, resampling within each group.

    It spans the expanded percentile and the studentised interval, since scores are skewed and either alone covers too
    little. There is none for too few prompts, or for equal scores, whose spread cannot be estimated.
    """
    prompts = sum(map(len, groups))
    if prompts < MIN_PROMPTS or min(map(len, groups)) < _MIN_PROMPTS_A_GROUP:
        return None
    means, variances = np.zeros((2, RESAMPLES + 1))
    for stream, group in enumerate(groups):
        values = np.sort(group)  # so that the order of the prompts does not move the interval
        offsets = values - values.mean()
        mean, square = _resampler(len(values), stream).means(np.c_[offsets, offsets**2], np.arange(len(values))).T
        means += (values.mean() + mean) / len(groups)
        variances += np.maximum(square - mean**2, 0) / (len(values) - 1) / len(groups) ** 2
    errors = np.sqrt(variances)
    percentile = interval(means, prompts, len(groups))
    if percentile is None or errors[0] <= 1e-12 * abs(means[0]):
        return None
    varied = errors[1:] > 1e-6 * errors[0]
    if varied.mean() < 0.99:  # so many scores are equal that resamples often have no spread to divide by
        return percentile if prompts >= _MIN_PROMPTS_WITH_TIES else None
    pivots = (means[1:][varied] - means[0]) / errors[1:][varied]
    low, high = means[0] - errors[0] * np.quantile(pivots, [0.975, 0.025])
    return min(float(low), percentile[0]), max(float(high), percentile[1])


@lru_cache(maxsize=16)
def _resampler(prompts: int, stream: int) -> Resampler:
    """Every method and metric of a run has the same numbers of prompts."""
    return Resampler(prompts, stream)


def number(value: float | np.floating) -> float | None:
    return None if math.isnan(value) else float(value)
