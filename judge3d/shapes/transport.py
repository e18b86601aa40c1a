"""The earth mover's distance."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices

MOST_EXACT = 4096
"""The distance is solved exactly for up to this many points."""
_BLUR_SHARE = 0.01
"""Sinkhorn's regularisation is this share of the typical distance between two points."""
_MAX_MARGINAL_ERROR = 1e-3
_MAX_FINENESS = 20
"""A pooling grid of fineness f has 2**f cells along its side."""
_BISECTION_STEPS = 9


@dataclass(frozen=True)
class _WeightedPoints:
    """A set of (n, 3) points, with (n,) weights that sum to 1."""

    points: Floats
    weights: Floats


def emd(first: Floats, second: Floats, most: int, *, exact: bool) -> float:
    """Return the Wasserstein-1 distance between two sets of points, (n, 3) and (m, 3), with uniform weights.

    If either set has more than `most` points, both are pooled to at most that many. Without `exact`, the distance is
    approximated with Sinkhorn's algorithm. Raise Unscorable if the solver does not converge.
    """
    import ot  # This import is deferred, because it imports torch.

    source, target = _pooled(first, second, most)
    costs = cdist(source.points, target.points)
    # The solvers' warnings are not needed, because the result itself shows whether it converged.
    with warnings.catch_warnings(action="ignore"):
        if exact:
            plan, report = ot.emd(source.weights, target.weights, costs, numItermax=10**9, log=True)
            converged = not report["warning"]
        else:
            typical_cost = np.median(costs)
            if typical_cost == 0:
                typical_cost = costs.mean()
            blur = _BLUR_SHARE * typical_cost
            plan = ot.sinkhorn(source.weights, target.weights, costs, blur, numItermax=5000, stopThr=1e-7)
            target_error = np.abs(plan.sum(axis=0) - target.weights).sum()
            source_error = np.abs(plan.sum(axis=1) - source.weights).sum()
            converged = target_error + source_error < _MAX_MARGINAL_ERROR
    if not converged:
        raise Unscorable(f"EMD did not converge; with --emd-points {MOST_EXACT} or fewer it is solved exactly")
    return float(np.vdot(plan, costs))


def _pooled(first: Floats, second: Floats, most: int) -> tuple[_WeightedPoints, _WeightedPoints]:
    """Return each set as at most `most` weighted points.

    Larger sets become the centroids of their cells in one shared grid, which is as fine as `most` allows. Drawing
    `most` points at random instead would put even two near copies of one cloud a whole point spacing apart.
    """
    if max(len(first), len(second)) <= most:
        return _evenly_weighted(first), _evenly_weighted(second)
    corner = np.minimum(first.min(axis=0), second.min(axis=0))
    extent = (np.maximum(first.max(axis=0), second.max(axis=0)) - corner).max()

    def cell_keys(points: Floats, fineness: float) -> Indices:
        cells = ((points - corner) * (2**fineness / extent)).astype(np.int64)
        return np.asarray(cells @ (1, 2**21, 2**42))

    def cell_count(points: Floats, fineness: float) -> int:
        return 1 + int(np.count_nonzero(np.diff(np.sort(cell_keys(points, fineness)))))

    coarse_enough = 0.0
    too_fine = float(_MAX_FINENESS)
    for _ in range(_BISECTION_STEPS):
        fineness = (coarse_enough + too_fine) / 2
        if cell_count(first, fineness) <= most and cell_count(second, fineness) <= most:
            coarse_enough = fineness
        else:
            too_fine = fineness
    return (
        _cell_centroids(first, cell_keys(first, coarse_enough)),
        _cell_centroids(second, cell_keys(second, coarse_enough)),
    )


def _evenly_weighted(points: Floats) -> _WeightedPoints:
    return _WeightedPoints(points, np.full(len(points), 1 / len(points)))


def _cell_centroids(points: Floats, cell_keys: Indices) -> _WeightedPoints:
    """Return the centroid of the points in each cell, weighted by the cell's share of the points."""
    _, cell_of_point, counts = np.unique(cell_keys, return_inverse=True, return_counts=True)
    centroids = np.column_stack([np.bincount(cell_of_point, coordinates) / counts for coordinates in points.T])
    return _WeightedPoints(centroids, counts / len(points))
