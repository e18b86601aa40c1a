"""An adaptive search that estimates an asset's best smoothed view from a fraction of its frames.

A frame is one view at one focal length, and a field gives a score to every frame. An asset's score is the maximum of
its smoothed field, so most frames cannot change it. The search fits a Gaussian process over direction and focal
length to the frames scored so far, and draws fields from it. Each drawn field goes through the protocol's steps: take
each view's best focal length, smooth over the views, and take the maximum. The spread of those maxima is the
uncertainty, and the next frames to be scored are those that would reduce it most.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from judge3d.core.cameras import DISTANCE, smooth, view_graph
from judge3d.core.geometry import Floats, Indices

VERSION = 2
BATCH = 6
_DRAWS = 256
_FIRST_VIEWS = 12
_MIN_FRAMES = 48
"""A search scores at least this many frames: on a flat field the model is sure long before it sees the best region."""
POINTS = 0.25
"""A search stops when the standard deviation of its estimate falls to this many points."""
_SHARE_OF_SPREAD = 0.015
"""A search also stops at this share of the deviation between frames, so that a noisy scorer does not take them all."""
ERROR_FACTOR = 2.0
"""On real assets, the error is about this many times the deviation that the model reports."""
_PRIOR_WIDTH = 1.0
_KNEE_QUANTILE = 0.7
_COMPRESSION = 4.0
"""Scores below the knee are compressed before the fit, and this number says how strongly."""
_ZOOM_STEP = 0.25
_NO_MIRROR = (1, 1, 1)


@dataclass(frozen=True)
class Estimate:
    """The result of a search.

    `frames` holds the indices of the scored frames in the flattened (views, focals) table, and `scores` holds their
    scores. `smoothed`, of shape (views,), estimates each view's smoothed score. `value` estimates the best smoothed
    score, with the standard deviation `deviation`. Both are on the same scale as `scores`.
    """

    frames: Indices
    scores: Floats
    smoothed: Floats
    value: float
    deviation: float


@dataclass(frozen=True)
class _Patterns:
    """The ways in which frames may resemble each other.

    Each pattern is the product of a kernel on views and a kernel on focal lengths. An asset's scores decide how much
    weight each pattern gets.
    """

    view_kernels: Floats
    """The kernels on views have shape (patterns, views, views)."""
    focal_kernels: Floats
    """The kernels on focal lengths have shape (patterns, focals, focals)."""
    prior_weights: Floats
    """These weights, of shape (patterns,), are the guess before any score is seen."""
    draws: Floats
    """These random fields, of shape (patterns, frames, draws), serve every asset, which makes a search repeatable."""

    def between(self, rows: Indices, columns: Indices) -> Floats:
        """Return each pattern's covariance between two lists of frames, with shape (patterns, rows, columns)."""
        focal_count = self.focal_kernels.shape[1]
        row_views, row_focals = np.divmod(rows, focal_count)
        column_views, column_focals = np.divmod(columns, focal_count)
        between_views = self.view_kernels[:, row_views[:, None], column_views]
        between_focals = self.focal_kernels[:, row_focals[:, None], column_focals]
        return np.asarray(between_views * between_focals)

    def variances(self, weights: Floats) -> Floats:
        """Return each frame's variance under the weighted patterns, with shape (frames,)."""
        of_views = np.diagonal(self.view_kernels, axis1=1, axis2=2)
        of_focals = np.diagonal(self.focal_kernels, axis1=1, axis2=2)
        return np.asarray(np.einsum("p,pv,pf->vf", weights, of_views, of_focals).ravel())

    def covariance_times(self, weights: Floats, fields: Floats) -> Floats:
        """Multiply `fields`, of shape (frames, n), by the weighted patterns' covariance, without forming it."""
        tables = fields.reshape(self.view_kernels.shape[1], self.focal_kernels.shape[1], -1)
        product = np.zeros(fields.shape)
        for weight, view_kernel, focal_kernel in zip(weights, self.view_kernels, self.focal_kernels, strict=True):
            product += weight * _kronecker_times(view_kernel, focal_kernel, tables)
        return product


def _kronecker_times(view_matrix: Floats, focal_matrix: Floats, tables: Floats) -> Floats:
    """Multiply `tables`, of shape (views, focals, n), by the matrices' Kronecker product. Return (frames, n)."""
    views, focals = len(view_matrix), len(focal_matrix)
    along_focals = (focal_matrix @ tables).reshape(views, -1)
    return (view_matrix @ along_focals).reshape(views * focals, -1)


@lru_cache(maxsize=2)
def _patterns(level: int, fovs: tuple[float, ...]) -> _Patterns:
    directions = np.array([position for _, position in view_graph(level).nodes(data="position")]) / DISTANCE
    views = len(directions)
    elevations = np.arcsin(directions[:, 2].clip(-1, 1))
    zooms = np.log(np.tan(np.radians(fovs) / 2)) / _ZOOM_STEP

    def distances(mirror: tuple[int, int, int]) -> Floats:
        return np.asarray(np.linalg.norm(directions[:, None] - directions * mirror, axis=2))

    def nearby_views(reach: float, mirror: tuple[int, int, int] = _NO_MIRROR) -> Floats:
        """Return the Matern kernel by which views within about `reach` radians look alike, once one is mirrored."""
        scaled = np.sqrt(3) * distances(mirror) / reach
        return np.asarray((1 + scaled) * np.exp(-scaled))

    def symmetric_views(mirror: tuple[int, int, int]) -> Floats:
        """Return the kernel for an asset that looks the same once it is mirrored in these axes."""
        return np.asarray(np.exp(-distances(_NO_MIRROR) / 0.6) + np.exp(-distances(mirror) / 0.6))

    def nearby_focals(reach: float) -> Floats:
        return np.asarray(np.exp(-np.abs(zooms[:, None] - zooms) / reach))

    all_views = np.ones((views, views))
    similar_elevations = np.exp(-np.abs(elevations[:, None] - elevations) / 0.8)
    # Opposite cameras see the same outline.
    opposite_views = nearby_views(0.6) + nearby_views(0.6, mirror=(-1, -1, -1))
    # Each row is a pattern: its prior weight, its kernel on views, and its kernel on focal lengths. The weights were
    # chosen on SigLIP's scores for all the frames of eight real assets.
    table = [
        (0.080, all_views, nearby_focals(4)),
        (0.020, similar_elevations, nearby_focals(6)),
        (0.015, nearby_views(1.0), nearby_focals(8)),
        (0.008, opposite_views, nearby_focals(8)),
        (0.005, symmetric_views((-1, 1, 1)), nearby_focals(3)),
        (0.005, symmetric_views((1, -1, 1)), nearby_focals(3)),
        (0.005, symmetric_views((-1, -1, 1)), nearby_focals(3)),
        (0.010, nearby_views(0.25), nearby_focals(1)),
        (0.016, np.eye(views), nearby_focals(0.6)),
    ]
    prior_weights = np.array([weight for weight, _, _ in table])
    view_kernels = np.array([kernel for _, kernel, _ in table])
    focal_kernels = np.array([kernel for _, _, kernel in table])
    return _Patterns(view_kernels, focal_kernels, prior_weights, _prior_draws(view_kernels, focal_kernels))


def _prior_draws(view_kernels: Floats, focal_kernels: Floats) -> Floats:
    """Draw fields from each pattern, with shape (patterns, frames, draws). The second half negates the first."""
    shape = (len(view_kernels), view_kernels.shape[1], focal_kernels.shape[1], _DRAWS // 2)
    noises = np.random.default_rng(0).standard_normal(shape)
    fields = []
    for view_kernel, focal_kernel, noise in zip(view_kernels, focal_kernels, noises, strict=True):
        fields.append(_kronecker_times(_square_root(view_kernel), _square_root(focal_kernel), noise))
    first_half = np.array(fields)
    return np.concatenate([first_half, -first_half], axis=2)


def _square_root(kernel: Floats) -> Floats:
    """Return the symmetric square root, which, unlike a set of eigenvectors, is the same in every build of NumPy."""
    values, vectors = np.linalg.eigh(kernel)
    return np.asarray((vectors * np.sqrt(np.where(values > 1e-9, values, 0))) @ vectors.T)


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """Keep NumPy and SciPy to one thread. Their idle threads spin after each product, on the cores of the scorer."""
    import scipy.optimize  # noqa: F401 - SciPy's copy of OpenBLAS can be limited only once it is loaded.
    from threadpoolctl import ThreadpoolController

    # This is the name of the library in their wheels. Any other BLAS may be the one that torch computes with.
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        yield


def best_region(score: Callable[[Indices], Floats], level: int, fovs: Sequence[float], point: float) -> Estimate:
    """Estimate an asset's best smoothed score, scoring only as many frames as that takes.

    `score` takes a batch of indices into the flattened (views, focals) table, and returns those frames' raw scores.
    `level` is the subdivision level of the sphere of views, and `fovs` lists the fields of view in rising order.
    `point` is the size of one point on the scale of the raw scores.
    """
    graph = view_graph(level)
    views, focals = len(graph), len(fovs)
    frame_count = views * focals
    smoothing = smooth(np.eye(views), graph)
    frames = np.arange(frame_count) if frame_count <= _MIN_FRAMES else _first_frames(focals)
    scores = score(frames)
    while len(frames) < frame_count:
        model = _GaussianProcess(_patterns(level, tuple(fovs)), frames, scores)
        fields = model.draw_fields().reshape(views, focals, -1)
        smoothed = smoothing @ fields.max(axis=1)
        maxima = smoothed.max(axis=0)
        tolerance = max(POINTS * point, _SHARE_OF_SPREAD * model.spread)
        if len(frames) >= _MIN_FRAMES and maxima.std() <= tolerance:
            return Estimate(frames, scores, smoothed.mean(axis=1), float(maxima.mean()), float(maxima.std()))
        gradients = _gradients_of_maxima(fields, smoothed, smoothing)
        batch = model.most_informative(gradients, min(BATCH, frame_count - len(frames)))
        frames = np.append(frames, batch)
        scores = np.append(scores, score(batch))
    table = scores[np.argsort(frames)].reshape(views, focals)
    smoothed = smoothing @ table.max(axis=1)
    return Estimate(frames, scores, smoothed, float(smoothed.max()), 0.0)


def _first_frames(focals: int) -> Indices:
    """Return one frame for each level-0 view, cycling through the focal lengths so that all are tried."""
    views = np.arange(_FIRST_VIEWS)
    return views * focals + views % focals


def _gradients_of_maxima(fields: Floats, smoothed: Floats, smoothing: Floats) -> Floats:
    """Return how each draw's maximum changes with each frame's score, with shape (frames, draws).

    Only a view's best focal length matters, and only near the best view. `fields` has shape (views, focals, draws),
    `smoothed` has shape (views, draws), and the matrix `smoothing` has shape (views, views).
    """
    views, focals, _ = fields.shape
    is_best_focal = fields.argmax(axis=1)[:, None] == np.arange(focals)[:, None]
    view_weights = smoothing[smoothed.argmax(axis=0)].T
    return np.where(is_best_focal, view_weights[:, None], 0.0).reshape(views * focals, -1)


class _GaussianProcess:
    """A Gaussian process over all frames, conditioned on the scores so far."""

    def __init__(self, patterns: _Patterns, frames: Indices, scores: Floats) -> None:
        self._patterns = patterns
        self._frames = frames
        self._knee = float(np.quantile(scores, _KNEE_QUANTILE))
        self.spread = float(scores.std()) or 1e-9

        # Poor frames differ from each other far more than good ones. Uncompressed, they would make the good ones seem
        # uncertain.
        from_knee = (scores - self._knee) / self.spread
        compressed = np.where(from_knee < 0, np.arcsinh(from_knee * _COMPRESSION) / _COMPRESSION, from_knee)
        self._centre = compressed.mean()
        self._targets = compressed - self._centre

        all_frames = np.arange(patterns.draws.shape[1])
        by_pattern = patterns.between(all_frames, frames)
        self._weights = self._fit_weights(by_pattern[:, frames])
        # These two have shape (all frames, scored frames).
        self._cross_covariance = np.tensordot(self._weights, by_pattern, 1)
        self._gain = np.linalg.solve(self._cross_covariance[frames], self._cross_covariance.T).T

    def _fit_weights(self, kernels: Floats) -> Floats:
        """Return the patterns' most probable weights. `kernels` has shape (patterns, scored frames, scored frames)."""
        from scipy.optimize import minimize

        log_prior_weights = np.log(self._patterns.prior_weights)

        def cost_and_gradient(log_weights: Floats) -> tuple[float, Floats]:
            covariance = np.tensordot(np.exp(log_weights), kernels, 1)
            inverse = np.linalg.inv(covariance)
            solved = inverse @ self._targets
            from_prior = (log_weights - log_prior_weights) / _PRIOR_WIDTH
            cost = self._targets @ solved + np.linalg.slogdet(covariance).logabsdet + from_prior @ from_prior
            gradient = np.exp(log_weights) * np.tensordot(kernels, inverse - np.outer(solved, solved), 2)
            return float(cost), gradient + 2 * from_prior / _PRIOR_WIDTH

        bounds = [(-12, 4)] * len(log_prior_weights)
        return np.asarray(np.exp(minimize(cost_and_gradient, log_prior_weights, jac=True, bounds=bounds).x))

    def draw_fields(self) -> Floats:
        """Return plausible scores for every frame, with shape (frames, draws). Scored frames keep their scores."""
        prior = np.tensordot(np.sqrt(self._weights), self._patterns.draws, 1)
        compressed = self._centre + prior + self._gain @ (self._targets[:, None] - prior[self._frames])
        expanded = np.sinh(compressed.clip(-50, 0) * _COMPRESSION) / _COMPRESSION
        return np.asarray(self._knee + self.spread * np.where(compressed < 0, expanded, compressed))

    def most_informative(self, gradients: Floats, count: int) -> Indices:
        """Choose the `count` unscored frames that most reduce the variance of the draws' maxima.

        Each maximum is taken to be the sum of the field weighted by a column of `gradients`, which has shape
        (frames, draws). Each frame is chosen as if those before it had been scored.
        """
        explained = (self._gain * self._cross_covariance).sum(axis=1)
        variances = self._patterns.variances(self._weights) - explained
        covariances_with_maxima = self._covariance_times(gradients)
        chosen: list[int] = []
        # Each chosen frame takes the outer product of one of these vectors away from the covariance.
        updates: list[Floats] = []
        for _ in range(count):
            reductions = (covariances_with_maxima**2).mean(axis=1) / np.maximum(variances, 1e-12)
            reductions[[*self._frames, *chosen]] = -1
            frame = int(reductions.argmax())
            chosen.append(frame)

            one_hot = np.zeros((len(variances), 1))
            one_hot[frame] = 1
            already_explained = sum(earlier * earlier[frame] for earlier in updates)
            covariances_with_frame = self._covariance_times(one_hot)[:, 0] - already_explained
            deviation = np.sqrt(max(covariances_with_frame[frame], 1e-12))
            update = covariances_with_frame / deviation
            updates.append(update)
            covariances_with_maxima -= np.outer(update, covariances_with_maxima[frame] / deviation)
            variances -= update**2
        return np.array(chosen)

    def _covariance_times(self, fields: Floats) -> Floats:
        """Multiply `fields`, of shape (frames, n), by the posterior covariance of all frames."""
        prior = self._patterns.covariance_times(self._weights, fields)
        return np.asarray(prior - self._gain @ (self._cross_covariance.T @ fields))
