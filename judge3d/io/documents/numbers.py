"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Collection

_BLANKS = frozenset(
    ("", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing")
)
# Survey tools add the label: "4 - good". Without the spaces it may be a number that became a date: "4-May".
_NUMBER = re.compile(
    r"'?(?P<digits>[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?(?P<percent>%)|(?: [-\u2013=] |: | \()[^\W\d].*)?"
)
_TRUTHS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\u2212", "-")


def is_blank(text: str) -> bool:
    return _plain(text) in _BLANKS


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


class Numbers:
    """Reads one file's numbers. 1,234 is read only where the file's other numbers show what a comma means."""

    def __init__(self, cells: Collection[str], decimal_commas: bool) -> None:
        cells = cells if any("," in cell for cell in cells) else ()  # without commas there is no doubt
        digits = [match["digits"] for cell in cells if (match := _NUMBER.fullmatch(_plain(cell)))]
        clear = "".join(text for text in digits if not _MAYBE_THOUSANDS.fullmatch(text))
        # Among small whole numbers, or none, 4,333 is not four thousand.
        decimal_commas |= all(len(text) <= 2 or _MAYBE_THOUSANDS.fullmatch(text) for text in digits)
        self._decimal_marks = {mark for mark in ".," if mark in clear} or set(".," if decimal_commas else ".")

    def read(self, text: str) -> float:
        """NaN for a blank. Raises ValueError with the cause."""
        match = _NUMBER.fullmatch(_plain(text))
        if not match:
            if is_blank(text):
                return math.nan
            if _plain(text) in _TRUTHS:
                return _TRUTHS[_plain(text)]
            raise ValueError("is not a number. Mend it, or leave the cell empty")
        if _MAYBE_THOUSANDS.fullmatch(match["digits"]) and match["digits"][-4] not in self._decimal_marks:
            raise ValueError("may be a decimal or thousands. Write decimals with a point, and thousands with no mark")
        value = float(match["digits"].replace(",", ".")) / (100 if match["percent"] else 1)
        if abs(value) > 1e100:
            raise ValueError("is too large to be a score")
        return value
