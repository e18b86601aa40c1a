"""A bootstrap over prompts as weights, so that one set of draws serves many statistics and keeps them paired.

A statistic is computed as `Draws`: an array whose first entry is its value on the data, and whose other entries are
its values on the resamples. NaN marks a resample on which it is undefined.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.bootstrap import SEED

RESAMPLES = 2000
MIN_PROMPTS = 5
"""For the interval of a correlation."""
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


def interval(draws: Draws, prompts: int) -> tuple[float, float] | None:
    """The 95% expanded percentile interval (Hesterberg, 2015): a plain one is too narrow for few prompts."""
    defined = draws[1:][~np.isnan(draws[1:])]
    if prompts < 2 or np.isnan(draws[0]) or len(defined) < len(draws) / 2:
        return None
    tail = special.ndtr(math.sqrt(prompts / (prompts - 1)) * special.stdtrit(prompts - 1, 0.025))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return float(low), float(high)


def number(value: float | np.floating) -> float | None:
    return None if math.isnan(value) else float(value)
