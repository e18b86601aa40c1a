"""The scorer's opinion of 2D images of the same prompts, such as those of the model that guides a generator."""

from collections.abc import Sequence
from statistics import fmean

from judge3d.core.columns import Column
from judge3d.core.contracts import ImageFile, Progress, Subject, Tool
from judge3d.core.digests import counted_digest
from judge3d.core.errors import Failure, RunError
from judge3d.core.records import Evidence, Outcome, Prompt
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.metrics.base import Metric, Needs, as_outcome
from judge3d.metrics.context import Context
from judge3d.metrics.frame_scores import ImageScore, scale_label, score_image


class Guidance(Metric):
    """Scores a prompt's images, so its value is the same for every method. Summaries correlate it with quality."""

    name = "guidance"
    version = 1
    needs = Needs(models=("scorer",), metrics=("quality",))
    columns = (
        Column(
            name, "higher", title="the 2D images' score", decimals=1, penalises_failures=True, correlated_with="quality"
        ),
    )

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        if not context.images:
            raise RunError("the metric guidance needs a folder of 2D images, given to `run` as --guidance.")
        self._images = context.images
        self._scorer = context.tools.scorer
        self._cache = context.tools.cache

    @property
    def signature(self) -> Signature:
        digests = sorted((prompt.text, image.digest) for prompt, images in self._images.items() for image in images)
        return Signature.of(
            {
                self.name: self.version,
                "scorer": self._scorer.fingerprint,
                "scale": scale_label(self._scorer),
                "images": counted_digest(digests),
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        prompt = subject.sample.prompt
        if all(self._cache.has(self._key(prompt, image)) for image in self._images.get(prompt, ())):
            return []
        return [self._scorer]

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        by_prompt: dict[Prompt, list[ImageScore | Failure]] = {subject.sample.prompt: [] for subject in subjects}
        pairs = [(prompt, image) for prompt in by_prompt for image in self._images.get(prompt, ())]
        entries = Pass("Scoring 2D images", self._cache, progress).cached(
            pairs,
            key=lambda pair: self._key(*pair),
            compute=lambda pair: score_image(self._scorer, pair[0].text, pair[1].load()),
            read=lambda _, entry: entry,
        )
        for (prompt, _), entry in zip(pairs, entries, strict=True):
            by_prompt[prompt].append(entry)
        return [self._outcome(by_prompt[subject.sample.prompt]) for subject in subjects]

    def _key(self, prompt: Prompt, image: ImageFile) -> Key:
        return Key.of("scores", self.version, image=image.digest, prompt=prompt.text, scorer=self._scorer.fingerprint)

    def _outcome(self, entries: Sequence[ImageScore | Failure]) -> Outcome:
        if not entries:
            return Outcome(reason="there is no 2D image of this prompt")
        raw_scores = []
        flags: set[str] = set()
        for entry in entries:
            if isinstance(entry, Failure):
                return as_outcome(entry)
            raw_scores += entry["scores"]
            flags.update(entry["flags"])
        slope, offset = self._scorer.scale
        return Outcome(
            slope * fmean(raw_scores) + offset, flags=tuple(sorted(flags)), evidence={"image_scores": raw_scores}
        )

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        return (
            f"Quality's scorer also rated {signature['images'].partition('@')[0]} 2D images of the prompts, and each "
            "prompt's mean was correlated with each method's quality."
        )
