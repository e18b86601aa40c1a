"""Helper processes that run one function at a time.

This module does not use `multiprocessing`, because that would run the user's script again in each child.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from judge3d.core.errors import RunError, SampleError

T = TypeVar("T")
_START = "import sys; sys.path[:] = sys.argv[3:]; from judge3d.io.workers import serve; serve(*map(int, sys.argv[1:3]))"


class WorkerLost(Exception):
    """The error for a helper process that ended before it answered. Its message says how the process ended."""


class Worker:
    """A helper process, which can crash or be killed without harm to the process that started it.

    `variables` are added to the environment that it inherits.
    """

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        # Nothing is sent through this pipe. The write end closes when this process ends, in whatever way, and that
        # tells the helper to end too.
        read_end, write_end = os.pipe()
        self._lifeline = os.fdopen(write_end, "wb")
        try:
            # The helper's stderr holds only library warnings, so it is dropped. Failures come back as exceptions.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(os.getpid()), str(read_end), *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **(variables or {})},
                pass_fds=[read_end] if sys.platform == "linux" else [],
            )
        finally:
            os.close(read_end)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *arguments: object, seconds: float) -> T:
        """Return `function(*arguments)`, computed in the helper process.

        A SampleError or RunError from the function is raised again here. If the helper crashes, or takes more than
        `seconds`, it is stopped and WorkerLost is raised.
        """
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
            timed_out = watchdog.finished.wait(0.1)
            if timed_out:
                raise WorkerLost(f"took more than the limit of {seconds:.0f} s") from None
            raise WorkerLost("crashed or ran out of memory") from None
        finally:
            watchdog.cancel()
            if not finished:
                self.stop()
        if isinstance(result, SampleError | RunError):
            raise result
        return result

    def stop(self) -> None:
        """Kill the helper process, and wait for it to end."""
        self._process.kill()
        self._lifeline.close()
        with suppress(ValueError):  # The pipes are already closed if the worker was stopped before.
            self._process.communicate()


class Pool:
    """A pool of workers, which grows to the number that threads use at the same time.

    `variables` are added to the environment of each worker.
    """

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self._variables = variables
        # The key is the id of the process that started the workers, because a fork must not use its parent's.
        self._idle: dict[int, list[Worker]] = defaultdict(list)
        self._lock = threading.Lock()
        atexit.register(self.stop)

    @contextmanager
    def borrowed(self) -> Iterator[Worker]:
        """Lend an idle worker for the block, or a new one if none is idle."""
        with self._lock:
            idle = self._idle[os.getpid()]
            idle[:] = [worker for worker in idle if worker.alive]
            worker = idle.pop() if idle else Worker(self._variables)
        try:
            yield worker
        finally:
            with self._lock:
                idle.append(worker)

    def stop(self) -> None:
        """Stop the idle workers that this process started."""
        with self._lock:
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
            os._exit(1)  # The pipe closed before the signal was set up.
    else:
        import psutil

        def watch() -> None:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(parent).wait()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def serve(parent: int, lifeline: int) -> None:
    """Run the helper process: read pickled calls from stdin, and write their results to stdout."""
    _end_with(parent, lifeline)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Anything that a library prints goes to stderr, where it cannot garble a result.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = function(*arguments)
        except (SampleError, RunError) as error:
            result = type(error)(str(error))
        pickle.dump(result, results, pickle.HIGHEST_PROTOCOL)
        results.flush()
        del result, arguments
