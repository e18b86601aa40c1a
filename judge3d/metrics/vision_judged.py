"""What the metrics that show a judge one asset have in common."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PIL.Image import Image

from judge3d.core.contracts import Judge, Progress, Subject, Tool
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.errors import SampleError
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache
from judge3d.io.sharing import share_out, subject_claim
from judge3d.judging.questions import Answer, Picture, Question, ask_all
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.metrics.base import BaseMetric

_Drawn = tuple[Image | None, tuple[str, ...]]


class Looking(BaseMetric):
    name: str
    version: int
    layout: Layout
    parts: tuple[str, ...] = ()

    def __init__(self, sheets: ViewGrids, judge: Judge, rubric_label: str, cache: Cache) -> None:
        self._sheets, self._judge, self._rubric_label, self._cache = sheets, judge, rubric_label, cache

    @abstractmethod
    def questions(self, prompt: str, picture: Picture) -> Sequence[Question[Any]]: ...

    @abstractmethod
    def outcome(self, prompt: str, answers: Sequence[Answer[Any]]) -> Outcome: ...

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.parts, self.name)

    @property
    def signature(self) -> str:
        shown: dict[str, str | Fingerprint] = {"render": self._sheets.fingerprint, "views": self.layout.label}
        return signature(
            {self.name: self.version, **shown, "judge": self._judge.fingerprint, "rubric": self._rubric_label}
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return [] if all(question.cached() for question in self._of(subject)) else [self._sheets.renderer, self._judge]

    def workload(self, subject: Subject) -> Counter[str]:
        return sum((question.workload() for question in self._of(subject)), Counter())

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        claims = [subject_claim(self, subject) for subject in subjects]
        advance = progress(f"Judging views for {self.name}", sum(map(bool, claims)))

        def drawn(subject: Subject) -> tuple[Subject, _Drawn | str]:
            return subject, self._draw(subject) if self.tools_needed(subject) else (None, ())

        return share_out(
            self._cache, self._judged, subjects, claims, lambda: self._judge.concurrency, first=drawn, advance=advance
        )

    def _lacks_normals(self, subject: Subject) -> bool:
        return bool(subject.asset and subject.asset.pre_rendered and "normal" in self.layout.passes)

    def _of(self, subject: Subject) -> Sequence[Question[Any]]:
        if subject.asset is None or self._lacks_normals(subject):
            return []
        return self.questions(subject.prompt, self._sheets.picture(subject.asset, self.layout))

    def _draw(self, subject: Subject) -> _Drawn | str:
        assert subject.asset
        try:
            return self._sheets.draw(subject.asset, self.layout)
        except SampleError as error:
            return str(error)

    def _judged(self, job: tuple[Subject, _Drawn | str]) -> Outcome:
        subject, drawn = job
        if subject.asset is None:
            return Outcome(0.0, parts=dict.fromkeys(self.parts, 0.0))
        if self._lacks_normals(subject):
            return Outcome(None, f"{self.name} does not apply to pre-rendered views, since it needs surface normals")
        if isinstance(drawn, str):
            return Outcome(None, drawn)
        try:
            answers = ask_all(self._of(subject), *drawn)
        except SampleError as error:
            return Outcome(None, str(error))
        outcome, replies = self.outcome(subject.prompt, answers), [answer.evidence for answer in answers]
        return replace(outcome, flags=tuple(replies[0]["flags"]), evidence=outcome.evidence | {"replies": replies})
