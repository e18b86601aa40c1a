"""Finding the costs among a user's own columns or keys."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from judge3d.core.costs import Cost
from judge3d.core.notices import warn_of
from judge3d.core.text import one_line, words
from judge3d.inputs.costs.amounts import BYTES, SECONDS, AmountReader, has_unit, is_clock
from judge3d.io.documents.numbers import is_blank

Kind = Literal["time", "memory", "device"]

_WHOLE = "total|generation|generate|gen|inference|infer|sampling|run|wall|clock|elapsed|compute|optimi[sz]ation"
_TIME = re.compile(f"({_WHOLE})*(time(taken)?|duration|latency|elapsed)")
_TIME_BEFORE_UNIT = re.compile(f"({_WHOLE})+")
_MEMORY = re.compile("(peak|max|maximum|gpu|cuda)*(memory|mem|vram)(peak|max|used|usage|allocated)*")
_DEVICE = re.compile("(device|gpu|hardware|accelerator)(name|type|model)?")
_NO_DEVICE_NAME = re.compile(r"(cuda|gpu|mps|xpu|auto|unknown|true|false|yes|no)?[ :]*[\d.,]{0,3}", re.IGNORECASE)
"""A place such as cuda:0 says nothing of what the device is."""
_LONGEST_SECONDS = 1e7
_MEMORY_BYTES = (1e5, 1e14)
_LONGEST_DEVICE = 80


@dataclass(frozen=True)
class Title:
    """What a title says: the `kind` of cost, and its `unit`, which may be empty."""

    kind: Kind
    unit: str = ""


@cache
def meaning_of_title(title: str) -> Title | None:
    """Return what a title such as "Peak VRAM (GB)" or "generation_time_s" stands for, if it is a cost's."""
    for spaced in (title, re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", title)):
        parts = [word for word in words(spaced) if word != "in"]
        if not parts:
            continue
        whole, name, unit = "".join(parts), "".join(parts[:-1]), parts[-1]
        is_unit_alone = not name and unit in ("seconds", "secs", "minutes", "hours", "milliseconds")
        if unit in SECONDS and (is_unit_alone or _TIME.fullmatch(name) or _TIME_BEFORE_UNIT.fullmatch(name)):
            return Title("time", unit)
        if unit in BYTES and _MEMORY.fullmatch(name):
            return Title("memory", unit)
        if _TIME.fullmatch(whole):
            return Title("time")
        if _MEMORY.fullmatch(whole):
            return Title("memory")
        if _DEVICE.fullmatch(whole):
            return Title("device")
    return None


class CostReader:
    """Reads costs, and gathers what it could not read. A cost is no reason to stop a run, so that is only a warning."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        self._without_unit: list[str] = []

    def read_all(self, fields_by_place: Mapping[str, Mapping[str, str]]) -> dict[str, Cost]:
        """Return the cost at each place in one file, given the texts there by their titles."""
        amounts = AmountReader(text for fields in fields_by_place.values() for text in _amounts_in(fields))
        return {place: self._read(fields, place, amounts) for place, fields in fields_by_place.items()}

    def warn(self) -> None:
        warn_of("Costs that could not be read, and are left out", self.faults)
        title = 'Times without a unit were read as seconds. To say so, write "12.5 s", or use the title "seconds"'
        warn_of(title, self._without_unit, shown=2)

    def _read(self, fields: Mapping[str, str], place: str, amounts: AmountReader) -> Cost:
        numbers: dict[Kind, dict[str, float]] = defaultdict(dict)
        devices = []
        for written, text in fields.items():
            title = meaning_of_title(written)
            if title is None or is_blank(text):
                continue
            try:
                if title.kind == "device":
                    devices += _device_names(text)
                elif title.kind == "memory":
                    numbers["memory"][written] = _gigabytes(text, title, amounts)
                else:
                    numbers["time"][written] = _seconds(text, title, written, amounts)
                    if not title.unit and not has_unit(text):
                        self._without_unit.append(f"{place}: {written} {text}")
            except ValueError as error:
                self.faults.append(f"{place}: {written} {text[:_LONGEST_DEVICE]!r} {error}.")
        seconds, memory = (self._only(numbers[kind], kind, place) for kind in ("time", "memory"))
        return Cost(seconds, memory, ", ".join(dict.fromkeys(devices)))

    def _only(self, by_title: Mapping[str, float], kind: str, place: str) -> float | None:
        if len({f"{value:.3g}" for value in by_title.values()}) > 1:
            self.faults.append(f"{place}: {' and '.join(by_title)} each give the {kind}. Rename all but one of them.")
            return None
        return next(iter(by_title.values()), None)


def _amounts_in(fields: Mapping[str, str]) -> Iterable[str]:
    return [text for name, text in fields.items() if (title := meaning_of_title(name)) and title.kind != "device"]


def _seconds(text: str, title: Title, written: str, amounts: AmountReader) -> float:
    if is_clock(text) and words(written) == ["time"]:
        raise ValueError("may be a time of day. If it is not, use the title generation_time")
    seconds = amounts.seconds(text, title.unit or "s")
    if seconds <= 0:
        raise ValueError("is not above 0. Leave a time that is not known empty")
    if seconds > _LONGEST_SECONDS:
        raise ValueError("is over 100 days, and so is more likely a date than the time that an asset took")
    return seconds


def _gigabytes(text: str, title: Title, amounts: AmountReader) -> float:
    size = amounts.bytes(text, title.unit)
    if size <= 0:
        raise ValueError("is not above 0. Leave an amount that is not known empty")
    if not _MEMORY_BYTES[0] <= size <= _MEMORY_BYTES[1]:
        raise ValueError(f"would be {size / 1e9:.3g} GB, which is no generator's peak. Check its unit")
    return size / 1e9


def _device_names(text: str) -> list[str]:
    name = one_line(text)
    if len(name) > _LONGEST_DEVICE:
        raise ValueError(f"is longer than the limit of {_LONGEST_DEVICE} characters")
    return [] if _NO_DEVICE_NAME.fullmatch(name) else [name]
