"""The simple solids from which the demo's objects are put together. Z is up, and the front faces -Y."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from trimesh import Trimesh, creation, geometry, transformations

Vector = tuple[float, float, float]
Outline = Sequence[tuple[float, float]]
"""An outline is a list of radii and heights, from the bottom to the top."""
_EDGE = 0.05
"""Edges are about this long on every piece, so that a surface can be dented evenly. An object is about 2 long."""


def lathed(outline: Outline) -> Trimesh:
    """Return the solid that an outline sweeps around the Z axis, as on a lathe."""
    corners = np.array([(0, outline[0][1]), *outline, (0, outline[-1][1])], float)
    points = [corners[0]]
    for start, end in pairwise(corners):
        steps = int(np.ceil(np.linalg.norm(end - start) / _EDGE))
        points.extend(np.linspace(start, end, steps + 1)[1:])
    sections = max(12, round(2 * np.pi * corners[:, 0].max() / _EDGE))
    return creation.revolve(points, sections=sections)


def arc(radius: float, height: float, start: float = -90, end: float = 90, *, z: float = 0) -> Outline:
    """Return the outline of an ellipse around height `z`, between two latitudes in degrees."""
    steps = max(6, round(np.radians(end - start) * max(radius, height) / _EDGE * 1.1))
    angles = np.radians(np.linspace(start, end, steps + 1))
    return list(zip((radius * np.cos(angles)).round(6), z + height * np.sin(angles), strict=True))


def ball(centre: Vector, radii: float | Vector) -> Trimesh:
    """Return a sphere, or an ellipsoid if there are three radii."""
    subdivisions = int(np.clip(np.ceil(np.log2(1.1 * np.max(radii) / _EDGE)), 2, 4))
    return creation.icosphere(subdivisions).apply_scale(radii).apply_translation(centre)


def rod(start: Vector, end: Vector, radius: float, end_radius: float | None = None) -> Trimesh:
    """Return a cylinder from `start` to `end`, which tapers to `end_radius` if that is given."""
    axis = np.subtract(end, start)
    length = float(np.linalg.norm(axis))
    upright = lathed([(radius, 0), (radius if end_radius is None else end_radius, length)])
    return upright.apply_transform(geometry.align_vectors((0, 0, 1), axis / length)).apply_translation(start)


def ring(z: float, radius: float, thickness: float) -> Trimesh:
    """Return a level torus around the Z axis."""
    sections = [max(12, round(2 * np.pi * size / _EDGE)) for size in (radius + thickness, thickness)]
    return creation.torus(radius, thickness, *sections).apply_translation((0, 0, z))


def hose(controls: Sequence[tuple[float, float]], radius: float, end_radius: float) -> Trimesh:
    """Return a tapering tube with a round end, along a cubic Bezier curve whose four control points are (x, z)."""
    length = float(np.linalg.norm(np.diff(controls, axis=0), axis=1).sum()) * 0.8
    straight = lathed([(radius, 0), *arc(end_radius, end_radius, 0, 90, z=length - end_radius)])
    across, y, along = straight.vertices.T
    t = along[:, None] / length
    a, b, c, d = np.array(controls, float)
    centre = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
    heading = (1 - t) ** 2 * (b - a) + 2 * (1 - t) * t * (c - b) + t**2 * (d - c)
    dx, dz = (heading / np.linalg.norm(heading, axis=1, keepdims=True)).T
    bent = np.column_stack([centre[:, 0] + across * dz, y, centre[:, 1] - across * dx])
    return Trimesh(bent, straight.faces, process=False)


def turned(mesh: Trimesh, degrees: float) -> Trimesh:
    """Return the mesh, turned about the Z axis."""
    return mesh.apply_transform(transformations.rotation_matrix(np.radians(degrees), (0, 0, 1)))


def around(angle: float, radius: float, z: float) -> Vector:
    """Return the point at an angle, in radians, and a distance from the Z axis."""
    return radius * np.cos(angle), radius * np.sin(angle), z
