"""Dividing work among the threads, processes and machines that have one cache.

Nobody hands out the work, and no process talks to another. Each claims a job by a lock in the cache, passes over the
jobs that others hold, and at the end waits for those. A lock ends with its process, so a dead worker's job is simply
done by whoever waits for it.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from judge3d.core.contracts import Metric, Subject
from judge3d.io.cache import Cache, Key
from judge3d.io.locks import POLL_S

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Launch:
    """This process's place, as torchrun and `accelerate launch` give it."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def current(cls) -> "Launch":
        values = [os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")]
        return cls(*map(int, values)) if all(map(str.isdecimal, values)) and int(values[1]) > 1 else cls()


def subject_claim(metric: Metric, subject: Subject) -> Key | None:
    if not metric.tools_needed(subject):
        return None
    return Key.of(metric.name, 1, prompt=subject.prompt, asset=subject.asset and subject.asset.digest)


def share_out(
    cache: Cache,
    work: Callable[[Any], R],
    items: Sequence[T],
    claims: Sequence[Key | None],
    threads: Callable[[], int] = lambda: 1,
    *,
    first: Callable[[T], object] = lambda item: item,
    advance: Callable[[int], None] = lambda jobs: None,
) -> list[R]:
    """`work(first(item))` for each item, in order. It must look in the cache before it computes, and store after.

    An item's claim is None where there is nothing to compute. `first` runs in the caller's thread, which OpenGL needs.
    After an error, work that has begun is finished, so that what was paid for is saved.
    """
    results = {place: work(first(items[place])) for place, claim in enumerate(claims) if claim is None}
    jobs = [(place, claim) for place, claim in enumerate(claims) if claim]
    if not jobs:
        return list(results.values())
    # Each starts elsewhere, so that little is done twice even where the file system's locks reach no other machine.
    launch, width = Launch.current(), threads()
    start = len(jobs) * launch.rank // launch.size
    jobs = jobs[start:] + jobs[:start]

    def finish(place: int, prepared: object, give_up: Callable[[], None]) -> None:
        try:
            results[place] = work(prepared)
            advance(1)
        finally:
            give_up()

    running: set[Future[None]] = set()

    def wait_until_at_most(count: int) -> None:
        while len(running) > count:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                future.result()

    with ThreadPoolExecutor(width) as pool:
        while jobs:
            held_by_others = []
            for place, claim in jobs:
                wait_until_at_most(width - 1)
                if (give_up := cache.claim(claim)) is None:
                    held_by_others.append((place, claim))
                    continue
                try:
                    prepared = first(items[place])
                except BaseException:
                    give_up()
                    raise
                if width == 1:
                    finish(place, prepared, give_up)
                else:
                    running.add(pool.submit(finish, place, prepared, give_up))
            time.sleep(POLL_S * (len(held_by_others) == len(jobs)))
            jobs = held_by_others
        wait_until_at_most(0)
    return [results[place] for place in range(len(items))]
