"""Putting a predicted shape into its reference's frame, and noticing where it is not."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from judge3d.core.geometry import UPRIGHT, Floats, Part, S, moved
from judge3d.shapes.distances import chamfer
from judge3d.shapes.registration import QUARTER_TURNS, register
from judge3d.shapes.sampling import Cloud

TO_UP_AXIS = {"+z": np.array(UPRIGHT["+y"], float), "+y": np.array(UPRIGHT["-y"], float)}
"""The rotations with which exporters convert between Y-up and Z-up formats, by the axis that ends up on top."""
_UNTURNED = np.eye(3)
_CONVERTED = 0.9
_ROUGH, _FINE, _ICP = 512, 4096, 8192
_FAR, _RESIZED, _TURNED = 0.2, 1.5, 0.5
_CLOSE_ENOUGH = 0.03


@dataclass(frozen=True)
class Placement:
    """Takes x to `rotation` (x - `centre`) / `size`."""

    centre: Floats
    size: float
    rotation: Floats

    @classmethod
    def scaling(cls, size: float = 1.0) -> "Placement":
        return cls(np.zeros(3), size, np.eye(3))

    def of_points(self, points: Floats) -> Floats:
        return np.asarray((points - self.centre) @ (self.rotation.T / self.size))

    def of_cloud(self, cloud: Cloud) -> Cloud:
        corners = self.of_points(np.array(list(product(*cloud.bounds.T))))
        normals = None if cloud.normals is None else cloud.normals @ self.rotation.T
        surface = cloud.surface and Part(self.of_points(cloud.surface.vertices), cloud.surface.faces)
        return Cloud(
            self.of_points(cloud.points), np.array([corners.min(axis=0), corners.max(axis=0)]), normals, surface
        )

    def of_shape(self, shape: S) -> S:
        return moved(shape, centre=self.centre, size=self.size, up=self.rotation)


def placement(predicted: Cloud, reference: Cloud, *, separate: bool, icp: bool, turn: Floats = _UNTURNED) -> Placement:
    """`separate` gives the prediction's box, after the `turn`, the centre and diagonal of the reference's.

    `icp` finds the rotation and shift that fit best, and with `separate` the scale too.
    """
    if icp:
        rotation, factor, shift = register(predicted.thinned(_ICP), reference.thinned(_ICP), scale=separate)
        return Placement(-shift @ rotation / factor, 1 / factor, rotation)
    if not separate:
        return Placement(np.zeros(3), 1.0, turn)
    size = predicted.diagonal / reference.diagonal
    return Placement(predicted.bounds.mean(axis=0) - size * reference.bounds.mean(axis=0) @ turn, size, turn)


def better_in_other_axes(predicted: Cloud, reference: Cloud, *, separate: bool) -> str | None:
    """Return the reference's up axis if the prediction plainly has the other of +y and +z up, and else None."""

    def error(turn: Floats) -> float:
        placed = placement(predicted, reference, separate=separate, icp=False, turn=turn)
        return chamfer(placed.of_points(predicted.thinned(_FINE)), reference.thinned(_FINE))

    least, up = min((error(turn), up) for up, turn in TO_UP_AXIS.items())
    return up if least < _CONVERTED * error(_UNTURNED) else None


def frame_mismatch(predicted: Cloud, reference: Cloud) -> str:
    """How the two plainly differ in place, size or turn; or nothing. Medians keep floaters from counting."""
    ours, theirs = (cloud.thinned(_FINE) / reference.diagonal for cloud in (predicted, reference))
    middles = [np.median(points, axis=0) for points in (ours, theirs)]
    radii = [np.median(np.linalg.norm(p - middle, axis=1)) for p, middle in zip((ours, theirs), middles, strict=True)]
    if max(radii) > _RESIZED * min(radii):
        return "size"
    if np.linalg.norm(ours.mean(axis=0) - theirs.mean(axis=0)) > _FAR < np.linalg.norm(middles[0] - middles[1]):
        return "place"
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    as_given = chamfer(_few(ours), _few(theirs))
    turned = as_given > _CLOSE_ENOUGH and _errors_by_turn(ours, theirs).min() < _TURNED * as_given
    return "turn" if turned else ""


def _errors_by_turn(ours: Floats, theirs: Floats) -> Floats:
    return np.array([chamfer(_few(ours) @ turn.T, _few(theirs)) for turn in QUARTER_TURNS])


def _few(points: Floats) -> Floats:
    return points[:: max(1, len(points) // _ROUGH)]
