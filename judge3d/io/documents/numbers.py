"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Collection

_BLANKS = frozenset(
    ("", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing")
)
# Survey tools add a label, as in "4 - good". The spaces are required, because "4-May" is a number turned into a date.
_NUMBER = re.compile(
    r"'?(?P<digits>[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?(?P<percent>%)|(?: [-\u2013=] |: | \()[^\W\d].*)?"
)
_TRUTHS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\u2212", "-")


def is_blank(text: str) -> bool:
    """Return whether a cell is empty, or holds a mark for a missing value, such as "n/a"."""
    return _plain(text) in _BLANKS


def is_number(text: str) -> bool:
    """Return whether a cell holds a number, which may be followed by a percent sign or a label."""
    return bool(_NUMBER.fullmatch(_plain(text)))


class NumberReader:
    """A reader for the numbers of one file.

    A number such as 1,234 may be a decimal or have a thousands mark. It is read only if the file's other numbers show
    that the comma is a decimal mark.
    """

    def __init__(self, cells: Collection[str], decimal_commas: bool) -> None:
        numbers = []
        if any("," in cell for cell in cells):  # Without commas there is no doubt.
            for cell in cells:
                if match := _NUMBER.fullmatch(_plain(cell)):
                    numbers.append(match["digits"])
        unambiguous = [number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number)]
        characters = "".join(unambiguous)
        marks_seen = {mark for mark in ".," if mark in characters}
        # If the other numbers are all small and whole, or there are none, 4,333 is not four thousand.
        all_small = all(len(number) <= 2 for number in unambiguous)
        if marks_seen:
            self._decimal_marks = marks_seen
        elif decimal_commas or all_small:
            self._decimal_marks = {".", ","}
        else:
            self._decimal_marks = {"."}

    def read(self, text: str) -> float:
        """Return a cell's value, which is NaN for a blank, 1 for "yes" or "true", and 0 for "no" or "false".

        Raise ValueError for any other cell that is not clearly a number. The message is written to follow the cell's
        text, as in "'3o' is not a number".
        """
        match = _NUMBER.fullmatch(_plain(text))
        if not match:
            if is_blank(text):
                return math.nan
            if _plain(text) in _TRUTHS:
                return _TRUTHS[_plain(text)]
            raise ValueError("is not a number. Correct it, or leave the cell empty")
        digits = match["digits"]
        if _MAYBE_THOUSANDS.fullmatch(digits):
            mark = digits[-4]
            if mark not in self._decimal_marks:
                raise ValueError(
                    "may be a decimal or thousands. Write decimals with a point, and thousands with no mark"
                )
        value = float(digits.replace(",", "."))
        if match["percent"]:
            value /= 100
        if abs(value) > 1e100:
            raise ValueError("is too large to be a score")
        return value
