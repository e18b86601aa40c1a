"""Locks between processes, which end with their holder."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

POLL_S = 0.1


def try_lock(path: Path) -> Callable[[], None] | None:
    """The function that ends the lock, from any thread; or None if another holds it.

    Where there can be no lock, we go on without: every write is atomic, so the cost is work done twice.
    """
    lock = FileLock(path, thread_local=False, fallback_to_soft=False)  # a soft lock would outlive a killed process
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except (OSError, NotImplementedError):
        return lambda: None
    return lock.release


@contextmanager
def locked(path: Path) -> Iterator[None]:
    while (give_up := try_lock(path)) is None:
        time.sleep(POLL_S)
    try:
        yield
    finally:
        give_up()
