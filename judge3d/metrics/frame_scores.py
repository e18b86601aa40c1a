"""The scorer's raw scores for one asset's frames: from the cache where it has them, and else drawn and scored."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras, view_graph
from judge3d.core.contracts import Asset, ImageScorer, Renderer, Scene
from judge3d.core.digests import digest_json
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices
from judge3d.io.cache import Cache, Key

VERSION = 1


@cache
def _cameras_digest(level: int, fov: float) -> str:
    return digest_json([astuple(camera) for camera in cameras(level, fov)])


def checked_scores(scorer: ImageScorer, prompt: str, images: Sequence[Image]) -> list[float]:
    scores = scorer.score(prompt, images)
    if not all(map(math.isfinite, scores)):
        raise Unscorable("the scorer returned NaN or infinity; try --dtype float32")
    return [round(score, 6) for score in scores]


def one_score(
    scorer: ImageScorer, cache: Cache, key: Key, prompt: str, load: Callable[[], Image]
) -> tuple[float, tuple[str, ...]]:
    """A single image's raw score, and the prompt's flags."""

    def scored() -> dict[str, Any]:
        flags = scorer.prompt_flags(prompt)
        return {"scores": checked_scores(scorer, prompt, [load()]), "flags": flags}

    entry = cache.remember(key, scored)
    return entry["scores"][0], tuple(entry["flags"])


@dataclass(frozen=True)
class FrameSetup:
    """What draws and scores the frames, and from where."""

    renderer: Renderer
    scorer: ImageScorer
    cache: Cache
    level: int
    fovs: Sequence[float]
    batch_size: int
    reader: str | int

    @property
    def shape(self) -> tuple[int, int]:
        return len(view_graph(self.level)), len(self.fovs)


class FrameScores:
    """A frame is known by its place in the flattened (views, focals) table. The cache has an entry a focal length,
    with null for a frame that nobody has scored, and it is written after each batch."""

    def __init__(self, rig: FrameSetup, asset: Asset, prompt: str) -> None:
        self._rig, self._asset, self._prompt = rig, asset, prompt
        self.identity = {
            "prompt": prompt,
            "scorer": rig.scorer.fingerprint,
            "asset": asset.digest,
            "renderer": rig.renderer.fingerprint,
            "reader": rig.reader,
        }
        self.flags: list[str] = []

    @cached_property
    def table(self) -> Floats:
        """NaN where a frame is not scored."""
        table = np.full(self._rig.shape, np.nan)
        for focal in range(table.shape[1]):
            self._take_from_cache(table, focal)
        return table

    @contextmanager
    def scoring(self, advance: Callable[[int], None]) -> Iterator[Callable[[Indices], Floats]]:
        """Gives the function from frames to their scores. The asset is loaded only if a frame must be drawn."""
        with ExitStack() as stack:

            @cache
            def scene() -> Scene:
                opened = stack.enter_context(self._rig.renderer.open(self._asset.load()))
                self.flags = [*opened.flags, *self._rig.scorer.prompt_flags(self._prompt)]
                return opened

            def scores_of(frames: Indices) -> Floats:
                absent = frames[np.isnan(self.table.flat[frames])]
                for start in range(0, len(absent), self._rig.batch_size):
                    batch = absent[start : start + self._rig.batch_size]
                    self._score(scene(), batch)
                    advance(len(batch))
                return np.asarray(self.table.flat[frames])

            yield scores_of

    def _score(self, scene: Scene, frames: Indices) -> None:
        rig = self._rig
        views, focals = np.unravel_index(frames, rig.shape)
        shots = [cameras(rig.level, rig.fovs[focal])[view] for view, focal in zip(views, focals, strict=True)]
        self.table[views, focals] = checked_scores(rig.scorer, self._prompt, list(scene.draw(shots)))
        for focal in set(focals.tolist()):
            self._take_from_cache(self.table, focal)  # another run may have added to it
            rig.cache.put(self._key(focal), {"scores": with_nulls(self.table[:, focal]), "flags": self.flags})

    def _take_from_cache(self, table: Floats, focal: int) -> None:
        if entry := self._rig.cache.get(self._key(focal)):
            np.copyto(table[:, focal], np.array(entry["scores"], float), where=np.isnan(table[:, focal]))
            self.flags = self.flags or entry["flags"]

    def _key(self, focal: int) -> Key:
        seen_from = _cameras_digest(self._rig.level, self._rig.fovs[focal])
        return Key.of("scores", VERSION, cameras=seen_from, **self.identity)


def with_nulls(scores: Floats) -> list[object]:
    return list(np.where(np.isnan(scores), np.array(None), scores).tolist())
