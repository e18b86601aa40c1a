"""Reuse of an encoder's recent outputs."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class RecentEncodings:
    """A store of an encoder's last `count` outputs.

    Inputs often repeat: one prompt serves all of an asset's batches, and one black frame serves every missing asset.
    """

    def __init__(self, count: int) -> None:
        self._recent: deque[tuple[object, Any]] = deque(maxlen=count)

    def get(self, source: T, encode: Callable[[T], Any]) -> Any:
        """Return `encode(source)`, calling it only if no recent input equals `source`."""
        for recent_source, encoding in self._recent:
            if recent_source == source:
                return encoding
        encoding = encode(source)
        self._recent.appendleft((source, encoding))
        return encoding
