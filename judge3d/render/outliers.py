"""Finding the parts of an asset that would shrink it to a dot if the frame had to hold them.

There are four kinds:

- A spike is a few faces that run out to a stray vertex.
- A speck is a small piece that floats apart from the rest.
- A tail is a long, thin part that is attached to the rest, such as a wire.
- The ground is a wide floor under the object, or a backdrop around it.

The finders mark such parts with one Boolean for each face. The parts are left out of the framing only, and are still
drawn wherever they are in view.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from judge3d.core.geometry import Floats, Indices

Mask = NDArray[np.bool_]

_SAMPLE_SIZE = 20_001
_FACES_PER_CHUNK = 2**18

_NEEDLE_RATIO = 3.0
"""A face is a needle if its two longer sides are over this many times as long as its shortest."""
_STICKS_OUT_SHARE = 0.1
"""A spike's tip lies outside the bounding box of the rest by at least this share of the box's longest side."""
_MAX_STRAY_VERTICES = 3
_OUTER_VERTICES = 64
"""Stray vertices are sought among this many of the outermost ones. A mesh with fewer vertices is not searched."""

_GAP_RATIO = 1.2
"""An empty shell around the middle is a gap if its outer radius is over this many times its inner radius."""
_SHELLS_PER_DOUBLING = 64
_SPECK_SHARE = 0.01
_MAX_SPECK_SHARE = 0.05
_FAR_WIDENING = 4.0
_MAX_FAR_SPECK_SHARE = 0.25
"""A piece that would widen the frame `_FAR_WIDENING` times or more may hold this share of the surface."""

_MIN_GROUND_SHARE = 0.4
_MIN_GROUND_WIDENING = 2.0
"""A ground's radius is over this many times that of the object on it."""
_MAX_SLAB_THICKNESS = 0.1
"""A level ground may be this thick, as a share of its radius."""
_MAX_PLANE_THICKNESS = 0.002
"""A backdrop at any other angle may be this thick, as a share of its radius."""
_LEVEL_COSINE = np.cos(np.radians(20))
_MIN_OBJECT_SHARE = 0.005
_MIN_PLANE_SHARE = 0.1
_MAX_BACKDROP_PLANES = 3
_PLANES_TRIED = 32
_OPEN_CORNER_LENGTH = 1.2
"""The sum of a backdrop's normals is longer than this. A right angle gives 1.41, and a tent or a sandwich 1 or less."""

_TAIL_SHARES = (0.2, 0.1, 0.03)
_MIN_TAIL_WIDENING = 2.0
"""A tail or a stray vertex reaches at least this many times as far as the rest."""
_TAIL_MARGIN = 1.15
_MAX_TAIL_GIRTH = 0.1
"""A tail's circumference is under this share of the body's radius. A tree's trunk is thicker."""


@dataclass(frozen=True)
class Surface:
    """A mesh, point cloud or set of splats in one form, as weighted faces.

    Attributes:
        positions: The (n, 3) positions of the vertices or points.
        faces: Indices into `positions`. They are (m, 3) for triangles, and (m, 1) for points, as faces of one corner.
        weights: The (m,) weights of the faces, such as their areas. A face of weight 0 is left out.
        reach: How far each point extends around its position, as one number or an (n,) array.
    """

    positions: Floats
    faces: Indices
    weights: Floats
    reach: Floats | float = 0.0

    @property
    def has_triangles(self) -> bool:
        return bool(self.faces.shape[1] == 3)

    @property
    def included(self) -> Mask:
        """Return the (m,) mask of the faces that are not left out."""
        return self.weights > 0

    @property
    def used(self) -> Mask:
        """Return the (n,) mask of the positions that are corners of an included face."""
        used = np.zeros(len(self.positions), bool)
        used[self.faces[self.included]] = True
        return used

    def without(self, faces: Mask) -> "Surface":
        """Return the surface without these faces, or itself if there are none or if nothing would remain to frame."""
        if not faces.any():
            return self
        rest = replace(self, weights=np.where(faces, 0, self.weights))
        corners = rest.positions[rest.used]
        if len(corners) and np.ptp(corners, axis=0).any():
            return rest
        return self

    def spread_corners(self, count: int) -> Floats:
        """Return the (count, corners, 3) corners of `count` faces that are spread evenly by weight."""
        cumulative_weights = np.cumsum(self.weights)
        chosen = np.searchsorted(cumulative_weights, (np.arange(count) + 0.5) / count * cumulative_weights[-1])
        return np.asarray(self.positions[self.faces[chosen]])

    def sample(self) -> Floats:
        """Return (points, 3) points on the surface, spread by weight. They are the same on every call."""
        barycentric = np.random.default_rng(0).dirichlet(np.ones(self.faces.shape[1]), _SAMPLE_SIZE)
        return np.asarray(np.einsum("nc,ncx->nx", barycentric, self.spread_corners(_SAMPLE_SIZE)))

    def face_chunks(self) -> list[Indices]:
        """Return the faces in chunks, because all corners of ten million faces at once would take gigabytes."""
        return np.array_split(self.faces, 1 + len(self.faces) // _FACES_PER_CHUNK)

    def no_faces(self) -> Mask:
        """Return an (m,) mask that marks no face."""
        return np.zeros(len(self.faces), bool)


@dataclass(frozen=True)
class Ball:
    """A ball with a (3,) middle and a radius."""

    middle: Floats
    radius: float


@dataclass(frozen=True)
class Ground:
    """A floor or a backdrop.

    Attributes:
        faces: The (m,) mask of its faces.
        upward: Its (3,) unit normal, on the side where the object stands.
        is_thin: Whether it has next to no thickness. A thicker ground is a slab, and may be the object, as a plate is.
    """

    faces: Mask
    upward: Floats
    is_thin: bool


@dataclass(frozen=True)
class _Plane:
    """A plane through the (3,) point `origin`, with a (3,) unit normal."""

    origin: Floats
    normal: Floats

    def heights(self, points: Floats) -> Floats:
        """Return the signed distance of each point from the plane."""
        return (points - self.origin) @ self.normal

    def facing(self, point: Floats) -> "_Plane":
        """Return the same plane, with its normal on the side of `point`."""
        if self.heights(point) >= 0:
            return self
        return _Plane(self.origin, -self.normal)


def find_spikes(surface: Surface) -> Mask:
    """Find the faces that run out to a stray vertex.

    They are recognised by their shape and not by their area, because a long spike can hold most of the area.
    """
    if not surface.has_triangles:
        return surface.no_faces()
    tip_corners, base_lengths, side_lengths = _needles(surface)
    is_tip = tip_corners[:, None] == np.arange(3)
    included = surface.included[:, None]
    in_body = np.zeros(len(surface.positions), bool)
    in_body[surface.faces[~is_tip & included]] = True
    body_low = surface.positions[in_body].min(axis=0)
    body_high = surface.positions[in_body].max(axis=0)

    needles = np.flatnonzero((is_tip & included).any(axis=1))
    tips = surface.positions[surface.faces[needles, tip_corners[needles]]]
    overhangs = np.maximum(body_low - tips, tips - body_high).max(axis=1)
    sticks_out = overhangs > _STICKS_OUT_SHARE * (body_high - body_low).max()
    needles = needles[sticks_out]
    tips = tips[sticks_out]

    # A cone is made of needles too, but their bases form a wide ring.
    _, tip_of_needle = np.unique(tips, axis=0, return_inverse=True)
    ring_lengths = np.bincount(tip_of_needle, base_lengths[needles])[tip_of_needle]
    spikes = surface.no_faces()
    spikes[needles] = (ring_lengths < side_lengths[needles]) & (ring_lengths < np.linalg.norm(body_high - body_low))
    return spikes | _faces_at_stray_vertices(surface, is_needle=tip_corners >= 0)


def _faces_at_stray_vertices(surface: Surface, is_needle: Mask) -> Mask:
    """Find the needles at two or three neighbouring vertices that strayed together, and so form each other's base."""
    vertices = surface.positions[surface.used]
    if len(vertices) < _OUTER_VERTICES:
        return surface.no_faces()
    middle = np.median(vertices, axis=0)
    radii = np.linalg.norm(vertices - middle, axis=1)
    outermost = vertices[np.argpartition(radii, -_OUTER_VERTICES)[-_OUTER_VERTICES:]]
    # A file may repeat a vertex for each of its faces.
    outermost = np.unique(outermost, axis=0)
    largest_radii = np.sort(np.linalg.norm(outermost - middle, axis=1))[::-1][: _MAX_STRAY_VERTICES + 1]
    jumps = np.flatnonzero(largest_radii[:-1] > _MIN_TAIL_WIDENING * largest_radii[1:])
    if not len(jumps):
        return surface.no_faces()

    body_radius = largest_radii[jumps[-1] + 1]
    is_stray = np.linalg.norm(surface.positions - middle, axis=1) > _GAP_RATIO * body_radius
    stray_corners = is_stray[surface.faces]
    touching: Mask = stray_corners.any(axis=1) & surface.included
    # The tip of a cone is one far vertex too, but most of the faces touch it.
    are_few = touching.sum() < 0.2 * np.count_nonzero(surface.weights)
    if are_few and (is_needle | stray_corners.all(axis=1))[touching].all():
        return touching
    return surface.no_faces()


def _needles(surface: Surface) -> tuple[Indices, Floats, Floats]:
    """Return three (m,) arrays that describe each face as a needle.

    They are the corner at its tip (-1 if it is no needle), the length of its shortest side, and the length of its
    second-shortest side.
    """
    tip_corners = []
    base_lengths = []
    side_lengths = []
    for faces in surface.face_chunks():
        corners = surface.positions[faces]
        opposite_sides = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2)
        shortest, second_shortest, _ = np.sort(opposite_sides, axis=1).T
        is_needle = second_shortest > _NEEDLE_RATIO * shortest
        tip_corners.append(np.where(is_needle, opposite_sides.argmin(axis=1), -1).astype(np.int8))
        base_lengths.append(shortest.astype(np.float32))
        side_lengths.append(second_shortest.astype(np.float32))
    return np.concatenate(tip_corners), np.concatenate(base_lengths), np.concatenate(side_lengths)


def find_specks(surface: Surface) -> Mask:
    """Find the small pieces that float apart from the rest.

    Space is cut into thin shells around the middle. The specks are all that lies beyond the first run of empty shells
    that has only a small share of the surface beyond it. That share is under 1%, times the square of how much the
    specks would widen the frame, up to a limit. An attached part leaves no shell empty, so connectivity is not needed.
    """
    inner_shells, outer_shells = _shells_of_faces(surface)
    included = surface.included
    shell_count = outer_shells.max() + 1

    # Each of these arrays has one entry for each shell.
    reach_of_faces_starting_here = np.full(shell_count, -1)
    np.maximum.at(reach_of_faces_starting_here, inner_shells[included], outer_shells[included])
    reach_of_faces_inside = np.append(-1, np.maximum.accumulate(reach_of_faces_starting_here)[:-1])
    weight_starting_here = np.bincount(inner_shells, surface.weights, shell_count)
    share_beyond = np.cumsum(weight_starting_here[::-1])[::-1] / surface.weights.sum()

    follows_gap = np.arange(shell_count) - reach_of_faces_inside > np.log2(_GAP_RATIO) * _SHELLS_PER_DOUBLING
    widening = 2.0 ** ((reach_of_faces_starting_here.max() - reach_of_faces_inside) / _SHELLS_PER_DOUBLING)
    share_limit = np.where(widening < _FAR_WIDENING, _MAX_SPECK_SHARE, _MAX_FAR_SPECK_SHARE)
    starts_specks = follows_gap & (share_beyond < np.minimum(_SPECK_SHARE * widening**2, share_limit))
    if not starts_specks.any():
        return surface.no_faces()
    return np.asarray(included & (inner_shells >= starts_specks.argmax()))


def _shells_of_faces(surface: Surface) -> tuple[Indices, Indices]:
    """Return the (m,) numbers of the innermost and the outermost shell that each face may touch.

    The shells surround the middle of the surface, and their radii grow by a constant factor.
    """
    bounds = _distance_bounds(surface, np.median(surface.sample(), axis=0))
    largest_distance = bounds[1].max() or 1
    log_bounds = np.log2(np.maximum(bounds / largest_distance, 2.0**-100))
    inner_shells, outer_shells = ((log_bounds - log_bounds[0].min()) * _SHELLS_PER_DOUBLING).astype(np.int16)
    return inner_shells, outer_shells


def _distance_bounds(surface: Surface, middle: Floats) -> Floats:
    """Return a (2, m) array with a lower and an upper bound on the distance from `middle` to any point of each face."""
    bounds = []
    for faces in surface.face_chunks():
        corners = surface.positions[faces] - middle
        centres = corners.mean(axis=1)
        # The nearest corner gives no lower bound, because a long face may pass right through the middle.
        face_radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
        nearest = np.linalg.norm(centres, axis=1) - face_radii
        farthest = np.linalg.norm(corners, axis=2).max(axis=1)
        bounds.append(np.array([nearest, farthest], np.float32))
    return np.concatenate(bounds, axis=1)


def find_second_object(surface: Surface, specks: Mask) -> Ball | None:
    """Return the ball around the specks if they are mostly one compact piece and more than a crumb, or else None."""
    speck_share = surface.weights[specks].sum() / surface.weights.sum()
    if speck_share < _SPECK_SHARE / 2:
        return None
    main_ball = _ball_around(surface.without(specks).sample())
    speck_ball = _ball_around(surface.without(~specks).sample())
    return speck_ball if speck_ball.radius < 1.5 * main_ball.radius else None


def _ball_around(points: Floats, share: float = 0.9) -> Ball:
    """Return the ball around the median of the (n, 3) points that holds this share of them."""
    middle = np.median(points, axis=0)
    return Ball(middle, float(np.quantile(np.linalg.norm(points - middle, axis=1), share)))


def find_ground(surface: Surface) -> Ground | None:
    """Find a flat ground that is far wider than what stands on it, or return None.

    A slab counts only if it is level and below the rest, since a table top or a door is the object itself. A thin
    plane counts at any angle.
    """
    points = surface.sample()
    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    radius = radii.max()
    rim = points[radii >= np.quantile(radii, 1 - _MIN_GROUND_SHARE)]
    plane = _fitted_plane(rim)
    bottom, top = np.quantile(plane.heights(rim), [0.05, 0.95])
    thickness = top - bottom
    if thickness > _MAX_SLAB_THICKNESS * radius:
        return _find_floor_and_walls(surface, points, radius)

    heights = plane.heights(surface.positions) - (bottom + top) / 2
    in_plane = np.abs(heights) <= 1.5 * thickness + 1e-4 * radius
    ground_faces = in_plane[surface.faces].all(axis=1) & surface.included
    object_points = _object_on(surface, ground_faces, radius)
    if object_points is None:
        return _find_floor_and_walls(surface, points, radius)

    plane = plane.facing(np.median(object_points, axis=0))
    is_thin = bool(thickness < _MAX_PLANE_THICKNESS * radius)
    object_is_on_one_side = np.mean(plane.heights(object_points) > 0) > 0.8
    is_below_object = object_is_on_one_side and plane.normal[2] > _LEVEL_COSINE
    if is_thin or is_below_object:
        return Ground(ground_faces, plane.normal, is_thin)
    return None


def _object_on(surface: Surface, ground_faces: Mask, radius: float) -> Floats | None:
    """Return a sample of what stands on the ground, or None unless it is a real object far narrower than `radius`."""
    ground_share = surface.weights[ground_faces].sum() / surface.weights.sum()
    # The object must have some of the area or most of the faces. Otherwise a crumb on a rug would replace the rug.
    object_has_area = 1 - ground_share >= _MIN_OBJECT_SHARE
    object_has_most_faces = 2 * ground_faces.sum() < np.count_nonzero(surface.weights)
    rest = surface.without(ground_faces)
    if ground_share < _MIN_GROUND_SHARE or not (object_has_area or object_has_most_faces) or rest is surface:
        return None
    object_points = rest.sample()
    object_radius = _ball_around(object_points, 0.97).radius
    return object_points if _MIN_GROUND_WIDENING * object_radius < radius else None


def _find_floor_and_walls(surface: Surface, points: Floats, radius: float) -> Ground | None:
    """Find two or three thin planes that form an open corner around the object, as a photographer's backdrop does."""
    tolerance = _MAX_PLANE_THICKNESS * radius
    planes = _large_planes(surface, points, tolerance)
    if not 2 <= len(planes) <= _MAX_BACKDROP_PLANES:
        return None
    backdrop = surface.no_faces()
    for plane in planes:
        in_plane = np.abs(plane.heights(surface.positions)) <= tolerance
        backdrop |= in_plane[surface.faces].all(axis=1)
    backdrop &= surface.included
    object_points = _object_on(surface, backdrop, radius)
    if object_points is None:
        return None

    object_middle = np.median(object_points, axis=0)
    normal_sum = np.zeros(3)
    for plane in planes:
        inward = plane.facing(object_middle)
        # Planes that cross each other are foliage, and planes that bend away from the object are a roof.
        if np.mean(inward.heights(points) >= -tolerance) < 0.9:
            return None
        normal_sum += inward.normal
    length = np.linalg.norm(normal_sum)
    return Ground(backdrop, normal_sum / length, is_thin=True) if length > _OPEN_CORNER_LENGTH else None


def _large_planes(surface: Surface, points: Floats, tolerance: float) -> list[_Plane]:
    """Return the planes of faces that each hold a large share of the (n, 3) points, to within `tolerance`."""
    if not surface.has_triangles:
        return []
    planes = []
    unclaimed = np.ones(len(points), bool)
    for first, second, third in surface.spread_corners(_PLANES_TRIED).astype(float):
        normal = np.cross(second - first, third - first)
        if not normal.any():
            continue
        plane = _Plane(first, normal / np.linalg.norm(normal))
        in_plane = unclaimed & (np.abs(plane.heights(points)) <= tolerance)
        if in_plane.mean() >= _MIN_PLANE_SHARE:
            planes.append(plane)
            unclaimed &= ~in_plane
    return planes


def _fitted_plane(points: Floats) -> _Plane:
    """Return the plane that fits most of the (n, 3) points. Each refit ignores the tenth that fit worst."""
    inliers = points
    for _ in range(3):
        origin = inliers.mean(axis=0)
        axes = np.linalg.eigh((inliers - origin).T @ (inliers - origin)).eigenvectors
        plane = _Plane(origin, axes[:, 0])
        errors = np.abs(plane.heights(points))
        inliers = points[errors <= np.quantile(errors, 0.9)]
    return plane


def find_tails(surface: Surface) -> Mask:
    """Find thin attached parts, such as a wire or a spike of many faces, that reach far beyond the rest."""
    if not surface.has_triangles:
        return surface.no_faces()
    points = surface.sample()
    radii = np.linalg.norm(surface.positions - np.median(points, axis=0), axis=1)
    largest_radius = radii[surface.used].max()
    for tail_share in _TAIL_SHARES:
        body_radius = _ball_around(points, 1 - tail_share).radius
        if largest_radius < _MIN_TAIL_WIDENING * body_radius:
            break
        outside_body = radii > _TAIL_MARGIN * body_radius
        tails: Mask = outside_body[surface.faces].any(axis=1) & surface.included
        girth = surface.weights[tails].sum() / (largest_radius - body_radius)
        if girth < _MAX_TAIL_GIRTH * body_radius:
            return tails
    return surface.no_faces()
