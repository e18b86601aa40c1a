"""T3Bench's alignment: caption each view, fuse the captions, and grade the result against the prompt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice
from typing import Any

from judge3d.core.cameras import caption_cameras
from judge3d.core.contracts import Asset, Captioner, Progress, Renderer, Subject, Tool
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.errors import SampleError, Unscorable
from judge3d.core.geometry import Views
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out, subject_claim
from judge3d.judging.captions import Fuser, Grader
from judge3d.judging.questions import Answer
from judge3d.metrics.base import BaseMetric

VERSION = 1
_TYPICAL_CAPTION = "a caption of about the usual length, to estimate with"


class Alignment(BaseMetric):
    name = "alignment"
    columns = (name,)

    def __init__(
        self,
        renderer: Renderer,
        captioner: Captioner,
        fuser: Fuser,
        grader: Grader,
        cache: Cache,
        *,
        views: int,
        batch_size: int,
        reading: Fingerprint,
    ) -> None:
        self._renderer, self._captioner, self._fuser, self._grader = renderer, captioner, fuser, grader
        self._cache, self._batch_size, self._reading = cache, batch_size, reading
        self._cameras = caption_cameras(views)
        self._cameras_in_keys = [astuple(camera) for camera in self._cameras]
        self._found: dict[tuple[str, str, str | None], Outcome] = {}

    @property
    def signature(self) -> str:
        return signature(
            {
                self.name: VERSION,
                "render": {**self._renderer.fingerprint, **self._reading},
                "views": len(self._cameras),
                "captioner": self._captioner.fingerprint,
                "fuse": self._fuser.rubric.label,
                **self._grader.signature_fields,
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if subject.asset is None or self._cached(subject.prompt, subject.asset):
            return []
        captioned = self._cache.get(self._key(subject.asset))
        return [self._grader.judge] if captioned else [self._renderer, self._captioner, self._grader.judge]

    def _cached(self, prompt: str, asset: Asset) -> Outcome | None:
        """Kept once found, because writing out the questions again would be a third of a cached run's time."""
        known = prompt, asset.digest, self._grader.judge.answering
        if known not in self._found and (seen := self._cache.get(self._key(asset))):
            fused = self._fuser.question(seen["captions"]).cached()
            if fused and (graded := self._grader.cached(prompt, fused.value)):
                self._found[known] = _outcome(seen, fused, graded)
        return self._found.get(known)

    def workload(self, subject: Subject) -> Counter[str]:
        if subject.asset is None:
            return Counter()
        seen = self._cache.get(self._key(subject.asset)) or {"captions": [_TYPICAL_CAPTION] * len(self._cameras)}
        fusing = self._fuser.question(seen["captions"])
        fused = fusing.cached()
        return fusing.workload() + self._grader.workload(subject.prompt, fused.value if fused else _TYPICAL_CAPTION)

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        # All captions come first, so that the captioner and the judge never share the device.
        assets = {own.asset.digest: own.asset for own in subjects if own.asset and self.tools_needed(own)}
        keys = [self._key(asset) for asset in assets.values()]
        claims = [key if self._cache.get(key) is None else None for key in keys]
        advance = progress("Captioning views", sum(map(bool, claims)))
        captions = share_out(
            self._cache, self._see, list(assets.values()), claims, lambda: self._renderer.concurrency, advance=advance
        )
        seen = dict(zip(assets, captions, strict=True))
        self._captioner.release()

        def judged(subject: Subject) -> Outcome:
            if subject.asset is None:  # there is nothing to describe, so the judge is not asked
                return Outcome(0.0)
            return self._cached(subject.prompt, subject.asset) or self._judge(
                subject.prompt, seen[subject.asset.digest]
            )

        claims = [subject_claim(self, subject) for subject in subjects]
        advance = progress("Judging captions", sum(map(bool, claims)))
        return share_out(self._cache, judged, subjects, claims, lambda: self._grader.judge.concurrency, advance=advance)

    def _key(self, asset: Asset) -> Key:
        return Key.of(
            "captions",
            VERSION,
            asset=asset.digest,
            cameras=self._cameras_in_keys,
            renderer=self._renderer.fingerprint,
            reader=self._reading["reader"],
            captioner=self._captioner.fingerprint,
        )

    def _see(self, asset: Asset) -> dict[str, Any] | str:
        """The captions and flags, or the reason for none."""

        def caption() -> dict[str, Any]:
            captions = []
            shape = asset.load()
            with self._renderer.open(shape) as scene:
                frames = scene.draw(self._cameras[: len(shape.images) if isinstance(shape, Views) else None])
                while batch := list(islice(frames, self._batch_size)):
                    captions += self._captioner.caption(batch)
                if not any(captions):
                    raise Unscorable("the captioner wrote nothing; try --dtype float32")
                return {"captions": captions, "flags": list(scene.flags)}

        try:
            return self._cache.remember(self._key(asset), caption)
        except SampleError as error:
            return str(error)  # the error's traceback would keep the mesh alive

    def _judge(self, prompt: str, seen: dict[str, Any] | str) -> Outcome:
        if isinstance(seen, str):
            return Outcome(None, seen)
        try:
            fused = self._fuser.question(seen["captions"]).ask()
        except Unscorable as error:
            return Outcome(None, str(error), tuple(seen["flags"]), {"view_captions": seen["captions"]})
        return _outcome(seen, fused, self._grader.grade(prompt, fused.value))


def _outcome(seen: dict[str, Any], fused: Answer[str], graded: Outcome) -> Outcome:
    evidence = {"view_captions": seen["captions"], "caption": fused.value, "fusion": fused.evidence, **graded.evidence}
    return Outcome(graded.score, graded.reason, (*seen["flags"], *graded.flags), evidence)
