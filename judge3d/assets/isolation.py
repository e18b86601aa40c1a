"""The worker processes in which readers run.

A reader that crashes, hangs or runs out of memory then loses one asset, and not the whole run.
"""

from collections.abc import Callable
from typing import TypeVar

from judge3d.core.errors import Unscorable
from judge3d.io.workers import Pool, WorkerLost

BASE_SECONDS = 120.0
SECONDS_PER_MEGABYTE = 1.0
T = TypeVar("T")
_readers = Pool()


def call(function: Callable[..., T], *arguments: object, size: int = 0, stop_after: bool = False) -> T:
    """Return `function(*arguments)`, computed in a worker process. Raise Unscorable if the worker crashes or hangs.

    `size` is the size of the input in bytes, and a larger input gets more time. If `stop_after` is true, the worker is
    stopped afterwards, so that the next call gets a fresh process.
    """
    time_limit = BASE_SECONDS + SECONDS_PER_MEGABYTE * size / 1e6
    with _readers.borrowed() as reader:
        try:
            return reader.call(function, *arguments, seconds=time_limit)
        except WorkerLost as cause:
            raise Unscorable(f"the reader {cause} on this file; export the asset again, as a plain GLB") from None
        finally:
            if stop_after:
                reader.stop()
