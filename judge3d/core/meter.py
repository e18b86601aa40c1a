"""Counting what a judge is asked, and holding it to a budget."""

import threading
from collections import Counter
from collections.abc import Iterable

from judge3d.core.errors import Unscorable

_COUNTS = ("requests", "input_tokens", "output_tokens")


class Meter:
    def __init__(self) -> None:
        self.budget: int | None = None
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def request(self) -> None:
        """Call it before each request, a retry included."""
        with self._lock:
            if self.budget is not None and self._counts["requests"] >= self.budget:
                raise Unscorable("the budget went on retries before this was asked; run again to go on")
            self._counts["requests"] += 1

    def tokens(self, read: int, written: int) -> None:
        with self._lock:
            self._counts.update(input_tokens=read, output_tokens=written)

    @staticmethod
    def total(meters: Iterable["Meter"]) -> dict[str, int]:
        return Meter.spelled_out(sum((meter._counts for meter in meters), Counter()))

    @staticmethod
    def spelled_out(counts: Counter[str]) -> dict[str, int]:
        return {name: counts[name] for name in _COUNTS}
