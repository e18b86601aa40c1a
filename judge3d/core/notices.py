"""Warnings that list things, for the `judge3d` logger."""

import logging
from collections.abc import Iterable

from judge3d.core.text import one_line

log = logging.getLogger(__name__)


def warn_of(title: str, items: Iterable[str], shown: int = 10) -> None:
    if distinct := list(dict.fromkeys(items)):
        more = [f"and {len(distinct) - shown:,} more"] if len(distinct) > shown else []
        log.warning("%s:\n  %s", title, "\n  ".join([*map(one_line, distinct[:shown]), *more]))
