"""Damage to a surface's colours. Each function is the `apply` of a Damage."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from judge3d.core.geometry import Floats, Material, Mesh, Part
from judge3d.shapes.damage.editing import (
    joined,
    level_at,
    only_where,
    repainted,
    vertices_and_colours,
    with_baked_colours,
)

_GRID_SIDE = 64
_GRID_REACH = 1.1


def blank_back(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    level = level_at(mesh, lambda centres: centres[:, 1], 0.8 - 0.4 * strength)
    grey = random.uniform(0.4, 0.9)
    blank = Material(colour=(grey, grey, grey, 1.0))
    back = only_where(mesh, lambda centres: centres[:, 1] >= level)
    blank_parts = [Part(part.vertices, part.faces, blank, normals=part.normals) for part in back.parts]
    return joined(only_where(mesh, lambda centres: centres[:, 1] < level), Mesh(blank_parts))


def blur(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Blur in space, and not in a texture, so that textures, vertex colours and plain materials all blur alike."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    cell = 2 * _GRID_REACH / _GRID_SIDE

    def places_of(positions: Floats) -> Floats:
        return np.asarray(((positions.T + _GRID_REACH) / cell).clip(0, _GRID_SIDE - 1))

    positions, colours = vertices_and_colours(mesh)
    if np.ptp(colours, axis=0).max() < 1 / 255:
        return mesh  # with vertex colours, a mesh that has no colour would be drawn white, and no longer as clay
    cells = np.ravel_multi_index(tuple(places_of(positions).round().astype(int)), [_GRID_SIDE] * 3)
    blurred = []
    for values in (*colours.T, np.ones(len(cells))):
        sums = np.bincount(cells, values, _GRID_SIDE**3).reshape([_GRID_SIDE] * 3)
        blurred.append(gaussian_filter(sums, 0.11 * strength / cell))

    def paint(vertices: Floats, rgb: Floats) -> Floats:
        *sums, counts = (map_coordinates(grid, places_of(vertices), order=1) for grid in blurred)
        return np.asarray(np.column_stack(sums) / counts[:, None])

    return repainted(with_baked_colours(mesh), paint)


def stripes(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Paint bands of random colours at a slant, as a texture that was decoded wrongly has."""
    slant = random.standard_normal(3)
    band_count = 40
    is_painted = random.random(band_count) < 0.1 + 0.4 * strength

    def bands_of(centres: Floats) -> np.ndarray:
        return np.asarray(np.floor(centres @ slant / np.linalg.norm(slant) * 12).astype(int) % band_count)

    def painted(band: int) -> Mesh:
        red, green, blue = random.random(3)
        paint = Material(colour=(red, green, blue, 1.0))
        faces = only_where(mesh, lambda centres: bands_of(centres) == band)
        return replace(faces, parts=[Part(p.vertices, p.faces, paint, normals=p.normals) for p in faces.parts])

    unpainted = only_where(mesh, lambda centres: ~is_painted[bands_of(centres)])
    return joined(unpainted, *map(painted, np.flatnonzero(is_painted).tolist()))
