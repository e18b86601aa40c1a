"""Changes that leave an asset the same thing, so that no score should move."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from judge3d.core.geometry import Floats, Indices, Mesh, Part, moved
from judge3d.shapes.damage.editing import face_centres_and_areas
from judge3d.shapes.heading import turn_about_up

_MAX_FACES_CUT = 150_000
_CUT_AT = 0.4
_INNER_POINT = np.array([0.4, 0.33, 0.27])


def turned(mesh: Mesh, random: Generator) -> Mesh:
    """Turn the mesh by an angle that is at least 10 degrees from any multiple of 45, where cameras often stand."""
    degrees = 45 * random.integers(8) + random.uniform(10, 35)
    return moved(mesh, up=turn_about_up(np.radians(degrees)))


def scaled(mesh: Mesh, random: Generator) -> Mesh:
    """Move the mesh by 1 to 3 times its size along each axis, and make it 10 to 100 times larger or smaller."""
    extent = np.ptp(np.concatenate([part.vertices[np.unique(part.faces)] for part in mesh.parts]), axis=0).max()
    shift = extent * random.uniform(1, 3, 3) * random.choice([-1, 1], 3)
    return moved(mesh, centre=shift, size=10 ** (random.uniform(1, 2) * random.choice([-1, 1])))


def remeshed(mesh: Mesh, random: Generator) -> Mesh:
    """Return the same surface in other triangles, which are denser on one side of a plane than on the other.

    On the dense side each edge is cut off centre, and on the other each face gets a point inside. In a mesh of very
    many faces, the dense side is smaller and the other side stays as it is.
    """
    direction = random.standard_normal(3)
    centres, _ = face_centres_and_areas(mesh)
    dense_share = min(0.5, _MAX_FACES_CUT / len(centres))
    level = float(np.quantile(centres @ direction, dense_share))
    parts = [_with_edges_cut(part, direction, level, splits_others=dense_share == 0.5) for part in mesh.parts]
    return replace(mesh, parts=parts)


def _with_edges_cut(part: Part, direction: Floats, level: float, *, splits_others: bool) -> Part:
    # Whether and where an edge is cut depends only on where its ends are, so both sides of a seam agree.
    heights = (part.vertices * direction).sum(axis=1)
    sides = np.stack([part.faces, np.roll(part.faces, -1, axis=1)], axis=2).reshape(-1, 2)
    edges, edge_of_side = np.unique(np.sort(sides, axis=1), axis=0, return_inverse=True)
    is_cut = (heights[edges].mean(axis=1) < level) & (np.ptp(heights[edges], axis=1) > 0)
    lower, upper = np.take_along_axis(edges[is_cut], heights[edges[is_cut]].argsort(axis=1), axis=1).T
    vertex_on_edge = np.where(is_cut, len(part.vertices) + np.cumsum(is_cut) - 1, -1)
    vertex_on_side = vertex_on_edge[edge_of_side].reshape(-1, 3)

    is_split = (vertex_on_side < 0).all(axis=1) & splits_others
    split = part.faces[is_split]
    inner = len(part.vertices) + len(lower) + np.arange(len(split))
    faces = [np.column_stack([split[:, corner - 1], split[:, corner], inner]) for corner in range(3)]
    faces.append(_cut_faces(part.faces[~is_split], vertex_on_side[~is_split]))

    def with_new_vertices(values: Floats) -> Floats:
        on_edges = values[lower] + _CUT_AT * (values[upper] - values[lower])
        return np.concatenate([values, on_edges, np.einsum("k,nkc->nc", _INNER_POINT, values[split])])

    return part.resampled(with_new_vertices, np.concatenate(faces))


def _cut_faces(faces: Indices, vertex_on_side: Indices) -> Indices:
    """Cut each face at the new vertex on each of its sides. Side k runs from corner k, and -1 is no vertex."""
    for _ in range(3):
        is_cut = (vertex_on_side >= 0).any(axis=1)
        order = ((vertex_on_side[is_cut] >= 0).argmax(axis=1)[:, None] + np.arange(3)) % 3
        start, end, opposite = np.take_along_axis(faces[is_cut], order, axis=1).T
        middle, after, before = np.take_along_axis(vertex_on_side[is_cut], order, axis=1).T
        none = np.full(len(middle), -1)
        halves = np.column_stack([start, middle, opposite]), np.column_stack([middle, end, opposite])
        sides_of_halves = np.column_stack([none, none, before]), np.column_stack([none, after, none])
        faces = np.concatenate([faces[~is_cut], *halves])
        vertex_on_side = np.concatenate([vertex_on_side[~is_cut], *sides_of_halves])
    return faces
