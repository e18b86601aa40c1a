"""The up-axis check. SigLIP looks at a few of a method's assets with each of the six axes pointing up.

Seen from eye level, an upright object looks like a front view, and one that lies looks like a view from above or below.
The prompt takes no part, because an asset that does not show its prompt matches it best in any pose at all.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from judge3d.core.cameras import DISTANCE
from judge3d.core.contracts import Asset, Embedder, Progress, Renderer
from judge3d.core.errors import Failure, Unscorable
from judge3d.core.geometry import UPRIGHT, Camera, Floats, Shape, moved
from judge3d.core.records import UpVerdict
from judge3d.io.cache import Cache, Key
from judge3d.io.passes import Pass
from judge3d.shapes.sampling import cloud_of

VERSION = 2
ASSETS = 5
"""The check looks at this many assets of a method at most."""
MARGIN = 5.0
"""One asset is turned if another axis leads by this many points. The mean of n assets needs this over the root of n."""
_AGREEING_SHARE = 0.75
_ROD_WIDTH = 0.2
_FROM_THE_FRONT = "a 3D model, front view"
_FROM_ELSEWHERE = ("a 3D model, seen from above", "a 3D model, seen from below")
_POINTS_A_COSINE = 350.0
"""This makes a point about as large as one of SigLIP's quality."""
Scores = dict[str, list[float]]
"""The points of each view, for each axis that was turned upward."""


def _ring(elevation: float, azimuths: range) -> list[Camera]:
    across = DISTANCE * math.cos(math.radians(elevation))
    height = DISTANCE * math.sin(math.radians(elevation))
    angles = map(math.radians, azimuths)
    return [Camera((across * math.cos(angle), across * math.sin(angle), height), 60.0) for angle in angles]


# The first look is along the axes. The second is between them, and is taken only if the first is against the default.
LOOKS = (_ring(0, range(0, 360, 90)), _ring(15, range(15, 360, 60)))


class UprightCheck:
    """Decides which axis is up for a few assets, which must load in their files' own axes."""

    def __init__(self, renderer: Renderer, model: Embedder, cache: Cache, reader: int) -> None:
        self._renderer = renderer
        self._model = model
        self._cache = cache
        self._reader = reader

    def is_cached(self, assets: Sequence[Asset], default: str) -> bool:
        """Return whether `decide` would need no model."""
        first_looks = [self._cache.get(self._key(asset, 0)) for asset in assets]
        if not all(first_looks):
            return False
        if all(self._cache.get(self._key(asset, 1)) for asset in assets):
            return True
        return verdict([mean_points([scores]) for scores in first_looks], default)["margin"] <= 0

    def decide(self, assets: Sequence[Asset], default: str, progress: Progress) -> UpVerdict | None:
        """Return the verdict, or None if no asset could be drawn. The metrics meet the same faults, and report them."""
        looks_by_asset: dict[int, list[Scores]] = defaultdict(list)
        decision = None
        for look in range(len(LOOKS)):
            for index, scores in enumerate(self.look(assets, look, progress)):
                if not isinstance(scores, Failure):
                    looks_by_asset[index].append(scores)
            if not looks_by_asset:
                return None
            decision = verdict([mean_points(looks) for looks in looks_by_asset.values()], default)
            if decision["margin"] <= 0:
                break
        return decision

    def look(self, assets: Sequence[Asset], look: int, progress: Progress) -> list[Scores | Failure]:
        """Return each asset's scores from the cameras of one of the LOOKS."""
        checking = Pass("Checking which way is up", self._cache, progress, lambda: self._renderer.concurrency)
        return checking.cached(
            assets,
            key=lambda asset: self._key(asset, look),
            compute=lambda asset: self._score_each_way_up(asset.load(), LOOKS[look]),
            read=lambda _, scores: scores,
        )

    def _score_each_way_up(self, shape: Shape, cameras: Sequence[Camera]) -> Scores:
        if _is_rod(shape):
            return {axis: [0.0] for axis in UPRIGHT}
        scores = {}
        for axis in UPRIGHT:
            with self._renderer.open(moved(shape, up=axis)) as scene:
                cosines = self._model.embed_images(list(scene.draw(cameras))) @ self._towards_upright
            if not np.isfinite(cosines).all():
                raise Unscorable("the model returned NaN or infinity; try --dtype float32")
            scores[axis] = (_POINTS_A_COSINE * cosines.astype(float)).round(4).tolist()
        return scores

    @cached_property
    def _towards_upright(self) -> Floats:
        elsewhere = np.mean([self._model.embed_text(text) for text in _FROM_ELSEWHERE], axis=0)
        return np.asarray(self._model.embed_text(_FROM_THE_FRONT) - elsewhere)

    def _key(self, asset: Asset, look: int) -> Key:
        tools = {"renderer": self._renderer.fingerprint, "model": self._model.fingerprint, "reader": self._reader}
        return Key.of("uprights", VERSION, asset=asset.digest, look=look, **tools)


def _is_rod(shape: Shape) -> bool:
    """A fork or a sword looks like a front view whenever it stands on end, so the check cannot judge a rod."""
    points = cloud_of(shape, 2048, 0).points
    _, middle, longest = np.linalg.eigvalsh(np.cov(points.T))
    return bool(middle < _ROD_WIDTH**2 * longest)


def mean_points(looks: Sequence[Scores]) -> dict[str, float]:
    """Return an asset's mean points over all its views, for each axis."""
    return {axis: fmean(points for look in looks for points in look[axis]) for axis in UPRIGHT}


def verdict(assets: Sequence[dict[str, float]], default: str) -> UpVerdict:
    """Choose the up axis from each asset's points by axis.

    Another axis replaces the default only if its lead is clear and most assets agree. An asset that gives every axis
    the same points has no say.
    """
    assets = [points for points in assets if len(set(points.values())) > 1] or assets
    means = {axis: fmean(points[axis] for points in assets) for axis in UPRIGHT}
    best_other = max((axis for axis in means if axis != default), key=lambda axis: means[axis])
    margin = means[best_other] - means[default]
    needed = MARGIN / math.sqrt(len(assets))
    most_agree = sum(points[best_other] > points[default] for points in assets) >= _AGREEING_SHARE * len(assets)
    return {
        "up": best_other if margin >= needed and most_agree else default,
        "default": default,
        "best_other": best_other,
        "margin": margin,
        "needed": needed,
        "most_agree": most_agree,
        "assets": len(assets),
        "points": means,
    }
