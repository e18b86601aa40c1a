"""An output folder in which judge3d replaces only what it wrote itself."""

import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from judge3d.core.atomic import write_atomically
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError

FORMAT = 1


class OutputFolder:
    """A hidden ledger holds the digest of each file written. A file that differs from it is the user's."""

    def __init__(self, root: Path, command: str) -> None:
        self.root = root
        self._ledger = root / f".judge3d-{command}.json"

    def check(self, names: Iterable[str]) -> None:
        """Raise RunError unless `write` could write these files."""
        self._check(list(names), self._ours())

    def may_write(self, name: str) -> bool:
        return name in self._ours() or not os.path.lexists(self.root / name)

    def if_free(self, files: Mapping[str, bytes]) -> Mapping[str, bytes]:
        """For files that are a courtesy: all of them, or none where another's stand in their way."""
        ours = self._ours()
        return files if all(name in ours or not os.path.lexists(self.root / name) for name in files) else {}

    def _check(self, names: Collection[str], ours: Collection[str]) -> None:
        for name in names:
            if name not in ours and os.path.lexists(self.root / name):
                raise RunError(
                    f"{self.root / name} was not written by this command, or was edited since, so it is left alone. "
                    "Move it, or name another folder with --out."
                )
        for folder in dict.fromkeys((self.root / name).absolute().parent for name in names):
            existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
            try:
                tempfile.TemporaryFile(dir=existing).close()
            except OSError as error:
                raise RunError(f"cannot write in {existing}: {error.strerror}. Name another --out folder.") from error

    def write(self, files: Mapping[str, bytes], keep: Callable[[str], bool] = lambda name: False) -> list[str]:
        """Make these the folder's outputs. Earlier ones that they do not replace are removed, and returned, but for
        those to `keep`."""
        old = self._ours()
        self._check(files, old)
        new = {name: digest for name, digest in old.items() if keep(name)}
        new |= {name: digest_bytes(data) for name, data in files.items()}
        # Both versions are listed first, so that a crash in between leaves no file disowned.
        self._record([*old.items(), *new.items()])
        removed = sorted(old.keys() - new.keys())
        for name in removed:
            (self.root / name).unlink()
        for name, data in files.items():
            if old.get(name) != new[name]:
                write_atomically(self.root / name, data)
        self._record(new.items())
        return removed

    def _record(self, files: Iterable[tuple[str, str]]) -> None:
        write_atomically(self._ledger, json.dumps({"format": FORMAT, "files": list(files)}).encode())

    def _ours(self) -> dict[str, str]:
        if not self._ledger.is_file():
            return {}
        try:
            listed = [
                (self.root / name, name, digest) for name, digest in json.loads(self._ledger.read_bytes())["files"]
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise RunError(f"{self._ledger} is damaged. Name another folder with --out.") from error
        return {
            name: digest
            for path, name, digest in listed
            if not Path(name).is_absolute()
            and ".." not in Path(name).parts
            and path.is_file()
            and digest_bytes(path.read_bytes()) == digest
        }
