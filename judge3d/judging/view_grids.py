"""The grids of turntable views that a vision judge is shown."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import cast

from PIL.Image import Image

from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Asset, Renderer
from judge3d.core.digests import Fingerprint
from judge3d.core.protocols import Look, look_fields
from judge3d.core.tiles import tiled
from judge3d.judging.questions import Picture

VERSION = 1


@dataclass(frozen=True)
class Layout:
    """The arrangement of an asset's views in one image.

    Each of the `passes` fills a grid of `views` square tiles in `columns` columns. A tile is `tile` pixels wide. The
    passes are stacked from top to bottom. They are looks, or "rgb" and "normal" for the files of a GPTEval3D folder.
    """

    views: int
    columns: int
    tile: int
    passes: Sequence[str]

    @property
    def size(self) -> tuple[int, int]:
        """Return the width and the height of the image, in pixels."""
        rows = self.views // self.columns * len(self.passes)
        return self.columns * self.tile, rows * self.tile

    @property
    def label(self) -> str:
        """Return the text that stands for the layout in a signature, such as "6x256,lit+clay"."""
        return f"{self.views}x{self.tile},{'+'.join(self.passes)}"


class ViewGrids:
    """A source of grids of views, which can describe a grid for the cache or draw it.

    `reading` is the fingerprint of how assets are read from their files and turned upright.
    """

    def __init__(self, renderer: Renderer, reading: Fingerprint) -> None:
        self.renderer = renderer
        self._reading = reading

    def fingerprint(self, layout: Layout) -> Fingerprint:
        return {**self._drawing(layout), **self._reading, "sheet": VERSION}

    def _drawing(self, layout: Layout) -> Fingerprint:
        return {**self.renderer.fingerprint, **look_fields(*_looks_in(layout))}

    def picture(self, asset: Asset, layout: Layout) -> Picture:
        """Describe the grid that `draw` would return, without loading the asset."""
        identity = [VERSION, asset.digest, astuple(layout), self._drawing(layout), self._reading["reader"]]
        return Picture(identity, layout.size)

    def draw(self, asset: Asset, layout: Layout) -> tuple[Image, tuple[str, ...]]:
        """Return the grid of views and the asset's flags. Raise SampleError if the asset cannot be read or drawn."""
        shape = asset.load()
        frames: list[Image] = []
        for look in _looks_in(layout):
            with self.renderer.open(shape, look=look) as scene:
                frames.extend(scene.draw(turntable_cameras(scene.radius, layout.views)))
        return tiled(frames, layout.columns, layout.tile), scene.flags


def _looks_in(layout: Layout) -> Sequence[Look]:
    return cast(Sequence[Look], layout.passes)
