"""Locks between processes. A lock is released when the process that holds it ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

POLL_S = 0.1


def try_lock(path: Path) -> Callable[[], None] | None:
    """Take the lock and return a function that releases it, or return None if the lock is already held.

    Any thread may call the function. If the file system cannot lock, the function does nothing and the caller goes on
    without a lock. Every write is atomic, so the only cost is that some work may be done twice.
    """
    # A soft lock would outlive a killed process.
    lock = FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except (OSError, NotImplementedError):
        return lambda: None
    return lock.release


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until the lock is free, and hold it for the block."""
    while (release := try_lock(path)) is None:
        time.sleep(POLL_S)
    try:
        yield
    finally:
        release()
