"""The demo's three objects, and the two "methods" that make them."""

from collections.abc import Callable

import numpy as np
from trimesh import Trimesh, creation, geometry, util

Vector = tuple[float, float, float]
Piece = tuple[Trimesh, tuple[int, int, int]]
"""A piece of an object is a mesh and its RGB colour."""
_WHITE = (250, 250, 255)
_BLACK = (25, 25, 30)
_RED = (220, 30, 30)
_ORANGE = (255, 125, 20)
_BROWN = (110, 70, 35)
_GOLDEN_ANGLE = 2.39996


def _ball(centre: Vector, radii: float | Vector) -> Trimesh:
    return creation.icosphere(3).apply_scale(radii).apply_translation(centre)


def _rod(start: Vector, end: Vector, radius: float, end_radius: float | None = None) -> Trimesh:
    """Return a cylinder from `start` to `end`, which tapers to `end_radius` if that is given."""
    axis = np.subtract(end, start)
    length = float(np.linalg.norm(axis))
    outline = [(0, 0), (radius, 0), (radius if end_radius is None else end_radius, length), (0, length)]
    rod = creation.revolve(outline, sections=32).subdivide().subdivide()
    return rod.apply_transform(geometry.align_vectors((0, 0, 1), axis / length)).apply_translation(start)


def _snowman() -> list[Piece]:
    pieces = [(_ball((0, 0, z), radius), _WHITE) for z, radius in ((0, 0.6), (0.8, 0.45), (1.42, 0.33))]
    coal = [(-0.12, -0.28, 1.53), (0.12, -0.28, 1.53), (0, -0.42, 0.95), (0, -0.45, 0.74), (0, -0.56, 0.22)]
    pieces += [(_ball(centre, 0.05), _BLACK) for centre in coal]
    arms = [_rod((0.4 * side, 0, 0.9), (0.95 * side, 0, 1.25), 0.03) for side in (-1, 1)]
    pieces += [(arm, _BROWN) for arm in arms]
    nose = _rod((0, -0.3, 1.42), (0, -0.7, 1.4), 0.07, 0.005)
    scarf = _ball((0, 0, 1.17), (0.35, 0.35, 0.09))
    hat_brim = _rod((0, 0, 1.66), (0, 0, 1.7), 0.38)
    hat_crown = _rod((0, 0, 1.7), (0, 0, 2.08), 0.23)
    return [*pieces, (nose, _ORANGE), (scarf, _RED), (hat_brim, _BLACK), (hat_crown, _BLACK)]


def _mushroom() -> list[Piece]:
    arc = np.linspace(0, np.pi / 2, 24)
    cap = creation.revolve([(0, 0), *zip(np.cos(arc), 0.7 * np.sin(arc), strict=True)], sections=48)
    stem = _rod((0, 0, -1.0), (0, 0, 0), 0.32, 0.22)
    pieces = [(cap, _RED), (stem, (240, 225, 195))]
    for spot in range(22):
        height = 0.2 + 0.8 * (spot + 0.5) / 22
        angle = spot * _GOLDEN_ANGLE
        radius = np.sqrt(1 - height**2)
        centre = 0.93 * np.array([radius * np.cos(angle), radius * np.sin(angle), 0.7 * height])
        pieces.append((_ball(tuple(centre), 0.115), _WHITE))
    return pieces


def _duck() -> list[Piece]:
    yellow = (255, 215, 20)
    body = _ball((0, 0, 0), (0.6, 0.8, 0.5))
    head = _ball((0, -0.42, 0.68), 0.4)
    tail = _rod((0, 0.5, 0.05), (0, 1.0, 0.5), 0.32, 0.04)
    beak = _ball((0, -0.84, 0.6), (0.2, 0.24, 0.08))
    pieces = [(body, yellow), (head, yellow), (tail, yellow), (beak, _ORANGE)]
    for side in (-1, 1):
        eye = _ball((0.22 * side, -0.7, 0.81), 0.065)
        wing = _ball((0.53 * side, 0.08, 0.08), (0.13, 0.42, 0.26))
        pieces += [(eye, _BLACK), (wing, (245, 195, 10))]
    return pieces


SHAPES: dict[str, Callable[[], list[Piece]]] = {
    "A snowman with a black hat": _snowman,
    "A red mushroom with white spots": _mushroom,
    "A yellow rubber duck": _duck,
}


def careful(pieces: list[Piece]) -> Trimesh:
    """Return the pieces as one mesh, with their shapes and colours intact."""
    return util.concatenate([_lit(mesh, np.array(colour)) for mesh, colour in pieces])


def sloppy(pieces: list[Piece]) -> Trimesh:
    """Return the pieces as one damaged mesh, in which they drift apart, are dented and have muddy colours."""
    rng = np.random.default_rng(0)
    damaged = []
    for mesh, colour in pieces:
        dents = 0.08 * np.sin(mesh.vertices @ rng.normal(0, 6, (3, 3))) + rng.normal(0, 0.02, mesh.vertices.shape)
        dented = Trimesh(mesh.vertices + dents + rng.normal(0, 0.13, 3), mesh.faces, process=False)
        damaged.append(_lit(dented, 0.45 * np.array(colour) + 0.55 * rng.uniform(40, 170, 3)))
    return util.concatenate(damaged)


def _lit(mesh: Trimesh, colour: np.ndarray) -> Trimesh:
    """Return the mesh with light baked into its vertex colours, as generators do."""
    normals = np.zeros_like(mesh.vertices)
    np.add.at(normals, mesh.faces, mesh.face_normals[:, None])
    brightness = 0.78 + 0.22 * util.unitize(normals) @ util.unitize((0.3, -0.5, 0.8))
    return Trimesh(
        mesh.vertices, mesh.faces, vertex_colors=np.outer(brightness, colour).astype(np.uint8), process=False
    )
