"""Parsers for a judge's written reply. A parser returns None rather than guess.

Each reads only the answer, without the reasoning and the markup around it. Where the judge has marked a passage as its
answer, that passage and the whole answer must not give different verdicts.

Several parsers take `echoed`, which is the user's text that the question quoted, such as the prompt. A verdict that
also occurs in that text is ignored, because the judge may only be repeating it.
"""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import TypeVar

from judge3d.core.text import echoes, one_line, text_key
from judge3d.core.written_answers import HIDDEN, written_answer
from judge3d.core.written_options import VERDICT_LABEL, written_option
from judge3d.judging.rubric import Scale

T = TypeVar("T")
MAX_CAPTION_WORDS = 80
_VALUE = r"(?P<value>\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(?P<top>\d+))?"
# A reason may follow a grade, but a second number may not: "3 - 4" and "3 or 4" are not verdicts.
_REASON = r"(?:\.|,|\s*[.,;:(–—-]\s*\D+)?"  # noqa: RUF001
_LABELLED_GRADE = re.compile(VERDICT_LABEL + _VALUE + _REASON, re.IGNORECASE)
_BARE_GRADE = re.compile(_VALUE)
_CLOSING_GRADE = re.compile(r"[.!?]\s+(?P<verdict>" + VERDICT_LABEL + _VALUE + r")\.?$", re.IGNORECASE)
_CAPTION_LABEL = re.compile(r"(?:(?:final|fused|3d) )*(?:caption|description|answer)\s*(?::\s*|$)", re.IGNORECASE)
_ROW_LABEL = re.compile(
    r"(?:(?:the|my) )?(?:final )?(?:answers?|decisions?|grades|scores|verdicts?)(?: is| are)?\s*[:=]?\s*", re.IGNORECASE
)
_ROW = re.compile(rf"(?P<label>{_ROW_LABEL.pattern})?(?P<values>\d(?:[\s,;]+\d)*)\.?", re.IGNORECASE)
_LIST_MARK = re.compile(r"(\(?\d+[.):]|[-\u2022\u2013]) *")
_REFUSAL = re.compile(
    r"(sorry|unfortunately|(my )?apologies|unable to|as an ai|n/a)\b|none\.?$|i\W(?<!-)", re.IGNORECASE
)


def parse_grade(reply: str, scale: Scale, echoed: str) -> float | None:
    """Return the grade that a reply gives, if all of its verdicts agree and fit the scale.

    A verdict is a labelled line such as "Grade: 4", a bare number on the first or last line, or a labelled closing
    sentence such as "The cat is there. Final answer: 5".
    """
    return _agreed(reply, echoed, lambda answer: _grade_in(answer, scale, echoed))


def _grade_in(answer: str, scale: Scale, echoed: str) -> float | None:
    verdicts = _grade_verdicts(_lines_without(r'["\[\]{}]', answer), echoed)
    grades = {float(verdict["value"]) for verdict in verdicts}
    on_other_scale = any(verdict["top"] and float(verdict["top"]) != scale.high for verdict in verdicts)
    if len(grades) != 1 or on_other_scale:
        return None
    grade = grades.pop()
    return grade if scale.low <= grade <= scale.high else None


def _grade_verdicts(lines: list[str], echoed: str) -> list[re.Match[str]]:
    if not lines:
        return []
    verdicts = []
    for line in lines:
        labelled = _LABELLED_GRADE.fullmatch(line)
        if labelled and not echoes(line, echoed):
            verdicts.append(labelled)
    # Only the last line may end in a full stop, because a first line of "1." starts a list.
    for line in (lines[0], lines[-1].removesuffix(".")):
        if bare := _BARE_GRADE.fullmatch(line):
            verdicts.append(bare)
    closing = _CLOSING_GRADE.search(lines[-1])
    if closing and not echoes(closing["verdict"], echoed):
        verdicts.append(closing)
    return verdicts


def parse_option(reply: str, options: Collection[str], echoed: str) -> str | None:
    """Return the option that a reply gives, if it stands apart from what follows.

    For example, "No, it is a dog" gives "no", but "No cats are hidden" gives None.
    """
    written = written_option(reply, options, echoed)
    return written.option if written and written.stands_apart else None


def parse_row(reply: str, count: int, scale: Scale, echoed: str) -> list[float] | None:
    """Return a row of `count` digits, such as "Final answer: 1 3 2", if the reply has only one such row.

    The row must be alone on its line, and must either follow a label or be the last line.
    """
    return _agreed(reply, echoed, lambda answer: _row_in(answer, count, scale, echoed))


def _row_in(answer: str, count: int, scale: Scale, echoed: str) -> list[float] | None:
    lines = _lines_without(r'["\[\](){}]', answer)
    rows = set()
    for line_number, (previous, line) in enumerate(pairwise(["", *lines]), 1):
        match = _ROW.fullmatch(line)
        if not match:
            continue
        is_labelled = match["label"] or _ROW_LABEL.fullmatch(previous)
        if not is_labelled and line_number != len(lines):
            continue
        # A lone digit often occurs in a prompt by chance, so it is an echo only together with the line before it.
        passage = line if match["label"] or count > 1 else f"{previous} {line}"
        if not echoes(passage, echoed):
            rows.add(tuple(float(digit) for digit in re.findall(r"\d+", match["values"])))
    row = list(rows.pop()) if len(rows) == 1 else []
    if len(row) == count and all(scale.low <= value <= scale.high for value in row):
        return row
    return None


def parse_named_grades(reply: str, names: Sequence[str], scale: Scale, echoed: str) -> list[float] | None:
    """Return a grade for each of `names`, in that order.

    The reply gives either a row of grades, or a line for each name, such as "Geometry: 4 - clean". Those lines may
    also be the entries of a JSON object.
    """
    return _agreed(reply, echoed, lambda answer: _named_grades_in(answer, names, scale, echoed))


def _named_grades_in(answer: str, names: Sequence[str], scale: Scale, echoed: str) -> list[float] | None:
    if row := _row_in(answer, len(names), scale, echoed):
        return row
    grade_lines: dict[str, list[str]] = {}
    for line in _lines(answer):
        plain_line = re.sub(r'^(\d+[.)]|-) |["{}]', "", line)
        if not echoes(plain_line, echoed):
            title, _, text = plain_line.partition(":")
            grade_lines.setdefault(text_key(title), []).append(f"Grade:{text}")
    grades = []
    for name in names:
        grade = _grade_in("\n".join(grade_lines.get(text_key(name), [])), scale, echoed="")
        if grade is None:
            return None
        grades.append(grade)
    return grades


def reasons_for(reply: str, names: Sequence[str]) -> dict[str, str]:
    """Return the text after the colon for each of `names` that starts a line, as in "Geometry: it is clean"."""
    by_title = {}
    for line in _lines(written_answer(reply).text):
        title, _, text = re.sub(r"^(\d+[.)]|-) ", "", line).partition(":")
        if text.strip():
            by_title[text_key(title)] = text.strip()
    return {name: by_title[text_key(name)] for name in names if text_key(name) in by_title}


def parse_caption(reply: str) -> str | None:
    """Return the caption that a reply gives, or None if it gives several, or refuses."""
    lines = _lines(written_answer(reply).readings[0])
    candidates = _caption_candidates(lines)
    if len(candidates) != 1:
        return None
    caption = unquoted(candidates[0])
    if is_refusal(reply) or _REFUSAL.match(caption):
        return None
    if caption.endswith(":") or caption.startswith("- "):
        return None
    if not _has_letters(caption) or len(caption.split()) > MAX_CAPTION_WORDS:
        return None
    return caption


def _caption_candidates(lines: list[str]) -> list[str]:
    """Return the texts that follow a label; or else those that follow an introduction; or else all lines."""
    labelled = []
    introduced = []
    for line, following in pairwise([*lines, ""]):
        if label := _CAPTION_LABEL.match(line):
            rest_of_line = line[label.end() :]
            labelled.append(rest_of_line or following)
        if line.endswith(":") and "caption" in line.lower():
            introduced.append(following)
    return labelled or introduced or lines


def parse_list(reply: str, complete: bool) -> list[str]:
    """Return the items of a list, without their numbers or quotes.

    If the reply is not `complete`, its last line may have been cut off, and is left out.
    """
    answer = written_answer(reply).text.replace(HIDDEN, "")
    lines = _lines(re.sub(r"^[ \t]*\* ", "- ", answer, flags=re.MULTILINE))
    if not complete:
        lines = lines[:-1]
    marked = []
    for line in lines:
        if mark := _LIST_MARK.match(line):
            marked.append(line[mark.end() :])
    # Where some lines are marked as items, the others are only remarks.
    candidates = marked or lines
    items = []
    for candidate in candidates:
        item = unquoted(candidate.removesuffix(",")).removesuffix(".")
        if _has_letters(item) and not _REFUSAL.match(candidate):
            items.append(item)
    return items


def is_refusal(reply: str) -> bool:
    """Return whether the answer opens as a refusal does, such as with "Sorry" or "I cannot"."""
    lines = _lines(written_answer(reply).text)
    return bool(lines and _REFUSAL.match(lines[0]))


def unquoted(text: str) -> str:
    """Return `text` without the quotation marks and spaces around it."""
    quoted = re.fullmatch(r"""["'“‘](.*)["'”’]\.?""", text.strip())  # noqa: RUF001
    return quoted[1].strip() if quoted else text.strip()


def _agreed(reply: str, echoed: str, parse: Callable[[str], T | None]) -> T | None:
    """Return the verdict that `parse` finds in a reply's marked passage or in its whole answer, unless they differ."""
    parsed = map(parse, written_answer(reply, echoed).readings)
    verdicts = [verdict for verdict in parsed if verdict is not None]
    return verdicts[0] if verdicts and verdicts[0] == verdicts[-1] else None


def _lines(answer: str) -> list[str]:
    """Return the lines that are not empty, without hidden text, code fences or Markdown emphasis."""
    lines = [one_line(re.sub(rf"```\w*|[*`#{HIDDEN}]", "", line)) for line in answer.splitlines()]
    return [line for line in lines if line]


def _lines_without(pattern: str, answer: str) -> list[str]:
    """Return the lines that `_lines` gives, after also removing whatever matches `pattern`."""
    lines = [re.sub(pattern, "", line).strip() for line in _lines(answer)]
    return [line for line in lines if line]


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)
