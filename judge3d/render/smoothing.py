"""Smooth normals for a mesh whose file gives none."""

import math
from dataclasses import replace

import numpy as np

from judge3d.core.geometry import Floats, Indices, Part
from judge3d.render.lighting import dot, unit

_CREASE_COSINE = math.cos(math.radians(44))
"""An edge stays sharp if its faces meet at a larger angle. So do those of a cube, and of an octagonal prism."""
_MAX_FACES = 500_000
"""More faces than this are about a pixel each, so that smoothing them would only cost time and memory."""


def with_smooth_normals(part: Part) -> Part:
    """Return the part with unit normals: the file's if all are usable, or else smooth ones that keep creases."""
    if part.normals is not None:
        lengths = np.linalg.norm(part.normals, axis=1)[part.faces]
        if np.isfinite(lengths).all() and lengths.all():
            return replace(part, normals=unit(np.nan_to_num(part.normals)))
    if len(part.faces) > _MAX_FACES:
        return replace(part, normals=None)

    corners = part.vertices[part.faces]
    face_normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    fans = _smooth_fans(part, face_normals)
    # Weighing by angle makes a normal independent of how the faces around it are cut into triangles.
    weighted = np.repeat(face_normals, 3, axis=0) * _corner_angles(corners)[:, None]
    fan_normals = unit(np.column_stack([np.bincount(fans, component) for component in weighted.T]))

    # A vertex on a crease needs one copy for each of its normals.
    vertices = part.faces.ravel().astype(np.int64)
    _, kept_corners, faces = np.unique(vertices * len(fan_normals) + fans, return_index=True, return_inverse=True)
    split = part.resampled(lambda values: values[vertices[kept_corners]], faces.reshape(-1, 3))
    return replace(split, normals=fan_normals[fans[kept_corners]].astype("f4"))


def _smooth_fans(part: Part, face_normals: Floats) -> Indices:
    """Number the (3m,) corners, so that those which meet at a point with no crease between them share a number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from trimesh.grouping import unique_rows

    # Vertices are welded, since files repeat them along the seams of a texture.
    _, welded = unique_rows(part.vertices, digits=5)
    starts = np.arange(part.faces.size)
    ends = np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
    points = welded[part.faces.ravel()].astype(np.int64)
    edges = points[starts] * len(welded) + points[ends]
    reversed_edges = points[ends] * len(welded) + points[starts]

    order = np.argsort(edges)
    twins = order[np.searchsorted(edges, reversed_edges, sorter=order).clip(max=len(edges) - 1)]
    is_smooth = (edges[twins] == reversed_edges) & (
        dot(face_normals[starts // 3], face_normals[twins // 3]) > _CREASE_COSINE
    )
    links = starts[is_smooth], ends[twins[is_smooth]]
    graph = coo_array((np.ones(len(links[0]), bool), links), shape=(len(starts), len(starts)))
    return np.asarray(connected_components(graph, directed=False)[1])


def _corner_angles(corners: Floats) -> Floats:
    """Return the (3m,) angles at the (m, 3, 3) corners of triangles."""
    to_next = unit((np.roll(corners, -1, axis=1) - corners).reshape(-1, 3))
    to_previous = unit((np.roll(corners, 1, axis=1) - corners).reshape(-1, 3))
    return np.asarray(np.arccos(dot(to_next, to_previous).clip(-1, 1)))
