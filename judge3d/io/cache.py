"""A content-addressed store of raw model results: one small JSON file an entry, and the pictures that they name."""

import contextlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from judge3d.core.digests import digest_bytes, digest_json
from judge3d.core.errors import RunError
from judge3d.io.atomic import remove_abandoned, write_atomically
from judge3d.io.cache_values import is_sound
from judge3d.io.locks import try_lock

FORMAT = 1
FILE_NAME = re.compile(r"[0-9a-f]{32}\.(jpg|ply)")
"""A file is named by its contents."""
_FILES = "attachments"
T = TypeVar("T")


@dataclass(frozen=True)
class Key:
    stage: str
    digest: str

    @classmethod
    def of(cls, stage: str, version: int, **inputs: object) -> "Key":
        return cls(stage, digest_json([stage, version, inputs]))


@dataclass(frozen=True)
class Entry:
    path: Path
    stage: str
    size: int
    last_used: float


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser()
        self._store = self.root / f"v{FORMAT}"

    def get(self, key: Key) -> Any:
        """The stored value, or None. A damaged entry is a miss."""
        path = self._path(key)
        value = _read(path, key)
        if value is None or not is_sound(key.stage, value):
            return None
        with contextlib.suppress(OSError):  # a read-only cache still serves
            os.utime(path)
        return value

    def put(self, key: Key, value: object) -> None:
        entry = {"format": FORMAT, "stage": key.stage, "key": key.digest, "value": value}
        with self._writing():
            write_atomically(Path(self._path(key)), json.dumps(entry, allow_nan=False).encode())

    def has(self, key: Key) -> bool:
        """Without reading it. A damaged entry is still computed again, only with no claim or check beforehand."""
        return os.path.exists(self._path(key))  # noqa: PTH110

    def put_file(self, data: bytes, suffix: str) -> str:
        """Keeps a picture or a point cloud, and returns its name."""
        name = digest_bytes(data)[:32] + suffix
        with self._writing():
            write_atomically(self._store / _FILES / name[:2] / name, data)
        return name

    def file(self, name: str) -> Path | None:
        path = f"{self._store}/{_FILES}/{name[:2]}/{name}"
        with contextlib.suppress(OSError):
            os.utime(path)
        return Path(path) if os.path.exists(path) else None  # noqa: PTH110

    def remember(self, key: Key, compute: Callable[[], T]) -> T:
        value: T | None = self.get(key)
        if value is None:
            value = compute()
            self.put(key, value)
        return value

    def claim(self, key: Key) -> Callable[[], None] | None:
        """Takes the right to compute an entry, and returns the function that gives it up. None if another has it."""
        # A fixed number of lock files, which never need clearing away. Two keys that share one only take turns.
        return try_lock(self._store / "claims" / f"{key.digest[:3]}.lock")

    def check_writable(self) -> None:
        with self._writing():
            self._store.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._store).close()

    def entries(self) -> Iterator[Entry]:
        """Only files that name their own key, which is how ours are told from anything else in the folder."""
        for path in self._store.glob("*/??/*.json"):
            key = Key(path.parent.parent.name, path.stem)
            if not path.is_symlink() and _read(path, key) is not None:
                status = path.stat()
                yield Entry(path, key.stage, status.st_size, status.st_mtime)
        for path in self._store.glob(f"{_FILES}/??/*"):
            if FILE_NAME.fullmatch(path.name) and not path.is_symlink():
                status = path.stat()
                yield Entry(path, _FILES, status.st_size, status.st_mtime)

    def prune(self, unused_for_s: float, stage: str | None = None) -> list[Entry]:
        now = time.time()
        removed = [e for e in self.entries() if now - e.last_used >= unused_for_s and stage in (None, e.stage)]
        for entry in removed:
            entry.path.unlink(missing_ok=True)
        remove_abandoned(self._store, "*/??")
        return removed

    def _path(self, key: Key) -> str:
        """A text, because making a Path costs more than reading the entry."""
        return f"{self._store}/{key.stage}/{key.digest[:2]}/{key.digest}.json"

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to the cache in {self.root}: {error.strerror}. Name another folder with --cache."
            ) from error


def _read(path: str | Path, key: Key) -> Any:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            entry = json.loads(file.read())
        return entry["value"] if (entry["format"], entry["key"]) == (FORMAT, key.digest) else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
