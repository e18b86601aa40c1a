"""What every shape must satisfy, whichever reader made it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.limits import check_face_count, check_point_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Mesh, Part, Points, Shape, Splats

_MIN_POINTS = 4
_MOST_NAN = 0.05


def checked(shape: Shape) -> Shape:
    """Return the shape without its few NaN points or faces. Raise InvalidAsset if it is plainly broken."""
    if isinstance(shape, Mesh):
        return _checked_mesh(shape)
    if isinstance(shape, Points):
        return _checked_points(shape)
    if isinstance(shape, Splats) and not shape.axes.any():
        raise InvalidAsset("the splats have no extent")
    return shape


def nan_flags(finite: NDArray[np.bool_], kind: str) -> tuple[str, ...]:
    """Return the flags for dropping the items that are not `finite`. Raise InvalidAsset if they are more than a few."""
    dropped = finite.size - np.count_nonzero(finite)
    if dropped > _MOST_NAN * finite.size:
        raise InvalidAsset(f"{dropped:,} of its {finite.size:,} {kind} are NaN or infinite")
    return ("nan_dropped",) if dropped else ()


def _checked_points(points: Points) -> Points:
    check_point_count(len(points.positions))
    finite = np.asarray(np.isfinite(points.positions).all(axis=1))
    if flags := nan_flags(finite, "points"):
        colours = None if points.colours is None else points.colours[finite]
        points = Points(points.positions[finite], colours, (*points.flags, *flags))
    if len(points.positions) < _MIN_POINTS:
        raise InvalidAsset(f"the file holds no faces, and fewer than {_MIN_POINTS} points")
    if not np.ptp(points.positions, axis=0).any():
        raise InvalidAsset("the points have no extent")
    return points


def _checked_mesh(mesh: Mesh) -> Mesh:
    parts = [part for part in mesh.parts if len(part.faces)]
    if not parts:
        raise InvalidAsset("the file holds no geometry")
    check_face_count(sum(len(part.faces) for part in parts))
    for part in parts:
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise InvalidAsset("a face names a vertex that does not exist")
        if any(values is not None and len(values) != len(part.vertices) for values in (part.uv, part.colours)):
            raise InvalidAsset("some vertices lack their colour or texture coordinates")
        if part.material.texture is not None and part.uv is None:
            raise Unscorable("a textured part has no texture coordinates; export the asset with its UVs")
    finite = list(map(_finite_vertices, parts))
    if not all(vertices.all() for vertices in finite):
        faces = np.concatenate([vertices[part.faces].all(axis=1) for part, vertices in zip(parts, finite, strict=True)])
        mesh = replace(mesh, flags=(*mesh.flags, *nan_flags(faces, "faces")))
        parts = [part for part in map(_only_vertices, parts, finite) if len(part.faces)]
    if not any(part.areas().any() for part in parts):
        raise InvalidAsset("the mesh has no surface area")
    return replace(mesh, parts=parts)


def _finite_vertices(part: Part) -> NDArray[np.bool_]:
    finite = np.isfinite(part.vertices).all(axis=1)
    if part.material.texture is not None and part.uv is not None:
        finite &= np.isfinite(part.uv).all(axis=1)
    return np.asarray(finite)


def _only_vertices(part: Part, kept: NDArray[np.bool_]) -> Part:
    """Return the part without the other vertices, and without the faces that use them."""
    new_index = np.cumsum(kept, dtype=np.int32) - 1
    colours, uv = (None if values is None else values[kept] for values in (part.colours, part.uv))
    return Part(part.vertices[kept], new_index[part.faces[kept[part.faces].all(axis=1)]], part.material, colours, uv)
