"""Parsers for a judge's written reply. Each returns None sooner than guess."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from judge3d.core.text import one_line, text_key, words
from judge3d.judging.rubric import Scale

MAX_CAPTION_WORDS = 80
_VALUE = r"(?P<value>\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(?P<top>\d+))?"
_LABEL = r"(?:(?:the|my) )?(?:final |overall )?(?:grade|score|rating|answer)(?:\s*[:=]| is:?)\s*"
# A reason may follow, but no second number: "3 - 4" and "3 or 4" are not verdicts.
_REASON = r"(?:\.|,|\s*[.,;:(–—-]\s*\D+)?"  # noqa: RUF001
_LABELLED = re.compile(_LABEL + _VALUE + _REASON, re.IGNORECASE)
_BARE = re.compile(_VALUE)
_CLOSING = re.compile(r"[.!?]\s+(?P<verdict>" + _LABEL + _VALUE + r")\.?$", re.IGNORECASE)
_CAPTION_LABEL = re.compile(r"(?:(?:final|fused|3d) )*(?:caption|description|answer)\s*(?::\s*|$)", re.IGNORECASE)
_ROW_LABEL = re.compile(
    r"(?:(?:the|my) )?(?:final )?(?:answers?|decisions?|grades|scores|verdicts?)(?: is| are)?\s*[:=]?\s*", re.I
)
_ROW = re.compile(rf"(?P<label>{_ROW_LABEL.pattern})?(?P<values>\d(?:[\s,;]+\d)*)\.?", re.IGNORECASE)
_LIST_MARK = re.compile(r"(\(?\d+[.):]|[-\u2022\u2013]) *")
_REFUSAL = re.compile(
    r"(sorry|unfortunately|(my )?apologies|unable to|as an ai|n/a)\b|none\.?$|i\W(?<!-)", re.IGNORECASE
)


def _lines(reply: str) -> list[str]:
    """The reply's lines, without its reasoning block, code fences or Markdown emphasis."""
    answer = reply.rpartition("</think>")[2].partition("<think>")[0]
    lines = (one_line(re.sub(r"```\w*|[*`#]", "", line)) for line in answer.splitlines())
    return [line for line in lines if line]


def parse_grade(reply: str, scale: Scale, echoed: str) -> float | None:
    """A verdict is a labelled line, a bare number on the first or last line, or a labelled closing sentence."""
    lines = [re.sub(r'["\[\]{}]', "", line).strip() for line in _lines(reply)]
    lines = [line for line in lines if line]
    ends = [lines[0], lines[-1].removesuffix(".")] if lines else []  # a first line of "1." starts a list
    # A line that is also in the user's text may only be an echo of it.
    verdicts = [match for line in lines if (match := _LABELLED.fullmatch(line)) and not _echoes(line, echoed)]
    verdicts += [match for line in ends if (match := _BARE.fullmatch(line))]
    closing = _CLOSING.search(lines[-1]) if lines else None
    if closing and not _echoes(closing["verdict"], echoed):
        verdicts.append(closing)
    grades = {float(verdict["value"]) for verdict in verdicts}
    if len(grades) != 1 or any(verdict["top"] and float(verdict["top"]) != scale.high for verdict in verdicts):
        return None
    grade = grades.pop()
    return grade if scale.low <= grade <= scale.high else None


def _echoes(line: str, text: str) -> bool:
    return f" {' '.join(words(line))} " in f" {' '.join(words(text))} "


def parse_option(reply: str, options: Collection[str], echoed: str) -> str | None:
    """An option that opens the reply as a word of its own: "No, it is a dog", but not "No cats are hidden"."""
    for line in _lines(reply)[:1]:
        opening = re.match(
            rf"(?:{_LABEL})?\W*(?:the )?(\w+)(?: one| side| object| image)?(?:$|[.,;:!]| is better| -)", line, re.I
        )
        named = {word.lower(): word for word in options}.get(opening[1].lower()) if opening else None
        if named and not (len(words(line)) > 1 and _echoes(line, echoed)):
            return named
    return None


def parse_row(reply: str, count: int, scale: Scale, echoed: str) -> list[float] | None:
    """`count` whole numbers on a line of their own, after a label or as the last line."""
    lines = [line for raw in _lines(reply) if (line := re.sub(r'["\[\](){}]', "", raw).strip())]
    found = set()
    for number, (before, line) in enumerate(pairwise(["", *lines]), 1):
        row = _ROW.fullmatch(line)
        labelled = row and (row["label"] or _ROW_LABEL.fullmatch(before))
        if row and (labelled or number == len(lines)):
            values = tuple(map(float, re.findall(r"\d+", row["values"])))
            if not (_echoes(line if row["label"] or count > 1 else f"{before} {line}", echoed)):
                found.add(values)
    row_values = found.pop() if len(found) == 1 else ()
    return (
        list(row_values) if len(row_values) == count and all(scale.low <= v <= scale.high for v in row_values) else None
    )


def parse_named_grades(reply: str, names: Sequence[str], scale: Scale, echoed: str) -> list[float] | None:
    """A row of grades; or else for each name one line such as "Geometry: 4 - clean", as JSON has them too."""
    if row := parse_row(reply, len(names), scale, echoed):
        return row
    lines = (re.sub(r'^(\d+[.)]|-) |["{}]', "", line) for line in _lines(reply))
    stated = [line.partition(":") for line in lines if not _echoes(line, echoed)]
    grades = [
        parse_grade(
            "\n".join(f"Grade:{text}" for title, _, text in stated if text_key(title) == text_key(name)), scale, ""
        )
        for name in names
    ]
    return None if None in grades else [grade for grade in grades if grade is not None]


def reasons_for(reply: str, names: Sequence[str]) -> dict[str, str]:
    """What follows each name at the start of a line."""
    stated = (re.sub(r"^(\d+[.)]|-) ", "", line).partition(":") for line in _lines(reply))
    by_name = {text_key(title): text.strip() for title, _, text in stated if text.strip()}
    return {name: by_name[text_key(name)] for name in names if text_key(name) in by_name}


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
