"""The demo's three "methods". Each makes one mesh from an object's pieces, well or badly."""

import numpy as np
from trimesh import Trimesh, util

from judge3d.api.demo.objects import Piece
from judge3d.core.geometry import Floats

_LIGHT = util.unitize((0.3, -0.5, 0.8))


def careful(pieces: list[Piece]) -> Trimesh:
    """Return the pieces with their shapes intact, in plain colours with a little shading."""
    return util.concatenate(
        [_coloured(mesh, np.outer(0.8 + 0.2 * _normals(mesh) @ _LIGHT, colour)) for mesh, colour in pieces]
    )


def painted(pieces: list[Piece]) -> Trimesh:
    """Return a dented mesh, on which the shadows and highlights of the intact shape are painted.

    Generators that optimise only how their renders look make this mistake.
    """
    rng = np.random.default_rng(0)
    dented = []
    for mesh, colour in pieces:
        normals = _normals(mesh)
        light = normals @ _LIGHT
        highlight = 90 * np.clip(light, 0, 1)[:, None] ** 30
        paint = np.outer(0.75 + 0.25 * light, colour) + highlight
        depth = min(0.045, 0.35 * mesh.volume / mesh.area)  # Thin pieces would vanish in deeper dents.
        dents = -depth * np.clip(_waves(mesh.vertices, 20, rng), 0, 2)
        dented.append(_coloured(Trimesh(mesh.vertices + dents[:, None] * normals, mesh.faces, process=False), paint))
    return util.concatenate(dented)


def sloppy(pieces: list[Piece]) -> Trimesh:
    """Return a mesh whose pieces drift apart, are dented and have muddy colours."""
    rng = np.random.default_rng(0)
    damaged = []
    for mesh, colour in pieces:
        dents = 0.08 * np.sin(mesh.vertices @ rng.normal(0, 6, (3, 3))) + rng.normal(0, 0.02, mesh.vertices.shape)
        dented = Trimesh(mesh.vertices + dents + rng.normal(0, 0.13, 3), mesh.faces, process=False)
        muddy = 0.45 * np.array(colour) + 0.55 * rng.uniform(40, 170, 3)
        damaged.append(_coloured(dented, np.outer(0.8 + 0.2 * _normals(dented) @ _LIGHT, muddy)))
    return util.concatenate(damaged)


METHODS = (careful, painted, sloppy)


def _waves(points: Floats, frequency: float, rng: np.random.Generator) -> Floats:
    """Return smooth noise at each point, with a standard deviation of about 1."""
    count = 8
    phases = points @ rng.normal(0, frequency, (3, count)) + rng.uniform(0, 2 * np.pi, count)
    return np.asarray(np.sin(phases).sum(axis=1) * np.sqrt(2 / count))


def _normals(mesh: Trimesh) -> Floats:
    normals = np.zeros_like(mesh.vertices)
    np.add.at(normals, mesh.faces, mesh.face_normals[:, None])
    return np.asarray(util.unitize(normals))


def _coloured(mesh: Trimesh, colours: Floats) -> Trimesh:
    return Trimesh(mesh.vertices, mesh.faces, vertex_colors=colours.clip(0, 255).astype(np.uint8), process=False)
