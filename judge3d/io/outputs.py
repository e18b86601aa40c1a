"""An output folder in which judge3d replaces only what it wrote itself."""

import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError
from judge3d.io.atomic import remove_abandoned, staged, write_atomically

FORMAT = 1


@contextmanager
def writing() -> Iterator[None]:
    """Turn a failure to write a file, such as a full disk, into a RunError that names the file."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {error.filename}: {error.strerror}. Make room, or name another --out.") from error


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

    def write(
        self, files: Mapping[str, bytes], keep: Callable[[str], bool] = lambda name: False, last: str | None = None
    ) -> list[str]:
        """Make these the folder's outputs. Earlier ones that they do not replace are removed, and returned, but for
        those to `keep`.

        Old and new files never stand together. The file named `last` goes first and comes last, so wherever a crash
        strikes, a folder that has it is whole.
        """
        old = self._ours()
        self._check(files, old)
        new = {name: digest for name, digest in old.items() if keep(name)}
        new |= {name: digest_bytes(data) for name, data in files.items()}
        removed = sorted(old.keys() - new.keys())
        changed = [name for name in files if old.get(name) != new[name] and name != last]
        if last and (changed or removed or old.get(last) != new[last]):
            changed.append(last)
        with writing(), ExitStack() as stack:
            # Everything is on the disk before anything is replaced, so a full disk loses nothing.
            ready = {name: stack.enter_context(staged(self.root / name, files[name])) for name in changed}
            # Both versions are listed first, so that a crash in between leaves no file disowned.
            self._record([*old.items(), *new.items()])
            replaced = reversed(changed) if len(changed) + len(removed) > 1 else ()
            for name in (*replaced, *removed):
                (self.root / name).unlink(missing_ok=True)
            for name, temporary in ready.items():
                temporary.replace(self.root / name)
            self._record(new.items())
            for folder in {(self.root / name).parent for name in files}:
                remove_abandoned(folder)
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
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise RunError(f"{self._ledger} is damaged. Name another folder with --out.") from error
        return {
            name: digest
            for path, name, digest in listed
            if not Path(name).is_absolute()
            and ".." not in Path(name).parts
            and path.is_file()
            and digest_bytes(path.read_bytes()) == digest
        }
