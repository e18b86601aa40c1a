"""Dividing work among the threads, processes and machines that have one cache.

Nobody hands out the work, and no process talks to another. Each claims a job by a lock in the cache, passes over the
jobs that others hold, and at the end waits for those. A lock ends with its process, so a dead worker's job is simply
done by whoever waits for it.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from judge3d.io.cache import Cache, Key
from judge3d.io.locks import POLL_S
from judge3d.io.parallel import thread_pool

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Launch:
    """Says which of several processes this is, when torchrun or `accelerate launch` started them.

    The tasks of a bare `srun` may be different commands, so each stays a whole run. They only take the GPUs in turn.
    """

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def current(cls) -> "Launch":
        values = [os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")]
        if all(value.isdecimal() for value in values):
            launch = cls(*map(int, values))
            if launch.size > 1:
                return launch
        slurm_task = os.environ.get("SLURM_LOCALID", "")
        return cls(local_rank=int(slurm_task)) if slurm_task.isdecimal() else cls()

    @property
    def cores(self) -> int:
        """This process's share of the cores that the job's affinity and its container's quota allow."""
        from joblib import cpu_count

        return max(1, int(cpu_count()) // self.local_size)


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
    """Return `work(first(item))` for each item. `work` must look in the cache before it computes, and store after.

    An item's claim is None if there is nothing to compute. `first` runs in the caller's thread, which OpenGL needs.
    After an error, work that has begun is finished, so that what was paid for is saved.
    """
    results = {index: work(first(items[index])) for index, claim in enumerate(claims) if claim is None}
    jobs = [(index, claim) for index, claim in enumerate(claims) if claim]
    if not jobs:
        return list(results.values())
    # Each process starts at another job, so that little is done twice even if locks do not reach other machines.
    launch = Launch.current()
    thread_count = threads()
    start = len(jobs) * launch.rank // launch.size
    jobs = jobs[start:] + jobs[:start]

    def finish(index: int, prepared: object, give_up: Callable[[], None]) -> None:
        try:
            results[index] = work(prepared)
            advance(1)
        finally:
            give_up()

    running: set[Future[None]] = set()

    def wait_until_at_most(count: int) -> None:
        while len(running) > count:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                future.result()

    with thread_pool(thread_count) as pool:
        while jobs:
            held_by_others = []
            for index, claim in jobs:
                wait_until_at_most(thread_count - 1)
                give_up = cache.claim(claim)
                if give_up is None:
                    held_by_others.append((index, claim))
                    continue
                try:
                    prepared = first(items[index])
                except BaseException:
                    give_up()
                    raise
                if thread_count == 1:
                    finish(index, prepared, give_up)
                else:
                    running.add(pool.submit(finish, index, prepared, give_up))
            if len(held_by_others) == len(jobs):
                time.sleep(POLL_S)
            jobs = held_by_others
        wait_until_at_most(0)
    return [results[index] for index in range(len(items))]
