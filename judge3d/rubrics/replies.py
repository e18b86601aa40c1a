"""Parsers for a judge's written reply. Each returns None sooner than guess."""

import re
from itertools import pairwise

from judge3d.core.text import one_line
from judge3d.rubrics.rubric import Scale

MAX_CAPTION_WORDS = 80
_VALUE = r"(?P<value>\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(?P<top>\d+))?"
_LABEL = r"(?:(?:the|my) )?(?:final |overall )?(?:grade|score|rating|answer)(?:\s*[:=]| is:?)\s*"
# A reason may follow, but no second number: "3 - 4" and "3 or 4" are not verdicts.
_REASON = r"(?:\.|,|\s*[.,;:(–—-]\s*\D+)?"  # noqa: RUF001
_LABELLED = re.compile(_LABEL + _VALUE + _REASON, re.IGNORECASE)
_BARE = re.compile(_VALUE)
_CLOSING = re.compile(r"[.!?]\s+(?P<verdict>" + _LABEL + _VALUE + r")\.?$", re.IGNORECASE)
_CAPTION_LABEL = re.compile(r"(?:(?:final|fused|3d) )*(?:caption|description|answer)\s*(?::\s*|$)", re.IGNORECASE)
_LIST_MARK = re.compile(r"(\(?\d+[.):]|[-\u2022\u2013]) *")
_REFUSAL = re.compile(
    r"(sorry|unfortunately|(my )?apologies|unable to|as an ai|n/a)\b|none\.?$|i\W(?<!-)", re.IGNORECASE
)


def _lines(reply: str) -> list[str]:
    """The reply's lines, without its reasoning block, code fences or Markdown emphasis."""
    answer = reply.rpartition("</think>")[2].partition("<think>")[0]
    lines = (one_line(re.sub(r"```\w*|[*`#]", "", line)) for line in answer.splitlines())
    return [line for line in lines if line]


def parse_grade(reply: str, scale: Scale, question: str) -> float | None:
    """A verdict is a labelled line, a bare number on the first or last line, or a labelled closing sentence."""
    lines = [re.sub(r'["\[\]{}]', "", line).strip() for line in _lines(reply)]
    lines = [line for line in lines if line]
    ends = [lines[0], lines[-1].removesuffix(".")] if lines else []  # a first line of "1." starts a list
    verdicts = [match for line in lines if (match := _LABELLED.fullmatch(line))]
    verdicts += [match for line in ends if (match := _BARE.fullmatch(line))]
    closing = _CLOSING.search(lines[-1]) if lines else None
    if closing and closing["verdict"].lower() not in question.lower():  # or it may be the user's text, echoed
        verdicts.append(closing)
    grades = {float(verdict["value"]) for verdict in verdicts}
    if len(grades) != 1 or any(verdict["top"] and float(verdict["top"]) != scale.high for verdict in verdicts):
        return None
    grade = grades.pop()
    return grade if scale.low <= grade <= scale.high else None


def parse_caption(reply: str) -> str | None:
    """The caption is what follows a label or an introduction, or else the reply's only line."""
    lines = _lines(reply)
    pairs = list(pairwise([*lines, ""]))
    labelled = [line[label.end() :] or following for line, following in pairs if (label := _CAPTION_LABEL.match(line))]
    introduced = [following for line, following in pairs if line.endswith(":") and "caption" in line.lower()]
    candidates = labelled or introduced or lines
    if len(candidates) != 1:
        return None
    caption = unquoted(candidates[0])
    if _REFUSAL.match(lines[0]) or _REFUSAL.match(caption) or caption.endswith(":") or caption.startswith("- "):
        return None
    return caption if any(map(str.isalpha, caption)) and len(caption.split()) <= MAX_CAPTION_WORDS else None


def parse_list(reply: str, complete: bool) -> list[str]:
    """The items of a list, without their numbers or quotes. Of a reply that was cut off, the last is no item."""
    # Where some lines are marked as items, the others are remarks.
    lines = _lines(re.sub(r"^\s*\* ", "- ", reply, flags=re.MULTILINE))[: None if complete else -1]
    items = [line[mark.end() :] for line in lines if (mark := _LIST_MARK.match(line))] or lines
    items = [unquoted(item.removesuffix(",")).removesuffix(".") for item in items if not _REFUSAL.match(item)]
    return [item for item in items if any(map(str.isalpha, item))]


def unquoted(text: str) -> str:
    wrapped = re.fullmatch(r"""["'“‘](.*)["'”’]\.?""", text.strip())  # noqa: RUF001
    return (wrapped[1] if wrapped else text).strip()
