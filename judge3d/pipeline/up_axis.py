"""Which way is up, for files that do not say: SigLIP looks at a few of a method's assets in all six ways.

Seen from eye level, an upright object looks seen from the front, and one that lies looks seen from above or below. The
prompt takes no part, because an asset that does not show its prompt matches it best in any pose at all.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np

from judge3d.core.cameras import DISTANCE
from judge3d.core.contracts import Asset, Embedder, Renderer
from judge3d.core.errors import SampleError, Unscorable
from judge3d.core.geometry import UPRIGHT, Camera, Floats, Shape, moved
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out
from judge3d.shapes.sampling import cloud_of

VERSION = 2
ASSETS = 5
MARGIN = 5.0
"""Points by which one asset must look better another way up. The mean of n assets needs this over the root of n."""
_AGREEING_SHARE = 0.75
_ROD_WIDTH = 0.2
_FROM_THE_FRONT = "a 3D model, front view"
_FROM_ELSEWHERE = ("a 3D model, seen from above", "a 3D model, seen from below")
_POINTS_A_COSINE = 350.0
"""This makes a point about as large as one of SigLIP's quality."""
Scores = dict[str, list[float]]
"""Each view's points, by the axis that was up."""


def _ring(elevation: float, azimuths: range) -> list[Camera]:
    across, height = (DISTANCE * side(math.radians(elevation)) for side in (math.cos, math.sin))
    angles = map(math.radians, azimuths)
    return [Camera((across * math.cos(angle), across * math.sin(angle), height), 60.0) for angle in angles]


# Along the axes, and then between them. The second look is taken only where the first speaks against the default.
LOOKS = (_ring(0, range(0, 360, 90)), _ring(15, range(15, 360, 60)))


class UprightCheck:
    """Its assets must load unturned. `model` must be SigLIP, for which the margin was measured."""

    def __init__(self, renderer: Renderer, model: Embedder, cache: Cache, reader: int) -> None:
        self.renderer, self.model, self._cache, self._reader = renderer, model, cache, reader

    def is_cached(self, assets: Sequence[Asset], default: str) -> bool:
        first, second = ([self._cache.get(self._key(asset, look)) for asset in assets] for look in range(2))
        return all(first) and (all(second) or verdict([mean_points([one]) for one in first], default)["margin"] <= 0)

    def decide(self, assets: Sequence[Asset], default: str, advance: Callable[[int], None]) -> dict[str, Any] | None:
        """None where no asset could be looked at; the metrics meet the same faults, and report them."""
        seen: dict[int, list[Scores]] = {}
        found = None
        for look in range(len(LOOKS)):
            keys = [self._key(asset, look) for asset in assets]
            looks = share_out(
                self._cache,
                partial(self._look_if_possible, look=look),
                assets,
                [None if self._cache.get(key) else key for key in keys],
                lambda: self.renderer.concurrency,
                advance=lambda jobs: advance(jobs * (not seen)),
            )
            for number, scores in enumerate(looks):
                if scores:
                    seen.setdefault(number, []).append(scores)
            found = verdict(list(map(mean_points, seen.values())), default) if seen else None
            if not found or found["margin"] <= 0:
                break
        return found

    def _look_if_possible(self, asset: Asset, look: int) -> Scores | None:
        try:
            return self.look(asset, look)
        except SampleError:
            return None

    def look(self, asset: Asset, look: int) -> Scores:
        def scored() -> Scores:
            shape, scores = asset.load(), {}
            if _is_rod(shape):
                return {axis: [0.0] for axis in UPRIGHT}
            for axis in UPRIGHT:
                with self.renderer.open(moved(shape, up=axis)) as scene:
                    cosines = self.model.embed_images(list(scene.draw(LOOKS[look]))) @ self._towards_upright
                if not np.isfinite(cosines).all():
                    raise Unscorable("the model returned NaN or infinity; try --dtype float32")
                scores[axis] = (_POINTS_A_COSINE * cosines.astype(float)).round(4).tolist()
            return scores

        return self._cache.remember(self._key(asset, look), scored)

    @cached_property
    def _towards_upright(self) -> Floats:
        elsewhere = np.mean([self.model.embed_text(text) for text in _FROM_ELSEWHERE], axis=0)
        return np.asarray(self.model.embed_text(_FROM_THE_FRONT) - elsewhere)

    def _key(self, asset: Asset, look: int) -> Key:
        parts = {"renderer": self.renderer.fingerprint, "model": self.model.fingerprint, "reader": self._reader}
        return Key.of("uprights", VERSION, asset=asset.digest, look=look, **parts)


def _is_rod(shape: Shape) -> bool:
    """A fork or a sword looks seen from the front whenever it stands on end, though it may as well lie."""
    points = cloud_of(shape, 2048, 0).points
    _, middle, longest = np.linalg.eigvalsh(np.cov(points.T))
    return bool(middle < _ROD_WIDTH**2 * longest)


def mean_points(looks: Sequence[Scores]) -> dict[str, float]:
    return {axis: fmean(points for look in looks for points in look[axis]) for axis in UPRIGHT}


def verdict(assets: Sequence[dict[str, float]], default: str) -> dict[str, Any]:
    """`margin` is the best other axis's lead over `default`. It is taken if that is clear, and most assets agree.

    An asset that gives every axis the same points has no say.
    """
    assets = [points for points in assets if len(set(points.values())) > 1] or assets
    means = {axis: fmean(points[axis] for points in assets) for axis in UPRIGHT}
    best = max((axis for axis in means if axis != default), key=means.__getitem__)
    margin, needed = means[best] - means[default], MARGIN / math.sqrt(len(assets))
    agreed = sum(points[best] > points[default] for points in assets) >= _AGREEING_SHARE * len(assets)
    up = best if margin >= needed and agreed else default
    return {
        **{"up": up, "default": default, "best_other": best, "margin": margin, "needed": needed},
        **{"most_agree": agreed, "assets": len(assets), "points": means},
    }
