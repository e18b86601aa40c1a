"""Reuse of an encoder's recent outputs."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class RecentEncodings:
    """A prompt serves all of an asset's batches, and one black frame serves every missing asset."""

    def __init__(self, count: int) -> None:
        self._recent: deque[tuple[object, Any]] = deque(maxlen=count)

    def of(self, source: T, encode: Callable[[T], Any]) -> Any:
        for known, encoding in self._recent:
            if known == source:
                return encoding
        self._recent.appendleft((source, encode(source)))
        return self._recent[0][1]
