"""How a set of embeddings covers a reference set (Kynkäänniemi et al., 2019; Naeem et al., 2020)."""

import numpy as np
from scipy.spatial.distance import cdist

from judge3d.core.geometry import Floats

NEIGHBOURS = 3
_SAME = 1e-6
"""The least radius: a member with many copies still holds one more."""


def overlap(samples: Floats, references: Floats, neighbours: int = NEIGHBOURS) -> dict[str, Floats]:
    """`precision` and `density` for each sample, and `recall` and `coverage` for each reference.

    A member's ball reaches to its k-th nearest neighbour in its own set, so each set needs more than k members.
    """
    ours, theirs = (np.partition(cdist(own, own), neighbours, axis=1)[:, neighbours] for own in (samples, references))
    ours, theirs = np.maximum(ours, _SAME), np.maximum(theirs, _SAME)
    apart = cdist(samples, references)
    within = apart < theirs
    return {
        "precision": within.any(axis=1) * 1.0,
        "density": within.sum(axis=1) / neighbours,
        "recall": (apart < ours[:, None]).any(axis=0) * 1.0,
        "coverage": within.any(axis=0) * 1.0,
    }
