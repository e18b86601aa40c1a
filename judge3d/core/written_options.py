"""Finding which of a question's options a judge wrote, and where in its reply."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from judge3d.core.text import echoes, words
from judge3d.core.written_answers import HIDDEN, written_answer

VERDICT_LABEL = r"(?:(?:the|my) +)?(?:final +|overall +)?(?:grade|score|rating|answer)(?:\s*[:=]| +is:?)\s*"
_OPENING_WORD = re.compile(rf"\W*(?P<label>{VERDICT_LABEL})?(?:\W*the )?\W*(?P<word>\w+)(?P<rest>.*)", re.IGNORECASE)
_PAUSE = re.compile(r"(?:one|side|object|image)? ?(?:$|[.,;:!}]|is better|[-\u2013\u2014] )", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\W*(?:/|or\b|and\b)\W*(?P<word>\w+)", re.IGNORECASE)
_MARKDOWN = re.compile(rf'```\w*|[*`#"{HIDDEN}]')
_MAX_LINE_START = 200


@dataclass(frozen=True)
class WrittenOption:
    """An option as a judge wrote it.

    Attributes:
        position: Where the word starts in the reply.
        stands_apart: Whether a pause follows it, as in "No, it is a dog" but not in "No cats are hidden".
    """

    option: str
    position: int
    stands_apart: bool


def written_option(reply: str, options: Collection[str], echoed: str = "") -> WrittenOption | None:
    """Return the option that a reply gives, or None if it gives none or several.

    An option counts if it opens the answer, follows a label such as "Answer:", or is alone on the last line. A line
    that also occurs in `echoed`, the user's text that the question quoted, does not count.
    """
    found: list[WrittenOption] = []
    for reading in written_answer(reply, echoed).readings:
        found += _options_in(reading, options, echoed)
    verdicts = [written for written in found if written.stands_apart] or found
    if len({written.option for written in verdicts}) != 1:
        return None
    return min(verdicts, key=lambda written: written.position)


def _options_in(text: str, options: Collection[str], echoed: str) -> Iterator[WrittenOption]:
    by_lower_case = {option.lower(): option for option in options}
    plain = _MARKDOWN.sub(lambda mark: " " * len(mark[0]), text)
    lines = list(re.finditer(r"\S.*", plain))
    for line in lines:
        opening = _OPENING_WORD.match(plain, line.start(), min(line.end(), line.start() + _MAX_LINE_START))
        if not opening or opening["word"].lower() not in by_lower_case:
            continue
        is_one_word = len(words(line[0])) == 1
        if not (opening["label"] or line is lines[0] or (line is lines[-1] and is_one_word)):
            continue
        if not is_one_word and echoes(line[0], echoed):
            continue
        rest = " ".join(opening["rest"].split())
        alternative = _ALTERNATIVE.match(rest)
        if alternative and alternative["word"].lower() in by_lower_case:
            continue
        yield WrittenOption(by_lower_case[opening["word"].lower()], opening.start("word"), bool(_PAUSE.match(rest)))
