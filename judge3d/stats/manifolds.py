"""How well a set of embeddings covers a reference set (Kynkäänniemi et al., 2019; Naeem et al., 2020)."""

import numpy as np
from scipy.spatial.distance import cdist

from judge3d.core.geometry import Floats

NEIGHBOURS = 3
_MIN_RADIUS = 1e-6
"""No radius is smaller than this, so that the neighbourhood of a point with many copies contains a further copy."""


def overlap(samples: Floats, references: Floats, neighbours: int = NEIGHBOURS) -> dict[str, Floats]:
    """Return `precision` and `density` for each sample, and `recall` and `coverage` for each reference.

    The inputs have shapes (samples, dimensions) and (references, dimensions). A point's neighbourhood is the ball that
    reaches its k-th nearest neighbour in the same set, where k is `neighbours`. Each set needs more than k points.
    """
    sample_radii = _radii(samples, neighbours)
    reference_radii = _radii(references, neighbours)
    distances = cdist(samples, references)
    near_reference = distances < reference_radii
    near_sample = distances < sample_radii[:, None]
    return {
        "precision": near_reference.any(axis=1).astype(float),
        "density": near_reference.sum(axis=1) / neighbours,
        "recall": near_sample.any(axis=0).astype(float),
        "coverage": near_reference.any(axis=0).astype(float),
    }


def _radii(points: Floats, neighbours: int) -> Floats:
    """Return the radius of each point's neighbourhood, with shape (points,)."""
    distances = np.partition(cdist(points, points), neighbours, axis=1)
    return np.asarray(np.maximum(distances[:, neighbours], _MIN_RADIUS))
