"""Polygons to triangles."""

import numpy as np
from mapbox_earcut import triangulate_float64

from judge3d.assets.limits import check_face_count
from judge3d.core.errors import InvalidAsset
from judge3d.core.geometry import Floats, Indices


def triangulate(vertices: Floats, corners: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """`corners` are the polygons' vertices in a row. Returns triangles of places in it, and each one's polygon."""
    if len(corners) and (corners.min() < 0 or corners.max() >= len(vertices)):
        raise InvalidAsset("a face names a vertex that does not exist")
    if sizes.sum() != len(corners):
        raise InvalidAsset("the faces do not match their sizes")
    counts = np.maximum(sizes - 2, 0)
    check_face_count(counts.sum())
    if (sizes == 3).all():
        return np.arange(len(corners), dtype=np.int32).reshape(-1, 3), np.arange(len(sizes), dtype=np.int32)
    starts, firsts = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    polygon = np.repeat(np.arange(len(sizes)), counts)
    second = starts[polygon] + np.arange(len(polygon)) - firsts[polygon] + 1
    triangles = np.column_stack([starts[polygon], second, second + 1])

    # A fan covers its polygon unless one of its triangles faces the other way.
    a, b, c = (vertices[corners[corner]] for corner in triangles.T)
    facing = np.cross(b - a, c - a)
    normals = np.column_stack([np.bincount(polygon, part, len(sizes)) for part in facing.T]).astype(float)
    for index in np.unique(polygon[(facing * normals[polygon]).sum(axis=1) < 0]):
        outline = vertices[corners[starts[index] : starts[index] + sizes[index]]]
        ears = starts[index] + _ears(outline, normals[index])[: counts[index]]
        own = triangles[firsts[index] : firsts[index] + counts[index]]
        own[: len(ears)], own[len(ears) :] = ears, starts[index]
    return triangles, polygon


def _ears(outline: Floats, normal: Floats) -> Indices:
    flat = np.ascontiguousarray(np.delete(outline, np.abs(normal).argmax(), axis=1), np.float64)
    ears = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3).astype(np.int64)
    a, b, c = (outline[corner] for corner in ears.T)
    return np.asarray(np.where((np.cross(b - a, c - a) @ normal < 0)[:, None], ears[:, ::-1], ears))
