"""Times and amounts of memory as people write them, such as "1 min 30 s", "0:01:30" and "12,5 GiB"."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping


def _units(sizes: Mapping[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


SECONDS = _units(
    {
        "ms msec msecs millis millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
    }
)
BYTES = _units(
    {
        "b byte bytes": 1,
        "kb kilobyte kilobytes": 1e3,
        "mb megabyte megabytes": 1e6,
        "gb gigabyte gigabytes": 1e9,
        "tb terabyte terabytes": 1e12,
        # SLURM and Kubernetes write these short forms for powers of two.
        "kib ki k": 2**10,
        "mib mi m": 2**20,
        "gib gi g": 2**30,
        "tib ti t": 2**40,
    }
)
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d+|[ '\u2019_]\d{3}(?!\d))*\.?|[.,]\d+)(?:e[+-]?\d+)?"
_AMOUNT = re.compile(rf"({_NUMBER}) ?([a-z]*)\.? ?")
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_BOTH_MARKS = re.compile(_GROUPED.pattern + r"(?!\1)[.,]\d+")
_LONGEST = 60


class AmountReader:
    """Reads the amounts of one file, whose `texts` together show whether a comma marks decimals.

    Its methods raise ValueError with a message that is written to follow the text, as in "'3o' is not a number".
    """

    def __init__(self, texts: Iterable[str]) -> None:
        numbers = [number for text in texts for number in re.findall(_NUMBER, _plain(text))]
        clear = [number for number in numbers if not _GROUPED.fullmatch(number)]
        self._decimal_marks = {marks[-1] for number in clear if (marks := re.findall("[.,]", number))} or {"."}

    def seconds(self, text: str, unit: str) -> float:
        """Return a time in seconds. `unit` holds for a bare number."""
        if clock := _CLOCK.fullmatch(_plain(text)):
            parts = [float((part or "0").replace(",", ".")) for part in clock.groups()]
            return sum(part * SECONDS[name] for part, name in zip(parts, "dhms", strict=True))
        if re.fullmatch(r"\d+:\d\d([.,]\d+)?", _plain(text)):
            raise ValueError("may be minutes and seconds, or hours and minutes. Write it as 0:01:30 or 1 min 30 s")
        return self._total(text, unit, SECONDS, "a time, such as 12.5 s or 40 min")

    def bytes(self, text: str, unit: str) -> float:
        """Return an amount of memory in bytes. `unit` holds for a bare number."""
        return self._total(text, unit, BYTES, "an amount of memory, such as 12.5 GB or 9000 MiB")

    def _total(self, text: str, default_unit: str, units: Mapping[str, float], kind: str) -> float:
        plain = _plain(text)
        amounts = list(_AMOUNT.finditer(plain))
        if not amounts or "".join(amount[0] for amount in amounts) != plain or len(text) > _LONGEST:
            raise ValueError(f"is not {kind}")
        names = [amount[2] for amount in amounts] if len(amounts) > 1 else [amounts[0][2] or default_unit]
        if names == [""]:
            raise ValueError(f"has no unit, and nor has its title. It must be {kind}")
        if not all(name in units for name in names):
            raise ValueError(f"is not {kind}")
        total = sum(self._number(amount[1]) * units[name] for amount, name in zip(amounts, names, strict=True))
        if not math.isfinite(total):
            raise ValueError(f"is not {kind}")
        return total

    def _number(self, text: str) -> float:
        text = re.sub("[ '\u2019_]", "", text)
        if doubtful := _THOUSANDS_OR_DECIMAL.fullmatch(text):
            if doubtful[1] not in self._decimal_marks:
                raise ValueError(
                    "may be a decimal or thousands. Write decimals with a point, and thousands with no mark"
                )
        elif _GROUPED.fullmatch(text):
            text = re.sub("[.,]", "", text)
        elif both := _BOTH_MARKS.fullmatch(text):
            text = text.replace(both[1], "")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise ValueError("is not a number") from None


def has_unit(text: str) -> bool:
    return not re.fullmatch(_NUMBER, _plain(text))


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(_plain(text)))


def _plain(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", text[: _LONGEST + 1]).lower().split())
    return plain.replace("\u2212", "-").lstrip("'~\u2248 ")
