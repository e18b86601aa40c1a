"""Splats and points as sprites: soft ellipses or hard discs, drawn from back to front."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from judge3d.core.geometry import Camera, Floats, Indices, Points, Splats
from judge3d.core.protocols import RenderProtocol
from judge3d.render.colouring import CLAY, brightness, normal_colours

_NEIGHBOURS = 12
_SPACING_NEIGHBOUR = 6
_DISC_SHARE = 0.7
"""Of the distance to a point's sixth neighbour: discs of this radius cover a surface about three deep."""


@dataclass(frozen=True)
class Sprites:
    """The columns of `axes` are standard deviations, or for `hard` discs, radii. `colours` gives (n, 4) for a view."""

    positions: Floats
    axes: Floats
    colours: Callable[[Camera], Floats]
    hard: bool
    flags: tuple[str, ...] = ()

    def back_to_front(self, camera: Camera) -> Indices:
        return np.argsort((self.positions @ camera.position).astype(np.float32), kind="stable")


def from_splats(splats: Splats) -> Sprites:
    def colours(camera: Camera) -> Floats:
        rgb = splats.colours[:, :3]
        if splats.harmonics is not None:
            directions = (splats.positions - camera.position) @ splats.to_file.T
            basis = _harmonics(directions / np.linalg.norm(directions, axis=1, keepdims=True))
            rgb = rgb + np.einsum("nck,kn->nc", splats.harmonics, basis[: splats.harmonics.shape[2]])
        return np.column_stack([np.maximum(rgb, 0), splats.colours[:, 3]])

    return Sprites(splats.positions, splats.axes, colours, hard=False, flags=splats.flags)


def as_normals(sprites: Sprites) -> Sprites:
    """A disc's normal is that of its neighbourhood, and a splat's is its shortest axis."""
    if sprites.hard:
        normals = _neighbourhoods(sprites.positions, with_normals=True)[1]
    else:
        normals = np.linalg.eigh(sprites.axes @ sprites.axes.mT)[1][:, :, 0]

    def colours(camera: Camera) -> Floats:
        rgb = normal_colours(normals, sprites.positions - camera.position, camera)
        return np.column_stack([rgb, sprites.colours(camera)[:, 3]])

    return replace(sprites, colours=colours)


def _harmonics(directions: Floats) -> Floats:
    """The real spherical harmonics of degrees 1 to 3, with the Condon-Shortley signs that splat trainers use."""
    x, y, z = directions.T.astype(np.float32)
    xx, yy, zz = x * x, y * y, z * z
    # Each is a polynomial, and the square of its normalising factor times 4 pi.
    terms = [
        *((-y, 3), (z, 3), (-x, 3)),
        *((x * y, 15), (-y * z, 15), (3 * zz - 1, 5 / 4), (-x * z, 15), (xx - yy, 15 / 4)),
        *((-y * (3 * xx - yy), 35 / 8), (x * y * z, 105), (-y * (5 * zz - 1), 21 / 8), (z * (5 * zz - 3), 7 / 4)),
        *((-x * (5 * zz - 1), 21 / 8), (z * (xx - yy), 105 / 4), (-x * (xx - 3 * yy), 35 / 8)),
    ]
    return np.array([polynomial * (square / (4 * np.pi)) ** 0.5 for polynomial, square in terms])


def from_points(points: Points, protocol: RenderProtocol) -> Sprites:
    plain = np.array([*(CLAY if protocol.shade_plain_assets else (1, 1, 1)), 1])
    colours = np.broadcast_to(plain, (len(points.positions), 4)) if points.colours is None else points.colours
    shaded = protocol.shade_plain_assets and np.ptp(colours[:, :3], axis=0).max() < 1 / 255
    positions, first = np.unique(points.positions, axis=0, return_index=True)
    colours = colours[first]
    spacing, normals = _neighbourhoods(positions, shaded)
    # A stray point is far from all others, and must not become a moon.
    radii = _DISC_SHARE * np.minimum(spacing, 2.5 * np.median(spacing))

    def seen(camera: Camera) -> Floats:
        return (
            colours * np.column_stack([*[brightness(normals, camera)] * 3, np.ones(len(normals))])
            if shaded
            else colours
        )

    flags = (*points.flags, *(["no_colour"] if points.colours is None else []))
    return Sprites(positions, (radii[:, None, None] * np.eye(3)).astype(np.float32), seen, hard=True, flags=flags)


def _neighbourhoods(positions: Floats, with_normals: bool) -> tuple[Floats, Floats]:
    """Each point's distance to its sixth neighbour, and the direction in which its neighbours spread least."""
    from scipy.spatial import KDTree

    tree = KDTree(positions)
    count = min(len(positions), 1 + (_NEIGHBOURS if with_normals else _SPACING_NEIGHBOUR))
    spacing, normals = [], []
    for piece in np.array_split(positions, 1 + len(positions) // 2**17):
        distances, nearest = tree.query(piece, count, workers=-1)
        spacing.append(distances[:, min(_SPACING_NEIGHBOUR, count - 1)])
        if with_normals:
            around = positions[nearest] - positions[nearest].mean(axis=1, keepdims=True)
            normals.append(np.linalg.eigh(around.swapaxes(1, 2) @ around)[1][:, :, 0])
    return np.concatenate(spacing), np.concatenate(normals or [np.zeros((0, 3))])
