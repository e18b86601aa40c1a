"""One asset on disk. It gives a digest of its files, and its shape with +Z up."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from judge3d.assets import isolation
from judge3d.assets.checks import checked
from judge3d.assets.contents import refuse_other_format, refuse_unread_format
from judge3d.assets.files import AssetFiles
from judge3d.assets.formats import SUFFIXES, format_of, is_pre_rendered
from judge3d.assets.stamps import settled_stamps, unchanged
from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError, SampleError, Unscorable, brief
from judge3d.core.geometry import Shape, declared_up, moved
from judge3d.io.cache import Cache, Key

READER_VERSION = 4
"""Raise this when a reader gives another shape for the same files: it is part of cache keys and signatures."""
_DIGEST_VERSION = 1
"""Run folders and ratings know their assets by digest, so this must never change."""


@dataclass(frozen=True)
class _Contents:
    """The digests of an asset's files, with None for a missing one.

    Attributes:
        listed: Those of the main file, and of the side files that its format lists.
        finish: Those of any further files, which only its finishes use.
        revision: A mark for a file that an earlier release read as another shape. Other files keep their cache entries.
    """

    listed: list[str | None]
    finish: list[str | None]
    revision: str | None = None


@dataclass(frozen=True)
class AssetFile:
    """A file, or a folder of views. It holds no geometry between calls, so memory does not grow with a run's assets.

    Attributes:
        up: The axis that points up in the file, if the user or the up-axis check gave one.
        root: The only folder from which textures and other side files are read. For an asset outside it, they are
            read from within the parent of the asset's folder.
        grid_level: The value at which the surface of a grid lies, if the user gave one.
        cache: Remembers the digests of files that have not changed.
        bare: Whether its materials are left unread, which is enough for metrics of the shape alone.
    """

    path: Path
    up: str | None = None
    root: Path | None = None
    grid_level: float | None = None
    cache: Cache | None = field(default=None, compare=False)
    bare: bool = False

    @cached_property
    def digest(self) -> str:
        """A digest of the way that it is read and of every file that `load` reads, for cache keys."""
        return self._digest_of(self._contents)

    @property
    def recorded_digest(self) -> str:
        """The digest by which run folders and ratings know it. It must stay the same from one release to the next.

        It leaves out the revision, and the maps of an OBJ's finishes, as format 1 of those files does.
        """
        return self._digest_of(replace(self._contents, finish=[], revision=None))

    @property
    def contents_digest(self) -> str:
        """A digest of its files alone, whichever way they are read."""
        return digest_json([*self._contents.listed, *self._contents.finish])

    @cached_property
    def pre_rendered(self) -> bool:
        return is_pre_rendered(self.path)

    @property
    def format_up(self) -> str | None:
        """The up axis that the file's format fixes. What an FBX or USD file declares is often a guess, and is not."""
        return format_of(self.path).up

    @property
    def axis(self) -> str | None:
        return self.up or self.format_up

    def files(self) -> list[Path]:
        """Return the absolute paths of all the files that `load` reads, such as its materials and textures."""
        _, consulted = self._surveyed()
        return sorted(path for path in consulted if os.path.isfile(path))  # noqa: PTH113 - A name may be too long.

    def with_up(self, axis: str | None) -> Self:
        return self if axis == self.up else replace(self, up=axis)

    def without_materials(self) -> Self:
        return self if self.bare else replace(self, bare=True)

    def load(self) -> Shape:
        # The reader's process may have another working folder.
        absolute = replace(self, path=self.path.absolute(), root=self.root and self.root.absolute(), cache=None)
        with _unscored_if_unexpected():
            size = self.path.stat().st_size
            return isolation.call(_read, absolute, self.digest, size=size, stop_after=format_of(self.path).fragile)

    @cached_property
    def _contents(self) -> _Contents:
        """The digest of each of its files. Hashing them all again would be most of a cached run's time."""
        if not self.pre_rendered and self.path.suffix.lower() not in SUFFIXES:
            with _unscored_if_unexpected():
                refuse_unread_format(self.path, SUFFIXES)
        kind = format_of(self.path)
        places = [str(place.absolute()) for place in (self.path, self.root) if place]
        key = Key.of("stamps", READER_VERSION, places=places)
        known = self.cache.get(key) if self.cache else None
        # The stamps that an earlier release stored say nothing of a revision.
        if known and ("revision" in known or not kind.revised) and unchanged(known["stamps"]):
            return _Contents(list(known["contents"]), list(known["finish"]), known.get("revision"))
        started = time.time()
        contents, consulted = self._surveyed()
        if self.cache and (stamps := settled_stamps(consulted, started)):
            digests = {"contents": contents.listed, "finish": contents.finish, "revision": contents.revision}
            with suppress(RunError):  # a read-only cache still serves
                self.cache.put(key, {"stamps": stamps, **digests})
        return contents

    def _surveyed(self) -> tuple[_Contents, set[Path]]:
        if not format_of(self.path).parses_to_list:
            return _survey(self.path, self.root)
        with _unscored_if_unexpected():
            size = self.path.stat().st_size
        return isolation.call(_survey, self.path.absolute(), self.root and self.root.absolute(), size=size)

    def _digest_of(self, contents: _Contents) -> str:
        kind = format_of(self.path)
        axis = self.axis or ("declared" if kind.declares_up else "+z")
        inputs: list[object] = [_DIGEST_VERSION, axis, contents.listed]
        if kind.takes_level and self.grid_level is not None:
            inputs.append(self.grid_level)
        if self.bare:
            inputs.append("bare")
        elif contents.finish:
            inputs.append(contents.finish)
        if contents.revision:
            inputs.append(contents.revision)
        return digest_json(inputs)


def _survey(path: Path, root: Path | None) -> tuple[_Contents, set[Path]]:
    """Return the digests of an asset's files, and the paths that were looked at to find them."""
    with _unscored_if_unexpected():
        files = AssetFiles(path, root)
        return _contents_of(files), files.consulted


def _contents_of(files: AssetFiles) -> _Contents:
    refuse_other_format(files.path, files.main, SUFFIXES)
    kind = format_of(files.path)
    listed = files.digests(kind.side_files(files))
    if kind.module != "obj":  # Every other format lists all of its images.
        return _Contents(listed, [], kind.revision(files))
    from judge3d.assets.obj import finish_files

    return _Contents(listed, [files.digest(name) for name in finish_files(files)])


def _read(asset: AssetFile, digest: str) -> Shape:
    with _unscored_if_unexpected():
        files = AssetFiles(asset.path, asset.root, asset.bare)
        if asset._digest_of(_contents_of(files)) != digest:
            raise Unscorable("the asset changed on disk during the run; run again")
        kind = format_of(asset.path)
        shape = checked(kind.read(files, asset.grid_level))
        up = asset.axis or declared_up(shape)
        return shape if up == "+z" else moved(shape, up=up)


@contextmanager
def _unscored_if_unexpected() -> Iterator[None]:
    """Only a reader's own check shows that a file is broken. Any other exception may be our fault."""
    try:
        yield
    except SampleError:
        raise
    except (OSError, MemoryError, ImportError) as error:
        raise Unscorable(f"cannot read the asset: {brief(error)}") from error
    except Exception as error:
        cause = f"{type(error).__name__}: {brief(error)}"
        raise Unscorable(f"the reader failed on this file ({cause}); export the asset again, as a plain GLB") from error
