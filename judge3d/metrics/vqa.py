"""A vision judge's probability that the views show the prompt, and each of its parts."""

from collections.abc import Sequence

from judge3d.core.contracts import Judge
from judge3d.core.errors import RunError
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache
from judge3d.judging import Choice, Rubric
from judge3d.judging.phrases import parts_of
from judge3d.judging.questions import Answer, Picture, Question, StoredReply, expected_value
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.metrics.vision_judged import Looking


class Vqa(Looking):
    name, version, layout = "vqa", 1, Layout(4, 2, 256)

    def __init__(self, sheets: ViewGrids, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        if not isinstance(rubric.answer, Choice):
            raise RunError(f"the rubric {rubric.id} must have an answer of type `choice`, such as yes and no.")
        super().__init__(sheets, judge, rubric.label, cache)
        self._rubric, self._choice = rubric, rubric.answer

    def questions(self, prompt: str, picture: Picture) -> list[Question[float]]:
        def read(reply: StoredReply) -> float | None:
            value = expected_value(self._choice, reply, prompt)
            return None if value is None else (value - self._choice.low) / (self._choice.high - self._choice.low)

        texts = (self._rubric.question(text=text) for text in (prompt, *parts_of(prompt)))
        return [
            Question("looks", self._judge, self._cache, self._rubric, text, read, prompt, picture) for text in texts
        ]

    def outcome(self, prompt: str, answers: Sequence[Answer[float]]) -> Outcome:
        parts = zip(parts_of(prompt).items(), answers[1:], strict=True)
        questions = [{"text": text, "kind": kind, "probability": answer.value} for (text, kind), answer in parts]
        return Outcome(100 * answers[0].value, evidence={"questions": questions})
