"""T3Bench's quality: the best smoothed view, by an image-text scorer."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from judge3d.cache import Cache, Key
from judge3d.core.contracts import ImageScorer, Progress, Renderer, Subject, Tool
from judge3d.core.digests import Fingerprint, digest_json, signature
from judge3d.core.errors import SampleError, Unscorable
from judge3d.core.records import Outcome
from judge3d.protocols import FRAME_SIZE
from judge3d.views import SMOOTHING_ROUNDS, cameras, smooth, view_graph

VERSION = 1
_BLACK = Image.new("RGB", (FRAME_SIZE, FRAME_SIZE))


@cache
def _cameras_digest(level: int, fov: float) -> str:
    return digest_json([astuple(camera) for camera in cameras(level, fov)])


class Quality:
    """Scores are cached for each focal length, so an interruption costs at most a fifth of an asset."""

    name = "quality"
    parts = ()

    def __init__(
        self,
        renderer: Renderer,
        scorer: ImageScorer,
        cache: Cache,
        *,
        level: int,
        fovs: Sequence[float],
        missing: str,
        batch_size: int,
        reading: Fingerprint,
    ) -> None:
        self._renderer, self._scorer, self._cache = renderer, scorer, cache
        self._level, self._fovs, self._batch_size, self._reading = level, fovs, batch_size, reading
        self._graph, self._missing = view_graph(level), missing

    @property
    def signature(self) -> str:
        slope, offset = self._scorer.scale
        return signature(
            {
                self.name: VERSION,
                "render": {**self._renderer.fingerprint, **self._reading},
                "views": len(self._graph),
                "fov": ",".join(f"{fov:g}" for fov in sorted(self._fovs, reverse=True)),
                "smoothing": SMOOTHING_ROUNDS,
                "scorer": self._scorer.fingerprint,
                "scale": f"{slope:g}x{offset:+g}",
                "missing": self._missing,
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if not self._frames_to_score(subject):
            return []
        return [self._renderer, self._scorer] if subject.asset else [self._scorer]

    def workload(self, subject: Subject) -> Counter[str]:
        return Counter()

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        distinct = {tuple(self._keys(subject).values()): subject for subject in subjects}
        advance = progress("Scoring frames", sum(map(self._frames_to_score, distinct.values())))
        outcomes = []
        for subject in subjects:
            try:
                outcomes.append(self._outcome(subject, self._entries(subject, advance)))
            except SampleError as error:
                outcomes.append(Outcome(None, str(error)))
        self._scorer.release()
        return outcomes

    def _keys(self, subject: Subject) -> dict[float | None, Key]:
        """By field of view. Without an asset all frames are black and equal, so one stands for all."""
        shared: dict[str, object] = {"prompt": subject.prompt, "scorer": self._scorer.fingerprint}
        if subject.asset and subject.asset.pre_rendered:
            return {}
        if subject.asset is None:
            return {} if self._missing == "zero" else {None: Key.of("scores", VERSION, frame="black", **shared)}
        shared |= {
            "asset": subject.asset.digest,
            "renderer": self._renderer.fingerprint,
            "reader": self._reading["reader"],
        }
        return {
            fov: Key.of("scores", VERSION, cameras=_cameras_digest(self._level, fov), **shared) for fov in self._fovs
        }

    def _frames_to_score(self, subject: Subject) -> int:
        absent = sum(self._cache.get(key) is None for key in self._keys(subject).values())
        return absent * (len(self._graph) if subject.asset else 1)

    def _entries(self, subject: Subject, advance: Callable[[int], None]) -> list[dict[str, Any]]:
        keys = self._keys(subject)
        entries = {fov: self._cache.get(key) for fov, key in keys.items()}
        absent = [fov for fov, entry in entries.items() if entry is None]

        def store(fov: float | None, frames: Iterator[Image.Image], asset_flags: tuple[str, ...]) -> None:
            flags = [*asset_flags, *self._scorer.prompt_flags(subject.prompt)]
            entries[fov] = {"scores": self._score(subject.prompt, frames, advance), "flags": flags}
            self._cache.put(keys[fov], entries[fov])

        if absent and subject.asset is None:
            store(None, iter([_BLACK]), ())
        elif absent and subject.asset:
            with self._renderer.open(subject.asset.load()) as scene:
                for fov in filter(None, absent):
                    store(fov, scene.draw(cameras(self._level, fov)), scene.flags)
        return list(entries.values())

    def _score(self, prompt: str, frames: Iterator[Image.Image], advance: Callable[[int], None]) -> list[float]:
        scores = []
        while batch := list(islice(frames, self._batch_size)):
            scores += self._scorer.score(prompt, batch)
            if not all(map(math.isfinite, scores)):
                raise Unscorable("the scorer returned NaN or infinity; try --dtype float32")
            advance(len(batch))
        return [round(score, 6) for score in scores]

    def _outcome(self, subject: Subject, entries: list[dict[str, Any]]) -> Outcome:
        if subject.asset and subject.asset.pre_rendered:
            return Outcome(None, "quality does not apply to pre-rendered views, since it needs our own cameras")
        if not entries:
            return Outcome(0.0)
        slope, offset = self._scorer.scale
        raw = np.array([entry["scores"] for entry in entries]).T
        flags = tuple(entries[0]["flags"])
        if subject.asset is None:
            return Outcome(slope * raw.item() + offset, flags=flags, evidence={"black_frame_score": raw.item()})
        smoothed = smooth(raw.max(axis=1), self._graph)
        evidence = {
            "level": self._level,
            "fov": list(self._fovs),
            "frame_scores": raw.tolist(),
            "smoothed": smoothed.round(6).tolist(),
            "best_view": int(smoothed.argmax()),
        }
        return Outcome(slope * float(smoothed.max()) + offset, flags=flags, evidence=evidence)
