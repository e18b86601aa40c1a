"""Rules for users' text: how names are matched, and how text is made safe for terminals, paths and spreadsheets."""

import re
import unicodedata
from collections.abc import Iterable

from judge3d.core.digests import digest_json

_ACCENTS = re.compile("[\u0300-\u036f]")
_COLOUR_CODES = re.compile("\x1b\\[[0-9;]*[A-Za-z]")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\u200b]")
_WORD_CATEGORIES = ("L", "M", "N", "So")
"""These are Unicode's categories for letters, marks, numbers, and other symbols such as emoji."""
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?")


def one_line(text: str) -> str:
    """Return the text without line breaks, runs of spaces, or terminal control characters."""
    return " ".join(_CONTROLS.sub(" ", _COLOUR_CODES.sub("", text)).split())


def in_words(items: Iterable[str], conjunction: str = "and") -> str:
    """Return one or more items as a phrase, such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def words(text: str) -> list[str]:
    """Return the case-folded words of a text in any script, without accents or punctuation."""
    if text.isascii():  # This shortcut gives the same words, much faster.
        return re.findall("[a-z0-9]+", text.lower())
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    kept = [char if unicodedata.category(char).startswith(_WORD_CATEGORIES) else " " for char in unaccented]
    return "".join(kept).split()


def echoes(passage: str, text: str) -> bool:
    """Return whether the words of `passage` occur, one after another, in `text`."""
    return f" {' '.join(words(passage))} " in f" {' '.join(words(text))} "


def text_key(text: str) -> str:
    """Return a key that a prompt shares with its slugs, which may write "child's" as childs, child-s or child_s."""
    return "".join(words(text))


def id_key(identifier: str) -> str:
    """Return a key that is the same for 7, 007 and a spreadsheet's 7.0, but differs for 1-1 and 11."""
    without_decimals = re.sub(r"^(\d+)\.0+$", r"\1", identifier.strip())
    return " ".join(word.lstrip("0") or "0" for word in words(without_decimals))


def name_key(name: str) -> str:
    """Return a key that matches a group or method name in any letter case. Symbols count: ours and ours++ differ."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def file_name(text: str) -> str:
    """Return `text` if it is safe as one path component, or else a safe name that is unique to it."""
    safe = re.sub(r"[^\w.+ -]", "_", text).strip(". ")[:50]
    if safe and safe == text:
        return safe
    return f"{safe}-{digest_json(text)[:8]}"


def spreadsheet_cell(text: str) -> str:
    """Return the text, with an apostrophe in front if a spreadsheet would otherwise run it as a formula."""
    starts_like_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    if starts_like_formula and not _NEGATIVE_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def from_spreadsheet_cell(cell: str) -> str:
    """Return the text that `spreadsheet_cell` was given."""
    return re.sub(r"^'(?=[=+@-])", "", cell)
