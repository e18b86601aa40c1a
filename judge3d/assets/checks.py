"""The checks that every shape must pass, whichever reader made it."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.finishes import COLOUR_INCOMPLETE, as_lost
from judge3d.assets.limits import check_face_count, check_point_count
from judge3d.assets.normals import without_normals
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Finish, Floats, Mesh, Part, Points, Shape, Splats

_MIN_POINTS = 4
_MAX_NAN_FRACTION = 0.05
_FINISH_RANGES = {
    "metallic": (0, 1),
    "roughness": (0, 1),
    "normal_scale": (-1e3, 1e3),
    "occlusion_strength": (0, 1),
    "emission": (0, 1e4),
}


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
    sound_parts = [_with_sound_normals(_with_sound_finish(part)) for part in parts]
    flags = mesh.flags
    if COLOUR_INCOMPLETE not in flags and any(map(_has_lost_emission, parts, sound_parts)):
        flags = (*flags, COLOUR_INCOMPLETE)
    mesh = _without_nan_faces(replace(mesh, parts=sound_parts, flags=flags))
    if not any(part.areas().any() for part in mesh.parts):
        raise InvalidAsset("the mesh has no surface area")
    return mesh


def _check_part(part: Part) -> None:
    """Raise if the part's faces, colours or texture coordinates do not match its vertices."""
    if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
        raise InvalidAsset("a face names a vertex that does not exist")
    colour_uv = None if part.material.texture is None else part.uv
    if any(values is not None and len(values) != len(part.vertices) for values in (colour_uv, part.colours)):
        raise InvalidAsset("some vertices lack their colour or texture coordinates")
    if part.material.texture is not None and part.uv is None:
        raise Unscorable("a textured part has no texture coordinates; export the asset with its UVs")


def _with_sound_finish(part: Part) -> Part:
    """Return the part with its finish's numbers in range. A number or a map that cannot be used loses the finish."""
    finish = part.material.finish
    if finish == Finish() and part.material.texture is not None and not part.more_uv:
        return part
    for name, (lowest, highest) in _FINISH_RANGES.items():
        value = getattr(finish, name)
        numbers = value if isinstance(value, tuple) else (value,)
        if all(isinstance(number, int | float) and abs(number) < inf for number in numbers):
            clipped = tuple(float(min(max(number, lowest), highest)) for number in numbers)
            finish = _with_field(finish, name, clipped if isinstance(value, tuple) else clipped[0])
        else:
            reason = f"a material's {_in_words(name)} is {value!r:.40}, which is not a number; export the asset again"
            finish = as_lost(_with_field(finish, name, getattr(Finish(), name)), reason)

    uv_sets = [_usable_uv(uv, len(part.vertices)) for uv in (part.uv, *part.more_uv)]
    for name, texture_map in finish.maps.items():
        if uv_sets[texture_map.uv_set] is None:
            reason = f"the texture coordinates of a {_in_words(name)} are missing or NaN; export the asset with its UVs"
            finish = as_lost(_with_field(finish, name, None), reason)
            if name == "emission_map":  # Without its map, the whole surface would glow.
                finish = replace(finish, emission=Finish().emission)
    return replace(
        part,
        material=replace(part.material, finish=finish),
        # The faces on which a colour map has NaN coordinates are dropped later.
        uv=uv_sets[0] if part.material.texture is None else part.uv,
        more_uv=tuple(np.zeros((len(part.vertices), 2)) if uv is None else uv for uv in uv_sets[1:]),
    )


def _with_field(finish: Finish, name: str, value: Any) -> Finish:
    return replace(finish, **{name: value})


def _in_words(field_name: str) -> str:
    return field_name.replace("_", " ")


def _usable_uv(uv: Floats | None, vertex_count: int) -> Floats | None:
    """Return texture coordinates with their few NaN values as 0, or None if they are too few or too often NaN."""
    if uv is None or uv.shape != (vertex_count, 2):
        return None
    finite = np.isfinite(uv)
    if finite.all():
        return uv
    return np.where(finite, uv, 0) if finite.all(axis=1).mean() >= 1 - _MAX_NAN_FRACTION else None


def _has_lost_emission(before: Part, after: Part) -> bool:
    finish = after.material.finish
    return bool(finish.lost) and any(before.material.finish.emission) and not any(finish.emission)


def _with_sound_normals(part: Part) -> Part:
    """Return the part with zero for each normal that is not finite, which the renderer then computes."""
    if part.normals is None:
        return part
    if part.normals.shape != part.vertices.shape:
        return without_normals(part, "there is not one for each vertex")
    if np.isfinite(part.normals).all():
        return part
    return replace(part, normals=np.where(np.isfinite(part.normals).all(axis=1, keepdims=True), part.normals, 0))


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
    return part.resampled(lambda values: values[kept], new_index[kept_faces])
