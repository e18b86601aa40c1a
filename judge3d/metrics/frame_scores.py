"""The scorer's raw scores for one asset's frames. They are read from the cache, or else drawn, scored and stored."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple
from functools import cache, cached_property
from typing import TypedDict

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras, view_graph
from judge3d.core.contracts import Advance, Asset, ImageScorer, Scene
from judge3d.core.digests import digest_json
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices
from judge3d.io.cache import Key
from judge3d.metrics.context import Tools

VERSION = 1


class ImageScore(TypedDict):
    """The cache's entry for a single image: its one raw score, and the prompt's flags."""

    scores: list[float]
    flags: Sequence[str]


def checked_scores(scorer: ImageScorer, prompt: str, images: Sequence[Image]) -> list[float]:
    scores = scorer.score(prompt, images)
    if not all(map(math.isfinite, scores)):
        raise Unscorable("the scorer returned NaN or infinity; if it is one of judge3d's models, try --dtype float32")
    return [round(score, scorer.decimals) for score in scores]


def score_image(scorer: ImageScorer, prompt: str, image: Image) -> ImageScore:
    flags = scorer.prompt_flags(prompt)
    return {"scores": checked_scores(scorer, prompt, [image]), "flags": flags}


def scale_label(scorer: ImageScorer) -> str:
    """Return how a signature writes the rule that turns a raw score x into points, such as `3x+60`."""
    slope, offset = scorer.scale
    return f"{slope:g}x{offset:+g}"


def sampling_fields(tools: Tools) -> dict[str, str]:
    """Return how the scorer's frames differ from the protocol's, for cache keys and signatures.

    They are not antialiased, because a scorer shrinks them, and that averages their pixels just as well.
    """
    return {"antialias": "off"} if tools.protocol.antialias_samples else {}


def table_shape(tools: Tools) -> tuple[int, int]:
    """Return the number of views and the number of fields of view, whose product is the number of frames."""
    return len(view_graph(tools.settings.level)), len(tools.settings.fov)


def with_nulls(scores: Floats) -> list[object]:
    """Return an array as nested lists, with None in place of NaN, which JSON cannot hold."""
    return list(np.where(np.isnan(scores), np.array(None), scores).tolist())


class FrameScores:
    """The table of an asset's raw scores for one prompt, with a row for each view and a column for each field of view.

    A frame is known by its index in the flattened table. The cache has one entry for each column, which is written
    after every batch, with null for a frame that has not been scored.
    """

    def __init__(self, tools: Tools, asset: Asset, prompt: str) -> None:
        self._tools = tools
        self._asset = asset
        self._prompt = prompt
        self.key_inputs = {
            "prompt": prompt,
            "scorer": tools.scorer.fingerprint,
            "asset": asset.digest,
            "renderer": {**tools.frames, **sampling_fields(tools)},
            "reader": tools.reader,
        }
        self.flags: list[str] = []

    @cached_property
    def table(self) -> Floats:
        """The scores so far, with NaN for a frame that has not been scored."""
        table = np.full(table_shape(self._tools), np.nan)
        for column in range(table.shape[1]):
            self._fill_from_cache(table, column)
        return table

    @contextmanager
    def scoring(self, advance: Advance) -> Iterator[Callable[[Indices], Floats]]:
        """Give the function that returns the scores of frames. The asset is read only if a frame must be drawn."""
        batch_size = self._tools.settings.batch_size
        with ExitStack() as stack:

            @cache
            def scene() -> Scene:
                opening = self._tools.renderer.open(self._asset.load(), look=self._tools.settings.look, antialias=False)
                opened = stack.enter_context(opening)
                self.flags = [*opened.flags, *self._tools.scorer.prompt_flags(self._prompt)]
                return opened

            def scores_of(frames: Indices) -> Floats:
                unscored = frames[np.isnan(self.table.flat[frames])]
                for start in range(0, len(unscored), batch_size):
                    batch = unscored[start : start + batch_size]
                    self._score(scene(), batch)
                    advance(len(batch))
                return np.asarray(self.table.flat[frames])

            yield scores_of

    def _score(self, scene: Scene, frames: Indices) -> None:
        settings = self._tools.settings
        views, columns = np.unravel_index(frames, self.table.shape)
        shots = [
            cameras(settings.level, settings.fov[column])[view] for view, column in zip(views, columns, strict=True)
        ]
        self.table[views, columns] = checked_scores(self._tools.scorer, self._prompt, list(scene.draw(shots)))
        for column in set(columns.tolist()):
            self._fill_from_cache(self.table, column)  # another run may have added to the entry
            self._tools.cache.put(self._key(column), {"scores": with_nulls(self.table[:, column]), "flags": self.flags})

    def _fill_from_cache(self, table: Floats, column: int) -> None:
        entry = self._tools.cache.get(self._key(column))
        if entry:
            np.copyto(table[:, column], np.array(entry["scores"], float), where=np.isnan(table[:, column]))
            self.flags = self.flags or entry["flags"]

    def _key(self, column: int) -> Key:
        settings = self._tools.settings
        return Key.of(
            "scores", VERSION, cameras=_cameras_digest(settings.level, settings.fov[column]), **self.key_inputs
        )


@cache
def _cameras_digest(level: int, fov: float) -> str:
    return digest_json([astuple(camera) for camera in cameras(level, fov)])
