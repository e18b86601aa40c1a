"""Helper processes that run one function at a time.

This is not `multiprocessing`, which would run the user's script again in the child.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from judge3d.core.errors import RunError, SampleError

T = TypeVar("T")
_START = "import sys; sys.path[:] = sys.argv[3:]; from judge3d.io.workers import serve; serve(*map(int, sys.argv[1:3]))"


class WorkerLost(Exception):
    """The process ended before it answered. The text says how."""


class Worker:
    def __init__(self) -> None:
        # Nothing is sent through this pipe. Its end here closes when this process ends, however it does.
        lifeline, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        try:
            # Its libraries' warnings are not the user's concern; what fails comes back as a reason.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(os.getpid()), str(lifeline), *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[lifeline] if sys.platform == "linux" else [],
            )
        finally:
            os.close(lifeline)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *arguments: object, seconds: float) -> T:
        process = self._process
        assert process.stdin and process.stdout
        watchdog = threading.Timer(seconds, process.kill)
        watchdog.start()
        finished = False
        try:
            pickle.dump((function, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result: T | SampleError | RunError = pickle.load(process.stdout)
            finished = True
        except (EOFError, OSError, pickle.UnpicklingError):
            late = watchdog.finished.wait(0.1)
            raise WorkerLost(
                f"took more than the limit of {seconds:.0f} s" if late else "crashed or ran out of memory"
            ) from None
        finally:
            watchdog.cancel()
            if not finished:
                self.stop()
        if isinstance(result, SampleError | RunError):
            raise result
        return result

    def stop(self) -> None:
        self._process.kill()
        self._lifeline.close()
        with suppress(ValueError):  # it was stopped before
            self._process.communicate()


class Pool:
    """It grows to as many workers as threads use at once."""

    def __init__(self) -> None:
        # By the process that started them, since a fork must not talk to its parent's.
        self._idle: dict[int, list[Worker]] = defaultdict(list)
        self._turn = threading.Lock()
        atexit.register(self.stop)

    @contextmanager
    def borrowed(self) -> Iterator[Worker]:
        with self._turn:
            idle = self._idle[os.getpid()]
            idle[:] = [worker for worker in idle if worker.alive]
            worker = idle.pop() if idle else Worker()
        try:
            yield worker
        finally:
            with self._turn:
                idle.append(worker)

    def stop(self) -> None:
        with self._turn:
            for worker in self._idle.pop(os.getpid(), ()):
                worker.stop()


def _end_with(parent: int, lifeline: int) -> None:
    """Make this process end as soon as its parent does, even in the middle of a call."""
    if sys.platform == "linux":
        import fcntl

        # The kernel sends SIGIO when the pipe closes. That ends even native code, which would never let a thread run.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline, 1)
            os._exit(1)  # it closed before that was set up
    else:
        import psutil

        def watch() -> None:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(parent).wait()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def serve(parent: int, lifeline: int) -> None:
    _end_with(parent, lifeline)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's printing cannot garble a result
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = function(*arguments)
        except (SampleError, RunError) as error:
            result = type(error)(str(error))
        pickle.dump(result, results, pickle.HIGHEST_PROTOCOL)
        results.flush()
        del result, arguments
