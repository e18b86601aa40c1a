"""The demo's three objects, and the two "methods" that make them."""

from collections.abc import Callable

import numpy as np
from trimesh import Trimesh, creation, geometry, util

Vector = tuple[float, float, float]
Piece = tuple[Trimesh, tuple[int, int, int]]
_WHITE, _BLACK, _RED, _ORANGE, _BROWN = (250, 250, 255), (25, 25, 30), (220, 30, 30), (255, 125, 20), (110, 70, 35)


def _ball(centre: Vector, radii: float | Vector) -> Trimesh:
    return creation.icosphere(3).apply_scale(radii).apply_translation(centre)


def _rod(start: Vector, end: Vector, radius: float, end_radius: float | None = None) -> Trimesh:
    axis = np.subtract(end, start)
    length = float(np.linalg.norm(axis))
    outline = [(0, 0), (radius, 0), (radius if end_radius is None else end_radius, length), (0, length)]
    rod = creation.revolve(outline, sections=32).subdivide().subdivide()
    return rod.apply_transform(geometry.align_vectors((0, 0, 1), axis / length)).apply_translation(start)


def _snowman() -> list[Piece]:
    pieces = [(_ball((0, 0, z), radius), _WHITE) for z, radius in ((0, 0.6), (0.8, 0.45), (1.42, 0.33))]
    coal = [(-0.12, -0.28, 1.53), (0.12, -0.28, 1.53), (0, -0.42, 0.95), (0, -0.45, 0.74), (0, -0.56, 0.22)]
    pieces += [(_ball(centre, 0.05), _BLACK) for centre in coal]
    pieces += [(_rod((0.4 * side, 0, 0.9), (0.95 * side, 0, 1.25), 0.03), _BROWN) for side in (-1, 1)]
    return [
        *pieces,
        (_rod((0, -0.3, 1.42), (0, -0.7, 1.4), 0.07, 0.005), _ORANGE),
        (_ball((0, 0, 1.17), (0.35, 0.35, 0.09)), _RED),
        (_rod((0, 0, 1.66), (0, 0, 1.7), 0.38), _BLACK),
        (_rod((0, 0, 1.7), (0, 0, 2.08), 0.23), _BLACK),
    ]


def _mushroom() -> list[Piece]:
    arc = np.linspace(0, np.pi / 2, 24)
    cap = creation.revolve([(0, 0), *zip(np.cos(arc), 0.7 * np.sin(arc), strict=True)], sections=48)
    pieces = [(cap, _RED), (_rod((0, 0, -1.0), (0, 0, 0), 0.32, 0.22), (240, 225, 195))]
    for spot in range(22):
        height, turn = 0.2 + 0.8 * (spot + 0.5) / 22, spot * 2.39996
        ring = np.sqrt(1 - height**2)
        centre = 0.93 * np.array([ring * np.cos(turn), ring * np.sin(turn), 0.7 * height])
        pieces.append((_ball(tuple(centre), 0.115), _WHITE))
    return pieces


def _duck() -> list[Piece]:
    yellow = (255, 215, 20)
    pieces = [
        (_ball((0, 0, 0), (0.6, 0.8, 0.5)), yellow),
        (_ball((0, -0.42, 0.68), 0.4), yellow),
        (_rod((0, 0.5, 0.05), (0, 1.0, 0.5), 0.32, 0.04), yellow),
        (_ball((0, -0.84, 0.6), (0.2, 0.24, 0.08)), _ORANGE),
    ]
    for side in (-1, 1):
        pieces.append((_ball((0.22 * side, -0.7, 0.81), 0.065), _BLACK))
        pieces.append((_ball((0.53 * side, 0.08, 0.08), (0.13, 0.42, 0.26)), (245, 195, 10)))
    return pieces


SHAPES: dict[str, Callable[[], list[Piece]]] = {
    "A snowman with a black hat": _snowman,
    "A red mushroom with white spots": _mushroom,
    "A yellow rubber duck": _duck,
}


def careful(pieces: list[Piece]) -> Trimesh:
    return util.concatenate([_lit(mesh, np.array(colour)) for mesh, colour in pieces])


def sloppy(pieces: list[Piece]) -> Trimesh:
    """Pieces drift apart, surfaces are dented, and colours turn muddy."""
    rng = np.random.default_rng(0)
    damaged = []
    for mesh, colour in pieces:
        dents = 0.08 * np.sin(mesh.vertices @ rng.normal(0, 6, (3, 3))) + rng.normal(0, 0.02, mesh.vertices.shape)
        dented = Trimesh(mesh.vertices + dents + rng.normal(0, 0.13, 3), mesh.faces, process=False)
        damaged.append(_lit(dented, 0.45 * np.array(colour) + 0.55 * rng.uniform(40, 170, 3)))
    return util.concatenate(damaged)


def _lit(mesh: Trimesh, colour: np.ndarray) -> Trimesh:
    """Bake light into the vertex colours, as generators do: frames are drawn unlit."""
    normals = np.zeros_like(mesh.vertices)
    np.add.at(normals, mesh.faces, mesh.face_normals[:, None])
    brightness = 0.78 + 0.22 * util.unitize(normals) @ util.unitize((0.3, -0.5, 0.8))
    return Trimesh(
        mesh.vertices, mesh.faces, vertex_colors=np.outer(brightness, colour).astype(np.uint8), process=False
    )
