"""Where a protocol puts an asset: its centre and its size."""

import math
from dataclasses import dataclass

import numpy as np

from judge3d.core.cameras import DISTANCE
from judge3d.core.geometry import Camera, Floats, Mesh, Points, Solid, Splats, merged
from judge3d.core.protocols import RenderProtocol
from judge3d.core.settings import FOVS
from judge3d.render.outliers import Surface, find_ground, find_second_object, find_specks, find_spikes, find_tails

_WIDEST_VIEW = DISTANCE * math.sin(math.radians(max(FOVS) / 2))
_USUAL_STRAYS = 0.01
"""Clouds always have a few strays, so this share of one is left out with no flag."""
_NEARBY = math.cos(math.radians(50))
"""At least one of the 12 level-0 cameras is this near to any direction."""
_ONE_HALF = np.array([2, 1, 0]) / math.sqrt(5)


@dataclass(frozen=True)
class Overview:
    """A ball outside the frame that some views must hold: those whose cosine with `side` is at least `nearness`."""

    middle: Floats
    radius: float
    side: Floats
    nearness: float

    def distance_for(self, direction: Floats, fov: float) -> float:
        """Return how far from the origin a camera must be, or 0 if it need not hold the ball."""
        if direction @ self.side < self.nearness:
            return 0.0
        along = float(self.middle @ direction)
        aside = float(np.linalg.norm(self.middle - along * direction))
        return along + (aside + self.radius) / math.tan(math.radians(fov / 2))


@dataclass(frozen=True)
class Framing:
    """With `centre` at the origin and `size` as the unit, the asset lies within [-1, 1], and within `radius` for a
    turntable. `flags` say what was left outside, and `overviews` what the widest cameras step back for."""

    centre: Floats
    size: float
    radius: float
    flags: tuple[str, ...] = ()
    overviews: tuple[Overview, ...] = ()

    def adjusted(self, camera: Camera) -> Camera:
        if not self.overviews or camera.fov < max(FOVS):
            return camera
        distance = float(np.linalg.norm(camera.position))
        direction = np.array(camera.position) / distance
        needed = max(overview.distance_for(direction, camera.fov) for overview in self.overviews)
        x, y, z = (direction * needed).tolist()
        return Camera((x, y, z), camera.fov) if needed > distance else camera


def framing_of(shape: Solid, protocol: RenderProtocol) -> Framing:
    surface = _surface(shape)
    if protocol.centre == "surface":
        return _framing_of_main_body(surface, 0 if isinstance(shape, Mesh) else _USUAL_STRAYS)
    used = np.zeros(len(surface.positions), bool)
    used[surface.faces] = True
    centre = surface.positions[used].mean(axis=0)
    size, radius = _extent(surface, used, centre)
    return Framing(centre, size, radius / size)


def _framing_of_main_body(body: Surface, unflagged_share: float) -> Framing:
    flags = []

    def leave_out(faces: np.ndarray, flag: str) -> None:
        nonlocal body
        before, body = body, body.without(faces)
        if body is not before and before.weights[faces].sum() > unflagged_share * before.weights.sum():
            flags.append(flag)

    leave_out(find_spikes(body), "spike_not_framed")
    specks = find_specks(body)
    with_ground = body.without(specks)
    ground = find_ground(with_ground)
    if ground:
        leave_out(ground.faces, "ground_not_framed")
        specks = find_specks(body)
    second_object = find_second_object(body, specks)
    leave_out(specks, "speck_not_framed")
    leave_out(find_tails(body), "spike_not_framed")

    used = body.used
    # A face's share goes to its corners, which gives the centroid of the surface.
    shares = sum(np.bincount(corner, body.weights, len(used)) for corner in body.faces.T)
    centre = np.average(body.positions, axis=0, weights=shares)
    size, radius = _extent(body, used, centre)
    size = max(size, radius / _WIDEST_VIEW)  # or a box would lose its corners even in the widest view
    overviews = []
    if second_object:
        middle = (second_object[0] - centre) / size
        # With room around it, or it would hide the main object.
        overviews.append(Overview(middle, 3 * second_object[1] / size, middle / np.linalg.norm(middle), _NEARBY))
    if ground:
        _, whole_radius = _extent(with_ground, with_ground.used, centre)
        # A slab may be the object itself, so half of the widest views and the turntable hold all of it.
        side, nearness = (ground.upward, _NEARBY) if ground.sheet else (_ONE_HALF, 0.0)
        overviews.append(Overview(np.zeros(3), 1.2 * whole_radius / size, side, nearness))
        radius = radius if ground.sheet else whole_radius
    return Framing(centre, size, radius / size, tuple(dict.fromkeys(flags)), tuple(overviews))


def _extent(surface: Surface, used: np.ndarray, centre: Floats) -> tuple[float, float]:
    """Return the largest coordinate and the largest distance, both from `centre`."""
    offsets = surface.positions[used] - centre
    reach = surface.reach if isinstance(surface.reach, float) else surface.reach[used]
    return float((np.abs(offsets).max(axis=1) + reach).max()), float((np.linalg.norm(offsets, axis=1) + reach).max())


def _surface(shape: Solid) -> Surface:
    if isinstance(shape, Mesh):
        surface = merged(shape)
        return Surface(surface.vertices, surface.faces, np.concatenate([part.areas() for part in shape.parts]))
    alone = np.arange(len(shape.positions))[:, None]
    if isinstance(shape, Points):
        return Surface(shape.positions, alone, np.ones(len(alone)))
    assert isinstance(shape, Splats)
    # A few huge, faint splats are haze: their size counts for no more than an ordinary one's.
    widths = np.linalg.norm(shape.axes, axis=1).max(axis=1)
    widths = np.minimum(widths, np.quantile(widths[widths > 0], 0.9))
    return Surface(shape.positions, alone, shape.colours[:, 3] * widths**2, widths)
