"""Printing. Results go to standard output, and all else to standard error. Users' text is never read as markup."""

import json
import logging
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from judge3d.core.text import one_line

Result = TypeVar("Result")
errors = Console(stderr=True, highlight=False)


def _plain(text: str, style: str = "") -> Text:
    """Return text without control characters, and with its line breaks and indentation."""
    lines = (" " * (len(line) - len(line.lstrip(" "))) + one_line(line) for line in text.split("\n"))
    return Text("\n".join(lines), style)


def say(text: str, style: str = "") -> None:
    """Print part of a result, to standard output."""
    Console(highlight=False).print(_plain(text, style), soft_wrap=True)


def note(text: str, style: str = "") -> None:
    """Print progress, a warning or an error, to standard error."""
    errors.print(_plain(text, style), soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> None:
    """Print a table to standard output. The `numeric` columns are aligned to the right."""
    # A file or a pipe has no edge to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 200)
    all_rows = list(rows)
    width = sum(2 + max(map(len, column)) for column in zip(columns, *all_rows, strict=True)) - 2
    table = Table(box=None, pad_edge=False, header_style="bold underline")
    for column in columns:
        table.add_column(_plain(column), justify="right" if column in numeric else "left", overflow="fold")
    for row in all_rows:
        cells = []
        for column, text in zip(columns, row, strict=True):
            if (
                column in numeric and width > console.width
            ):  # an interval goes below its value, and is not broken in two
                text = text.replace(" [", "\n[")
            cells.append(_plain(text))
        table.add_row(*cells)
    console.print(table)


def show_usage(title: str, usage: dict[str, int] | None) -> None:
    if usage:
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        say(f"{title} {usage['requests']:,} requests: {tokens}.")


def show_result(result: Result, as_json: bool, show: Callable[[Result], None]) -> None:
    """Print a command's result as JSON, or else have `show` print it for people."""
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
