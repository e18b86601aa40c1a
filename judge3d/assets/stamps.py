"""Knowing that files are as they were, without reading them."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

# A file written within one tick of the file system's clock could change again and keep its stamp.
SETTLED_AFTER_S = 3.0
Stamps = dict[str, list[int] | None]


def stamp(path: str | Path) -> list[int] | None:
    """The change time is among them because, unlike the modification time, `cp -p` and `touch` cannot set it."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each of a run's files would double the time
    except (OSError, ValueError):
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def settled_stamps(paths: Iterable[Path], read_since: float) -> Stamps | None:
    """None if any of the files changed shortly before `read_since`, or after."""
    stamps = {str(path): stamp(path) for path in paths}
    newest = max((max(own[2:]) for own in stamps.values() if own), default=math.inf) / 1e9
    return stamps if newest < read_since - SETTLED_AFTER_S else None


def unchanged(stamps: Stamps) -> bool:
    return all(stamp(path) == then for path, then in stamps.items())
