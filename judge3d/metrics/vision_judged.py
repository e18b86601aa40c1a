"""The base class of metrics that show a vision judge a grid of one asset's views, and ask it questions."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL.Image import Image

from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.io.passes import Pass
from judge3d.judging import input_band
from judge3d.judging.looks import looks_phrase
from judge3d.judging.questions import Answer, Picture, Question, ask_all
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.metrics.base import Metric, Needs, as_outcome
from judge3d.metrics.context import Context
from judge3d.metrics.wording import model_phrase


@dataclass(frozen=True)
class _Drawn:
    """A subject with its grid of views. The grid is None if every answer is cached."""

    subject: Subject
    grid: Image | None = None
    flags: tuple[str, ...] = ()


class VisionJudgedMetric(Metric):
    """A subclass says which views the judge sees, what it is asked, and how its answers become scores."""

    version = 1
    needs = Needs(views=True, models=("vlm",))
    layout: Layout
    task: str
    """What the judge did with the views, in words that complete the sentence for the methods paragraph."""
    rubric_label: str
    shows_input = False
    """Whether the judge sees the prompt's picture above the views."""

    @abstractmethod
    def questions(self, prompt: str, picture: Picture) -> Sequence[Question[Any]]:
        """Return the questions about one asset."""

    @abstractmethod
    def outcome(self, prompt: str, answers: Sequence[Answer[Any]]) -> Outcome:
        """Return the scores that follow from the answers to those questions."""

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        self._grids = ViewGrids(context.tools.direct_renderer, context.tools.reading)
        self._judge = context.tools.vlm
        self._cache = context.tools.cache

    @property
    def signature(self) -> Signature:
        return Signature.of(
            {
                self.name: self.version,
                "render": self._grids.fingerprint(self.layout),
                "views": self.layout.label,
                "judge": self._judge.fingerprint,
                "rubric": self.rubric_label,
                **(input_band.SIGNATURE_FIELDS if self.shows_input else {}),
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if all(question.cached() for question in self._questions_about(subject)):
            return []
        return [self._grids.renderer, self._judge]

    def workload(self, subject: Subject) -> Counter[str]:
        return sum((question.workload() for question in self._questions_about(subject)), Counter())

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        judging = Pass(f"Judging views for {self.name}", self._cache, progress, lambda: self._judge.concurrency)
        results = judging.claimed(subjects, claim=self.claim, draw=self._draw, work=self._ask)
        return [as_outcome(result) for result in results]

    def _lacks_normals(self, subject: Subject) -> bool:
        shows_shape_alone = "clay" in self.layout.passes or "normal" in self.layout.passes
        return bool(subject.asset and subject.asset.pre_rendered and shows_shape_alone)

    def _questions_about(self, subject: Subject) -> Sequence[Question[Any]]:
        if subject.asset is None or self._lacks_normals(subject):
            return []
        shown = self._grids.picture(subject.asset, self.layout)
        if self.shows_input:
            assert subject.picture
            shown = input_band.described_with_input(shown, subject.picture)
        return self.questions(subject.prompt, shown)

    def _draw(self, subject: Subject) -> _Drawn:
        if subject.asset is None or self.is_cached(subject):
            return _Drawn(subject)
        grid, flags = self._grids.draw(subject.asset, self.layout)
        if self.shows_input:
            assert subject.picture
            grid = input_band.drawn_with_input(grid, subject.picture.load(), ["3D MODEL"])
        return _Drawn(subject, grid, flags)

    def _ask(self, drawn: _Drawn) -> Outcome:
        subject = drawn.subject
        if subject.asset is None:
            return Outcome(0.0, parts={column.name: 0.0 for column in self.columns})
        if self._lacks_normals(subject):
            return Outcome(reason=f"{self.name} does not apply to pre-rendered views, since it needs surface normals")
        answers = ask_all(self._questions_about(subject), drawn.grid, drawn.flags)
        replies = [answer.evidence for answer in answers]
        outcome = self.outcome(subject.prompt, answers)
        flags = (*replies[0]["flags"], *outcome.flags)
        return replace(outcome, flags=flags, evidence=outcome.evidence | {"replies": replies})

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        views = signature["views"].partition("x")[0]
        under_input = " under its input picture" if "prompts" in signature else ""
        return (
            f"For {cls.columns[0].title}, {model_phrase(signature, 'judge')} saw {views} turntable views of each "
            f"asset{under_input}, {looks_phrase(signature['views'])}, and {cls.task} (rubric {signature['rubric']})."
        )
