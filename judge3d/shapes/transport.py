"""The earth mover's distance."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist

from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats

MOST_EXACT = 4096
_BLUR = 0.01
_MARGINAL_ERROR = 1e-3
_FINEST = 20
_HALVINGS = 9


def emd(first: Floats, second: Floats, most: int, *, exact: bool) -> float:
    """Wasserstein-1 between two sets of any sizes, with uniform weights. Sets of over `most` points are pooled."""
    import ot  # it imports torch

    (first, ours), (second, theirs) = _pooled(first, second, most)
    costs = cdist(first, second)
    with warnings.catch_warnings(action="ignore"):  # the plan itself shows whether it was solved
        if exact:
            plan, report = ot.emd(ours, theirs, costs, numItermax=10**9, log=True)
            solved = not report["warning"]
        else:
            blur = _BLUR * (np.median(costs) or costs.mean())
            plan = ot.sinkhorn(ours, theirs, costs, blur, numItermax=5000, stopThr=1e-7)
            solved = np.abs(plan.sum(axis=0) - theirs).sum() + np.abs(plan.sum(axis=1) - ours).sum() < _MARGINAL_ERROR
    if not solved:
        raise Unscorable(f"EMD did not converge; with --emd-points {MOST_EXACT} or fewer it is solved exactly")
    return float(np.vdot(plan, costs))


def _pooled(first: Floats, second: Floats, most: int) -> list[tuple[Floats, Floats]]:
    """Each set as at most `most` points with weights: the centroids of its cells in the finest grid that allows.

    Drawing `most` points at random would put even two near copies of one cloud a whole point spacing apart.
    """
    sets = [(points, np.full(len(points), 1 / len(points))) for points in (first, second)]
    if max(len(first), len(second)) <= most:
        return sets
    corner = np.minimum(first.min(axis=0), second.min(axis=0))
    extent = (np.maximum(first.max(axis=0), second.max(axis=0)) - corner).max()

    def cells(points: Floats, fineness: float) -> np.ndarray:
        return np.asarray(((points - corner) * (2**fineness / extent)).astype(np.int64) @ (1, 2**21, 2**42))

    coarse, fine = 0.0, float(_FINEST)
    for _ in range(_HALVINGS):
        middle = (coarse + fine) / 2
        fits = all(np.count_nonzero(np.diff(np.sort(cells(points, middle)))) < most for points, _ in sets)
        coarse, fine = (middle, fine) if fits else (coarse, middle)
    for side, (points, _) in enumerate(sets):
        _, cell, counts = np.unique(cells(points, coarse), return_inverse=True, return_counts=True)
        sets[side] = np.column_stack([np.bincount(cell, axis) / counts for axis in points.T]), counts / len(points)
    return sets
