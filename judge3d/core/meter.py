"""Counting a judge's requests and tokens, and limiting its requests to a budget."""

import threading
from collections import Counter
from collections.abc import Iterable

from judge3d.core.errors import Unscorable

_COUNTS = ("requests", "input_tokens", "output_tokens")


class Meter:
    """A thread-safe count of one judge's requests and tokens.

    `budget` is the greatest number of requests allowed, or None for no limit.
    """

    def __init__(self) -> None:
        self.budget: int | None = None
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def request(self) -> None:
        """Count one request, or raise Unscorable if the budget is spent. Call this before every request or retry."""
        with self._lock:
            if self.budget is not None and self._counts["requests"] >= self.budget:
                raise Unscorable("retries used up the request budget before the judge was asked; run again to continue")
            self._counts["requests"] += 1

    def tokens(self, read: int, written: int) -> None:
        """Count the tokens that the judge read and wrote for one request."""
        with self._lock:
            self._counts.update(input_tokens=read, output_tokens=written)

    def reset(self) -> None:
        """Start counting again from 0."""
        with self._lock:
            self._counts.clear()

    @staticmethod
    def total(meters: Iterable["Meter"]) -> dict[str, int]:
        """Return the requests, input tokens and output tokens of all the meters together."""
        counts: Counter[str] = Counter()
        for meter in meters:
            counts += meter._counts
        return Meter.as_dict(counts)

    @staticmethod
    def as_dict(counts: Counter[str]) -> dict[str, int]:
        """Return the requests, input tokens and output tokens as a plain dict, with 0 for any that is absent."""
        return {name: counts[name] for name in _COUNTS}
