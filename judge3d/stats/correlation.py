"""Spearman, Kendall's tau-b and Pearson, on the data and on every resample of its prompts.

Each function returns draws of shape (3, resamples + 1), in the order of `COEFFICIENTS`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.resampling import Draws, Resampler, ratio

COEFFICIENTS = ("spearman", "kendall", "pearson")
MIN_ITEMS = 3
MAX_EXACT_ITEMS = 2000
_GRID = 64


def can_correlate(x: Floats, y: Floats) -> bool:
    return len(x) >= MIN_ITEMS and bool(np.ptp(x) and np.ptp(y))


def mean_correlation(
    x: Floats, y: Floats, prompts: Indices, strata: Sequence[Indices], resampler: Resampler, *, exact: bool
) -> tuple[Draws, Floats]:
    """The mean over strata of rows, weighted by their sizes, and each stratum's own values, as (strata, 3).

    Every stratum must pass `can_correlate`. Recomputing each resample costs the square of the rows, so without
    `exact` a resample's value is its first-order approximation, which is as good for a large study.
    """
    if exact:
        draws = np.array([_resampled(x[rows], y[rows], prompts[rows], resampler) for rows in strata])
        sizes = np.array([len(rows) for rows in strata])[:, None, None] * ~np.isnan(draws)
        return ratio(np.nansum(draws * sizes, axis=0), sizes.sum(axis=0)), draws[:, :, 0]
    values, slopes = zip(*(_with_influence(x[rows], y[rows]) for rows in strata), strict=True)
    used = np.concatenate(strata)
    shares = np.array([len(rows) for rows in strata]) / len(used)
    mean = np.clip(shares @ np.array(values), -1, 1)
    influence = np.concatenate([share * slope for share, slope in zip(shares, slopes, strict=True)])
    moved = resampler.totals(influence, prompts[used])
    # On Fisher's scale, so that no resample leaves [-1, 1]: this is tanh(atanh(mean) + step).
    step = np.tanh((moved - moved[0]) / np.maximum(1 - mean**2, 1e-9)).clip(-1 + 1e-12, 1 - 1e-12)
    return ((mean + step) / (1 + mean * step)).T, np.array(values)


def row_correlations(x: Floats, y: Floats) -> Draws:
    """Between the rows of two (resamples + 1, methods) arrays, such as the methods' means."""
    # Rounded, so that equal means tie whatever the order in which they were summed.
    x, y = (np.round(values / (np.abs(values[0]).max() or 1), 12) for values in (x, y))
    first, second = np.triu_indices(x.shape[1], 1)
    ranks_x, ranks_y = (stats.rankdata(values, axis=1) for values in (x, y))
    by_method = (ranks.T.astype(np.float32, order="C") for ranks in (ranks_x, ranks_y))
    order_x, order_y = (np.sign(ranks[first] - ranks[second]).T for ranks in by_method)
    untied = np.abs(order_x).sum(axis=1).astype(float) * np.abs(order_y).sum(axis=1)
    ones = np.ones_like(x)
    spearman = _pearson(ranks_x, ranks_y, ones)
    kendall = ratio((order_x * order_y).sum(axis=1), np.sqrt(untied))
    return np.where(untied > 0, [spearman, kendall, _pearson(x, y, ones)], np.nan)


def _resampled(x: Floats, y: Floats, prompts: Indices, resampler: Resampler) -> Draws:
    order = np.argsort(resampler.unit_of[prompts], kind="stable")
    x, y, unit = x[order], y[order], resampler.unit_of[prompts][order]
    weights = resampler.weights[:, unit]
    (ranks_x, untied_x), (ranks_y, untied_y) = _weighted_ranks(x, weights), _weighted_ranks(y, weights)

    # Concordant minus discordant pairs is a quadratic form in the prompts' weights.
    units, starts = np.unique(unit, return_index=True)
    concordance = np.sign(x[:, None] - x) * np.sign(y[:, None] - y)
    between_units = np.add.reduceat(np.add.reduceat(concordance, starts, axis=0), starts, axis=1)
    drawn = resampler.weights[:, units]
    kendall = ratio(((drawn @ between_units) * drawn).sum(axis=1), np.sqrt(untied_x * untied_y))
    draws = [_pearson(ranks_x, ranks_y, weights), kendall, _pearson(_standard(x), _standard(y), weights)]
    return np.where(np.isnan(kendall), np.nan, draws)


def _weighted_ranks(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Midranks in each resample, and its count of ordered pairs that are not tied."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[:, np.argsort(level)], np.cumsum(sizes) - sizes, axis=1)
    below = np.cumsum(tied, axis=1)
    return (below - tied / 2)[:, level], below[:, -1] ** 2 - (tied**2).sum(axis=1)


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    def total(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.einsum("...i,...i,...i->...", weights, a, b))

    ones = np.ones(weights.shape[1])
    x, y = (values - ratio(total(values, ones), total(ones, ones))[:, None] for values in (x, y))
    return np.clip(ratio(total(x, y), np.sqrt(total(x, x) * total(y, y))), -1, 1)


def _standard(values: Floats) -> Floats:
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.mean()) / scaled.std())


def _with_influence(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The three coefficients, and their derivatives by each row's weight, as (rows, 3)."""
    count = len(x)
    (level_x, ties_x, ranks_x), (level_y, ties_y, ranks_y) = _ranked(x), _ranked(y)

    def product_moment(a: Floats, b: Floats) -> tuple[float, Floats]:
        value = float(a @ b / count)
        return value, (a * b - value * (a**2 + b**2) / 2) / count

    pearson, of_pearson = product_moment(_standard(x), _standard(y))
    a, b = _standard(ranks_x), _standard(ranks_y)
    spearman, of_spearman = product_moment(a, b)
    for level, ranks, own, other in ((level_x, ranks_x, a, b), (level_y, ranks_y, b, a)):
        # A heavier row also lifts the ranks of the rows above it.
        pull = np.bincount(level, (other - spearman * own) / (count * ranks.std()))
        of_spearman = of_spearman + (np.cumsum(pull[::-1])[::-1] - pull / 2)[level]

    kendall = float(stats.kendalltau(x, y, method="asymptotic").statistic)
    apart_x, apart_y = count - ties_x, count - ties_y
    of_kendall = 2 * _concordance(level_x, level_y) / np.sqrt(apart_x.sum() * apart_y.sum())
    of_kendall -= kendall * (apart_x / apart_x.sum() + apart_y / apart_y.sum())
    return np.array([spearman, kendall, pearson]), np.column_stack([of_spearman, of_kendall, of_pearson])


def _ranked(values: Floats) -> tuple[Indices, Floats, Floats]:
    """Each row's place among the distinct values, how many rows share it, and its midrank."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return level, sizes[level].astype(float), (np.cumsum(sizes) - sizes / 2)[level]


def _concordance(level_x: Indices, level_y: Indices) -> Floats:
    """Each row's concordant minus discordant partners, counted on a grid of at most 64 x 64 levels."""
    row, column = (level * min(_GRID, level.max() + 1) // (level.max() + 1) for level in (level_x, level_y))
    counts = np.zeros((row.max() + 1, column.max() + 1))
    np.add.at(counts, (row, column), 1)
    for axis in (0, 1):  # what lies before a cell, minus what lies after it
        counts = 2 * np.cumsum(counts, axis) - counts - counts.sum(axis, keepdims=True)
    return np.asarray(counts[row, column])
