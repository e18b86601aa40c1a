"""Showing progress and the time left, as bars in a terminal, and as a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

from rich import progress as bars

from judge3d.cli.terminal import errors, note
from judge3d.core.contracts import Progress

_LOG_EVERY_S = 30


@contextmanager
def progress_shown() -> Iterator[Progress]:
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=errors,
        disable=not errors.is_terminal,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,  # on a CPU, one batch can outlast the default
    )

    def start(title: str, total: int) -> Callable[[int], None]:
        if not errors.is_terminal:
            return _logged(title, total)
        task = display.add_task(title, total=total, visible=total > 0)
        display.advance(task, 0)
        return lambda steps: display.advance(task, steps)

    if errors.is_terminal:
        display.start()
    try:
        with redirect_stdout(sys.stderr):  # what a plug-in prints must not end up in the result
            yield start
    except KeyboardInterrupt:
        note("Interrupted. Finished work is cached: run the same command to go on.")
        raise
    finally:
        display.live.stop()


def _logged(title: str, total: int) -> Callable[[int], None]:
    """Return a function that logs progress every half minute, and at the end of a task that took a while."""
    started = reported = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, reported
        done += steps
        now = time.monotonic()
        has_ended = done == total and now - started >= 1
        if steps and (has_ended or now - reported >= _LOG_EVERY_S):
            reported = now
            note(f"{title}: {done}/{total}, {timedelta(seconds=round((now - started) * (total - done) / done))} left")

    return advance
