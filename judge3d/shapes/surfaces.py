"""Distances from points to a mesh's surface. Distances to a sample of it are never 0, even for a perfect match."""

import numpy as np
from scipy.spatial import KDTree
from trimesh.triangles import closest_point

from judge3d.core.geometry import Floats, Part
from judge3d.shapes.sampling import surface_points

_MARKERS = 100_000
_CANDIDATES = 12
_POINTS_A_PIECE = 2**14


def to_surface(points: Floats, surface: Part) -> tuple[Floats, Floats]:
    """Return each of the (n, 3) points' distance to the surface, and the unit normal of the face that is nearest.

    The distance is exact to the best of the faces nearby, which are found by their centres and by a dense sample.
    """
    solid = Part(surface.vertices, surface.faces[surface.areas() > 0])
    sampled, sampled_faces = surface_points(solid, _MARKERS, np.random.default_rng(0))
    markers = KDTree(np.concatenate([sampled, solid.centres()]), balanced_tree=False, compact_nodes=False)
    face_of_marker = np.concatenate([sampled_faces, np.arange(len(solid.faces))])
    distances, normals = [], []
    for piece in np.array_split(points, 1 + len(points) // _POINTS_A_PIECE):
        faces = face_of_marker[markers.query(piece, _CANDIDATES, workers=-1)[1]]
        corners = solid.vertices[solid.faces[faces]] - piece[:, None, None]
        # Each face at a size of about 1, since trimesh's tolerances are absolute.
        sizes = np.ptp(corners, axis=2).max(axis=2)
        scaled = (corners / sizes[..., None, None]).reshape(-1, 3, 3)
        with np.errstate(invalid="ignore", divide="ignore"):
            nearest = np.linalg.norm(closest_point(scaled, np.zeros((len(scaled), 3))), axis=1).reshape(sizes.shape)
        to_faces = np.fmin(nearest * sizes, np.linalg.norm(corners, axis=3).min(axis=2))
        first, second, third = corners[np.arange(len(piece)), to_faces.argmin(axis=1)].swapaxes(0, 1)
        facing = np.cross(second - first, third - first)
        distances.append(to_faces.min(axis=1))
        normals.append(facing / np.maximum(np.linalg.norm(facing, axis=1, keepdims=True), 1e-300))
    return np.concatenate(distances), np.concatenate(normals)
