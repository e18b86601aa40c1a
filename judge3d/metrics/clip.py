"""How alike a CLIP-like model finds an asset's views and its prompt, and the views among themselves."""

from collections.abc import Sequence

import numpy as np

from judge3d.core.columns import FRACTION, Column
from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.digests import counted_digest
from judge3d.core.errors import Failure
from judge3d.core.geometry import Floats
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.core.text import text_key
from judge3d.metrics.base import Metric, Needs, as_outcome, outcomes_of
from judge3d.metrics.context import Context
from judge3d.metrics.embeddings import Embedded, Embeddings
from judge3d.metrics.wording import counted, model_phrase

TEMPLATE = "a 3D render of {}"


class Clip(Metric):
    """Reports the CLIP score, and R-precision, which asks each view to find its own prompt among all of the suite's."""

    name = "clip"
    version = 1
    needs = Needs(views=True, models=("embedder",))
    protocol_settings = ("look",)
    columns = (
        Column("clip_score", "higher", title="the CLIP score", decimals=2, headline=True, penalises_failures=True),
        Column(
            "r_precision",
            "higher",
            title="R-precision",
            decimals=3,
            optional=True,
            penalises_failures=True,
            bounds=FRACTION,
        ),
        Column("view_consistency", "higher", title="view consistency", decimals=3, optional=True, bounds=(-1, 1)),
    )

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        self._embeddings = Embeddings.of_turntable(context.tools)
        self._pool = sorted(set(context.prompts) - {""})  # A picture that --limit leaves out may have no text.
        self._pool_is_cached = all(self._embeddings.has_text(TEMPLATE.format(prompt)) for prompt in self._pool)

    @property
    def signature(self) -> Signature:
        fields = self._embeddings.signature_fields
        return Signature.of({self.name: self.version, **fields, "text": TEMPLATE, "pool": counted_digest(self._pool)})

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if subject.asset is None:
            return []
        for_views = self._embeddings.tools_needed([subject.asset])
        if for_views or self._pool_is_cached:
            return for_views
        return [self._embeddings.embedder]

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        absent = Outcome(parts={"clip_score": 0.0, "r_precision": 0.0})
        prompts = [subject.prompt for subject in subjects if subject.asset]
        assets = [subject.asset for subject in subjects if subject.asset]
        if not assets:
            return [absent] * len(subjects)
        texts = dict(zip(self._pool, self._embeddings.of_prompts(self._pool, TEMPLATE, progress), strict=True))
        readable = {prompt: text.vectors[0] for prompt, text in texts.items() if not isinstance(text, Failure)}
        pool_vectors = np.array(list(readable.values()))
        pool_keys = np.array([text_key(prompt) for prompt in readable])

        def scored(index: int, views: Embedded) -> Outcome:
            text = texts[prompts[index]]
            if isinstance(text, Failure):
                return as_outcome(text)
            is_rival = pool_keys != text_key(prompts[index])
            return _outcome(views, text, (views.vectors @ pool_vectors.T)[:, is_rival])

        return outcomes_of(subjects, self._embeddings.of_assets(assets, scored, progress), absent)

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        views = signature["views"].partition("/")[2]
        text = signature["text"].format("<prompt>")
        return (
            f"The CLIP score is 100 times the mean cosine, by {model_phrase(signature, 'model')}, between {views} "
            f'turntable views and the text "{text}"; R-precision is the share of views whose own prompt ranks first '
            f"among {counted(signature['pool'].partition('@')[0], 'prompt')}."
        )


def _outcome(views: Embedded, text: Embedded, rival_cosines: Floats) -> Outcome:
    """Return an asset's scores. `rival_cosines` has a row for each view, and a column for each other prompt."""
    cosines = views.vectors @ text.vectors[0]
    scores = {"clip_score": 100 * float(cosines.mean())}
    if rival_cosines.size:
        scores["r_precision"] = float((cosines > rival_cosines.max(axis=1) + 1e-12).mean())
    if "pre_rendered" not in views.flags:
        neighbours = np.roll(views.vectors, 1, axis=0)
        scores["view_consistency"] = float((views.vectors * neighbours).sum(axis=1).mean())
    reason = "view consistency needs our own cameras" if rival_cosines.size else "R-precision needs other prompts"
    return Outcome(None, reason, views.flags + text.flags, {"by_view": (100 * cosines).round(4).tolist()}, scores)
