"""A vision judge's grades of one asset, on several criteria."""

from collections.abc import Sequence
from statistics import fmean

from judge3d.core.contracts import Judge
from judge3d.core.records import Outcome
from judge3d.core.text import words
from judge3d.io.cache import Cache
from judge3d.judging import Choice
from judge3d.judging.criteria import CriteriaRubric
from judge3d.judging.questions import Answer, Picture, Question, StoredReply, expected_value
from judge3d.judging.replies import parse_named_grades, reasons_for
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.metrics.vision_judged import Looking


class Criteria(Looking):
    name, version, layout = "criteria", 1, Layout(6, 3, 256, ("rgb", "normal"))

    def __init__(self, sheets: ViewGrids, judge: Judge, rubric: CriteriaRubric, cache: Cache) -> None:
        super().__init__(sheets, judge, rubric.label, cache)
        self._rubric, self._names = rubric, list(rubric.criteria)
        self.parts = tuple("_".join([self.name, *words(name)]) for name in self._names)

    def questions(self, prompt: str, picture: Picture) -> list[Question[list[float]]]:
        answer = self._rubric.answer

        def read(reply: StoredReply) -> list[float] | None:
            if isinstance(answer, Choice):
                return None if (value := expected_value(answer, reply, prompt)) is None else [value]
            return parse_named_grades(reply["text"], self._names, answer, prompt)

        texts = self._rubric.questions(prompt)
        return [
            Question("looks", self._judge, self._cache, self._rubric, text, read, prompt, picture) for text in texts
        ]

    def outcome(self, prompt: str, answers: Sequence[Answer[list[float]]]) -> Outcome:
        grades, scale = [grade for answer in answers for grade in answer.value], self._rubric.answer
        points = [(grade - scale.low) / (scale.high - scale.low) * 100 for grade in grades]
        reasons = reasons_for(answers[0].evidence["text"], self._names)
        evidence = {"grades": dict(zip(self._names, grades, strict=True)), "reasons": reasons}
        return Outcome(fmean(points), evidence=evidence, parts=dict(zip(self.parts, points, strict=True)))
