"""Warnings that list things, for the `judge3d` logger."""

import logging
from collections.abc import Iterable

from judge3d.core.text import one_line

log = logging.getLogger(__name__)


def warn_of(title: str, items: Iterable[str], shown: int = 10) -> None:
    """Log one warning that lists the first `shown` distinct items under `title`. Log nothing if there are no items."""
    distinct = list(dict.fromkeys(items))
    if not distinct:
        return
    lines = [one_line(item) for item in distinct[:shown]]
    if len(distinct) > shown:
        lines.append(f"and {len(distinct) - shown:,} more")
    log.warning("%s:\n  %s", title, "\n  ".join(lines))
