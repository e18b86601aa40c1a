"""Views against text, and against each other, by a CLIP-like model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from judge3d.core.columns import columns_of
from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.digests import SHORT, digest_json, signature
from judge3d.core.geometry import Floats
from judge3d.core.records import Outcome
from judge3d.core.text import text_key
from judge3d.metrics.base import BaseMetric
from judge3d.metrics.embeddings import Embeddings

VERSION = 1
TEMPLATE = "a 3D render of {}"


class Clip(BaseMetric):
    name = "clip"
    columns = columns_of(name)

    def __init__(self, embeddings: Embeddings, pool: Sequence[str]) -> None:
        """`pool` has all the suite's prompts, among which a view must find its own."""
        self._embeddings, self._pool = embeddings, sorted(set(pool))

    @property
    def signature(self) -> str:
        pool = f"{len(self._pool)}@{digest_json(self._pool)[:SHORT]}"
        return signature({self.name: VERSION, **self._embeddings.signature_fields, "text": TEMPLATE, "pool": pool})

    @cached_property
    def _knew_the_pool(self) -> bool:
        return all(self._embeddings.knows(TEMPLATE.format(text)) for text in self._pool)

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if subject.asset is None:
            return []
        return self._embeddings.tools_needed([subject.asset]) or [self._embeddings.embedder] * (not self._knew_the_pool)

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        present = [subject for subject in subjects if subject.asset]
        advance, texts = progress("Embedding prompts", len(self._pool) * (not self._knew_the_pool)), {}
        for prompt in self._pool if present else ():
            texts[prompt] = self._embeddings.of_text(TEMPLATE.format(prompt), prompt)
            advance(not self._knew_the_pool)
        readable = {prompt: own[0] for prompt, own in texts.items() if not isinstance(own, str)}
        pool, keys = np.array(list(readable.values())), np.array([text_key(prompt) for prompt in readable])

        def outcome(place: int, views: Floats, flags: tuple[str, ...]) -> Outcome:
            if isinstance(text := texts[present[place].prompt], str):
                return Outcome(None, text)
            own, others = views @ text[0], (views @ pool.T)[:, keys != text_key(present[place].prompt)]
            scores = {"clip_score": 100 * float(own.mean())}
            if others.size:
                scores["r_precision"] = float((own > others.max(axis=1) + 1e-12).mean())
            if "pre_rendered" not in flags:
                scores["view_consistency"] = float((views * np.roll(views, 1, axis=0)).sum(axis=1).mean())
            reason = "view consistency needs our own cameras" if others.size else "R-precision needs other prompts"
            return Outcome(None, reason, (*flags, *text[1]), {"by_view": (100 * own).round(4).tolist()}, scores)

        found = iter(self._embeddings.of_assets([s.asset for s in present if s.asset], outcome, progress))
        absent = Outcome(None, parts={"clip_score": 0.0, "r_precision": 0.0})
        outcomes = (next(found) if subject.asset else absent for subject in subjects)
        return [Outcome(None, own) if isinstance(own, str) else own for own in outcomes]
