"""The demo's prompts, and the object that each describes."""

from collections.abc import Callable

import numpy as np
from trimesh import Trimesh

from judge3d.api.demo.pieces import arc, around, ball, hose, lathed, ring, rod, turned

Piece = tuple[Trimesh, tuple[int, int, int]]
"""A piece of an object is a mesh and its RGB colour."""
_WHITE = (250, 250, 255)
_BLACK = (30, 30, 36)
_RED = (220, 35, 35)
_ORANGE = (255, 125, 20)
_YELLOW = (255, 215, 20)
_BROWN = (110, 70, 35)
_GOLDEN_ANGLE = 2.39996


def _on_dome(count: int, radius: float, height: float, z: float) -> list[tuple[float, float, float]]:
    """Return points that are spread evenly over a dome, apart from its rim."""
    rises = np.linspace(0.25, 0.98, count)
    return [around(n * _GOLDEN_ANGLE, radius * np.sqrt(1 - up**2), z + height * up) for n, up in enumerate(rises)]


def _snowman() -> list[Piece]:
    pieces = [(ball((0, 0, z), radius), _WHITE) for z, radius in ((0, 0.6), (0.8, 0.45), (1.42, 0.33))]
    coal = [(-0.12, -0.28, 1.53), (0.12, -0.28, 1.53), (0, -0.42, 0.95), (0, -0.45, 0.74), (0, -0.56, 0.22)]
    pieces += [(ball(centre, 0.05), _BLACK) for centre in coal]
    for side in (-1, 1):
        pieces.append((rod((0.4 * side, 0, 0.9), (0.95 * side, 0, 1.25), 0.035), _BROWN))
        pieces.append((rod((0.78 * side, 0, 1.14), (0.8 * side, 0, 1.36), 0.025), _BROWN))
    nose = rod((0, -0.3, 1.42), (0, -0.7, 1.4), 0.07, 0.005)
    scarf_end = ball((0.24, -0.36, 0.96), (0.09, 0.05, 0.24))
    hat = lathed([(0.38, 1.66), (0.38, 1.7), (0.23, 1.7), (0.25, 2.08)])
    return [*pieces, (nose, _ORANGE), (ring(1.17, 0.27, 0.08), _RED), (scarf_end, _RED), (hat, _BLACK)]


def _mushroom() -> list[Piece]:
    cream = (240, 225, 195)
    stem = lathed([*arc(0.34, 0.25, -60, 10, z=-0.8), (0.22, 0)])
    gills = lathed([(0.22, -0.1), (0.84, 0.01)])
    spots = [(ball(centre, 0.105), _WHITE) for centre in _on_dome(22, 0.84, 0.59, 0)]
    return [(lathed(arc(0.9, 0.65, 0, 90)), _RED), (stem, cream), (gills, (215, 190, 155)), *spots]


def _duck() -> list[Piece]:
    body = ball((0, 0, 0), (0.6, 0.8, 0.5))
    head = ball((0, -0.42, 0.68), 0.4)
    tail = rod((0, 0.5, 0.05), (0, 1.0, 0.5), 0.32, 0.04)
    beak = ball((0, -0.84, 0.6), (0.2, 0.24, 0.08))
    pieces = [(body, _YELLOW), (head, _YELLOW), (tail, _YELLOW), (beak, _ORANGE)]
    for side in (-1, 1):
        eye = ball((0.22 * side, -0.7, 0.81), 0.065)
        wing = ball((0.53 * side, 0.08, 0.08), (0.13, 0.42, 0.26))
        pieces += [(eye, _BLACK), (wing, (245, 195, 10))]
    return pieces


def _teapot() -> list[Piece]:
    blue = (45, 105, 215)
    body = lathed([(0.42, -0.56), *arc(0.7, 0.58, -55, 55)])
    lid = lathed(arc(0.38, 0.16, 0, 90, z=0.48))
    spout = hose([(0.5, -0.2), (1.05, -0.2), (0.8, 0.3), (1.2, 0.48)], 0.17, 0.065)
    handle = hose([(-0.5, 0.28), (-1.3, 0.6), (-1.25, -0.3), (-0.48, -0.3)], 0.06, 0.06)
    trim = [ring(0.48, 0.4, 0.035), ring(-0.54, 0.42, 0.04), ball((0, 0, 0.71), 0.09)]
    return [(turned(part, 50), blue) for part in (body, lid, spout, handle)] + [(part, _WHITE) for part in trim]


def _cactus() -> list[Piece]:
    green = (60, 150, 70)
    pot = lathed([(0.34, -0.6), (0.46, -0.12), (0.52, -0.12), (0.52, 0.04), (0.44, 0.04), (0.44, -0.04)])
    soil = lathed([(0.45, -0.06), (0.45, 0)])
    trunk = lathed([(0.2, 0), *arc(0.24, 0.26, 0, 90, z=1.25)])
    right_arm = hose([(0.1, 0.45), (0.6, 0.4), (0.58, 0.6), (0.58, 1.1)], 0.12, 0.14)
    left_arm = hose([(-0.1, 0.7), (-0.58, 0.65), (-0.55, 0.85), (-0.55, 1.3)], 0.12, 0.13)
    pieces = [(pot, (205, 105, 60)), (soil, (70, 45, 30)), (trunk, green)]
    pieces += [(turned(arm, 50), green) for arm in (right_arm, left_arm)]
    for number, z in enumerate(np.linspace(0.15, 1.3, 36)):
        angle = number * _GOLDEN_ANGLE
        pieces.append((rod(around(angle, 0.19, z), around(angle, 0.31, z + 0.03), 0.018, 0.003), (250, 240, 200)))
    petals = [ball(around(angle, 0.07, 1.53), 0.06) for angle in np.linspace(0, 2 * np.pi, 5, endpoint=False)]
    return [*pieces, *((petal, (245, 110, 160)) for petal in petals), (ball((0, 0, 1.57), 0.04), _YELLOW)]


def _rocket() -> list[Piece]:
    hull = [(0.42 * np.cos(z * np.pi / 2.6) ** 0.8, z) for z in np.linspace(-0.8, 1.29, 45)]
    nozzle = lathed([(0.26, -0.98), (0.17, -0.8)])
    flame = lathed([(0.01, -1.45), *arc(0.18, 0.2, -35, 30, z=-1.08)])
    pieces = [(lathed(hull[:33]), _WHITE), (lathed(hull[32:]), _RED), (nozzle, (80, 85, 95)), (flame, _ORANGE)]
    for angle in (45, 135, 225, 315):
        fin = hose([(0.2, -0.3), (0.6, -0.45), (0.72, -0.7), (0.72, -1.15)], 0.22, 0.04).apply_scale((1, 0.3, 1))
        pieces.append((turned(fin, angle), _RED))
    frame = rod((0, -0.43, 0.25), (0, 0.43, 0.25), 0.2)
    glass = rod((0, -0.45, 0.25), (0, 0.45, 0.25), 0.14)
    return [*pieces, (frame, (110, 115, 130)), (glass, (70, 170, 240))]


def _ice_cream() -> list[Piece]:
    pink, mint = (250, 150, 180), (165, 230, 190)
    pieces = [(lathed([(0.02, -1.25), (0.4, 0)]), (230, 175, 100))]
    for start in np.linspace(0, 2 * np.pi, 8, endpoint=False):
        for twist in (-2.4, 2.4):
            ridge = lathed([(0.016, 0.1), (0.016, 1.0)])
            across, outward, up = ridge.vertices.T
            radius = 0.02 + 0.38 * up + outward
            points = np.column_stack(around(start + twist * up - across / radius, radius, 1.25 * (up - 1)))
            pieces.append((Trimesh(points, ridge.faces, process=False), (185, 125, 60)))
    for z, radius, colour in ((0.2, 0.44, pink), (0.72, 0.38, mint)):
        pieces += [(ball((0, 0, z), radius), colour), (ring(z - 0.17, 0.88 * radius, 0.09), colour)]
    stalk = rod((0, 0, 1.25), (0.08, 0, 1.45), 0.014)
    return [*pieces, (ball((0, 0, 1.18), 0.12), _RED), (stalk, _BROWN)]


OBJECTS: dict[str, Callable[[], list[Piece]]] = {
    "A snowman with a black hat": _snowman,
    "A red mushroom with white spots": _mushroom,
    "A yellow rubber duck": _duck,
    "A blue teapot": _teapot,
    "A cactus in a clay pot": _cactus,
    "A red and white toy rocket": _rocket,
    "An ice cream cone with a cherry on top": _ice_cream,
}
