"""The checks that every shape must pass, whichever reader made it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.limits import check_face_count, check_point_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Mesh, Part, Points, Shape, Splats

_MIN_POINTS = 4
_MAX_NAN_FRACTION = 0.05


def checked(shape: Shape) -> Shape:
    """Return the shape without its few NaN points or faces. Raise InvalidAsset if it is plainly broken."""
    if isinstance(shape, Mesh):
        return _checked_mesh(shape)
    if isinstance(shape, Points):
        return _checked_points(shape)
    if isinstance(shape, Splats) and not shape.axes.any():
        raise InvalidAsset("the splats have no extent: every scale is zero")
    return shape


def nan_flags(finite: NDArray[np.bool_], noun: str) -> tuple[str, ...]:
    """Return the flags to record when the items that are not `finite` are dropped.

    Raise InvalidAsset if they are more than a few. `noun` names the items in its message, as in "points".
    """
    dropped = finite.size - np.count_nonzero(finite)
    if dropped > _MAX_NAN_FRACTION * finite.size:
        raise InvalidAsset(f"{dropped:,} of its {finite.size:,} {noun} are NaN or infinite")
    return ("nan_dropped",) if dropped else ()


def _checked_points(points: Points) -> Points:
    check_point_count(len(points.positions))
    finite = np.asarray(np.isfinite(points.positions).all(axis=1))
    flags = nan_flags(finite, "points")
    if flags:
        colours = None if points.colours is None else points.colours[finite]
        points = Points(points.positions[finite], colours, (*points.flags, *flags))
    if len(points.positions) < _MIN_POINTS:
        raise InvalidAsset(f"the file holds no faces, and fewer than {_MIN_POINTS} points")
    if not np.ptp(points.positions, axis=0).any():
        raise InvalidAsset("the points have no extent: they are all at one position")
    return points


def _checked_mesh(mesh: Mesh) -> Mesh:
    parts = [part for part in mesh.parts if len(part.faces)]
    if not parts:
        raise InvalidAsset("the file holds no geometry")
    check_face_count(sum(len(part.faces) for part in parts))
    for part in parts:
        _check_part(part)
    mesh = _without_nan_faces(replace(mesh, parts=parts))
    if not any(part.areas().any() for part in mesh.parts):
        raise InvalidAsset("the mesh has no surface area")
    return mesh


def _check_part(part: Part) -> None:
    """Raise if the part's faces, colours or texture coordinates do not match its vertices."""
    if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
        raise InvalidAsset("a face names a vertex that does not exist")
    if any(values is not None and len(values) != len(part.vertices) for values in (part.uv, part.colours)):
        raise InvalidAsset("some vertices lack their colour or texture coordinates")
    if part.material.texture is not None and part.uv is None:
        raise Unscorable("a textured part has no texture coordinates; export the asset with its UVs")


def _without_nan_faces(mesh: Mesh) -> Mesh:
    """Return the mesh without its NaN or infinite vertices and their faces. Flag it if any face is dropped."""
    finite_by_part = [_finite_vertices(part) for part in mesh.parts]
    if all(finite.all() for finite in finite_by_part):
        return mesh
    pairs = list(zip(mesh.parts, finite_by_part, strict=True))
    finite_faces = np.concatenate([finite[part.faces].all(axis=1) for part, finite in pairs])
    flags = nan_flags(finite_faces, "faces")
    parts = [_keep_vertices(part, finite) for part, finite in pairs]
    return replace(mesh, parts=[part for part in parts if len(part.faces)], flags=(*mesh.flags, *flags))


def _finite_vertices(part: Part) -> NDArray[np.bool_]:
    """Return an (n,) mask of the vertices whose position is finite, and whose UV is too if a texture uses it."""
    finite = np.isfinite(part.vertices).all(axis=1)
    if part.material.texture is not None and part.uv is not None:
        finite &= np.isfinite(part.uv).all(axis=1)
    return np.asarray(finite)


def _keep_vertices(part: Part, kept: NDArray[np.bool_]) -> Part:
    """Return the part with only the vertices in the (n,) mask `kept`, and the faces that use no others."""
    new_index = np.cumsum(kept, dtype=np.int32) - 1
    kept_faces = part.faces[kept[part.faces].all(axis=1)]
    colours = None if part.colours is None else part.colours[kept]
    uv = None if part.uv is None else part.uv[kept]
    return Part(part.vertices[kept], new_index[kept_faces], part.material, colours, uv)
