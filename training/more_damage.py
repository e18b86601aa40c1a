"""Damage that is used only for fitting. It imitates generators' faults, and varies the kinds that `audit` has."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes
from trimesh.creation import icosphere

from judge3d.core.geometry import Floats, Mesh, Part, moved
from judge3d.shapes.damage import Damage
from judge3d.shapes.damage.editing import (
    joined,
    noise,
    only_where,
    repainted,
    vertices_and_colours,
    warped,
    with_baked_colours,
)
from judge3d.shapes.heading import turn_about_up


def through_a_grid(mesh: Mesh, side: int, blur_in_cells: float, random: Generator, grain: float = 0) -> Mesh:
    """Return the mesh as a generator would write it: extracted from a blurred grid, and with vertex colours."""
    positions, colours = vertices_and_colours(mesh)
    cell = 2.6 / side
    grid = np.zeros([side] * 3, bool)
    corners = np.concatenate([part.vertices[part.faces] for part in mesh.parts])
    for places in (positions, corners.mean(axis=1), *((corners + np.roll(corners, 1, axis=1)) / 2).swapaxes(0, 1)):
        grid[tuple((places.T / cell + side / 2).round().clip(2, side - 3).astype(int))] = True
    density = ndimage.gaussian_filter(ndimage.binary_fill_holes(grid).astype("f4"), blur_in_cells)
    density *= 1 + grain * random.standard_normal(density.shape)
    vertices, faces, _, _ = marching_cubes(density, 0.3 * np.quantile(density[grid], 0.8), allow_degenerate=False)
    return _coloured_like((vertices - side / 2) * cell, faces[:, ::-1], positions, colours)


def _coloured_like(vertices: Floats, faces: np.ndarray, positions: Floats, colours: Floats) -> Mesh:
    step = 1 + len(positions) // 30_000
    _, nearest = KDTree(positions[::step], compact_nodes=False, balanced_tree=False).query(vertices, 2, eps=0.5)
    rgb = colours[::step][nearest].mean(axis=1)
    return Mesh([Part(vertices, faces, colours=np.column_stack([rgb, np.ones(len(rgb))]))])


def melting(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    return through_a_grid(mesh, 64, 0.8 + 2.2 * strength, random)


def crust(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Return a surface from a noisy density, such as score distillation leaves."""
    return through_a_grid(mesh, int(random.integers(48, 90)), 1.2, random, grain=0.08 + 0.4 * strength)


def blob(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Return a ball or an egg on which the asset is only painted."""
    positions, colours = vertices_and_colours(mesh)
    ball = icosphere(4)
    radii = np.abs(positions).max(axis=0) ** random.choice([0, 0.5, 1])
    vertices = ball.vertices * radii * 0.7
    vertices += random.choice([0, 0.03]) * noise(1.0, random)(vertices)
    return _coloured_like(vertices, ball.faces, positions, colours)


def spikes(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    peaks = noise(random.uniform(0.03, 0.12), random, channels=1)
    scatter = noise(0.3, random)

    def pulled(positions: Floats) -> Floats:
        outward = positions / np.linalg.norm(positions, axis=1, keepdims=True).clip(1e-6) + 0.4 * scatter(positions)
        return positions + (peaks(positions) > 2.9 - 0.8 * strength) * outward * (0.05 + 0.15 * strength)

    return warped(mesh, pulled)


def sagging(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    offsets = noise(random.uniform(0.9, 1.8), random)
    return warped(mesh, lambda positions: positions + 0.16 * strength * offsets(positions))


def squashing(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Squash the mesh along any direction, which also shears it."""
    direction = random.standard_normal(3) if random.random() < 0.5 else np.eye(3)[random.integers(3)]
    direction /= np.linalg.norm(direction)
    return warped(mesh, lambda positions: positions - (1 - 0.05**strength) * np.outer(positions @ direction, direction))


def bite(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Remove one large piece, from any side."""
    positions, _ = vertices_and_colours(mesh)
    middle = positions[random.integers(len(positions))]
    radius = np.quantile(np.linalg.norm(positions - middle, axis=1), 0.1 + 0.4 * strength)
    return only_where(mesh, lambda centres: np.linalg.norm(centres - middle, axis=1) > radius)


def shattering(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Break the surface into shards that drift apart."""
    seeds = random.uniform(-1, 1, (int(random.choice([40, 400, 4000])), 3))
    drifts = random.standard_normal(seeds.shape) * 0.06 * strength
    tree = KDTree(seeds)

    def shattered(part: Part) -> Part:
        loose = part.resampled(lambda values: values[part.faces.ravel()], np.arange(part.faces.size).reshape(-1, 3))
        return replace(loose, vertices=loose.vertices + np.repeat(drifts[tree.query(part.centres())[1]], 3, axis=0))

    return replace(mesh, parts=[shattered(part) for part in mesh.parts])


def doubling(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Grow turned copies through the asset, which gives it too many limbs."""
    copies = [
        moved(mesh, centre=random.normal(0, 0.06, 3), up=turn_about_up(random.uniform(0.5, 5.8)))
        for _ in range(1 if strength < 0.7 else 2)
    ]
    return joined(mesh, *copies)


def mirrored_half(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Replace the back with a mirror image of the front."""
    front = only_where(mesh, lambda centres: centres[:, 1] < 0.02)
    mirrored = warped(front, lambda positions: positions * (1, -1, 1))
    return joined(front, replace(mirrored, parts=[replace(part, faces=part.faces[:, ::-1]) for part in mirrored.parts]))


def blotches(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Add garish or dirty patches, as score distillation and failed inpainting do."""
    stains = noise(random.uniform(0.15, 0.7), random, channels=int(random.choice([1, 3])))
    contrast = 1 + strength * random.uniform(0, 1)

    def paint(positions: Floats, rgb: Floats) -> Floats:
        return 0.5 + (rgb - 0.5) * contrast + 0.3 * strength * stains(positions)

    return repainted(with_baked_colours(mesh), paint)


def speckles(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    grain = noise(random.uniform(0.01, 0.06), random, channels=int(random.choice([1, 3])))
    return repainted(with_baked_colours(mesh), lambda positions, rgb: rgb + 0.35 * strength * grain(positions))


def misplaced_colours(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Take each colour from the wrong place, as wrong texture coordinates do."""
    offsets = noise(random.uniform(0.15, 0.8), random)
    if any(part.material.texture for part in mesh.parts):
        parts = [
            part if part.uv is None else replace(part, uv=part.uv + 0.15 * strength * offsets(part.vertices)[:, :2])
            for part in mesh.parts
        ]
        return replace(mesh, parts=parts)
    positions, colours = vertices_and_colours(mesh)
    chosen = random.integers(len(positions), size=5000)
    tree = KDTree(positions[chosen])

    def paint(vertices: Floats, rgb: Floats) -> Floats:
        return colours[chosen][tree.query(vertices + 0.2 * strength * offsets(vertices), eps=1)[1]]

    return repainted(with_baked_colours(mesh), paint)


def coarse_texture(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    side = round(64 * 0.15**strength)
    nearest = bool(random.random() < 0.3)
    parts = []
    for part in mesh.parts:
        texture = part.material.texture
        if texture is not None and part.material.alpha == "opaque":
            coarse = texture.resize((side, side), Image.Resampling.BOX)
            part = replace(part, material=replace(part.material, texture=coarse, nearest=nearest))
        parts.append(part)
    return replace(mesh, parts=parts)


def dark_side(mesh: Mesh, strength: float, random: Generator) -> Mesh:
    """Fade one side to one murky colour, as generators that see only the front do."""
    direction = turn_about_up(random.uniform(0, 2 * np.pi))[0]
    murk = random.uniform(0, 0.6) + random.normal(0, 0.04, 3)
    ragged = noise(0.4, random, channels=1)

    def paint(positions: Floats, rgb: Floats) -> Floats:
        share = ((positions @ direction + 0.08 * ragged(positions)[:, 0] - 0.3 + 0.4 * strength) * 8).clip(0, 1)
        return rgb + (murk - rgb) * share[:, None]

    return repainted(with_baked_colours(mesh), paint)


_OF_FORM = (melting, crust, blob, spikes, sagging, squashing, bite, shattering, doubling, mirrored_half)
_OF_COLOUR = (blotches, speckles, misplaced_colours, coarse_texture, dark_side)
MORE_DAMAGE = {apply.__name__: Damage(apply.__name__, "", apply, apply in _OF_FORM) for apply in _OF_FORM + _OF_COLOUR}
