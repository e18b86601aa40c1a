"""Finding which of a question's options a judge wrote, and where in its reply."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from judge3d.core.text import echoes, words
from judge3d.core.written_answers import HIDDEN, written_answer

VERDICT_LABEL = r"(?:(?:the|my) +)?(?:final +|overall +)?(?:grade|score|rating|answer)(?:\s*[:=]| +is:?)\s*"
_OPENING_WORD = re.compile(rf"\W*(?P<label>{VERDICT_LABEL})?(?:\W*the )?\W*(?P<word>\w+)(?P<rest>.*)", re.IGNORECASE)
_PAUSE = re.compile(r"(?:one|side|object|image)? ?(?:$|[.,;:!}]|is better|[-\u2013\u2014] )", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\W*(?:/|or\b|and\b)\W*(?P<word>\w+)", re.IGNORECASE)
_LABELLED_SENTENCE = re.compile(rf"(?<=[.!?] ) *(?={VERDICT_LABEL})", re.IGNORECASE)
_MARKDOWN = re.compile(rf'```\w*|[*`#"{HIDDEN}]')
_MAX_LINE_START = 200


@dataclass(frozen=True)
class WrittenOption:
    """An option as a judge wrote it.

    Attributes:
        position: Where the word starts in the reply.
        stands_apart: Whether a pause follows it, as in "No, it is a dog" but not in "No cats are hidden".
        is_first_word: Whether it is the very first word of the answer, with no label or article before it.
    """

    option: str
    position: int
    stands_apart: bool
    is_first_word: bool


def written_option(reply: str, options: Collection[str], echoed: str = "") -> WrittenOption | None:
    """Return the option that a reply gives, or None if it gives none or several.

    An option counts if it opens the answer, follows a label such as "Answer:", or is alone on the last line. A
    verdict that also occurs in `echoed`, the user's text that the question quoted, does not count.
    """
    answer = written_answer(reply, echoed)
    found: list[WrittenOption] = []
    for reading in answer.readings:
        found += _options_in(reading, options, echoed, answer.text)
    verdicts = [written for written in found if written.stands_apart]
    if not verdicts and _count_named(answer.text, options) == 1:  # "Left is blurry, so right" opens with the loser.
        verdicts = found
    if len({written.option for written in verdicts}) != 1:
        return None
    return min(verdicts, key=lambda written: written.position)


def _options_in(text: str, options: Collection[str], echoed: str, whole_answer: str) -> Iterator[WrittenOption]:
    """Yield the options that stand where a verdict may. `text` is `whole_answer`, or only its marked passage."""
    by_lower_case = {option.lower(): option for option in options}
    plain = _MARKDOWN.sub(lambda mark: " " * len(mark[0]), text)
    has_headings = _count_named(plain, options, followed_by=" *:") > 1  # As in "Left: blurry. Right: sharp."
    first_letter = re.search(r"[^\W_]", whole_answer)
    passages = _passages(plain)
    for start, end in passages:
        opening = _OPENING_WORD.match(plain, start, min(end, start + _MAX_LINE_START))
        if not opening or opening["word"].lower() not in by_lower_case:
            continue
        is_one_word = len(words(plain[start:end])) == 1
        if not (opening["label"] or start == passages[0][0] or (start == passages[-1][0] and is_one_word)):
            continue
        verdict_end = opening.end("word") if opening["label"] else end
        if not is_one_word and echoes(plain[start:verdict_end], echoed):
            continue
        rest = " ".join(opening["rest"].split())
        if has_headings and rest.startswith(":"):
            continue
        alternative = _ALTERNATIVE.match(rest)
        if alternative and alternative["word"].lower() in by_lower_case:
            continue
        position = opening.start("word")
        yield WrittenOption(
            by_lower_case[opening["word"].lower()],
            position,
            stands_apart=bool(_PAUSE.match(rest)),
            is_first_word=first_letter is not None and first_letter.start() == position,
        )


def _passages(text: str) -> list[tuple[int, int]]:
    """Return the span of each line. A sentence that opens with a label, such as "The answer is", starts a new span."""
    spans: list[tuple[int, int]] = []
    for line in re.finditer(r"\S.*", text):
        sentences = [label.end() for label in _LABELLED_SENTENCE.finditer(text, line.start(), line.end())]
        spans += pairwise([line.start(), *sentences, line.end()])
    return spans


def _count_named(text: str, options: Collection[str], followed_by: str = "") -> int:
    """Return how many of the options occur in the text as words. `followed_by` is a regular expression."""
    return sum(bool(re.search(rf"\b{re.escape(option)}\b{followed_by}", text, re.IGNORECASE)) for option in options)
