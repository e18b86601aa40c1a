"""Writes that a crash cannot leave half done."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_TEMPORARY_PATTERN = ".judge3d-" + "[0-9a-f]" * 32 + ".tmp"
_ABANDONED_AFTER_S = 3600


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path`, so that a reader sees either the old file or the whole new one."""
    with staged(path, data) as temporary, errors_naming(path):
        temporary.replace(path)


@contextmanager
def staged(path: Path, data: bytes) -> Iterator[Path]:
    """Write `data` to a hidden file beside `path`, and yield that file for the caller to move into place.

    If the caller does not move the hidden file, it is removed on exit.
    """
    temporary = path.with_name(f".judge3d-{uuid.uuid4().hex}.tmp")
    try:
        with errors_naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(data)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Add `path` to any OSError from the block, because the error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def remove_abandoned(root: Path, folders: str = ".") -> None:
    """Remove the hidden files that a killed process left in `folders`, a name or glob pattern relative to `root`."""
    for leftover in root.glob(f"{folders}/{_TEMPORARY_PATTERN}"):
        with suppress(FileNotFoundError):  # A running job may have just renamed the file.
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_S:
                leftover.unlink()
