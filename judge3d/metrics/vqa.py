"""A vision judge's probability that the views show the prompt, and each of its parts."""

from collections.abc import Sequence
from typing import Any

from judge3d.core.columns import points_column
from judge3d.core.errors import RunError
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.judging import Choice, load_rubric
from judge3d.judging.looks import default_rubric
from judge3d.judging.phrases import parts_of
from judge3d.judging.questions import Answer, Picture, Question, StoredReply, expected_value
from judge3d.judging.view_grids import Layout
from judge3d.metrics.base import AddressOf
from judge3d.metrics.context import Context
from judge3d.metrics.vision_judged import VisionJudgedMetric


class Vqa(VisionJudgedMetric):
    """Scores the answer about the whole prompt. The answers about its parts only help to see what is wrong."""

    name = "vqa"
    columns = (points_column(name, "the VQA score"),)
    task = "gave its probability that they show the prompt"

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        settings = context.tools.settings
        self._rubric = load_rubric(settings.vqa_rubric or default_rubric("vqa-shows", settings.protocol), "vqa")
        self.layout = Layout(4, 2, 256, self._rubric.looks)
        if not isinstance(self._rubric.answer, Choice):
            raise RunError(f"the rubric {self._rubric.id} must have an answer of type `choice`, such as yes and no.")
        self._choice = self._rubric.answer
        self.rubric_label = self._rubric.label

    def questions(self, prompt: str, picture: Picture) -> list[Question[float]]:
        def read(reply: StoredReply) -> float | None:
            value = expected_value(self._choice, reply, prompt)
            return None if value is None else (value - self._choice.low) / (self._choice.high - self._choice.low)

        texts = [self._rubric.question(text=text) for text in (prompt, *parts_of(prompt))]
        return [
            Question("looks", self._judge, self._cache, self._rubric, text, read, prompt, picture) for text in texts
        ]

    def outcome(self, prompt: str, answers: Sequence[Answer[float]]) -> Outcome:
        about_prompt, *about_parts = answers
        questions = [
            {"text": text, "kind": kind, "probability": answer.value}
            for (text, kind), answer in zip(parts_of(prompt).items(), about_parts, strict=True)
        ]
        return Outcome(100 * about_prompt.value, evidence={"questions": questions})

    @classmethod
    def page_details(cls, signature: Signature, evidence: Evidence, address_of: AddressOf) -> dict[str, Any]:
        questions = [[part["text"], round(part["probability"], 3)] for part in evidence.get("questions", ())]
        return {"questions": questions} if questions else {}

    @classmethod
    def note(cls, evidence: Evidence) -> str:
        unseen = [part["text"] for part in evidence.get("questions", ()) if part["probability"] < 0.5]
        return "\n".join(f"not seen: {text}" for text in unseen)
