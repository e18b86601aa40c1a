"""The sheets of turntable views that a vision judge is shown."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from PIL.Image import Image

from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Asset, Renderer
from judge3d.core.digests import Fingerprint
from judge3d.core.tiles import tiled
from judge3d.judging.questions import Picture

VERSION = 1


@dataclass(frozen=True)
class Layout:
    """A grid of `views` for each of `passes`, "rgb" or "normal", one below the other."""

    views: int
    columns: int
    tile: int
    passes: Sequence[str] = ("rgb",)

    @property
    def size(self) -> tuple[int, int]:
        return self.columns * self.tile, self.views // self.columns * self.tile * len(self.passes)

    @property
    def label(self) -> str:
        return f"{self.views}x{self.tile},{'+'.join(self.passes)}"


class ViewGrids:
    def __init__(self, renderer: Renderer, reading: Fingerprint) -> None:
        self.renderer, self._reading = renderer, reading

    @property
    def fingerprint(self) -> Fingerprint:
        return {**self.renderer.fingerprint, **self._reading, "sheet": VERSION}

    def picture(self, asset: Asset, layout: Layout) -> Picture:
        identity = [VERSION, asset.digest, astuple(layout), self.renderer.fingerprint, self._reading["reader"]]
        return Picture(identity, layout.size)

    def draw(self, asset: Asset, layout: Layout) -> tuple[Image, tuple[str, ...]]:
        """The sheet and the asset's flags. Raises SampleError."""
        shape, frames = asset.load(), list[Image]()
        for kind in layout.passes:
            with self.renderer.open(shape, normals=kind == "normal") as scene:
                frames += scene.draw(turntable_cameras(scene.radius, layout.views))
        return tiled(frames, layout.columns, layout.tile), scene.flags
