"""Reuse of an encoder's last output."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class LastEncoding:
    """A prompt serves all of an asset's batches, and one black frame serves every missing asset."""

    def __init__(self) -> None:
        self._source: object = None
        self._encoding: Any = None

    def of(self, source: T, encode: Callable[[T], Any]) -> Any:
        if source != self._source:
            self._encoding = encode(source)
            self._source = list(source) if isinstance(source, list) else source
        return self._encoding
