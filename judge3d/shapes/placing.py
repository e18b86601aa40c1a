"""Putting a predicted shape into its reference's frame, and noticing where it is not."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from judge3d.core.geometry import Floats, S, moved
from judge3d.shapes.distances import chamfer
from judge3d.shapes.sampling import Cloud

_TURNS = Rotation.create_group("O").as_matrix().round()
_ROUGH, _FINE = 512, 4096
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
        return Cloud(self.of_points(cloud.points), np.array([corners.min(axis=0), corners.max(axis=0)]), normals)

    def of_shape(self, shape: S) -> S:
        return moved(shape, centre=self.centre, size=self.size, up=self.rotation)

    def followed_by(self, rotation: Floats, shift: Floats) -> "Placement":
        turned = rotation @ self.rotation
        return replace(self, centre=self.centre - self.size * shift @ turned, rotation=turned)


def placement(predicted: Cloud, reference: Cloud, *, separate: bool, icp: bool) -> Placement:
    """`separate` gives the prediction's box the centre and diagonal of the reference's. `icp` then moves it rigidly."""
    placed = Placement.scaling()
    if separate:
        size = predicted.diagonal / reference.diagonal
        placed = Placement(predicted.bounds.mean(axis=0) - size * reference.bounds.mean(axis=0), size, np.eye(3))
    if not icp:
        return placed
    from trimesh.registration import icp as closest_points

    # In the reference's unit frame, since trimesh's test for convergence is absolute.
    middle, unit = reference.points.mean(axis=0), reference.diagonal
    ours = placed.of_points(predicted.thinned(_FINE))
    start = ours.mean(axis=0)
    ours, theirs = (ours - start) / unit, (reference.thinned(_FINE) - middle) / unit
    fits = []
    for turn in (np.eye(3), _TURNS[_errors_by_turn(ours, theirs).argmin()]):
        matrix, fitted, _ = closest_points(
            ours @ turn.T, theirs, threshold=1e-9, max_iterations=100, reflection=False, scale=False
        )
        fits.append((chamfer(fitted, theirs), matrix[:3, :3] @ turn, matrix[:3, 3]))
    _, rotation, shift = min(fits, key=lambda fit: fit[0])
    return placed.followed_by(rotation, middle + unit * shift - rotation @ start)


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
    return np.array([chamfer(_few(ours) @ turn.T, _few(theirs)) for turn in _TURNS])


def _few(points: Floats) -> Floats:
    return points[:: max(1, len(points) // _ROUGH)]
