"""Readers run in a process of their own, so that one that crashes, hangs or eats all memory costs one asset."""

from collections.abc import Callable
from typing import TypeVar

from judge3d.core.errors import Unscorable
from judge3d.io.workers import Pool, WorkerLost

SECONDS = 120.0
SECONDS_A_MEGABYTE = 1.0
T = TypeVar("T")
_readers = Pool()


def call(function: Callable[..., T], *arguments: object, size: int = 0, last: bool = False) -> T:
    """`size` is the input's bytes, for the time limit. After a `last` call, the next gets a fresh process."""
    with _readers.borrowed() as reader:
        try:
            return reader.call(function, *arguments, seconds=SECONDS + SECONDS_A_MEGABYTE * size / 1e6)
        except WorkerLost as cause:
            raise Unscorable(f"the reader {cause} on this file; export the asset again, as a plain GLB") from None
        finally:
            if last:
                reader.stop()
