"""Distances from points to a mesh's surface.

Distances to a sample of the surface would never be 0, even for a perfect match.
"""

import numpy as np
from scipy.spatial import KDTree
from trimesh.triangles import closest_point

from judge3d.core.geometry import Floats, Part
from judge3d.shapes.sampling import surface_points

_SAMPLED_MARKERS = 100_000
_CANDIDATES = 12
_POINTS_PER_CHUNK = 2**14


def to_surface(points: Floats, surface: Part) -> tuple[Floats, Floats]:
    """Return the (n,) distances from (n, 3) points to the surface, and the (n, 3) unit normals of the nearest faces.

    Each distance is exact for the best of a few candidate faces. The candidates are the faces of the nearest markers,
    and the markers are the centres of all faces and a dense sample of the surface.
    """
    surface = Part(surface.vertices, surface.faces[surface.areas() > 0])
    sampled_points, sampled_faces = surface_points(surface, _SAMPLED_MARKERS, np.random.default_rng(0))
    markers = KDTree(np.concatenate([sampled_points, surface.centres()]), balanced_tree=False, compact_nodes=False)
    face_of_marker = np.concatenate([sampled_faces, np.arange(len(surface.faces))])
    distances = []
    unit_normals = []
    for chunk in np.array_split(points, 1 + len(points) // _POINTS_PER_CHUNK):
        _, nearest_markers = markers.query(chunk, _CANDIDATES, workers=-1)
        candidates = face_of_marker[nearest_markers]
        corners = surface.vertices[surface.faces[candidates]] - chunk[:, None, None]
        to_candidates = _distances_from_origin(corners)
        distances.append(to_candidates.min(axis=1))

        nearest_corners = corners[np.arange(len(chunk)), to_candidates.argmin(axis=1)]
        first, second, third = nearest_corners.swapaxes(0, 1)
        normals = np.cross(second - first, third - first)
        unit_normals.append(normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300))
    return np.concatenate(distances), np.concatenate(unit_normals)


def _distances_from_origin(corners: Floats) -> Floats:
    """Return the (n, k) distances from the origin to the triangles with these (n, k, 3, 3) corners."""
    # Each triangle is scaled to a size of about 1, since trimesh's tolerances are absolute.
    sizes = np.ptp(corners, axis=2).max(axis=2)
    scaled = (corners / sizes[..., None, None]).reshape(-1, 3, 3)
    with np.errstate(invalid="ignore", divide="ignore"):
        scaled_distances = np.linalg.norm(closest_point(scaled, np.zeros((len(scaled), 3))), axis=1)
    to_nearest_corner = np.linalg.norm(corners, axis=3).min(axis=2)
    # `fmin` falls back on the nearest corner wherever trimesh gave NaN.
    return np.asarray(np.fmin(scaled_distances.reshape(sizes.shape) * sizes, to_nearest_corner))
