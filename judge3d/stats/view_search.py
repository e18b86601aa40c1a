"""The best smoothed view of an asset, from a fraction of its frames.

The score is the maximum of a smoothed field, so most frames cannot change it. A Gaussian process over direction and
focal length is fitted to the frames scored so far. Fields drawn from it go through the protocol's own steps, and the
spread of their maxima is the uncertainty. The next frames are those that would tell most about those maxima.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from judge3d.core.cameras import DISTANCE, smooth, view_graph
from judge3d.core.geometry import Floats, Indices

VERSION = 1
BATCH = 6
_DRAWS = 256
_FIRST_VIEWS = 12
_FEWEST = 78
"""On a flat field the model is sure of itself long before it has seen the best region."""
POINTS = 0.2
"""The deviation at which a search stops."""
_SHARE = 0.012
"""Or this share of the deviation between the asset's own frames, so that a noisy scorer does not take them all."""
ERROR_FACTOR = 2.0
"""On real assets, the error is about this many of the model's own deviations."""
_PRIOR_WIDTH = 1.0
_KNEE, _BEND = 0.85, 4.0
"""Scores below this quantile are pressed together, this strongly."""
_ZOOM_STEP = 0.25


@dataclass(frozen=True)
class Estimate:
    """`frames` are places in the flattened (views, focals) table. `value` and `deviation` are on the scores' scale."""

    frames: Indices
    scores: Floats
    smoothed: Floats
    value: float
    deviation: float


@dataclass(frozen=True)
class _Patterns:
    """Ways in which frames may resemble each other. Each is the product of a kernel on views and one on focals.

    An asset's own scores decide how much of each it has; `shares` is the guess before any are seen.
    """

    views: Floats
    focals: Floats
    shares: Floats
    draws: Floats
    """(patterns, frames, draws): the same for every asset, which makes a search repeatable."""

    def between(self, rows: Indices, columns: Indices) -> Floats:
        """(patterns, rows, columns)."""
        (view, focal), (other_view, other_focal) = (np.divmod(side, self.focals.shape[1]) for side in (rows, columns))
        return np.asarray(self.views[:, view[:, None], other_view] * self.focals[:, focal[:, None], other_focal])

    def times(self, weights: Floats, fields: Floats) -> Floats:
        """The covariance of all frames times (frames, n), without forming it."""
        tables = fields.reshape(self.views.shape[1], self.focals.shape[1], -1)
        kernels = zip(weights, self.views, self.focals, strict=True)
        return np.asarray(sum(weight * _product(views, focals, tables) for weight, views, focals in kernels))


def _product(views: Floats, focals: Floats, tables: Floats) -> Floats:
    return (views @ (focals @ tables).reshape(len(views), -1)).reshape(len(views) * len(focals), -1)


@lru_cache(maxsize=2)
def _patterns(level: int, fovs: tuple[float, ...]) -> _Patterns:
    directions = np.array([position for _, position in view_graph(level).nodes(data="position")]) / DISTANCE
    zoom = np.log(np.tan(np.radians(fovs) / 2)) / _ZOOM_STEP
    zooms = np.abs(zoom[:, None] - zoom)

    def near(reach: float, mirror: tuple[int, int, int] | None = None) -> Floats:
        """Views within about `reach` radians look alike, and with a `mirror`, so do their mirror images."""
        images = [directions] if mirror is None else [directions, directions * mirror]
        apart = (np.linalg.norm(directions[:, None] - image, axis=2) for image in images)
        return np.asarray(sum(np.exp(-distance / reach) for distance in apart))

    heights = np.arcsin(directions[:, 2].clip(-1, 1))
    everywhere, alone = np.ones((len(directions),) * 2), np.eye(len(directions))
    table = [
        (0.50, everywhere, np.exp(-zooms / 4)),
        (0.15, np.exp(-np.abs(heights[:, None] - heights) / 0.8), np.exp(-zooms / 8)),
        (0.20, near(0.8), np.exp(-zooms / 12)),
        (0.08, near(0.6), np.exp(-zooms / 1.5)),
        (0.05, near(0.6, (-1, 1, 1)), np.exp(-zooms / 6)),
        (0.05, near(0.6, (1, -1, 1)), np.exp(-zooms / 6)),
        (0.03, alone, np.exp(-zooms / 4)),
        (0.03, alone, np.eye(len(fovs))),
    ]
    shares, views, focals = map(np.array, zip(*table, strict=True))
    noise = np.random.default_rng(0).standard_normal((len(table), len(directions), len(fovs), _DRAWS // 2))
    half = np.array([_product(_root(v), _root(f), own) for v, f, own in zip(views, focals, noise, strict=True)])
    return _Patterns(views, focals, shares, np.concatenate([half, -half], axis=2))


def _root(kernel: Floats) -> Floats:
    """The symmetric root: unlike a set of eigenvectors, it is the same in every build of NumPy."""
    values, vectors = np.linalg.eigh(kernel)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-9, values, 0)) @ vectors.T)


def best_region(score: Callable[[Indices], Floats], level: int, fovs: Sequence[float], point: float) -> Estimate:
    """`score` gives the scores of a batch of frames. `fovs` are in rising order. `point` is one, as a raw score."""
    graph = view_graph(level)
    shape = len(graph), len(fovs)
    every = np.arange(shape[0] * shape[1])
    smoothing = smooth(np.eye(len(graph)), graph)
    frames = every if len(every) <= _FEWEST else _first_frames(len(fovs))
    scores = score(frames)
    while len(frames) < len(every):
        model = _Model(_patterns(level, tuple(fovs)), frames, scores)
        fields = model.fields().reshape(*shape, -1)
        regions = smoothing @ fields.max(axis=1)
        maxima = regions.max(axis=0)
        if len(frames) >= _FEWEST and maxima.std() <= max(POINTS * point, _SHARE * model.spread):
            return Estimate(frames, scores, regions.mean(axis=1), float(maxima.mean()), float(maxima.std()))
        # How each draw's maximum moves with each frame: only a view's best focal, and only near the best view.
        best_focal = fields.argmax(axis=1)[:, None] == np.arange(len(fovs))[:, None]
        slopes = smoothing[regions.argmax(axis=0)].T[:, None] * best_focal
        batch = model.most_telling(slopes.reshape(len(every), -1), min(BATCH, len(every) - len(frames)))
        frames, scores = np.append(frames, batch), np.append(scores, score(batch))
    regions = smoothing @ scores[np.argsort(frames)].reshape(shape).max(axis=1)
    return Estimate(frames, scores, regions, float(regions.max()), 0.0)


def _first_frames(focals: int) -> Indices:
    """Each level-0 view, at focal lengths that go round so that all are tried."""
    views = np.arange(_FIRST_VIEWS)
    return views * focals + views % focals


class _Model:
    """The Gaussian process, given the scores so far."""

    def __init__(self, patterns: _Patterns, frames: Indices, scores: Floats) -> None:
        self._patterns, self._frames = patterns, frames
        self._knee, self.spread = float(np.quantile(scores, _KNEE)), float(scores.std()) or 1e-9
        # Poor frames are far more unlike each other than good ones, and would make the good seem uncertain.
        steps = (scores - self._knee) / self.spread
        bent = np.where(steps < 0, np.arcsinh(steps * _BEND) / _BEND, steps)
        self._centre, self._scores = bent.mean(), bent - bent.mean()
        every = np.arange(patterns.draws.shape[1])
        crossed = patterns.between(every, frames)
        self._weights = self._fitted(crossed[:, frames])
        self._cross = np.tensordot(self._weights, crossed, 1)
        self._gain = np.linalg.solve(self._cross[frames], self._cross.T).T

    def _fitted(self, kernels: Floats) -> Floats:
        """The patterns' most probable weights."""
        from scipy.optimize import minimize

        guess = np.log(self._patterns.shares)

        def cost(logs: Floats) -> tuple[float, Floats]:
            covariance = np.tensordot(np.exp(logs), kernels, 1)
            inverse = np.linalg.inv(covariance)
            solved, off = inverse @ self._scores, (logs - guess) / _PRIOR_WIDTH
            slopes = np.exp(logs) * np.tensordot(kernels, inverse - np.outer(solved, solved), 2)
            value = self._scores @ solved + np.linalg.slogdet(covariance)[1] + off @ off
            return float(value), slopes + 2 * off / _PRIOR_WIDTH

        return np.asarray(np.exp(minimize(cost, guess, jac=True, bounds=[(-12, 4)] * len(guess)).x))

    def fields(self) -> Floats:
        """(frames, draws): every frame's score as it may be. The scored ones are as they are."""
        free = np.tensordot(np.sqrt(self._weights), self._patterns.draws, 1)
        bent = self._centre + free + self._gain @ (self._scores[:, None] - free[self._frames])
        return np.asarray(
            self._knee + self.spread * np.where(bent < 0, np.sinh(bent.clip(-50, 0) * _BEND) / _BEND, bent)
        )

    def most_telling(self, slopes: Floats, count: int) -> Indices:
        """The frames that most reduce the variance of the sums `slopes` x field, each given those before it."""
        patterns = self._patterns

        def covariance_times(fields: Floats) -> Floats:
            return np.asarray(patterns.times(self._weights, fields) - self._gain @ (self._cross.T @ fields))

        diagonals = (np.diagonal(kernels, axis1=1, axis2=2) for kernels in (patterns.views, patterns.focals))
        variances = np.einsum("p,pv,pf->vf", self._weights, *diagonals).ravel() - (self._gain * self._cross).sum(axis=1)
        moves = covariance_times(slopes)
        chosen, told = list[int](), list[Floats]()
        for _ in range(count):
            worth = (moves**2).mean(axis=1) / np.maximum(variances, 1e-12)
            worth[[*self._frames, *chosen]] = -1
            chosen.append(frame := int(worth.argmax()))
            column = covariance_times(np.eye(len(worth), 1, -frame))[:, 0] - sum(own * own[frame] for own in told)
            deviation = np.sqrt(max(column[frame], 1e-12))
            told.append(column / deviation)
            moves -= np.outer(told[-1], moves[frame] / deviation)
            variances -= told[-1] ** 2
        return np.array(chosen)
