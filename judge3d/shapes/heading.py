"""Turning a shape about its up axis, to a heading that depends only on the shape."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from judge3d.core.geometry import Floats, Mesh, Solid, Splats, moved

AnySolid = TypeVar("AnySolid", bound=Solid)

# This rule integrates any polynomial of degree 4 over a triangle exactly, so subdividing a mesh changes nothing.
_QUADRATURE = ((0.445948490915965, 0.223381589678011), (0.091576213509771, 0.109951743655322))
_FACES_PER_PIECE = 2**18
"""A larger mesh is summed in pieces, because the footprint of ten million faces would take five gigabytes."""


def turn_about_up(angle: float) -> Floats:
    """Return the (3, 3) rotation by `angle` radians about +Z."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def squared_up(shape: AnySolid) -> AnySolid:
    """Return the shape turned about +Z so that its length, or the sides of its footprint, lie along X or Y.

    However a file has turned the shape about its up axis, the result is the same, up to quarter turns.
    """
    pieces = _pieces_of(shape)
    total = place_sum = 0j
    for places, weights in map(_footprint, pieces):
        total += weights.sum(dtype=complex)
        place_sum += (places * weights).sum()
    centre = place_sum / total
    reach = max(np.abs(places - centre).max() for places, _ in map(_footprint, pieces)) or 1
    second_moment = fourth_moment = 0j
    for places, weights in map(_footprint, pieces):
        squares = ((places - centre) / reach) ** 2
        second_moment += (squares * weights).sum() / total
        fourth_moment += (squares**2 * weights).sum() / total
    # This is minus the fourth cumulant of the footprint. It is real and positive for any box that lies along the axes.
    squareness = 3 * second_moment**2 - fourth_moment
    return moved(shape, up=turn_about_up(-float(np.angle(squareness)) / 4))


def _pieces_of(shape: Solid) -> list[Solid]:
    if not isinstance(shape, Mesh) or sum(len(part.faces) for part in shape.parts) <= _FACES_PER_PIECE:
        return [shape]
    pieces: list[Solid] = []
    for part in shape.parts:
        for start in range(0, len(part.faces), _FACES_PER_PIECE):
            pieces.append(Mesh([replace(part, faces=part.faces[start : start + _FACES_PER_PIECE])]))
    return pieces


def _footprint(shape: Solid) -> tuple[np.ndarray, Floats]:
    """Return places on the shape as complex numbers x + iy, and how much of the shape each stands for."""
    if not isinstance(shape, Mesh):
        weights = shape.colours[:, 3] + 1e-9 if isinstance(shape, Splats) else np.ones(len(shape.positions))
        return shape.positions[:, :2] @ (1, 1j), weights
    places = []
    areas = []
    for part in shape.parts:
        corners = part.vertices[part.faces, :2] @ (1, 1j)
        face_areas = part.areas()
        for share, weight in _QUADRATURE:
            places.append((share * corners.sum(axis=1, keepdims=True) + (1 - 3 * share) * corners).ravel())
            areas.append(np.repeat(weight * face_areas, 3))
    return np.concatenate(places), np.concatenate(areas)
