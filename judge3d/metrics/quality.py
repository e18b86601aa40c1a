"""T3Bench's quality: the best smoothed view, by an image-text scorer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from judge3d.core.cameras import SMOOTHING_ROUNDS, smooth, view_graph
from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.errors import SampleError
from judge3d.core.geometry import Floats
from judge3d.core.protocols import FRAME_SIZE
from judge3d.core.records import Outcome
from judge3d.io.cache import Key
from judge3d.io.sharing import share_out
from judge3d.metrics.base import BaseMetric
from judge3d.metrics.frame_scores import VERSION, FrameScores, FrameSetup, one_score, with_nulls
from judge3d.stats import view_search as search

_LUCKY_DROP = 20.0
_BLACK = Image.new("RGB", (FRAME_SIZE, FRAME_SIZE))


class Quality(BaseMetric):
    name = "quality"
    columns = (name,)

    def __init__(self, rig: FrameSetup, *, adaptive: bool, missing: str, reading: Fingerprint) -> None:
        self._rig, self._adaptive, self._missing, self._reading = rig, adaptive, missing, reading
        self._graph = view_graph(rig.level)

    @property
    def signature(self) -> str:
        slope, offset = self._rig.scorer.scale
        return signature(
            {
                self.name: VERSION,
                "render": {**self._rig.renderer.fingerprint, **self._reading},
                "views": len(self._graph),
                "fov": ",".join(f"{fov:g}" for fov in sorted(self._rig.fovs, reverse=True)),
                **({"search": f"adaptive/{search.VERSION}"} if self._adaptive else {}),
                "smoothing": SMOOTHING_ROUNDS,
                "scorer": self._rig.scorer.fingerprint,
                "scale": f"{slope:g}x{offset:+g}",
                "missing": self._missing,
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if not self._frames_to_score(subject):
            return []
        return [self._rig.renderer, self._rig.scorer] if subject.asset else [self._rig.scorer]

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        keys = [self._key(subject) for subject in subjects]
        frames = {key: self._frames_to_score(subject) for key, subject in zip(keys, subjects, strict=True)}
        claims = [key if frames[key] else None for key in keys]
        # How many frames a search will take is not known, so its progress is in assets.
        advance = (
            progress("Searching views", sum(map(bool, frames.values())))
            if self._adaptive
            else progress("Scoring frames", sum(frames.values()))
        )

        def scored(job: tuple[Subject, Key]) -> Outcome:
            due, done = frames.pop(job[1], 0), list[int]()

            def count(batch: int) -> None:
                done.append(batch)
                advance(0 if self._adaptive else batch)

            try:
                return self._outcome(job[0], count)
            except SampleError as error:
                return Outcome(None, str(error))
            finally:
                advance(bool(due) if self._adaptive else max(0, due - sum(done)))

        jobs = list(zip(subjects, keys, strict=True))
        return share_out(self._rig.cache, scored, jobs, claims, lambda: self._rig.renderer.concurrency)

    def _key(self, subject: Subject) -> Key:
        """Of the search, or without an asset, of the one black frame that stands for all."""
        if subject.asset is None:
            return Key.of("scores", VERSION, frame="black", prompt=subject.prompt, scorer=self._rig.scorer.fingerprint)
        identity = FrameScores(self._rig, subject.asset, subject.prompt).identity
        return Key.of("searches", search.VERSION, views=[VERSION, self._rig.level, sorted(self._rig.fovs)], **identity)

    def _frames_to_score(self, subject: Subject) -> int:
        if subject.asset is None:
            return int(self._missing != "zero" and self._rig.cache.get(self._key(subject)) is None)
        if subject.asset.pre_rendered or (self._adaptive and self._rig.cache.has(self._key(subject))):
            return 0
        return int(np.isnan(FrameScores(self._rig, subject.asset, subject.prompt).table).sum())

    def _outcome(self, subject: Subject, advance: Callable[[int], None]) -> Outcome:
        if subject.asset is None:
            return Outcome(0.0) if self._missing == "zero" else self._black_frame(subject)
        if subject.asset.pre_rendered:
            return Outcome(None, "quality does not apply to pre-rendered views, since it needs our own cameras")
        frames = FrameScores(self._rig, subject.asset, subject.prompt)
        if self._adaptive:
            return self._estimated(self._rig.cache.remember(self._key(subject), lambda: self._search(frames, advance)))
        with frames.scoring(advance) as scores_of:
            scores_of(np.arange(frames.table.size).reshape(frames.table.shape).T.ravel())
        smoothed = smooth(frames.table.max(axis=1), self._graph)
        return self._reported(float(smoothed.max()), frames.table, smoothed, frames.flags)

    def _black_frame(self, subject: Subject) -> Outcome:
        raw, flags = one_score(self._rig.scorer, self._rig.cache, self._key(subject), subject.prompt, lambda: _BLACK)
        slope, offset = self._rig.scorer.scale
        return Outcome(slope * raw + offset, flags=flags, evidence={"black_frame_score": raw})

    def _search(self, frames: FrameScores, advance: Callable[[int], None]) -> dict[str, Any]:
        """It sees only the frames that it asks for, so what else the cache holds cannot move its result."""
        rig, fovs, point = self._rig, sorted(self._rig.fovs), 1 / self._rig.scorer.scale[0]
        with frames.scoring(advance) as scores_of:
            found = search.best_region(lambda asked: scores_of(self._in_our_order(asked)), rig.level, fovs, point)
        return {
            "frames": found.frames.tolist(),
            "scores": found.scores.tolist(),
            "smoothed": found.smoothed.round(6).tolist(),
            "value": round(found.value, 6),
            "deviation": round(found.deviation, 6),
            "flags": frames.flags,
        }

    def _in_our_order(self, frames: Any) -> Any:
        """A search has its focal lengths sorted, so that the order in which they were typed does not matter."""
        views, focals = np.unravel_index(frames, self._rig.shape)
        return np.ravel_multi_index((views, np.argsort(self._rig.fovs)[focals]), self._rig.shape)

    def _estimated(self, found: dict[str, Any]) -> Outcome:
        table = np.full(self._rig.shape, np.nan)
        table.flat[self._in_our_order(found["frames"])] = found["scores"]
        uncertainty = search.ERROR_FACTOR * self._rig.scorer.scale[0] * found["deviation"]
        told = {"frames": len(found["frames"]), "uncertainty": uncertainty}
        return self._reported(found["value"], table, np.array(found["smoothed"]), found["flags"], search=told)

    def _reported(self, value: float, table: Floats, smoothed: Floats, flags: list[str], **more: object) -> Outcome:
        slope, offset = self._rig.scorer.scale
        evidence = {
            "level": self._rig.level,
            "fov": list(self._rig.fovs),
            "frame_scores": with_nulls(table),
            "smoothed": smoothed.round(6).tolist(),
            "best_view": int(smoothed.argmax()),
            **more,
        }
        # On a coarser sphere the smoothing reaches all the way round, and every asset drops.
        lucky = self._rig.level >= 2 and slope * (np.nanmax(table) - value) > _LUCKY_DROP
        return Outcome(slope * value + offset, flags=(*flags, *["lucky_view"] * bool(lucky)), evidence=evidence)
