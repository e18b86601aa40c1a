"""Clocks and gauges that several benchmarks use."""

import os
import subprocess
import sys
import time

# A process's peak memory starts at its parent's, so a small go-between starts the command.
_GAUGE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run_measured(command):
    """The seconds that a command takes, and its largest process's peak memory in MB."""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", _GAUGE, *map(os.fspath, command)]).split()))


def seconds_of(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_of(count, **rivals):
    """Each one's shortest time. They take turns, so that a slow spell of the machine hits all alike."""
    rounds = [{name: seconds_of(work) for name, work in rivals.items()} for _ in range(count)]
    return {name: min(own[name] for own in rounds) for name in rivals}
