"""The parts of an asset that would shrink it to a dot if the frame had to hold them: spikes, specks and the ground.

Each finder returns one Boolean a face. What it finds is still drawn wherever it is in view.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from judge3d.core.geometry import Floats, Indices

Mask = NDArray[np.bool_]

_SAMPLE = 20_001
_FACES_A_PIECE = 2**18

_NEEDLE = 3.0
"""A face is a needle where its longer sides are this many times its shortest."""
_STICKS_OUT = 0.1
"""A spike's tip lies outside the box of the rest by at least this share of the box's longest side."""
_MOST_STRAYS, _MANY_VERTICES = 3, 64

_GAP = 1.2
_STEPS_A_DOUBLING = 64
_SPECK_SHARE, _MAX_SPECK_SHARE = 0.01, 0.05
_FAR_WIDENING, _FAR_SHARE = 4.0, 0.25
"""A piece that would widen the frame this much is left out even with this share of the surface."""

_GROUND_SHARE = 0.4
_GROUND_WIDENS = 2.0
_SLAB, _SHEET = 0.1, 0.002
"""The greatest thickness of a ground, and of a backdrop at any other angle, as shares of their radius."""
_LEVEL = np.cos(np.radians(20))
_LEAST_ON_GROUND = 0.005
_WALL_SHARE, _MOST_WALLS, _PLANES_TRIED = 0.1, 3, 32
_OPEN_CORNER = 1.2
"""The least length of the sum of a backdrop's normals. A right angle gives 1.41, and a tent or a sandwich 1 or less."""

_TAIL_SHARES = (0.2, 0.1, 0.03)
_TAIL_WIDENS = 2.0
_TAIL_MARGIN = 1.15
_TAIL_GIRTH = 0.1
"""A tail's circumference is under this share of the body's radius. A tree's trunk is thicker."""


@dataclass(frozen=True)
class Surface:
    """Faces, or points as faces of one corner. `reach` is how far a point extends around its position.

    A face of weight 0 takes no part.
    """

    positions: Floats
    faces: Indices
    weights: Floats
    reach: Floats | float = 0.0

    @property
    def used(self) -> Mask:
        """Which positions are corners of a face that takes part."""
        used = np.zeros(len(self.positions), bool)
        used[self.faces[self.weights > 0]] = True
        return used

    def without(self, faces: Mask) -> "Surface":
        """Leave these faces out, unless that would leave nothing to frame."""
        if not faces.any():
            return self
        rest = replace(self, weights=np.where(faces, 0, self.weights))
        corners = rest.positions[rest.used]
        return rest if len(corners) and np.ptp(corners, axis=0).any() else self

    def spread_corners(self, count: int) -> Floats:
        """The corners of this many faces, spread by weight."""
        running = np.cumsum(self.weights)
        chosen = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
        return np.asarray(self.positions[self.faces[chosen]])

    def sample(self) -> Floats:
        """Points spread by weight, the same on every call."""
        shares = np.random.default_rng(0).dirichlet(np.ones(self.faces.shape[1]), _SAMPLE)
        return np.asarray(np.einsum("nc,ncx->nx", shares, self.spread_corners(_SAMPLE)))

    def pieces(self) -> list[Indices]:
        """The faces a few at a time: all corners of ten million faces at once would take gigabytes."""
        return np.array_split(self.faces, 1 + len(self.faces) // _FACES_A_PIECE)

    def nothing(self) -> Mask:
        return np.zeros(len(self.faces), bool)


def find_spikes(surface: Surface) -> Mask:
    """Find the faces that run out to a stray vertex. A long spike can hold most of the area, so area cannot tell."""
    if surface.faces.shape[1] != 3:
        return surface.nothing()
    tip_corners, bases, lengths = _needles(surface)
    is_tip = tip_corners[:, None] == np.arange(3)
    taking_part = (surface.weights > 0)[:, None]
    in_body = np.zeros(len(surface.positions), bool)
    in_body[surface.faces[~is_tip & taking_part]] = True
    low, high = surface.positions[in_body].min(axis=0), surface.positions[in_body].max(axis=0)

    needles = np.flatnonzero((is_tip & taking_part).any(axis=1))
    tips = surface.positions[surface.faces[needles, tip_corners[needles]]]
    sticks_out = np.maximum(low - tips, tips - high).max(axis=1) > _STICKS_OUT * (high - low).max()
    needles, tips = needles[sticks_out], tips[sticks_out]
    # A cone is needles too, but the ring that they stand on is wide.
    _, same_tip = np.unique(tips, axis=0, return_inverse=True)
    ring = np.bincount(same_tip, bases[needles])[same_tip]
    spikes = surface.nothing()
    spikes[needles] = (ring < lengths[needles]) & (ring < np.linalg.norm(high - low))
    return spikes | _at_far_vertices(surface, tip_corners >= 0)


def _at_far_vertices(surface: Surface, is_needle: Mask) -> Mask:
    """Find the needles at two or three neighbours that strayed together, and so are each other's base."""
    used = surface.positions[surface.used]
    if len(used) < _MANY_VERTICES:
        return surface.nothing()
    middle = np.median(used, axis=0)
    radii = np.linalg.norm(used - middle, axis=1)
    # A file may repeat a vertex for each of its faces.
    outermost = np.unique(used[np.argpartition(radii, -_MANY_VERTICES)[-_MANY_VERTICES:]], axis=0)
    far = np.sort(np.linalg.norm(outermost - middle, axis=1))[::-1][: _MOST_STRAYS + 1]
    gaps = np.flatnonzero(far[:-1] > _TAIL_WIDENS * far[1:])
    if not len(gaps):
        return surface.nothing()
    strayed = (np.linalg.norm(surface.positions - middle, axis=1) > _GAP * far[gaps[-1] + 1])[surface.faces]
    touched: Mask = strayed.any(axis=1) & (surface.weights > 0)
    # The tip of a cone is one far vertex too, but it has most of the faces.
    few = touched.sum() < 0.2 * np.count_nonzero(surface.weights)
    return touched if few and (is_needle | strayed.all(axis=1))[touched].all() else surface.nothing()


def _needles(surface: Surface) -> tuple[Indices, Floats, Floats]:
    """For each face: the corner at its tip, or -1 if it is no needle; its shortest side; and its middle side."""
    tips, bases, lengths = [], [], []
    for faces in surface.pieces():
        corners = surface.positions[faces]
        opposite_sides = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2)
        shortest, middle, _ = np.sort(opposite_sides, axis=1).T
        tips.append(np.where(middle > _NEEDLE * shortest, opposite_sides.argmin(axis=1), -1).astype(np.int8))
        bases.append(shortest.astype(np.float32))
        lengths.append(middle.astype(np.float32))
    return np.concatenate(tips), np.concatenate(bases), np.concatenate(lengths)


def find_specks(surface: Surface) -> Mask:
    """Find what lies beyond the first empty shell that has next to nothing beyond it.

    That is under 1% of the surface, times the square of how much it would widen the frame, up to a limit.
    An attached part leaves no shell empty, so no connectivity is needed.
    """
    nearest, farthest = _distances(surface, np.median(surface.sample(), axis=0))
    inner, outer = (np.log2(np.maximum(side / (farthest.max() or 1), 2.0**-100)) for side in (nearest, farthest))
    inner, outer = ((np.array([inner, outer]) - inner.min()) * _STEPS_A_DOUBLING).astype(np.int16)
    taking_part = surface.weights > 0

    farthest = np.full(outer.max() + 1, -1)
    np.maximum.at(farthest, inner[taking_part], outer[taking_part])
    starting = np.bincount(inner, surface.weights, len(farthest))
    share_beyond = np.cumsum(starting[::-1])[::-1] / surface.weights.sum()
    reached = np.append(-1, np.maximum.accumulate(farthest)[:-1])
    empty = np.arange(len(farthest)) - reached > np.log2(_GAP) * _STEPS_A_DOUBLING
    widening = 2.0 ** ((farthest.max() - reached) / _STEPS_A_DOUBLING)
    greatest_share = np.where(widening < _FAR_WIDENING, _MAX_SPECK_SHARE, _FAR_SHARE)
    gaps = empty & (share_beyond < np.minimum(_SPECK_SHARE * widening**2, greatest_share))
    return np.asarray(taking_part & (inner >= (gaps.argmax() if gaps.any() else len(gaps))))


def find_second_object(surface: Surface, specks: Mask) -> tuple[Floats, float] | None:
    """Return the middle and radius of the specks, if they are mostly one compact piece and not a mere crumb."""
    share = surface.weights[specks].sum() / surface.weights.sum()
    if share < _SPECK_SHARE / 2:
        return None
    _, main_radius = _ball_around(surface.without(specks).sample())
    middle, radius = _ball_around(surface.without(~specks).sample())
    return (middle, radius) if radius < 1.5 * main_radius else None


def _ball_around(points: Floats, share: float = 0.9) -> tuple[Floats, float]:
    """Return the middle of the points, and the radius within which this share of them lies."""
    middle = np.median(points, axis=0)
    return middle, float(np.quantile(np.linalg.norm(points - middle, axis=1), share))


def _distances(surface: Surface, middle: Floats) -> Floats:
    """(2, faces): no point of a face is nearer to `middle` than the first, or farther than the second."""
    bounds = []
    for faces in surface.pieces():
        corners = surface.positions[faces] - middle
        centres = corners.mean(axis=1)
        # Not its nearest corner: a long face may pass right through the middle.
        nearest = np.linalg.norm(centres, axis=1) - np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
        bounds.append(np.array([nearest, np.linalg.norm(corners, axis=2).max(axis=1)], np.float32))
    return np.concatenate(bounds, axis=1)


@dataclass(frozen=True)
class Ground:
    """`upward` is its normal on the object's side. One that is no mere `sheet` may be the object, as a plate is."""

    faces: Mask
    upward: Floats
    sheet: bool


def find_ground(surface: Surface) -> Ground | None:
    """Find a flat ground that is far wider than what stands on it.

    A slab counts only below the rest, since a table top or a door is the object itself. A sheet counts at any angle.
    """
    points = surface.sample()
    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    radius, rim = radii.max(), points[radii >= np.quantile(radii, 1 - _GROUND_SHARE)]
    origin, normal = _plane_through(rim)
    bottom, top = np.quantile((rim - origin) @ normal, [0.05, 0.95])
    thickness = top - bottom
    if thickness > _SLAB * radius:
        return _find_floor_and_walls(surface, points, radius)
    heights = (surface.positions - origin) @ normal - (bottom + top) / 2
    ground = (np.abs(heights) <= 1.5 * thickness + 1e-4 * radius)[surface.faces].all(axis=1) & (surface.weights > 0)
    standing = _narrow_rest(surface, ground, radius)
    if standing is None:
        return _find_floor_and_walls(surface, points, radius)

    upward = normal if (np.median(standing, axis=0) - origin) @ normal >= 0 else -normal
    on_one_side = np.mean((standing - origin) @ upward > 0) > 0.8
    sheet = bool(thickness < _SHEET * radius)
    below = on_one_side and upward[2] > _LEVEL
    return Ground(ground, upward, sheet) if sheet or below else None


def _narrow_rest(surface: Surface, ground: Mask, radius: float) -> Floats | None:
    """Return points of what stands on `ground`, if that is an object of its own and far narrower than `radius`."""
    share = surface.weights[ground].sum() / surface.weights.sum()
    # Or a rug would give way to a crumb on it.
    rest_matters = 1 - share >= _LEAST_ON_GROUND or 2 * ground.sum() < np.count_nonzero(surface.weights)
    rest = surface.without(ground)
    if share < _GROUND_SHARE or not rest_matters or rest is surface:
        return None
    standing = rest.sample()
    _, standing_radius = _ball_around(standing, 0.97)
    return standing if _GROUND_WIDENS * standing_radius < radius else None


def _find_floor_and_walls(surface: Surface, points: Floats, radius: float) -> Ground | None:
    """Find two or three sheets that form an open corner around the object, as a photographer's backdrop does."""
    tolerance = _SHEET * radius
    planes = _large_planes(surface, points, tolerance)
    if not 2 <= len(planes) <= _MOST_WALLS:
        return None
    backdrop = surface.nothing()
    for origin, normal in planes:
        backdrop |= (np.abs((surface.positions - origin) @ normal) <= tolerance)[surface.faces].all(axis=1)
    backdrop &= surface.weights > 0
    standing = _narrow_rest(surface, backdrop, radius)
    if standing is None:
        return None

    middle, opening = np.median(standing, axis=0), np.zeros(3)
    for origin, normal in planes:
        inward = normal if (middle - origin) @ normal >= 0 else -normal
        # ViewGrids that cross are foliage, and those that bend away from the rest are a roof.
        if np.mean((points - origin) @ inward >= -tolerance) < 0.9:
            return None
        opening += inward
    length = np.linalg.norm(opening)
    return Ground(backdrop, opening / length, sheet=True) if length > _OPEN_CORNER else None


def _large_planes(surface: Surface, points: Floats, tolerance: float) -> list[tuple[Floats, Floats]]:
    """Return a point and the normal of each plane that holds a large share of the points."""
    if surface.faces.shape[1] != 3:
        return []
    planes = []
    unclaimed = np.ones(len(points), bool)
    for first, second, third in surface.spread_corners(_PLANES_TRIED).astype(float):
        normal = np.cross(second - first, third - first)
        if not normal.any():
            continue
        normal /= np.linalg.norm(normal)
        in_plane = unclaimed & (np.abs((points - first) @ normal) <= tolerance)
        if in_plane.mean() >= _WALL_SHARE:
            planes.append((first, normal))
            unclaimed &= ~in_plane
    return planes


def _plane_through(points: Floats) -> tuple[Floats, Floats]:
    """Return a point and the normal of the plane that fits most of the points."""
    fitted = points
    for _ in range(3):
        origin = fitted.mean(axis=0)
        normal = np.linalg.eigh((fitted - origin).T @ (fitted - origin))[1][:, 0]
        errors = np.abs((points - origin) @ normal)
        fitted = points[errors <= np.quantile(errors, 0.9)]
    return origin, normal


def find_tails(surface: Surface) -> Mask:
    """Find thin attached parts, such as a wire or a spike of many faces, that reach far beyond the rest."""
    if surface.faces.shape[1] != 3:
        return surface.nothing()
    points = surface.sample()
    radii = np.linalg.norm(surface.positions - np.median(points, axis=0), axis=1)
    farthest = radii[surface.used].max()
    for share in _TAIL_SHARES:
        _, core = _ball_around(points, 1 - share)
        if farthest < _TAIL_WIDENS * core:
            break
        tails: Mask = (radii > _TAIL_MARGIN * core)[surface.faces].any(axis=1) & (surface.weights > 0)
        if surface.weights[tails].sum() / (farthest - core) < _TAIL_GIRTH * core:
            return tails
    return surface.nothing()
