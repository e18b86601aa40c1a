"""The scorer's opinion of 2D images of the same prompts, such as those of the model that guides a generator."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from judge3d.core.contracts import ImageFile, ImageScorer, Progress, Subject, Tool
from judge3d.core.digests import SHORT, digest_json, signature
from judge3d.core.errors import SampleError
from judge3d.core.records import Outcome, Prompt
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out
from judge3d.metrics.base import BaseMetric
from judge3d.metrics.frame_scores import one_score

VERSION = 1


class Guidance(BaseMetric):
    """A prompt's score is the same for every method."""

    name = "guidance"
    columns = (name,)

    def __init__(self, images: Mapping[Prompt, Sequence[ImageFile]], scorer: ImageScorer, cache: Cache) -> None:
        self._images, self._scorer, self._cache = images, scorer, cache

    @property
    def signature(self) -> str:
        slope, offset = self._scorer.scale
        digests = sorted((prompt.text, image.digest) for prompt, own in self._images.items() for image in own)
        images = f"{len(digests)}@{digest_json(digests)[:SHORT]}"
        scale = f"{slope:g}x{offset:+g}"
        return signature({self.name: VERSION, "scorer": self._scorer.fingerprint, "scale": scale, "images": images})

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return [self._scorer] if self._claim(subject.sample.prompt) else []

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        prompts = list(dict.fromkeys(subject.sample.prompt for subject in subjects))
        claims = [self._claim(prompt) for prompt in prompts]
        advance = progress("Scoring 2D images", sum(map(bool, claims)))
        found = dict(zip(prompts, share_out(self._cache, self._outcome, prompts, claims, advance=advance), strict=True))
        return [found[subject.sample.prompt] for subject in subjects]

    def _claim(self, prompt: Prompt) -> Key | None:
        keys = (self._key(prompt, image) for image in self._images.get(prompt, ()))
        return next((key for key in keys if not self._cache.has(key)), None)

    def _key(self, prompt: Prompt, image: ImageFile) -> Key:
        return Key.of("scores", VERSION, image=image.digest, prompt=prompt.text, scorer=self._scorer.fingerprint)

    def _outcome(self, prompt: Prompt) -> Outcome:
        try:
            entries = [
                one_score(self._scorer, self._cache, self._key(prompt, image), prompt.text, image.load)
                for image in self._images.get(prompt, ())
            ]
        except SampleError as error:
            return Outcome(None, str(error))
        if not entries:
            return Outcome(None, "there is no 2D image of this prompt")
        raw, (slope, offset) = [score for score, _ in entries], self._scorer.scale
        return Outcome(slope * fmean(raw) + offset, flags=entries[0][1], evidence={"image_scores": raw})
