"""The judge's two jobs in alignment: fusing the views' captions, and grading the result."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from judge3d.core.contracts import Judge
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.records import Outcome
from judge3d.core.text import words
from judge3d.io.cache import Cache
from judge3d.judging import Choice, Rubric, Text
from judge3d.judging.questions import Answer, Question, ask_all, expected_value
from judge3d.judging.replies import parse_caption, parse_grade

_FILLER = frozenset(
    """a an the of on in with and is are it its there that this to at by from up some top middle image picture photo
    close black white background dark sitting standing""".split()  # noqa: SIM905
)


def content_words(caption: str) -> set[str]:
    """Without filler, plurals, or the words with which captioners describe the backdrop."""
    return {word.rstrip("s") for word in words(caption) if word not in _FILLER}


def by_agreement(captions: Sequence[str]) -> list[str]:
    """The caption that shares most words with the others comes first."""
    sets = [content_words(caption) for caption in captions]

    def agreement(index: int) -> float:
        own = sets[index]
        return sum([len(own & other) / (len(own | other) or 1) for other in sets]) - bool(own)

    return [captions[index] for index in sorted(range(len(captions)), key=lambda index: -agreement(index))]


class Fuser:
    def __init__(self, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        self._judge, self.rubric, self._cache = judge, rubric, cache

    def question(self, captions: Sequence[str]) -> Question[str]:
        kept = [trimmed for caption in captions if (trimmed := self.rubric.trimmed(caption))] or captions
        text = self.rubric.question(captions=by_agreement(kept))
        return Question(
            "fusions", self._judge, self._cache, self.rubric, text, lambda reply: parse_caption(reply["text"])
        )


class Grader:
    def __init__(self, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        assert not isinstance(rubric.answer, Text)
        self.judge, self._rubric, self._answer, self._cache = judge, rubric, rubric.answer, cache

    @property
    def signature_fields(self) -> dict[str, str | Fingerprint]:
        return {"judge": self.judge.fingerprint, "grade": self._rubric.label}

    def cached(self, prompt: str, caption: str) -> Outcome | None:
        whole, by_word = self._questions(prompt, caption)
        answers = [answer for question in (whole, *by_word.values()) if (answer := question.cached())]
        return self._outcome(list(by_word), answers) if len(answers) > len(by_word) else None

    def workload(self, prompt: str, caption: str) -> Counter[str]:
        whole, by_word = self._questions(prompt, caption)
        return sum((question.workload() for question in (whole, *by_word.values())), Counter())

    def grade(self, prompt: str, caption: str) -> Outcome:
        whole, by_word = self._questions(prompt, caption)
        try:
            return self._outcome(list(by_word), ask_all([whole, *by_word.values()]))
        except Unscorable as error:
            return Outcome(None, str(error))

    def _outcome(self, words: Sequence[str], answers: Sequence[Answer[float]]) -> Outcome:
        answer, *others = answers
        word_grades = {word: other.value for word, other in zip(words, others, strict=True)}
        grade = (answer.value + fmean(word_grades.values())) / 2 if word_grades else answer.value
        score = (grade - self._answer.low) / (self._answer.high - self._answer.low) * 100
        evidence = {"grade": grade, "grading": answer.evidence, "word_grades": word_grades}
        return Outcome(score, flags=tuple(answer.evidence["flags"]), evidence=evidence)

    def _questions(self, prompt: str, caption: str) -> tuple[Question[float], dict[str, Question[float]]]:
        """About the whole prompt, and about each of its words."""
        caption = self._rubric.trimmed(caption)
        by_word = self._rubric.each_word.questions(prompt, caption) if self._rubric.each_word else {}
        own = f"{prompt} {caption}"
        whole = self._question(self._rubric.question(prompt=prompt, caption=caption), own, prompt)
        return whole, {word: self._question(text, own) for word, text in by_word.items()}

    def _question(self, text: str, echoed: str, prompt: str = "") -> Question[float]:
        def read(reply: dict[str, Any]) -> float | None:
            if isinstance(self._answer, Choice):
                return expected_value(self._answer, reply, echoed)
            return parse_grade(reply["text"], self._answer, echoed)

        return Question("grades", self.judge, self._cache, self._rubric, text, read, prompt)
