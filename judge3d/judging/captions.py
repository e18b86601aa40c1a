"""The judge's two jobs in the alignment metric: fusing the views' captions into one, and grading that caption."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from threading import Lock

from judge3d.core.contracts import Judge
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.records import Outcome
from judge3d.core.text import words
from judge3d.io.cache import Cache
from judge3d.judging import Choice, Rubric, Text
from judge3d.judging.calibration import Anchors, Calibration, JudgeRange
from judge3d.judging.questions import Answer, Question, StoredReply, ask_all, expected_value
from judge3d.judging.replies import parse_caption, parse_grade

_FILLER = frozenset(
    """a an the of on in with and is are it its there that this to at by from up some top middle image picture photo
    close black white background dark sitting standing""".split()  # noqa: SIM905
)
_AnswerAll = Callable[[Sequence[Question[float]]], list[Answer[float]]]
_QuestionMaker = Callable[[str, str], Question[float]]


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


@dataclass(frozen=True)
class _Ranges:
    """A judge's ranges for the question about the whole prompt and, if there is one, the question about a word.

    `model` is the model that answered, if the judge is behind an API.
    """

    model: str | None
    prompts: JudgeRange
    words: JudgeRange | None


class Grader:
    """The step in which a judge grades how well a caption covers a prompt."""

    def __init__(self, judge: Judge, rubric: Rubric, cache: Cache) -> None:
        assert not isinstance(rubric.answer, Text)
        self.judge = judge
        self._rubric = rubric
        self._answer_type = rubric.answer
        self._cache = cache
        self._ranges_by_model: dict[str | None, _Ranges] = {}
        self._measuring = Lock()
        self._anchors_counted = False

    @property
    def signature_fields(self) -> dict[str, str | Fingerprint]:
        """Return what the grader adds to a metric's signature."""
        return {"judge": self.judge.fingerprint, "grade": self._rubric.label}

    def cached(self, prompt: str, caption: str) -> Outcome | None:
        """Return the outcome if the cache holds the answer to every question, or else None."""
        try:
            outcome = self._graded(prompt, caption, _all_cached)
        except _NotCachedError:
            return None
        ranges = outcome.evidence.get("calibration")
        if ranges and ranges["model"] != outcome.evidence["grading"]["model"]:
            return None  # One model's answers must not be placed on another model's scale.
        return outcome

    def workload(self, prompt: str, caption: str) -> Counter[str]:
        """Estimate the requests and tokens for the questions whose answers are not cached.

        The anchors are asked once for all captions, so only the first estimate includes them.
        """
        whole, by_word = self._questions(prompt, caption)
        questions = [whole, *by_word.values()]
        calibration = self._rubric.calibration
        if calibration and not self._anchors_counted:
            self._anchors_counted = True
            questions += _anchor_questions(calibration.prompts, self._prompt_question)
            if calibration.words:
                questions += _anchor_questions(calibration.words, self._word_question)
        return sum((question.workload() for question in questions), Counter())

    def grade(self, prompt: str, caption: str) -> Outcome:
        """Return a score from 0 to 100, or an outcome that says why the judge gave no usable answer."""
        try:
            return self._graded(prompt, caption, ask_all)
        except Unscorable as error:
            return Outcome(None, str(error))

    def _graded(self, prompt: str, caption: str, answer_all: _AnswerAll) -> Outcome:
        whole_question, word_questions = self._questions(prompt, caption)
        whole, *word_answers = answer_all([whole_question, *word_questions.values()])
        whole_grade = whole.value
        asked_grades = {word: answer.value for word, answer in zip(word_questions, word_answers, strict=True)}
        flags = list(whole.evidence["flags"])
        evidence: dict[str, object] = {}

        calibration = self._rubric.calibration
        if calibration:
            ranges = self._ranges(calibration, answer_all)
            whole_grade = self._as_grade(ranges.prompts.placed(self._as_share(whole_grade)))
            if ranges.words:
                for word, grade in asked_grades.items():
                    asked_grades[word] = self._as_grade(ranges.words.placed(self._as_share(grade)))
            if not ranges.prompts.sorts_anchors:
                flags.append("weak_judge")
            evidence["calibration"] = asdict(ranges)

        grade, word_grades = self._weighted(self._rubric.trimmed_prompt(prompt), whole_grade, asked_grades)
        if calibration:
            grade = self._as_grade(calibration.curved(self._as_share(grade)))
        scale = [self._answer_type.low, self._answer_type.high]
        evidence = {
            "grade": grade,
            "grade_scale": scale,
            "grading": whole.evidence,
            "word_grades": word_grades,
            **evidence,
        }
        return Outcome(self._as_share(grade) * 100, flags=tuple(flags), evidence=evidence)

    def _weighted(
        self, prompt: str, whole_grade: float, asked_grades: dict[str, float]
    ) -> tuple[float, dict[str, float]]:
        """Return the weighted mean of the grades for the prompt, its words and its main object, and each word's grade.

        A word that the judge was not asked about is in the caption, and gets the highest grade.
        """
        each_word = self._rubric.each_word
        graded_words = each_word.graded_words(prompt) if each_word else []
        if not each_word or not graded_words:
            return whole_grade, {}
        word_grades = {word: asked_grades.get(word, self._answer_type.high) for word in graded_words}
        parts = [(each_word.weight, fmean(word_grades.values()))]
        if each_word.main_object:
            candidates = each_word.main_object.candidates(prompt, word_grades)
            parts.append((each_word.main_object.weight, max(word_grades[word] for word in candidates)))
        whole_weight = 1 - sum(weight for weight, _ in parts)
        return whole_weight * whole_grade + sum(weight * grade for weight, grade in parts), word_grades

    def _ranges(self, calibration: Calibration, answer_all: _AnswerAll) -> _Ranges:
        """Return the judge's ranges, which are measured once for each model that answers under the judge's name."""
        with self._measuring:
            model = self.judge.answering
            if model not in self._ranges_by_model:
                answers = answer_all(_anchor_questions(calibration.prompts, self._prompt_question))
                prompt_range = self._range(calibration.prompts, answers)
                word_range = None
                if calibration.words:
                    word_answers = answer_all(_anchor_questions(calibration.words, self._word_question))
                    word_range = self._range(calibration.words, word_answers)
                self._ranges_by_model[model] = _Ranges(answers[0].evidence["model"], prompt_range, word_range)
            return self._ranges_by_model[model]

    def _range(self, anchors: Anchors, answers: Sequence[Answer[float]]) -> JudgeRange:
        shares = [self._as_share(answer.value) for answer in answers]
        return JudgeRange.of(shares[: len(anchors.covered)], shares[len(anchors.covered) :])

    def _as_share(self, grade: float) -> float:
        return (grade - self._answer_type.low) / (self._answer_type.high - self._answer_type.low)

    def _as_grade(self, share: float) -> float:
        return self._answer_type.low + share * (self._answer_type.high - self._answer_type.low)

    def _questions(self, prompt: str, caption: str) -> tuple[Question[float], dict[str, Question[float]]]:
        """Return the question about the whole prompt, and the questions about its words."""
        prompt = self._rubric.trimmed_prompt(prompt)
        caption = self._rubric.trimmed(caption)
        word_texts = self._rubric.each_word.questions(prompt, caption) if self._rubric.each_word else {}
        by_word = {word: self._question(text, f"{prompt} {caption}") for word, text in word_texts.items()}
        return self._prompt_question(prompt, caption), by_word

    def _prompt_question(self, prompt: str, caption: str) -> Question[float]:
        return self._question(self._rubric.question(prompt=prompt, caption=caption), f"{prompt} {caption}", prompt)

    def _word_question(self, word: str, caption: str) -> Question[float]:
        assert self._rubric.each_word
        return self._question(self._rubric.each_word.template.render(word=word, caption=caption), f"{word} {caption}")

    def _question(self, text: str, user_text: str, prompt: str = "") -> Question[float]:
        def read(reply: StoredReply) -> float | None:
            if isinstance(self._answer_type, Choice):
                return expected_value(self._answer_type, reply, user_text)
            return parse_grade(reply["text"], self._answer_type, user_text)

        return Question("grades", self.judge, self._cache, self._rubric, text, read, prompt)


def _anchor_questions(anchors: Anchors, question: _QuestionMaker) -> list[Question[float]]:
    return [question(wanted, caption) for wanted, caption in (*anchors.covered, *anchors.not_covered)]


class _NotCachedError(Exception):
    """The cache lacks the answer to a question."""


def _all_cached(questions: Sequence[Question[float]]) -> list[Answer[float]]:
    answers = []
    for question in questions:
        answer = question.cached()
        if answer is None:
            raise _NotCachedError
        answers.append(answer)
    return answers
