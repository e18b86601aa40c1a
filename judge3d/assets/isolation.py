"""Readers run in a process of their own, so that one that crashes, hangs or eats all memory costs one asset.

This is not `multiprocessing`, which would run the user's script again in the child.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from judge3d.core.errors import SampleError, Unscorable

SECONDS = 120.0
SECONDS_A_MEGABYTE = 1.0
T = TypeVar("T")
_START = "import sys; sys.path[:] = sys.argv[1:]; from judge3d.assets.isolation import serve; serve()"
_turn = threading.Lock()
_workers: dict[int, subprocess.Popen[bytes]] = {}
"""By the process that started them, since a fork must not talk to its parent's."""


def call(function: Callable[..., T], *arguments: object, size: int = 0, last: bool = False) -> T:
    """`size` is the input's bytes, for the time limit. After a `last` call, the next gets a fresh process."""
    limit = SECONDS + SECONDS_A_MEGABYTE * size / 1e6
    with _turn:
        worker = _worker()
        assert worker.stdin and worker.stdout
        watchdog = threading.Timer(limit, worker.kill)
        watchdog.start()
        finished = False
        try:
            pickle.dump((function, arguments), worker.stdin)
            worker.stdin.flush()
            result: T | SampleError = pickle.load(worker.stdout)
            finished = True
        except (EOFError, OSError, pickle.UnpicklingError):
            cause = (
                f"took more than the limit of {limit:.0f} s"
                if watchdog.finished.wait(0.1)
                else "crashed or ran out of memory"
            )
            raise Unscorable(f"the reader {cause} on this file; export the asset again, as a plain GLB") from None
        finally:
            watchdog.cancel()
            if last or not finished:
                stop()
    if isinstance(result, SampleError):
        raise result
    return result


def _worker() -> subprocess.Popen[bytes]:
    if os.getpid() not in _workers or _workers[os.getpid()].poll() is not None:
        stop()
        # Its parsers' warnings are not the user's concern; what fails comes back as a reason.
        _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    return _workers[os.getpid()]


@atexit.register
def stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.kill()
        worker.communicate()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's printing cannot garble a result
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = function(*arguments)
        except SampleError as error:
            result = type(error)(str(error))
        pickle.dump(result, results, pickle.HIGHEST_PROTOCOL)
        results.flush()
        del result
