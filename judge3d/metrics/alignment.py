"""T3Bench's alignment: caption each view, fuse the captions, and grade the result against the prompt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice
from typing import Any, cast

from judge3d.core.cameras import caption_cameras
from judge3d.core.columns import points_column
from judge3d.core.contracts import Asset, Progress, Subject, Tool
from judge3d.core.errors import Failure, Unscorable
from judge3d.core.geometry import Views
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.io.cache_values import Captions
from judge3d.io.passes import Pass
from judge3d.judging.questions import Answer
from judge3d.metrics.base import AddressOf, Metric, Needs, T3BenchFormat, as_outcome
from judge3d.metrics.context import Context
from judge3d.metrics.wording import counted, model_phrase

_TYPICAL_CAPTION = "a caption of about the usual length, to estimate with"


def _as_t3bench_grade(points: float) -> str:
    return f"{round(1 + points / 25, 2):g}"


class Alignment(Metric):
    """Grades how much of the prompt a caption of the asset recalls. The judge reads captions, and sees no picture."""

    name = "alignment"
    version = 1
    needs = Needs(views=True, models=("captioner", "judge"))
    protocol_settings = ("look", "caption_views")
    columns = (points_column(name),)
    t3bench_format = T3BenchFormat(_as_t3bench_grade, has_captions=True)

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        self._tools = context.tools
        self._captioner = context.tools.captioner
        self._fuser = context.tools.fuser()
        self._grader = context.tools.grader()
        self._cameras = caption_cameras(context.tools.caption_views)
        self._cameras_in_keys = [astuple(camera) for camera in self._cameras]
        # Writing out the judge's questions again at each look-up would take a third of a cached run's time.
        self._known_outcomes: dict[tuple[str, str, str | None], Outcome] = {}

    @property
    def signature(self) -> Signature:
        return Signature.of(
            {
                self.name: self.version,
                "render": self._tools.drawing,
                "views": len(self._cameras),
                "captioner": self._captioner.fingerprint,
                "fuse": self._fuser.rubric.label,
                **self._grader.signature_fields,
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if subject.asset is None or self._cached_outcome(subject.prompt, subject.asset):
            return []
        if self._tools.cache.get(self._key(subject.asset)):
            return [self._grader.judge]
        return [self._tools.renderer, self._captioner, self._grader.judge]

    def workload(self, subject: Subject) -> Counter[str]:
        if subject.asset is None:
            return Counter()
        entry = self._tools.cache.get(self._key(subject.asset))
        fusing = self._fuser.question(entry["captions"] if entry else [_TYPICAL_CAPTION] * len(self._cameras))
        fused = fusing.cached()
        return fusing.workload() + self._grader.workload(subject.prompt, fused.value if fused else _TYPICAL_CAPTION)

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        # All captions come first, so that the captioner and the judge never share the device.
        captions = self._caption_all(subjects, progress)
        if self._captioner is not cast(object, self._grader.judge):  # a user's object may have both roles
            self._tools.release(self._captioner)

        def judged(subject: Subject) -> Outcome:
            if subject.asset is None:  # there is nothing to describe, so the judge is not asked
                return Outcome(0.0)
            cached = self._cached_outcome(subject.prompt, subject.asset)
            return cached or self._judge(subject.prompt, captions[subject.asset.digest])

        judging = Pass("Judging captions", self._tools.cache, progress, lambda: self._grader.judge.concurrency)
        return [as_outcome(result) for result in judging.claimed(subjects, claim=self.claim, work=judged)]

    def _caption_all(self, subjects: Sequence[Subject], progress: Progress) -> dict[str, Captions | Failure]:
        """Return the captions of each asset that is still to be judged, by the asset's digest."""
        assets = {
            subject.asset.digest: subject.asset for subject in subjects if subject.asset and not self.is_cached(subject)
        }
        captioning = Pass("Captioning views", self._tools.cache, progress, lambda: self._tools.renderer.concurrency)
        captions = captioning.cached(
            list(assets.values()), key=self._key, compute=self._caption, read=lambda _, entry: entry
        )
        return dict(zip(assets, captions, strict=True))

    def _key(self, asset: Asset) -> Key:
        return Key.of(
            "captions",
            self.version,
            asset=asset.digest,
            cameras=self._cameras_in_keys,
            renderer=self._tools.frames,
            reader=self._tools.reader,
            captioner=self._captioner.fingerprint,
        )

    def _caption(self, asset: Asset) -> Captions:
        shape = asset.load()
        cameras = self._cameras[: len(shape.images)] if isinstance(shape, Views) else self._cameras
        captions = []
        with self._tools.renderer.open(shape, look=self._tools.settings.look) as scene:
            frames = scene.draw(cameras)
            while batch := list(islice(frames, self._tools.settings.batch_size)):
                captions += self._captioner.caption(batch)
        if not any(captions):
            raise Unscorable("the captioner wrote nothing; if it is one of judge3d's models, try --dtype float32")
        return {"captions": captions, "flags": list(scene.flags)}

    def _judge(self, prompt: str, captions: Captions | Failure) -> Outcome:
        if isinstance(captions, Failure):
            return as_outcome(captions)
        try:
            fused = self._fuser.question(captions["captions"]).ask()
        except Unscorable as error:
            return Outcome(None, str(error), tuple(captions["flags"]), {"view_captions": captions["captions"]})
        return _outcome(captions, fused, self._grader.grade(prompt, fused.value))

    def _cached_outcome(self, prompt: str, asset: Asset) -> Outcome | None:
        identity = prompt, asset.digest, self._grader.judge.answering
        if identity in self._known_outcomes:
            return self._known_outcomes[identity]
        captions = self._tools.cache.get(self._key(asset))
        if captions is None:
            return None
        fused = self._fuser.question(captions["captions"]).cached()
        if fused is None:
            return None
        graded = self._grader.cached(prompt, fused.value)
        if graded is None:
            return None
        self._known_outcomes[identity] = _outcome(captions, fused, graded)
        return self._known_outcomes[identity]

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        decoding = ", greedily" if "adapter" in signature.part("captioner") else ""  # not known of a user's captioner
        return (
            f"For alignment, {model_phrase(signature, 'captioner')} captioned {counted(signature['views'], 'view')} at "
            f"60 degrees{decoding}; {model_phrase(signature, 'judge')} fused the captions (rubric {signature['fuse']}) "
            f"and graded the result against the prompt (rubric {signature['grade']}). Grades are reported from 0 to "
            "100, and a missing asset gets 0. With these models, alignment does not compare with T3Bench's published "
            "figures."
        )

    @classmethod
    def page_details(cls, signature: Signature, evidence: Evidence, address_of: AddressOf) -> dict[str, Any]:
        if "view_captions" not in evidence:
            return {}
        reply = evidence.get("grading", {})
        probabilities = reply.get("probabilities") or {}
        details = {
            "captions": evidence["view_captions"],
            "fused": evidence.get("caption"),
            "grade": evidence.get("grade"),
            "scale": evidence.get("grade_scale"),
            "reply": reply.get("text") or ", ".join(f"{word}: {chance:.0%}" for word, chance in probabilities.items()),
            "words": [[word, round(grade, 1)] for word, grade in evidence.get("word_grades", {}).items()],
        }
        return {"alignment": details}

    @classmethod
    def note(cls, evidence: Evidence) -> str:
        return str(evidence.get("caption", ""))


def _outcome(captions: Captions, fused: Answer[str], graded: Outcome) -> Outcome:
    evidence = {"view_captions": captions["captions"], "caption": fused.value, "fusion": fused.evidence}
    return Outcome(graded.score, graded.reason, (*captions["flags"], *graded.flags), evidence | graded.evidence)
