"""Parsers for a judge's written reply. A parser returns None rather than guess.

Several parsers take `echoed`, which is the user's text that the question quoted, such as the prompt. A verdict that
also occurs in that text is ignored, because the judge may only be repeating it.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from judge3d.core.text import one_line, text_key, words
from judge3d.judging.rubric import Scale

MAX_CAPTION_WORDS = 80
_VALUE = r"(?P<value>\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(?P<top>\d+))?"
_LABEL = r"(?:(?:the|my) )?(?:final |overall )?(?:grade|score|rating|answer)(?:\s*[:=]| is:?)\s*"
# A reason may follow a grade, but a second number may not: "3 - 4" and "3 or 4" are not verdicts.
_REASON = r"(?:\.|,|\s*[.,;:(–—-]\s*\D+)?"  # noqa: RUF001
_LABELLED_GRADE = re.compile(_LABEL + _VALUE + _REASON, re.IGNORECASE)
_BARE_GRADE = re.compile(_VALUE)
_CLOSING_GRADE = re.compile(r"[.!?]\s+(?P<verdict>" + _LABEL + _VALUE + r")\.?$", re.IGNORECASE)
_OPENING_WORD = re.compile(
    rf"(?:{_LABEL})?\W*(?:the )?(?P<word>\w+)(?: one| side| object| image)?(?:$|[.,;:!]| is better| -)", re.IGNORECASE
)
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
    verdicts = _grade_verdicts(_lines_without(r'["\[\]{}]', reply), echoed)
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
        if labelled and not _echoes(line, echoed):
            verdicts.append(labelled)
    # Only the last line may end in a full stop, because a first line of "1." starts a list.
    for line in (lines[0], lines[-1].removesuffix(".")):
        if bare := _BARE_GRADE.fullmatch(line):
            verdicts.append(bare)
    closing = _CLOSING_GRADE.search(lines[-1])
    if closing and not _echoes(closing["verdict"], echoed):
        verdicts.append(closing)
    return verdicts


def parse_option(reply: str, options: Collection[str], echoed: str) -> str | None:
    """Return the option with which a reply opens, if it stands apart from what follows.

    For example, "No, it is a dog" gives "no", but "No cats are hidden" gives None.
    """
    lines = _lines(reply)
    if not lines:
        return None
    first_line = lines[0]
    opening = _OPENING_WORD.match(first_line)
    if not opening:
        return None
    if len(words(first_line)) > 1 and _echoes(first_line, echoed):
        return None
    by_lower_case = {option.lower(): option for option in options}
    return by_lower_case.get(opening["word"].lower())


def parse_row(reply: str, count: int, scale: Scale, echoed: str) -> list[float] | None:
    """Return a row of `count` digits, such as "Final answer: 1 3 2", if the reply has only one such row.

    The row must be alone on its line, and must either follow a label or be the last line.
    """
    lines = _lines_without(r'["\[\](){}]', reply)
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
        if not _echoes(passage, echoed):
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
    if row := parse_row(reply, len(names), scale, echoed):
        return row
    grade_lines: dict[str, list[str]] = {}
    for line in _lines(reply):
        plain_line = re.sub(r'^(\d+[.)]|-) |["{}]', "", line)
        if not _echoes(plain_line, echoed):
            title, _, text = plain_line.partition(":")
            grade_lines.setdefault(text_key(title), []).append(f"Grade:{text}")
    grades = []
    for name in names:
        grade = parse_grade("\n".join(grade_lines.get(text_key(name), [])), scale, echoed="")
        if grade is None:
            return None
        grades.append(grade)
    return grades


def reasons_for(reply: str, names: Sequence[str]) -> dict[str, str]:
    """Return the text after the colon for each of `names` that starts a line, as in "Geometry: it is clean"."""
    by_title = {}
    for line in _lines(reply):
        title, _, text = re.sub(r"^(\d+[.)]|-) ", "", line).partition(":")
        if text.strip():
            by_title[text_key(title)] = text.strip()
    return {name: by_title[text_key(name)] for name in names if text_key(name) in by_title}


def parse_caption(reply: str) -> str | None:
    """Return the caption that a reply gives, or None if it gives several, or refuses."""
    lines = _lines(reply)
    candidates = _caption_candidates(lines)
    if len(candidates) != 1:
        return None
    caption = unquoted(candidates[0])
    if _REFUSAL.match(lines[0]) or _REFUSAL.match(caption):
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
    lines = _lines(re.sub(r"^\s*\* ", "- ", reply, flags=re.MULTILINE))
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


def unquoted(text: str) -> str:
    """Return `text` without the quotation marks and spaces around it."""
    quoted = re.fullmatch(r"""["'“‘](.*)["'”’]\.?""", text.strip())  # noqa: RUF001
    return quoted[1].strip() if quoted else text.strip()


def _lines(reply: str) -> list[str]:
    """Return the reply's lines that are not empty, without its reasoning block, code fences or Markdown emphasis."""
    after_reasoning = reply.rpartition("</think>")[2]
    answer = after_reasoning.partition("<think>")[0]
    lines = [one_line(re.sub(r"```\w*|[*`#]", "", line)) for line in answer.splitlines()]
    return [line for line in lines if line]


def _lines_without(pattern: str, reply: str) -> list[str]:
    """Return the lines that `_lines` gives, after also removing whatever matches `pattern`."""
    lines = [re.sub(pattern, "", line).strip() for line in _lines(reply)]
    return [line for line in lines if line]


def _echoes(passage: str, user_text: str) -> bool:
    """Return whether the words of `passage` occur, one after another, in `user_text`."""
    passage_words = " ".join(words(passage))
    user_words = " ".join(words(user_text))
    return f" {passage_words} " in f" {user_words} "


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)
