"""Parsers for a judge's written reply. Each returns None sooner than guess."""

import re

from judge3d.core.text import one_line
from judge3d.rubrics.rubric import Scale

MAX_CAPTION_WORDS = 80
_VALUE = r"(?P<value>\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(?P<top>\d+))?"
_LABEL = r"(?:(?:the|my) )?(?:final )?(?:grade|score|rating|answer)(?:\s*[:=]| is:?)\s*"
# A reason may follow, but no second number: "3 - 4" and "3 or 4" are not verdicts.
_REASON = r"(?:\.|,|\s*[.,;:(–—-]\s*(?!or\b|to\b)[^\d\s].*)?"  # noqa: RUF001
_LABELLED = re.compile(_LABEL + _VALUE + _REASON, re.IGNORECASE)
_BARE = re.compile(_VALUE + r"\.?")
_CLOSING = re.compile(r"[.!?]\s+(?P<verdict>" + _LABEL + _VALUE + r")\.?$", re.IGNORECASE)
_CAPTION_LABEL = re.compile(r"(?:final |fused |3d )?(?:caption|description|answer)\s*:\s*", re.IGNORECASE)
_REFUSAL = re.compile(
    r"(sorry|unfortunately|as an ai|i apologi[sz]e"
    r"|i (can ?not|can.t|won.t|do not|don.t)|i(.m| am) (sorry|unable|not|afraid))\b",
    re.IGNORECASE,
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
    verdicts = [match for line in lines if (match := _LABELLED.fullmatch(line))]
    verdicts += [match for line in lines[:1] + lines[-1:] if (match := _BARE.fullmatch(line))]
    closing = _CLOSING.search(lines[-1]) if lines else None
    if closing and closing["verdict"].lower() not in question.lower():  # or it may be the user's text, echoed
        verdicts.append(closing)
    grades = {float(verdict["value"]) for verdict in verdicts}
    if len(grades) != 1 or any(verdict["top"] and float(verdict["top"]) != scale.high for verdict in verdicts):
        return None
    grade = grades.pop()
    return grade if scale.low <= grade <= scale.high else None


def parse_caption(reply: str) -> str | None:
    lines = _lines(reply)
    if not lines or _REFUSAL.match(lines[0]):
        return None
    labelled = [line[label.end() :] for line in lines if (label := _CAPTION_LABEL.match(line))]
    caption = unquoted(next((line for line in labelled + lines if line and not line.endswith(":")), ""))
    return caption if any(map(str.isalpha, caption)) and len(caption.split()) <= MAX_CAPTION_WORDS else None


def unquoted(text: str) -> str:
    wrapped = re.fullmatch(r"""["'“‘](.*)["'”’]\.?""", text.strip())  # noqa: RUF001
    return (wrapped[1] if wrapped else text).strip()
