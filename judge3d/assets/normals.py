"""What the readers share in reading vertex normals."""

from dataclasses import replace

import numpy as np

from judge3d.assets.finishes import as_lost
from judge3d.core.geometry import Floats, Part


def without_normals(part: Part, cause: str) -> Part:
    """Return a part whose normals cannot be read. Its finish is lost, since it would not be lit as its file means."""
    reason = f"the vertex normals cannot be read ({cause}); export the asset again, with or without normals"
    material = replace(part.material, finish=as_lost(part.material.finish, reason))
    return replace(part, material=material, normals=None)


def normal_matrices(linear: Floats) -> Floats:
    """Return the (..., 3, 3) matrices that transform normals, given those that transform positions.

    Each is the inverse transpose, scaled so that a rotation stays as it is. It exists even for a matrix that flattens.
    """
    first, second, third = np.moveaxis(linear, -2, 0)
    cofactors = np.stack([np.cross(second, third), np.cross(third, first), np.cross(first, second)], axis=-2)
    is_mirrored = (first * cofactors[..., 0, :]).sum(axis=-1) < 0
    scale = np.linalg.norm(cofactors, axis=(-2, -1)) / np.sqrt(3)
    scale = np.where(scale > 0, scale, 1) * np.where(is_mirrored, -1, 1)
    return np.asarray(cofactors / scale[..., None, None], np.float32)


def transformed_normals(normals: Floats, linear: Floats) -> Floats:
    """Return (n, 3) normals under each of the (..., 3, 3) matrices, as (..., n, 3)."""
    return np.asarray(normals, np.float32) @ normal_matrices(linear).swapaxes(-2, -1)
