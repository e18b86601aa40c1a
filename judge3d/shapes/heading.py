"""Turning a shape about its up axis, to a heading that depends only on the shape."""

from typing import TypeVar

import numpy as np

from judge3d.core.geometry import Floats, Mesh, Solid, Splats, moved

AnySolid = TypeVar("AnySolid", bound=Solid)

# This rule integrates any polynomial of degree 4 over a triangle exactly, so subdividing a mesh changes nothing.
_QUADRATURE = ((0.445948490915965, 0.223381589678011), (0.091576213509771, 0.109951743655322))


def turn_about_up(angle: float) -> Floats:
    """Return the (3, 3) rotation by `angle` radians about +Z."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def squared_up(shape: AnySolid) -> AnySolid:
    """Return the shape turned about +Z so that its length, or the sides of its footprint, lie along X or Y.

    However a file has turned the shape about its up axis, the result is the same, up to quarter turns.
    """
    places, weights = _footprint(shape)
    offsets = places - np.average(places, weights=weights)
    offsets /= np.abs(offsets).max() or 1
    # This is minus the fourth cumulant of the footprint. It is real and positive for any box that lies along the axes.
    squares = offsets**2
    squareness = 3 * np.average(squares, weights=weights) ** 2 - np.average(squares**2, weights=weights)
    return moved(shape, up=turn_about_up(-float(np.angle(squareness)) / 4))


def _footprint(shape: Solid) -> tuple[np.ndarray, Floats]:
    """Return places on the shape as complex numbers x + iy, and how much of the shape each stands for."""
    if not isinstance(shape, Mesh):
        weights = shape.colours[:, 3] + 1e-9 if isinstance(shape, Splats) else np.ones(len(shape.positions))
        return shape.positions[:, :2] @ (1, 1j), weights
    places = []
    areas = []
    for part in shape.parts:
        corners = (part.vertices[:, :2] @ (1, 1j))[part.faces]
        face_areas = part.areas()
        for share, weight in _QUADRATURE:
            places.append((share * corners.sum(axis=1, keepdims=True) + (1 - 3 * share) * corners).ravel())
            areas.append(np.repeat(weight * face_areas, 3))
    return np.concatenate(places), np.concatenate(areas)
