"""Finding the rotation, shift and scale that take one set of points onto another, from any starting pose."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from judge3d.core.geometry import Floats, Indices

QUARTER_TURNS = Rotation.create_group("O").as_matrix().round()
_ROUNDS = ((160, 6, 12), (768, 15, 3), (4096, 30, 1))
"""For each round of ICP: how many points it moves, its steps, and how many of its best poses go on."""
_CLEARLY_BETTER = 0.95
"""Another pose must beat the given one by this factor, so that a symmetric shape is not turned for nothing."""
_SPINS = 18
_NEAR_SHARE = 0.1


@dataclass(frozen=True)
class Poses:
    """Pose k takes x to `scales[k]` `rotations[k]` x + `shifts[k]`."""

    rotations: Floats
    scales: Floats
    shifts: Floats

    def forward(self, points: Floats) -> Floats:
        """(poses, points, 3)."""
        return np.asarray(self.scales[:, None, None] * points @ self.rotations.swapaxes(1, 2) + self.shifts[:, None])

    def backward(self, points: Floats) -> Floats:
        return np.asarray((points - self.shifts[:, None]) @ self.rotations / self.scales[:, None, None])

    def only(self, chosen: Indices) -> "Poses":
        return Poses(self.rotations[chosen], self.scales[chosen], self.shifts[chosen])


def register(source: Floats, target: Floats, *, scale: bool) -> tuple[Floats, float, Floats]:
    """Return the rotation, scale and shift that best fit `source` to `target`. Both are (n, 3), in random order.

    ICP finds only the nearest fit, so it starts from many poses, and the best go on with more points.
    """
    source_core, target_core = _without_strays(source), _without_strays(target)
    source_middle, target_middle = source_core.mean(axis=0), target_core.mean(axis=0)
    source, source_core = source - source_middle, source_core - source_middle
    target, target_core = target - target_middle, target_core - target_middle
    source_radius, target_radius = (np.linalg.norm(core, axis=1).mean() for core in (source_core, target_core))
    rotations = _starting_rotations(source_core, target_core)
    scales = np.full(len(rotations), target_radius / source_radius if scale else 1.0)
    poses = Poses(rotations, scales, np.zeros((len(rotations), 3)))
    trees = KDTree(source), KDTree(target)
    for count, steps, kept in _ROUNDS:
        for _ in range(steps):
            poses, errors = _step(poses, trees, count, scale, _NEAR_SHARE * target_radius)
        # The given pose is first, and always goes on.
        poses, errors = poses.only(chosen := np.append(0, 1 + np.argsort(errors[1:])[:kept])), errors[chosen]
    best = 1 if errors[1] < _CLEARLY_BETTER * errors[0] else 0
    rotation, factor = poses.rotations[best], float(poses.scales[best])
    return rotation, factor, target_middle + poses.shifts[best] - factor * rotation @ source_middle


def _without_strays(points: Floats) -> Floats:
    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    core = points[radii <= 1.5 * np.quantile(radii, 0.9)]
    return np.asarray(core if np.ptp(core, axis=0).any() else points)


def _starting_rotations(source: Floats, target: Floats) -> Floats:
    """The given pose, its quarter turns, and turns that match the principal axes in every way that they may match."""
    (_, source_axes), (spreads, target_axes) = map(_principal_axes, (source, target))
    # Where two spreads are alike, as for a mug, their axes may point anywhere around the third.
    odd_one = np.eye(3)[0 if spreads[1] - spreads[0] > spreads[2] - spreads[1] else 2]
    spins = Rotation.from_rotvec(np.outer(np.arange(_SPINS) * 2 * np.pi / _SPINS, odd_one)).as_matrix()
    upside_down = np.diag([-1.0, 1, -1])
    between_axes = np.concatenate([QUARTER_TURNS, spins, spins @ upside_down, Rotation.create_group("I").as_matrix()])
    return np.concatenate([np.eye(3)[None], QUARTER_TURNS, target_axes @ between_axes @ source_axes.T])


def _principal_axes(points: Floats) -> tuple[Floats, Floats]:
    """Return the rising spreads of centred points, and their axes as the columns of a rotation."""
    variances, axes = np.linalg.eigh(points.T @ points)
    return np.sqrt(variances.clip(0)), axes * np.sign(np.linalg.det(axes))


def _step(poses: Poses, trees: tuple[KDTree, KDTree], count: int, scale: bool, near: float) -> tuple[Poses, Floats]:
    """Take one step of ICP for every pose, and return the mean distances before it.

    Points are matched in both directions. With one, a shape that may be scaled would shrink into a corner of the other.
    A match much longer than `near` and than most others counts for little, so that a floater cannot pull the rest away.
    """
    source, target = trees[0].data, trees[1].data
    there, in_target = trees[1].query(poses.forward(source[:count]))
    back, in_source = trees[0].query(poses.backward(target[:count]))
    lengths = np.concatenate([there, poses.scales[:, None] * back], axis=1)
    errors = np.minimum(lengths, 5 * near).mean(axis=1)
    weights = 1 / (1 + (lengths / np.maximum(3 * np.median(lengths, axis=1, keepdims=True), near)) ** 2) ** 2
    weights = (weights / weights.sum(axis=1, keepdims=True))[..., None]

    moving = np.concatenate([np.broadcast_to(source[:count], (*in_target.shape, 3)), source[in_source]], axis=1)
    fixed = np.concatenate([target[in_target], np.broadcast_to(target[:count], (*in_source.shape, 3))], axis=1)
    moving_middle, fixed_middle = (weights * moving).sum(axis=1), (weights * fixed).sum(axis=1)
    moving, fixed = (
        np.sqrt(weights) * (moving - moving_middle[:, None]),
        np.sqrt(weights) * (fixed - fixed_middle[:, None]),
    )
    left, _, right = np.linalg.svd(fixed.swapaxes(1, 2) @ moving)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]  # never a mirror image
    rotations = left @ right
    scales = np.sqrt((fixed**2).sum(axis=(1, 2)) / (moving**2).sum(axis=(1, 2))) if scale else poses.scales
    shifts = fixed_middle - scales[:, None] * np.einsum("kij,kj->ki", rotations, moving_middle)
    return Poses(rotations, scales, shifts), errors
