"""Spearman's rho, Kendall's tau-b and Pearson's r, on the data and on every resample of its prompts.

Draws of the coefficients have shape (3, resamples + 1), in the order of `COEFFICIENTS`. A value's "level" is its index
among the sorted distinct values.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.resampling import Draws, Resampler, ratio

COEFFICIENTS = ("spearman", "kendall", "pearson")
MIN_ITEMS = 3
MAX_EXACT_ITEMS = 2000
_MAX_GRID_LEVELS = 64


def can_correlate(x: Floats, y: Floats) -> bool:
    """Return whether two arrays of shape (rows,) have enough rows, and neither is constant."""
    return len(x) >= MIN_ITEMS and bool(np.ptp(x) != 0 and np.ptp(y) != 0)


def mean_correlation(
    x: Floats, y: Floats, prompts: Indices, strata: Sequence[Indices], resampler: Resampler, *, exact: bool
) -> tuple[Draws, Floats]:
    """Return draws of the mean correlation over strata, and each stratum's coefficients, with shape (strata, 3).

    `x`, `y` and `prompts` have shape (rows,). A stratum is an array of row indices, and counts in the mean according
    to its size. Every stratum must pass `can_correlate`.

    The cost of recomputing each resample grows with the square of the number of rows. So unless `exact` is set, a
    resample's value is its first-order approximation, which is just as good for a large study.
    """
    if exact:
        return _exact_mean(x, y, prompts, strata, resampler)
    return _approximate_mean(x, y, prompts, strata, resampler)


def row_correlations(x: Floats, y: Floats) -> Draws:
    """Correlate each row of `x` with the same row of `y`.

    Both have shape (resamples + 1, methods), and hold values such as the methods' means.
    """
    x = _without_rounding_noise(x)
    y = _without_rounding_noise(y)
    ranks_x = stats.rankdata(x, axis=1)
    ranks_y = stats.rankdata(y, axis=1)
    signs_x = _pair_signs(ranks_x)
    signs_y = _pair_signs(ranks_y)
    untied = np.abs(signs_x).sum(axis=1).astype(float) * np.abs(signs_y).sum(axis=1)
    weights = np.ones_like(x)
    spearman = _pearson(ranks_x, ranks_y, weights)
    kendall = ratio((signs_x * signs_y).sum(axis=1), np.sqrt(untied))
    pearson = _pearson(x, y, weights)
    return np.where(untied > 0, [spearman, kendall, pearson], np.nan)


def _without_rounding_noise(means: Floats) -> Floats:
    """Rescale and round `means`, so that equal means tie whatever the order in which they were summed."""
    scale = np.abs(means[0]).max() or 1
    return np.asarray(np.round(means / scale, 12))


def _pair_signs(ranks: Floats) -> Floats:
    """Return the sign of each pair of methods' difference in rank, with shape (resamples + 1, pairs)."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    by_method = ranks.T.astype(np.float32, order="C")
    return np.asarray(np.sign(by_method[first] - by_method[second]).T)


def _exact_mean(
    x: Floats, y: Floats, prompts: Indices, strata: Sequence[Indices], resampler: Resampler
) -> tuple[Draws, Floats]:
    draws = np.array([_exact_draws(x[rows], y[rows], prompts[rows], resampler) for rows in strata])
    sizes = np.array([len(rows) for rows in strata])
    weights = np.where(np.isnan(draws), 0, sizes[:, None, None])
    mean = ratio(np.nansum(draws * weights, axis=0), weights.sum(axis=0))
    return mean, draws[:, :, 0]


def _approximate_mean(
    x: Floats, y: Floats, prompts: Indices, strata: Sequence[Indices], resampler: Resampler
) -> tuple[Draws, Floats]:
    used_rows = np.concatenate(strata)
    shares = np.array([len(rows) for rows in strata]) / len(used_rows)
    by_stratum = []
    influences = []
    for rows, share in zip(strata, shares, strict=True):
        coefficients, influence = _coefficients_and_influence(x[rows], y[rows])
        by_stratum.append(coefficients)
        influences.append(share * influence)
    mean = np.clip(shares @ np.array(by_stratum), -1, 1)
    totals = resampler.totals(np.concatenate(influences), prompts[used_rows])
    # The step is taken on Fisher's scale, so that no resample leaves [-1, 1].
    step = (totals - totals[0]) / np.maximum(1 - mean**2, 1e-9)
    tanh_step = np.tanh(step).clip(-1 + 1e-12, 1 - 1e-12)
    draws = (mean + tanh_step) / (1 + mean * tanh_step)  # This equals tanh(atanh(mean) + step).
    return draws.T, np.array(by_stratum)


def _exact_draws(x: Floats, y: Floats, prompts: Indices, resampler: Resampler) -> Draws:
    """Compute the three coefficients of one stratum on every resample."""
    unit_of_row = resampler.unit_of[prompts]
    order = np.argsort(unit_of_row, kind="stable")
    x, y, unit_of_row = x[order], y[order], unit_of_row[order]
    weights = resampler.weights[:, unit_of_row]
    ranks_x, untied_x = _weighted_ranks(x, weights)
    ranks_y, untied_y = _weighted_ranks(y, weights)

    # The number of concordant minus discordant pairs is a quadratic form in the prompts' weights.
    units, starts = np.unique(unit_of_row, return_index=True)
    concordance = np.sign(x[:, None] - x) * np.sign(y[:, None] - y)
    between_units = np.add.reduceat(np.add.reduceat(concordance, starts, axis=0), starts, axis=1)
    unit_weights = resampler.weights[:, units]
    kendall = ratio(((unit_weights @ between_units) * unit_weights).sum(axis=1), np.sqrt(untied_x * untied_y))

    spearman = _pearson(ranks_x, ranks_y, weights)
    pearson = _pearson(_standardised(x), _standardised(y), weights)
    return np.where(np.isnan(kendall), np.nan, [spearman, kendall, pearson])


def _weighted_ranks(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the rows' midranks in each resample, and each resample's number of ordered pairs that are not tied.

    `weights` and the midranks have shape (resamples + 1, rows).
    """
    _, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
    at_level = np.add.reduceat(weights[:, np.argsort(levels)], np.cumsum(sizes) - sizes, axis=1)
    up_to_level = np.cumsum(at_level, axis=1)
    midranks = (up_to_level - at_level / 2)[:, levels]
    untied_pairs = up_to_level[:, -1] ** 2 - (at_level**2).sum(axis=1)
    return midranks, untied_pairs


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Return Pearson's r under each row of `weights`, which has shape (resamples + 1, items).

    `x` and `y` have that shape too, or the shape (items,).
    """
    ones = np.ones(weights.shape[1])

    def weighted_dot(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("...i,...i,...i->...", weights, first, second))

    def centred(values: Floats) -> Floats:
        return values - ratio(weighted_dot(values, ones), weighted_dot(ones, ones))[:, None]

    x, y = centred(x), centred(y)
    return np.clip(ratio(weighted_dot(x, y), np.sqrt(weighted_dot(x, x) * weighted_dot(y, y))), -1, 1)


def _standardised(values: Floats) -> Floats:
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.mean()) / scaled.std())


def _coefficients_and_influence(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the three coefficients, with shape (3,), and each row's influence on them, with shape (rows, 3).

    A row's influence is the derivative of a coefficient with respect to that row's weight.
    """
    count = len(x)
    levels_x, ties_x, ranks_x = _levels_ties_and_ranks(x)
    levels_y, ties_y, ranks_y = _levels_ties_and_ranks(y)
    pearson, pearson_influence = _pearson_and_influence(_standardised(x), _standardised(y))

    standard_x, standard_y = _standardised(ranks_x), _standardised(ranks_y)
    spearman, spearman_influence = _pearson_and_influence(standard_x, standard_y)
    spearman_influence += _influence_through_ranks(levels_x, ranks_x, standard_y - spearman * standard_x)
    spearman_influence += _influence_through_ranks(levels_y, ranks_y, standard_x - spearman * standard_y)

    kendall = float(stats.kendalltau(x, y, method="asymptotic").statistic)
    untied_x, untied_y = count - ties_x, count - ties_y
    kendall_influence = 2 * _concordance(levels_x, levels_y) / np.sqrt(untied_x.sum() * untied_y.sum())
    kendall_influence -= kendall * (untied_x / untied_x.sum() + untied_y / untied_y.sum())

    influence = np.column_stack([spearman_influence, kendall_influence, pearson_influence])
    return np.array([spearman, kendall, pearson]), influence


def _pearson_and_influence(x: Floats, y: Floats) -> tuple[float, Floats]:
    """Return Pearson's r of two standardised arrays of shape (rows,), and each row's influence on it."""
    pearson = float(x @ y / len(x))
    return pearson, (x * y - pearson * (x**2 + y**2) / 2) / len(x)


def _influence_through_ranks(levels: Indices, ranks: Floats, residuals: Floats) -> Floats:
    """Return the influence on Spearman's rho that a heavier row has by lifting the ranks of the rows above it."""
    by_level = np.bincount(levels, residuals / (len(ranks) * ranks.std()))
    at_or_above = np.cumsum(by_level[::-1])[::-1]
    return np.asarray((at_or_above - by_level / 2)[levels])


def _levels_ties_and_ranks(values: Floats) -> tuple[Indices, Floats, Floats]:
    """Return each row's level, the number of rows at that level, and its midrank. Each has shape (rows,)."""
    _, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
    midranks = np.cumsum(sizes) - sizes / 2
    return levels, sizes[levels].astype(float), midranks[levels]


def _concordance(levels_x: Indices, levels_y: Indices) -> Floats:
    """Return each row's number of concordant minus discordant partners, counted on a grid of at most 64 x 64 cells."""
    cell_x, cell_y = _grid_cells(levels_x), _grid_cells(levels_y)
    counts = np.zeros((cell_x.max() + 1, cell_y.max() + 1))
    np.add.at(counts, (cell_x, cell_y), 1)
    for axis in (0, 1):
        # Each cell becomes the sum of the cells before it, minus the sum of those after it.
        counts = 2 * np.cumsum(counts, axis) - counts - counts.sum(axis, keepdims=True)
    return np.asarray(counts[cell_x, cell_y])


def _grid_cells(levels: Indices) -> Indices:
    level_count = levels.max() + 1
    return np.asarray(levels * min(_MAX_GRID_LEVELS, level_count) // level_count)
