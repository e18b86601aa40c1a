"""What every shape must satisfy, whichever reader made it."""

from dataclasses import replace

import numpy as np

from judge3d.assets.limits import check_face_count, check_point_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Mesh, Points, Shape, Splats

_MIN_POINTS = 4


def checked(shape: Shape) -> Shape:
    if isinstance(shape, Points | Splats):
        check_point_count(len(shape.positions))
        if not np.isfinite(shape.positions).all():
            raise InvalidAsset("some points are NaN or infinite")
        if isinstance(shape, Points) and len(shape.positions) < _MIN_POINTS:
            raise InvalidAsset(f"the file holds no faces, and fewer than {_MIN_POINTS} points")
        if not (shape.axes.any() if isinstance(shape, Splats) else np.ptp(shape.positions, axis=0).any()):
            raise InvalidAsset("the points have no extent")
    return _checked_mesh(shape) if isinstance(shape, Mesh) else shape


def _checked_mesh(mesh: Mesh) -> Mesh:
    parts = [part for part in mesh.parts if len(part.faces)]
    if not parts:
        raise InvalidAsset("the file holds no geometry")
    check_face_count(sum(len(part.faces) for part in parts))
    for part in parts:
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise InvalidAsset("a face names a vertex that does not exist")
        if not np.isfinite(part.vertices).all():
            raise InvalidAsset("some vertices are NaN or infinite")
        if any(values is not None and len(values) != len(part.vertices) for values in (part.uv, part.colours)):
            raise InvalidAsset("some vertices lack their colour or texture coordinates")
        if part.material.texture is not None and part.uv is None:
            raise Unscorable("a textured part has no texture coordinates; export the asset with its UVs")
        if part.material.texture is not None and part.uv is not None and not np.isfinite(part.uv).all():
            raise InvalidAsset("some texture coordinates are NaN or infinite")
    if not any(part.areas().any() for part in parts):
        raise InvalidAsset("the mesh has no surface area")
    return replace(mesh, parts=parts)
