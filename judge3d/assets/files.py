"""An asset's bytes: its main file, and the side files that this names."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from judge3d.assets.limits import MAX_BYTES
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import InvalidAsset, Unscorable


class AssetFiles:
    """Reads each file once, so that the digest and the mesh come from the same bytes."""

    def __init__(self, path: Path, root: Path | None, bare: bool = False) -> None:
        self.bare = bare
        path = _absolute(path)
        self.path, self._folder = path, path.parent
        self._root = _absolute(root) if root and path.is_relative_to(_absolute(root)) else path.parent.parent
        self._side: dict[str, bytes | None] = {}
        self._stand_ins: dict[Path, str] = {}
        self.consulted = {path}
        """The files and folders on which what was found depends."""
        self.main = b"" if path.is_dir() else _read(path)
        if not path.is_dir() and (not self.main or self.main.isspace()):
            raise InvalidAsset("the file is empty")

    def digests(self, side_files: Iterable[str]) -> list[str | None]:
        contents = [self.main, *map(self.find, side_files)]
        return [None if data is None else digest_bytes(data) for data in contents]

    def find(self, name: str) -> bytes | None:
        if name not in self._side:
            path = self._locate(name)
            if path and not self._is_within(path):
                raise Unscorable(f"{name!r} is a link to a file outside the assets folder; copy that beside the asset")
            self._side[name] = _read(path) if path else None
        return self._side[name]

    def require(self, name: str, kind: str) -> bytes:
        data = self.find(name)
        if data is None:
            raise self.lost(name, kind)
        return data

    def lost(self, name: str, kind: str) -> Unscorable:
        return Unscorable(f"the {kind} {name!r} was not found in the assets folder; put it beside the asset")

    def _is_within(self, path: Path) -> bool:
        """A link may lead where the asset's own do, or into the store of a Hugging Face snapshot or of git-annex."""
        real = path.resolve()
        folders = [folder for folder in self.path.parents if folder.is_relative_to(self._root)]
        homes = [self.path.resolve().parent, *(folder.resolve() for folder in folders)]
        return any(map(real.is_relative_to, homes)) or real.parent.name == "blobs" or "annex" in real.parts

    def _locate(self, name: str) -> Path | None:
        """Exporters write backslashes, %20, another letter case, or a path on the machine that made the asset."""
        spellings = [PurePosixPath(spelling.replace("\\", "/")) for spelling in (name, unquote(name))]
        # A path from another machine may end in a folder that came along, such as textures/.
        foreign = [path for path in spellings if path.is_absolute() or ":" in str(path) or ".." in path.parts]
        spellings += [
            above / path.parent.name / path.name
            for path in foreign
            for above in map(PurePosixPath, (".", ".."))
            if path.parent.name not in ("", "..")
        ]
        for relative in [*spellings, *(PurePosixPath(spelling.name) for spelling in spellings)]:
            wanted = _absolute(self._folder / relative)
            if wanted.is_relative_to(self._root) and (path := self._in_any_case(wanted)):
                # One t.png beside the asset cannot stand in for both body/t.png and head/t.png.
                folder = spellings[0].parent.name
                return path if relative in spellings or self._stand_ins.setdefault(path, folder) == folder else None
        return None

    def _in_any_case(self, wanted: Path) -> Path | None:
        path = self._root
        for name in wanted.relative_to(self._root).parts:
            if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on an over-long name
                return None
            if not os.path.lexists(path / name):
                self.consulted.add(path)
                name = min((item.name for item in path.iterdir() if item.name.lower() == name.lower()), default=name)
            path /= name
        self.consulted.add(path)
        return path if os.path.isfile(path) else None  # noqa: PTH113


def _absolute(path: Path) -> Path:
    # Not resolved: the files of a Hugging Face snapshot are links to a folder outside it.
    return Path(os.path.normpath(path.absolute()))


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise Unscorable(f"{path.name} is not a regular file, or is a link to nothing")
    if path.stat().st_size > MAX_BYTES:
        raise Unscorable(f"{path.name} is larger than the limit of {MAX_BYTES // 2**30} GiB")
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise Unscorable(f"{path.name} is a Git LFS pointer; run `git lfs pull`")
    return data
