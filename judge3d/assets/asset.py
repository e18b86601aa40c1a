"""One asset on disk: its digest, and its mesh stood upright."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from judge3d.assets import gltf, obj, ply
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import check_face_count
from judge3d.core.digests import digest_json
from judge3d.core.errors import InvalidAsset, SampleError, Unscorable, brief
from judge3d.core.geometry import Mesh

READER_VERSION = 1
"""Raise this when a reader gives another mesh for the same files: it is part of every digest and signature."""


@dataclass(frozen=True)
class _Format:
    side_files: Callable[[AssetFiles], list[str]]
    read: Callable[[AssetFiles], Mesh]
    up: str


_FORMATS = {
    ".glb": _Format(gltf.side_files, gltf.read, "+y"),
    ".gltf": _Format(gltf.side_files, gltf.read, "+y"),
    ".obj": _Format(obj.side_files, obj.read, "+z"),
    ".ply": _Format(ply.side_files, ply.read, "+z"),
    ".stl": _Format(lambda files: [], ply.read_stl, "+z"),
}
SUFFIXES = tuple(_FORMATS)
"""In order of preference, for an asset that was saved in several formats."""
SUFFIXES_NOT_READ = (
    *(".fbx", ".usdz", ".usd", ".usda", ".usdc", ".dae", ".off", ".3mf", ".3ds", ".blend", ".drc", ".vox", ".vdb"),
    *(".splat", ".ksplat", ".spz", ".npz", ".npy", ".xyz", ".pcd", ".gz", ".zip"),
)
"""Found like the others, so that they are reported as unscored and not as missing."""

# Rotations, never mirrorings, that take each axis to +Z.
_UPRIGHT = {
    "+z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "+y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "+x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}


class AssetFile:
    """Holds no geometry between calls, so a run's memory does not grow with its assets.

    Side files are read only from `root`, or for an asset outside it, from the parent of the asset's folder.
    """

    def __init__(self, path: Path, up: str | None = None, root: Path | None = None) -> None:
        self.path = path
        self._up = up
        self._root = root

    @cached_property
    def digest(self) -> str:
        with _blaming_the_file():
            return self._digest_of(AssetFiles(self.path, self._root))

    def load(self) -> Mesh:
        with _blaming_the_file():
            files = AssetFiles(self.path, self._root)
            if self._digest_of(files) != self.digest:
                raise Unscorable("the asset changed on disk during the run; run again")
            mesh = _checked(self._format.read(files))
        rotation = np.array(_UPRIGHT[self._up or self._format.up]).T
        return replace(mesh, parts=[replace(part, vertices=part.vertices @ rotation) for part in mesh.parts])

    @property
    def _format(self) -> _Format:
        suffix = self.path.suffix.lower()
        if suffix not in _FORMATS:
            raise Unscorable(f"{suffix or 'such'} files are not read; export the asset as GLB, OBJ, PLY or STL")
        return _FORMATS[suffix]

    def _digest_of(self, files: AssetFiles) -> str:
        side_files = self._format.side_files(files)
        return digest_json([READER_VERSION, self._up or self._format.up, files.digests(side_files)])


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except SampleError:
        raise
    except (OSError, MemoryError, ImportError) as error:
        raise Unscorable(f"cannot read the asset: {brief(error)}") from error
    except Exception as error:  # parsers raise all sorts on a corrupt file
        raise InvalidAsset(f"the file is corrupt ({type(error).__name__}: {brief(error)})") from error


def _checked(mesh: Mesh) -> Mesh:
    parts = [part for part in mesh.parts if len(part.faces)]
    if not parts:
        raise InvalidAsset("the file holds no geometry")
    check_face_count(sum(len(part.faces) for part in parts))
    for part in parts:
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise InvalidAsset("a face names a vertex that does not exist")
        if not np.isfinite(part.vertices).all():
            raise InvalidAsset("some vertices are NaN or infinite")
        if any(values is not None and len(values) != len(part.vertices) for values in (part.uv, part.colours)):
            raise InvalidAsset("some vertices lack their colour or texture coordinates")
        if part.material.texture is not None and part.uv is None:
            raise Unscorable("a textured part has no texture coordinates; export the asset with its UVs")
        if part.material.texture is not None and part.uv is not None and not np.isfinite(part.uv).all():
            raise InvalidAsset("some texture coordinates are NaN or infinite")
    if not any(part.areas().any() for part in parts):
        raise InvalidAsset("the mesh has no surface area")
    return replace(mesh, parts=parts)
