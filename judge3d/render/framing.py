"""Where a protocol puts an asset: its centre and its size."""

import math
from dataclasses import dataclass

import numpy as np

from judge3d.core.geometry import Floats, Indices, Mesh, Points, Solid, Splats, whole
from judge3d.core.settings import FOVS
from judge3d.protocols import RenderProtocol
from judge3d.views import DISTANCE

# What lies beyond a gap is specks if it has under 1% of the surface, times the square of how much it would widen
# the frame, and under 5% in any case. So a small second object nearby stays in the frame, and a far floater does not.
_SPECK_SHARE, _MAX_SPECK_SHARE = 0.01, 0.05
_GAP = 1.2
_WIDEST_VIEW = DISTANCE * math.sin(math.radians(max(FOVS) / 2))
_STEPS_A_DOUBLING = 64
_SAMPLE = 20_001


@dataclass(frozen=True)
class Framing:
    """With `centre` at the origin and `size` as the unit, the asset lies within [-1, 1] and within `radius`."""

    centre: Floats
    size: float
    radius: float
    has_specks: bool = False


@dataclass(frozen=True)
class _Surface:
    """Faces, or points as faces of one corner. `reach` is how far a point extends around its position."""

    positions: Floats
    faces: Indices
    weights: Floats
    reach: Floats | float = 0.0


def framing_of(shape: Solid, protocol: RenderProtocol) -> Framing:
    surface = _surface(shape)
    if protocol.centre == "vertices":
        body = np.ones(len(surface.faces), bool)
        used = _used(surface, body)
        centre = surface.positions[used].mean(axis=0)
    else:
        body = _without_specks(surface)
        used = _used(surface, body)
        # A face's share goes to its corners, which gives the centroid of the surface.
        shares = sum(np.bincount(corner, surface.weights * body, len(used)) for corner in surface.faces.T)
        centre = np.average(surface.positions, axis=0, weights=shares)
    offsets = surface.positions[used] - centre
    reach = surface.reach if isinstance(surface.reach, float) else surface.reach[used]
    size = float((np.abs(offsets).max(axis=1) + reach).max())
    radius = float((np.linalg.norm(offsets, axis=1) + reach).max())
    if protocol.centre == "surface":  # or a box would lose its corners even in the widest view
        size = max(size, radius / _WIDEST_VIEW)
    # Clouds always have a few strays, which are no news.
    left_out = surface.weights[~body].sum() / surface.weights.sum()
    return Framing(centre, size, radius / size, bool(left_out > (0 if isinstance(shape, Mesh) else _SPECK_SHARE)))


def _surface(shape: Solid) -> _Surface:
    if isinstance(shape, Mesh):
        surface = whole(shape)
        return _Surface(surface.vertices, surface.faces, np.concatenate([part.areas() for part in shape.parts]))
    alone = np.arange(len(shape.positions))[:, None]
    if isinstance(shape, Points):
        return _Surface(shape.positions, alone, np.ones(len(alone)))
    assert isinstance(shape, Splats)
    # A few huge, faint splats are haze: their size counts for no more than an ordinary one's.
    widths = np.linalg.norm(shape.axes, axis=1).max(axis=1)
    widths = np.minimum(widths, np.quantile(widths[widths > 0], 0.9))
    return _Surface(shape.positions, alone, shape.colours[:, 3] * widths**2, widths)


def _used(surface: _Surface, faces: np.ndarray) -> np.ndarray:
    used = np.zeros(len(surface.positions), bool)
    used[surface.faces[faces]] = True
    return used


def _distances(surface: _Surface, middle: Floats) -> Floats:
    """(2, faces): no point of a face is nearer to `middle` than the first, or farther than the second."""
    bounds = []
    for faces in np.array_split(surface.faces, 1 + len(surface.faces) // 2**18):
        corners = surface.positions[faces] - middle
        centres = corners.mean(axis=1)
        # Not its nearest corner: a long face may pass right through the middle.
        nearest = np.linalg.norm(centres, axis=1) - np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
        bounds.append(np.array([nearest, np.linalg.norm(corners, axis=2).max(axis=1)], np.float32))
    return np.concatenate(bounds, axis=1)


def _without_specks(surface: _Surface) -> np.ndarray:
    """Which faces are the asset proper: all within the first empty shell that has next to nothing beyond it.

    A thin part that is attached, such as a mast, leaves no shell empty. So no connectivity is needed.
    """
    running = np.cumsum(surface.weights)
    sample = np.searchsorted(running, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * running[-1])
    middle = np.median(surface.positions[surface.faces[sample]].mean(axis=1), axis=0)
    nearest, farthest = _distances(surface, middle)
    inner, outer = (np.log2(np.maximum(side / (farthest.max() or 1), 2.0**-100)) for side in (nearest, farthest))
    inner, outer = ((np.array([inner, outer]) - inner.min()) * _STEPS_A_DOUBLING).astype(np.int16)
    solid = surface.weights > 0

    farthest = np.full(outer.max() + 1, -1)
    np.maximum.at(farthest, inner[solid], outer[solid])
    starting = np.bincount(inner, surface.weights, len(farthest))
    from_here_on = np.cumsum(starting[::-1])[::-1] / running[-1]
    reached = np.append(-1, np.maximum.accumulate(farthest)[:-1])
    widening = 2.0 ** ((farthest.max() - reached) / _STEPS_A_DOUBLING)
    slight = from_here_on < np.minimum(_SPECK_SHARE * widening**2, _MAX_SPECK_SHARE)
    gaps = slight & (np.arange(len(farthest)) - reached > np.log2(_GAP) * _STEPS_A_DOUBLING)
    body = solid & (inner < (gaps.argmax() if gaps.any() else len(gaps)))
    return np.asarray(body if np.ptp(surface.positions[_used(surface, body)], axis=0).any() else solid)
