"""Results to standard output; progress, warnings and errors to standard error. Users' text is never markup."""

import json
import logging
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from judge3d.core.text import one_line

errors = Console(stderr=True, highlight=False)


def _plain(text: str, style: str = "") -> Text:
    lines = (" " * (len(line) - len(line.lstrip(" "))) + one_line(line) for line in text.split("\n"))
    return Text("\n".join(lines), style)


def say(text: str, style: str = "") -> None:
    Console(highlight=False).print(_plain(text, style), soft_wrap=True)


def note(text: str, style: str = "") -> None:
    errors.print(_plain(text, style), soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> None:
    # A file or a pipe has no edge to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 200)
    cells = list(rows)
    width = sum(2 + max(map(len, column)) for column in zip(columns, *cells, strict=True)) - 2
    table = Table(box=None, pad_edge=False, header_style="bold underline")
    for column in columns:
        table.add_column(_plain(column), justify="right" if column in numeric else "left", overflow="fold")
    for row in cells:
        # Where room is short an interval goes below its value, and is not broken in two.
        below = (column in numeric and width > console.width for column in columns)
        table.add_row(*(_plain(c.replace(" [", "\n[") if b else c) for c, b in zip(row, below, strict=True)))
    console.print(table)


def show_usage(title: str, usage: dict[str, int] | None) -> None:
    if usage:
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        say(f"{title} {usage['requests']:,} requests: {tokens}.")


def show_result(result: dict[str, Any], as_json: bool, show: Callable[[dict[str, Any]], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        show(result)


def show_error(error: Exception, message: str, *, as_json: bool, debug: bool) -> None:
    if debug:
        traceback.print_exception(error)
    note(f"Error: {message}", "red")
    if as_json:
        print(json.dumps({"error": message}))


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), "yellow")


@contextmanager
def warnings_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("judge3d"), _Warnings()
    logger.addHandler(handler)
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # it logs tracebacks for faults that it gets past
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def warnings_hidden() -> Iterator[None]:
    logger = logging.getLogger("judge3d")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
