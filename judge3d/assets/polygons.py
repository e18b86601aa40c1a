"""Triangulation of convex and concave polygons."""

import numpy as np
from mapbox_earcut import triangulate_float64

from judge3d.assets.limits import check_face_count
from judge3d.core.errors import InvalidAsset
from judge3d.core.geometry import Floats, Indices


def triangulate(vertices: Floats, corners: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """Split polygons into triangles.

    Args:
        vertices: The (n, 3) positions.
        corners: The (c,) vertex index of each polygon corner, with one polygon after another.
        sizes: The (p,) number of corners of each polygon.

    Returns:
        The (m, 3) triangles as indices into `corners`, and the (m,) index of the polygon that each came from.
    """
    if len(corners) and (corners.min() < 0 or corners.max() >= len(vertices)):
        raise InvalidAsset("a face names a vertex that does not exist")
    if sizes.sum() != len(corners):
        raise InvalidAsset("the faces' vertex counts do not add up to the number of vertex indices")
    triangle_counts = np.maximum(sizes - 2, 0)
    check_face_count(triangle_counts.sum())
    if (sizes == 3).all():
        return np.arange(len(corners), dtype=np.int32).reshape(-1, 3), np.arange(len(sizes), dtype=np.int32)

    # Every polygon starts as a fan of triangles around its first corner.
    first_corner = np.cumsum(sizes) - sizes
    first_triangle = np.cumsum(triangle_counts) - triangle_counts
    polygon_of_triangle = np.repeat(np.arange(len(sizes)), triangle_counts)
    hub = first_corner[polygon_of_triangle]
    index_in_fan = np.arange(len(polygon_of_triangle)) - first_triangle[polygon_of_triangle]
    triangles = np.column_stack([hub, hub + index_in_fan + 1, hub + index_in_fan + 2])

    # A fan covers its polygon unless one of its triangles faces the other way. Such polygons are split again.
    triangle_normals = _normals(vertices, corners[triangles])
    polygon_normals = np.column_stack(
        [np.bincount(polygon_of_triangle, component, len(sizes)) for component in triangle_normals.T]
    ).astype(float)
    faces_backwards = (triangle_normals * polygon_normals[polygon_of_triangle]).sum(axis=1) < 0
    for polygon in np.unique(polygon_of_triangle[faces_backwards]):
        start = first_corner[polygon]
        outline = vertices[corners[start : start + sizes[polygon]]]
        ears = start + _clip_ears(outline, polygon_normals[polygon])[: triangle_counts[polygon]]
        fan = triangles[first_triangle[polygon] : first_triangle[polygon] + triangle_counts[polygon]]
        fan[: len(ears)] = ears
        fan[len(ears) :] = start  # Ear clipping may need fewer triangles, so the rest collapse to a point.
    return triangles, polygon_of_triangle


def _normals(vertices: Floats, triangles: Indices) -> Floats:
    """Return the (m, 3) normals of (m, 3) triangles. Each normal's length is twice its triangle's area."""
    a = vertices[triangles[:, 0]]
    b = vertices[triangles[:, 1]]
    c = vertices[triangles[:, 2]]
    return np.cross(b - a, c - a)


def _clip_ears(outline: Floats, normal: Floats) -> Indices:
    """Triangulate a (k, 3) outline by ear clipping. Return (m, 3) indices into it, wound to face along `normal`."""
    projected = np.ascontiguousarray(np.delete(outline, np.abs(normal).argmax(), axis=1), np.float64)
    ears = triangulate_float64(projected, np.array([len(projected)], np.uint32)).reshape(-1, 3).astype(np.int64)
    faces_backwards = _normals(outline, ears) @ normal < 0
    return np.asarray(np.where(faces_backwards[:, None], ears[:, ::-1], ears))
