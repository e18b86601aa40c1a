"""Every measure that follows from nearest neighbours, from one search in each direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from judge3d.core.geometry import Floats, Indices
from judge3d.shapes.sampling import Cloud
from judge3d.shapes.surfaces import to_surface

DCD_ALPHA = 1000.0
_NEIGHBOURS = 3
_CURVE_STEPS = 200
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Nearest:
    """For each point of one cloud, the nearest of another."""

    distances: Floats
    indices: Indices


@dataclass(frozen=True)
class Distances:
    scores: dict[str, float]
    predicted: Floats
    """Each predicted point's distance to the reference."""
    reference: Floats


def distances(predicted: Cloud, reference: Cloud, thresholds: Sequence[float]) -> Distances:
    """Measure to a cloud's surface where it has one, and else to its points. Each cloud has at least four points.

    `normal_consistency` needs normals on both sides. `dcd` and `density_gap` are about the points themselves.
    """
    ours, theirs = (KDTree(cloud.points, leafsize=24, balanced_tree=False) for cloud in (predicted, reference))
    there, back = _nearest(ours, theirs), _nearest(theirs, ours)
    (forward, normals_there), (backward, normals_back) = (
        _reach(predicted, reference, there),
        _reach(reference, predicted, back),
    )
    accuracy, completeness = forward.mean(), backward.mean()
    scores: dict[str, Any] = {
        "chamfer_l1": (accuracy + completeness) / 2,
        "accuracy": accuracy,
        "completeness": completeness,
        "accuracy_l2": np.mean(forward**2),
        "completeness_l2": np.mean(backward**2),
        "hausdorff": max(forward.max(), backward.max()),
        "dcd": (_density_aware(there, theirs.n) + _density_aware(back, ours.n)) / 2,
        "density_gap": np.abs(_spacing(ours) - _spacing(theirs)[there.indices]).mean(),
    }
    scores["chamfer_l2"] = scores["accuracy_l2"] + scores["completeness_l2"]
    curve = (np.arange(_CURVE_STEPS) + 0.5) / _CURVE_STEPS * max(thresholds)
    precision, recall = (
        np.searchsorted(np.sort(side), [*thresholds, *curve]) / len(side) for side in (forward, backward)
    )
    fscore = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    for place, threshold in enumerate(thresholds):
        for name, values in (("fscore", fscore), ("precision", precision), ("recall", recall)):
            scores[f"{name}@{threshold:g}"] = values[place]
    scores["fscore_auc"] = fscore[len(thresholds) :].mean()
    if predicted.normals is not None and reference.normals is not None:
        assert normals_there is not None and normals_back is not None
        pairs = (predicted.normals, normals_there), (reference.normals, normals_back)
        scores["normal_consistency"] = sum(np.abs((own * other).sum(axis=1)).mean() for own, other in pairs) / 2
    return Distances({name: float(value) for name, value in scores.items()}, forward, backward)


def _reach(source: Cloud, target: Cloud, nearest: Nearest) -> tuple[Floats, Floats | None]:
    """Return each source point's distance to the target, and the target's normal there."""
    if target.surface is None:
        return nearest.distances, None if target.normals is None else target.normals[nearest.indices]
    found, normals = to_surface(source.points, target.surface)
    return np.where(found < _ROUNDING * target.diagonal, 0, np.minimum(found, nearest.distances)), normals


def chamfer(ours: Floats, theirs: Floats) -> float:
    """`chamfer_l1` alone."""
    return float(KDTree(theirs).query(ours)[0].mean() + KDTree(ours).query(theirs)[0].mean()) / 2


def _nearest(source: Any, target: Any, count: int = 1) -> Nearest:
    """Asked in the order of the source's own tree, where each search finds the last one's nodes in the CPU's cache."""
    order = source.indices
    found = target.query(np.take(source.data, order, axis=0), count, workers=-1)
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    return Nearest(*(np.take(values, back, axis=0) for values in found))


def _spacing(tree: Any) -> Floats:
    """Each point's mean distance to its neighbours. The nearest is itself."""
    return np.asarray(_nearest(tree, tree, _NEIGHBOURS + 1).distances @ np.full(_NEIGHBOURS + 1, 1 / _NEIGHBOURS))


def _density_aware(nearest: Nearest, targets: int) -> float:
    sharing = np.bincount(nearest.indices)[nearest.indices]
    weights = len(nearest.indices) / targets / (sharing + 1e-6)
    return float(np.mean(1 - np.exp(-DCD_ALPHA * nearest.distances**2) * weights))
