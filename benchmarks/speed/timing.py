"""Ways to measure time and memory, which several benchmarks use."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

# A process's peak memory starts at its parent's, so this small program starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    """The time that a command took, and the peak memory of its largest process."""

    seconds: float
    megabytes: float


def run_measured(command: Sequence[str | Path]) -> Cost:
    """Run a command with its standard output hidden, and return what it cost."""
    output = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(os.fspath, command)])
    seconds, megabytes = output.split()
    return Cost(float(seconds), float(megabytes))


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_of(rounds: int, **candidates: Callable[[], object]) -> dict[str, float]:
    """Return each candidate's shortest time in seconds. They take turns, so that a busy machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in candidates}
    for _ in range(rounds):
        for name, work in candidates.items():
            times[name].append(seconds_of(work))
    return {name: min(seconds) for name, seconds in times.items()}
