"""Which way is up, for files that do not say: the scorer looks at a few of a method's assets in all six ways."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from judge3d.cache import Cache, Key
from judge3d.core.contracts import ImageScorer, Renderer, Subject
from judge3d.core.errors import SampleError
from judge3d.core.geometry import UPRIGHT, Camera, moved
from judge3d.metrics.frame_scores import checked_scores
from judge3d.sharing import share_out
from judge3d.views import DISTANCE

VERSION = 1
ASSETS = 5
MARGIN = 3.0
"""Points by which one asset must look better another way up. The mean of n assets needs this over the root of n."""
Scores = dict[str, list[float]]
"""Each view's raw score, by the axis that was up."""


def _ring(elevation: float, azimuths: range) -> list[Camera]:
    across, height = (DISTANCE * side(math.radians(elevation)) for side in (math.cos, math.sin))
    angles = map(math.radians, azimuths)
    return [Camera((across * math.cos(angle), across * math.sin(angle), height), 60.0) for angle in angles]


# Between the axes, and then along them. The second look is taken only where the first speaks against the default.
LOOKS = (_ring(15, range(15, 360, 60)), _ring(0, range(0, 360, 90)))


class UprightCheck:
    """Its subjects' assets must load unturned."""

    def __init__(self, renderer: Renderer, scorer: ImageScorer, cache: Cache, reader: int) -> None:
        self.renderer, self.scorer, self._cache, self._reader = renderer, scorer, cache, reader

    def is_cached(self, subjects: Sequence[Subject], default: str) -> bool:
        first, second = ([self._cache.get(self._key(subject, look)) for subject in subjects] for look in range(2))
        return all(first) and (all(second) or verdict([self.points([own]) for own in first], default)["margin"] <= 0)

    def decide(
        self, subjects: Sequence[Subject], default: str, advance: Callable[[int], None]
    ) -> dict[str, Any] | None:
        """None where no subject could be looked at; the metrics meet the same faults, and report them."""
        seen: dict[int, list[Scores]] = {}
        found = None
        for look in range(len(LOOKS)):
            keys = [self._key(subject, look) for subject in subjects]
            looks = share_out(
                self._cache,
                partial(self._look_if_possible, look=look),
                subjects,
                [None if self._cache.get(key) else key for key in keys],
                lambda: self.renderer.concurrency,
                advance=lambda jobs: advance(jobs * (not seen)),
            )
            for number, scores in enumerate(looks):
                if scores:
                    seen.setdefault(number, []).append(scores)
            found = verdict(list(map(self.points, seen.values())), default) if seen else None
            if not found or found["margin"] <= 0:
                break
        return found

    def _look_if_possible(self, subject: Subject, look: int) -> Scores | None:
        try:
            return self.look(subject, look)
        except SampleError:
            return None

    def look(self, subject: Subject, look: int) -> Scores:
        def scored() -> Scores:
            assert subject.asset
            self.scorer.prompt_flags(subject.prompt)
            shape, scores = subject.asset.load(), {}
            for axis in UPRIGHT:
                with self.renderer.open(moved(shape, up=axis)) as scene:
                    scores[axis] = checked_scores(self.scorer, subject.prompt, list(scene.draw(LOOKS[look])))
            return scores

        return self._cache.remember(self._key(subject, look), scored)

    def points(self, looks: Sequence[Scores]) -> dict[str, float]:
        slope, offset = self.scorer.scale
        return {axis: slope * fmean(score for own in looks for score in own[axis]) + offset for axis in UPRIGHT}

    def _key(self, subject: Subject, look: int) -> Key:
        assert subject.asset
        parts = {"renderer": self.renderer.fingerprint, "scorer": self.scorer.fingerprint, "reader": self._reader}
        return Key.of("uprights", VERSION, asset=subject.asset.digest, prompt=subject.prompt, look=look, **parts)


def verdict(assets: Sequence[dict[str, float]], default: str) -> dict[str, Any]:
    """`margin` is the best other axis's lead over `default`. It is taken if that is clear, and most assets agree."""
    means = {axis: fmean(points[axis] for points in assets) for axis in UPRIGHT}
    best = max((axis for axis in means if axis != default), key=means.__getitem__)
    margin, needed = means[best] - means[default], MARGIN / math.sqrt(len(assets))
    agreed = sum(points[best] > points[default] for points in assets) >= 0.75 * len(assets)
    up = best if margin >= needed and agreed else default
    return {
        **{"up": up, "default": default, "best_other": best, "margin": margin, "needed": needed},
        **{"most_agree": agreed, "assets": len(assets), "points": means},
    }
