"""Damage to a surface's form. Each function is the `apply` of a Damage."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from trimesh.creation import icosphere

from judge3d.core.geometry import Floats, Mesh, Part, moved
from judge3d.shapes.damage.editing import face_centres_and_areas, joined, level_at, noise, only_where, warped
from judge3d.shapes.heading import turn_about_up

_ALREADY_FLAT = 0.3
"""An asset is already flat along an axis if its spread there is under this share of its largest."""


def lumps(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    offsets = noise(random.uniform(0.3, 0.6), random)
    return warped(mesh, lambda positions: positions + 0.055 * strength * offsets(positions))


def roughness(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    offsets = noise(random.uniform(0.02, 0.1), random)
    return warped(mesh, lambda positions: positions + 0.016 * strength * offsets(positions))


def flattening(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Squash one of the axes along which the asset has some depth. A thin thing that only gets shorter is no worse."""
    spreads = _spreads(mesh)
    deep_axes = np.flatnonzero(spreads >= _ALREADY_FLAT * spreads.max())
    if len(deep_axes) > 1:
        deep_axes = deep_axes[deep_axes != spreads.argmax()]
    factors = np.ones(3)
    factors[random.choice(deep_axes)] = 0.04**strength
    return warped(mesh, lambda positions: positions * factors)


def holes(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    wear = noise(np.exp(random.uniform(np.log(0.05), np.log(0.6))), random, channels=1)
    level = level_at(mesh, lambda centres: wear(centres)[:, 0], 0.4 * strength)
    return only_where(mesh, lambda centres: wear(centres)[:, 0] > level)


def missing_back(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    level = level_at(mesh, lambda centres: centres[:, 1], 0.85 - 0.4 * strength)
    return only_where(mesh, lambda centres: centres[:, 1] < level)


def floaters(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Add lumps near the surface, each in the colour of some vertex."""
    ball = icosphere(1)
    pieces = []
    for _ in range(round(2 + 22 * strength)):
        part = mesh.parts[random.integers(len(mesh.parts))]
        vertex = random.choice(part.faces.ravel())
        direction = random.standard_normal(3)
        direction /= np.linalg.norm(direction)
        reach = max(float((other.vertices @ direction).max()) for other in mesh.parts)
        centre = direction * (min(reach, 1) + random.uniform(0.08, 0.3))
        offsets = ball.vertices * random.uniform(0.7, 1.3, (len(ball.vertices), 1)) * random.uniform(0.02, 0.07)
        pieces.append(replace(_like_vertex(part, vertex, ball.faces), vertices=centre + offsets, normals=None))
    return joined(mesh, Mesh(pieces))


def _like_vertex(part: Part, vertex: int, faces: np.ndarray) -> Part:
    """Return a part with these faces, all of whose vertices are copies of one."""
    return part.resampled(lambda values: values[np.full(faces.max() + 1, vertex)], faces)


def second_face(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Add a copy of the upper part that is turned round. That makes a second face wherever the front may be."""
    level = level_at(mesh, lambda centres: centres[:, 2], 1 - strength)
    upper = only_where(mesh, lambda centres: centres[:, 2] >= level)
    # The copy is a little smaller, so that where the two coincide they do not flicker through each other.
    return joined(mesh, moved(upper, size=1.005, up=turn_about_up(np.pi)))


def twisting(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    along = int(_spreads(mesh).argmax())
    first, second = (axis for axis in range(3) if axis != along)

    def twisted(positions: Floats) -> Floats:
        turned = (positions[:, first] + 1j * positions[:, second]) * np.exp(2.6j * strength * positions[:, along])
        result = positions.copy()
        result[:, first], result[:, second] = turned.real, turned.imag
        return result

    return warped(mesh, twisted)


def slicing(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    along = int(_spreads(mesh).argmax())
    cuts = np.linspace(-0.75, 0.75, 7)

    def slice_number(index: int) -> Mesh:
        shift = 0.11 * strength * random.standard_normal(3)
        shift[along] = 0
        return moved(only_where(mesh, lambda centres: np.digitize(centres[:, along], cuts) == index), centre=shift)

    return joined(*map(slice_number, range(len(cuts) + 1)))


def _spreads(mesh: Mesh) -> Floats:
    """Return the (3,) standard deviations of the surface along the axes."""
    centres, areas = face_centres_and_areas(mesh)
    return np.asarray(np.sqrt(np.average(centres**2, axis=0, weights=areas)))
