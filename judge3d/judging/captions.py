"""The judge's two jobs in the alignment metric: fusing the views' captions into one, and grading that caption."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from judge3d.core.contracts import Judge
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.records import Outcome
from judge3d.core.text import words
from judge3d.io.cache import Cache
from judge3d.judging import Choice, Rubric, Text
from judge3d.judging.questions import Answer, Question, StoredReply, ask_all, expected_value
from judge3d.judging.replies import parse_caption, parse_grade

_FILLER = frozenset(
    """a an the of on in with and is are it its there that this to at by from up some top middle image picture photo
    close black white background dark sitting standing""".split()  # noqa: SIM905
)


def content_words(caption: str) -> set[str]:
    """Return a caption's words without plural endings, filler, or the words that captioners use for the backdrop."""
    return {word.rstrip("s") for word in words(caption) if word not in _FILLER}


def by_agreement(captions: Sequence[str]) -> list[str]:
    """Sort captions so that the one that shares most words with the others comes first."""
    word_sets = [content_words(caption) for caption in captions]

    def agreement(caption: str) -> float:
        caption_words = content_words(caption)
        if not caption_words:
            return 0.0
        overlaps = [len(caption_words & other) / len(caption_words | other) for other in word_sets]
        return sum(overlaps) - 1  # The caption's overlap with itself does not count.

    return sorted(captions, key=agreement, reverse=True)


class Fuser:
    """The step in which a judge fuses the captions of an asset's views into one caption."""

    def __init__(self, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        self._judge = judge
        self.rubric = rubric
        self._cache = cache

    def question(self, captions: Sequence[str]) -> Question[str]:
        """Return the question that asks for one caption in place of `captions`."""
        trimmed = [self.rubric.trimmed(caption) for caption in captions]
        kept = [caption for caption in trimmed if caption]
        if not kept:
            kept = list(captions)
        text = self.rubric.question(captions=by_agreement(kept))
        return Question("fusions", self._judge, self._cache, self.rubric, text, _read_caption)


def _read_caption(reply: StoredReply) -> str | None:
    return parse_caption(reply["text"])


class Grader:
    """The step in which a judge grades how well a caption covers a prompt."""

    def __init__(self, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        assert not isinstance(rubric.answer, Text)
        self.judge = judge
        self._rubric = rubric
        self._answer_type = rubric.answer
        self._cache = cache

    @property
    def signature_fields(self) -> dict[str, str | Fingerprint]:
        """Return what the grader adds to a metric's signature."""
        return {"judge": self.judge.fingerprint, "grade": self._rubric.label}

    def cached(self, prompt: str, caption: str) -> Outcome | None:
        """Return the outcome if the cache holds the answer to every question, or else None."""
        whole, by_word = self._questions(prompt, caption)
        cached_answers = [question.cached() for question in (whole, *by_word.values())]
        answers = [answer for answer in cached_answers if answer is not None]
        if len(answers) < len(cached_answers):
            return None
        return self._outcome(list(by_word), answers)

    def workload(self, prompt: str, caption: str) -> Counter[str]:
        """Estimate the requests and tokens for the questions whose answers are not cached."""
        whole, by_word = self._questions(prompt, caption)
        total = whole.workload()
        for question in by_word.values():
            total += question.workload()
        return total

    def grade(self, prompt: str, caption: str) -> Outcome:
        """Return a score from 0 to 100, or an outcome that says why the judge gave no usable answer."""
        whole, by_word = self._questions(prompt, caption)
        try:
            return self._outcome(list(by_word), ask_all([whole, *by_word.values()]))
        except Unscorable as error:
            return Outcome(None, str(error))

    def _outcome(self, prompt_words: Sequence[str], answers: Sequence[Answer[float]]) -> Outcome:
        """Combine the first answer, which is about the whole prompt, with the answers about `prompt_words`."""
        whole, *word_answers = answers
        word_grades = {word: answer.value for word, answer in zip(prompt_words, word_answers, strict=True)}
        grade = whole.value
        if word_grades:
            grade = (grade + fmean(word_grades.values())) / 2
        low, high = self._answer_type.low, self._answer_type.high
        score = (grade - low) / (high - low) * 100
        evidence = {"grade": grade, "grading": whole.evidence, "word_grades": word_grades}
        return Outcome(score, flags=tuple(whole.evidence["flags"]), evidence=evidence)

    def _questions(self, prompt: str, caption: str) -> tuple[Question[float], dict[str, Question[float]]]:
        """Return the question about the whole prompt, and the question about each of its words."""
        caption = self._rubric.trimmed(caption)
        word_texts = self._rubric.each_word.questions(prompt, caption) if self._rubric.each_word else {}
        user_text = f"{prompt} {caption}"
        whole = self._question(self._rubric.question(prompt=prompt, caption=caption), user_text, prompt)
        by_word = {word: self._question(text, user_text) for word, text in word_texts.items()}
        return whole, by_word

    def _question(self, text: str, user_text: str, prompt: str = "") -> Question[float]:
        def read(reply: StoredReply) -> float | None:
            if isinstance(self._answer_type, Choice):
                return expected_value(self._answer_type, reply, user_text)
            return parse_grade(reply["text"], self._answer_type, user_text)

        return Question("grades", self.judge, self._cache, self._rubric, text, read, prompt)
