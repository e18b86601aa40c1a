"""File stamps, which show that files have not changed without reading them."""

import os
from collections.abc import Iterable
from pathlib import Path

# A file written within one tick of the file system's clock could change again and keep its stamp.
SETTLED_AFTER_S = 3.0
Stamps = dict[str, list[int] | None]


def stamp(path: str | Path) -> list[int] | None:
    """Return a file's inode, size, modification time and change time, or None if the file cannot be examined.

    The change time is included because `cp -p` and `touch` can set the modification time, but not the change time.
    """
    try:
        status = os.stat(path)  # noqa: PTH116 - Making a Path for each of a run's files would double the time.
    except (OSError, ValueError):
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def settled_stamps(paths: Iterable[Path], read_since: float) -> Stamps | None:
    """Return the stamp of each path, if the stamps can be trusted to describe what was read.

    `read_since` is the time at which reading began. Return None if any file changed after it or shortly before it,
    or if none of the files exists.
    """
    stamps = {str(path): stamp(path) for path in paths}
    times_ns = []
    for file_stamp in stamps.values():
        if file_stamp:
            _, _, modified_ns, changed_ns = file_stamp
            times_ns += [modified_ns, changed_ns]
    if times_ns and max(times_ns) / 1e9 < read_since - SETTLED_AFTER_S:
        return stamps
    return None


def unchanged(stamps: Stamps) -> bool:
    """Return whether every file still has its recorded stamp."""
    return all(stamp(path) == recorded for path, recorded in stamps.items())
