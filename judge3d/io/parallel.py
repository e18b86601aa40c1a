"""A threaded `map`, for waiting on several requests at once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_this_thread = threading.local()


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool of threads. Leaving it cuts short any `pause` in them, so that Ctrl-C does not wait for one."""
    left = threading.Event()
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "pool_left", left)) as pool:
        try:
            yield pool
        finally:
            left.set()


def pause(seconds: float) -> bool:
    """Sleep, and return True. In a `thread_pool`, return False as soon as the result is no longer wanted."""
    left: threading.Event | None = getattr(_this_thread, "pool_left", None)
    if left is None:
        time.sleep(seconds)
        return True
    return not left.wait(seconds)


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Yield `work(item)` for each item in order, as `map` does, while the calls run on several threads.

    `items` is iterated in the caller's thread, as OpenGL requires, and only a few items ahead of the results. After an
    error, the calls that have begun are allowed to finish, so that replies that were paid for are saved.
    """
    if threads == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    with thread_pool(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) >= 4 * threads:
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
