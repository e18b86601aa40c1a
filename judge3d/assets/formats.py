"""Which reader takes which file."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from judge3d.assets.files import AssetFiles
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Shape


@dataclass(frozen=True)
class Format:
    """`up` is None where the format fixes no axis. A `fragile` reader gets a fresh process for each file."""

    module: str
    up: str | None = None
    reader: str = "read"
    takes_level: bool = False
    declares_up: bool = False
    fragile: bool = False

    def side_files(self, files: AssetFiles) -> list[str]:
        find: Callable[[AssetFiles], list[str]] = getattr(self._module, "side_files", lambda files: [])
        return find(files)

    def read(self, files: AssetFiles, level: float | None) -> Shape:
        reader: Callable[..., Shape] = getattr(self._module, self.reader)
        return reader(files, level) if self.takes_level else reader(files)

    @property
    def _module(self) -> object:
        return import_module(f"judge3d.assets.{self.module}")


_MODELS = {
    ".glb": Format("gltf", "+y"),
    ".gltf": Format("gltf", "+y"),
    ".obj": Format("obj"),
    ".fbx": Format("fbx", declares_up=True, fragile=True),
    ".usdz": Format("usdz", declares_up=True, fragile=True),
    ".ply": Format("ply"),
    ".stl": Format("stl"),
    ".splat": Format("splats"),
}
_ARRAYS = {
    ".npz": Format("arrays", reader="read_numpy", takes_level=True),
    ".npy": Format("arrays", reader="read_numpy", takes_level=True),
    **dict.fromkeys((".xyz", ".xyzrgb"), Format("arrays", reader="read_xyz")),
}
_NOT_READ = (
    *(".usd", ".usda", ".usdc", ".dae", ".off", ".3mf", ".3ds", ".blend", ".drc", ".vox", ".vdb"),
    *(".ksplat", ".spz", ".pcd", ".gz", ".zip"),
)
TIERS = (tuple(_MODELS), tuple(_ARRAYS), _NOT_READ)
"""Suffixes, in order of preference. A prompt's files count only from their best tier, since an array beside a mesh is
more often a camera or a latent than a sample. Those that are not read are found too, to be reported as unscored."""
PREFERENCE = [suffix for tier in TIERS for suffix in tier]
SUFFIXES = (*_MODELS, *_ARRAYS)


def format_of(path: Path) -> Format:
    if path.is_dir():
        return Format("views", "+z")
    if (found := (_MODELS | _ARRAYS).get(path.suffix.lower())) is None:
        raise Unscorable(f"{path.suffix.lower() or 'such'} files are not read; export the asset as GLB, OBJ or PLY")
    return found
