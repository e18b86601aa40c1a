"""How varied a method's samples are, and how well they cover the references."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from judge3d.core.columns import columns_of
from judge3d.core.contracts import Asset, Progress, References, Subject, Tool
from judge3d.core.digests import signature
from judge3d.core.geometry import Floats
from judge3d.core.records import Outcome, Prompt
from judge3d.metrics.base import BaseMetric
from judge3d.metrics.embeddings import Embeddings
from judge3d.stats.manifolds import NEIGHBOURS, overlap

VERSION = 1


@dataclass
class _Member:
    """An asset as the mean of its views' vectors, which does not depend on where it faces."""

    prompt: Prompt
    vector: Floats | None = None
    flags: tuple[str, ...] = ()
    reason: str = ""
    scores: dict[str, float] = field(default_factory=dict)


class Diversity(BaseMetric):
    """A sample's score depends on its method's other samples: those of its prompt, or against references, its group."""

    name = "diversity"

    def __init__(self, embeddings: Embeddings, references: References | None) -> None:
        self._embeddings, self._references = embeddings, references
        self.columns = columns_of(self.name) if references else ("spread",)

    @property
    def signature(self) -> str:
        against = {"neighbours": str(NEIGHBOURS), "references": self._references.label} if self._references else {}
        return signature({self.name: VERSION, **self._embeddings.signature_fields, **against})

    @cached_property
    def _tools_for_references(self) -> list[Tool]:
        known = self._references.all() if self._references else []
        return self._embeddings.tools_needed([asset for _, asset in known if not isinstance(asset, str)])

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return self._tools_for_references or self._embeddings.tools_needed([subject.asset] if subject.asset else [])

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        members = self._members([(subject.sample.prompt, subject.asset or "") for subject in subjects], progress)
        references = self._members(self._references.all(), progress) if self._references else []
        by_prompt, by_group = defaultdict(list), defaultdict(list)
        for subject, member in zip(subjects, members, strict=True):
            by_prompt[subject.sample.method, member.prompt].append(member)
            by_group[subject.sample.method, member.prompt.group].append(member)
        for (_, group), own in by_group.items() if references else ():
            _against(own, [reference for reference in references if reference.prompt.group == group])
        for own in by_prompt.values():
            _spread(own)
        return [Outcome(None, member.reason, member.flags, parts=member.scores) for member in members]

    def _members(self, assets: Sequence[tuple[Prompt, Asset | str]], progress: Progress) -> list[_Member]:
        def mean(place: int, views: Floats, flags: tuple[str, ...]) -> tuple[Floats, tuple[str, ...]]:
            return views.mean(axis=0) / np.linalg.norm(views.mean(axis=0)), flags

        found = iter(self._embeddings.of_assets([a for _, a in assets if not isinstance(a, str)], mean, progress))
        embedded = ((prompt, asset if isinstance(asset, str) else next(found)) for prompt, asset in assets)
        return [
            _Member(prompt, reason=own) if isinstance(own, str) else _Member(prompt, *own) for prompt, own in embedded
        ]


def _spread(members: Sequence[_Member]) -> None:
    seen = [member for member in members if member.vector is not None]
    vectors = np.array([member.vector for member in seen])
    for member, vector in zip(seen, vectors, strict=True):
        if len(seen) < 2:
            member.reason = member.reason or "the spread needs at least 2 samples of a prompt"
        else:
            member.scores["spread"] = max(0.0, float((1 - vectors @ vector).sum()) / (len(seen) - 1))


def _against(members: Sequence[_Member], references: Sequence[_Member]) -> None:
    """Recall and coverage belong to references, so a sample gets those of its prompt's, even if it is missing."""
    seen = [member for member in members if member.vector is not None]
    fault = next((reference.reason for reference in references if reference.vector is None), "")
    if not fault and min(len(seen), len(references)) <= NEIGHBOURS:
        fault = (
            f"a group needs at least {NEIGHBOURS + 1} samples and references, and has {len(seen)} and {len(references)}"
        )
    if fault:
        for member in seen:
            member.reason = fault
        return
    found = overlap(np.array([member.vector for member in seen]), np.array([own.vector for own in references]))
    for place, member in enumerate(seen):
        member.scores |= {name: float(found[name][place]) for name in ("precision", "density")}
    places = defaultdict(list)
    for place, reference in enumerate(references):
        places[reference.prompt].append(place)
    for member in (member for member in members if not member.reason):
        if own := places[member.prompt]:
            member.scores |= {name: fmean(found[name][own]) for name in ("recall", "coverage")}
        elif member.vector is not None:
            member.reason = "there is no reference for this prompt"
