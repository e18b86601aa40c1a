"""Setting a figure's pictures and labels on a page, as a PDF with real text or as a PNG."""

import io
import json
import tempfile
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import typst
from PIL import Image

from judge3d.core.errors import RunError
from judge3d.core.protocols import FRAME_SIZE
from judge3d.core.text import one_line
from judge3d.core.tiles import encoded, on_colour
from judge3d.figures.cells import Cell
from judge3d.figures.fonts import Fonts
from judge3d.figures.layout import Layout
from judge3d.figures.lengths import POINTS_PER_INCH

_LONGEST_LABEL = 200
_MOST_PIXELS = 150_000_000
_LOWEST_ROW = FRAME_SIZE // 4
_PICTURE_SHARE = 0.94
"""An input picture leaves as much room around it as an asset has in its frame."""


@dataclass(frozen=True)
class Line:
    """One row of a figure. There is a note, which may be empty, for each cell."""

    rank: str
    prompt: str
    picture: Image.Image | None
    cells: Sequence[Cell]
    notes: Sequence[str]


def shortened(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1].rstrip() + "…"


class Page:
    """A figure that is ready to be written. `corner` is the heading of the prompts."""

    def __init__(
        self,
        corner: str,
        methods: Sequence[str],
        lines: Sequence[Line],
        layout: Layout,
        fonts: Fonts,
        transparent: bool,
    ) -> None:
        self._layout = layout
        self._transparent = transparent
        self._files = {"main.typ": files(__package__).joinpath("figure.typ").read_bytes()}
        data = {
            "layout": asdict(layout),
            "fonts": fonts.families,
            "transparent": transparent,
            "corner": _label(corner),
            "methods": [_label(method) for method in methods],
            "rows": [self._row(line) for line in lines],
        }
        self._data = json.dumps(data)
        self._fonts = fonts.available

    @cached_property
    def height(self) -> float:
        """The page's height in points."""
        with Image.open(io.BytesIO(self._compiled(format="png", ppi=POINTS_PER_INCH))) as image:
            return image.height

    def pdf(self) -> bytes:
        # pdfLaTeX warns of any newer version. With no date, the same figure is the same file.
        return self._compiled(format="pdf", pdf_standards="1.5", pdf_tags=False, timestamp=0)

    def png(self, dpi: int) -> bytes:
        if self._layout.width * self.height * (dpi / POINTS_PER_INCH) ** 2 > _MOST_PIXELS:
            raise RunError(f"the PNG would have over {_MOST_PIXELS:,} pixels. Lower --dpi, or write a PDF.")
        written = io.BytesIO()
        with Image.open(io.BytesIO(self._compiled(format="png", ppi=dpi))) as image:
            image.convert("RGBA" if self._transparent else "RGB").save(written, "PNG", dpi=(dpi, dpi))
        return written.getvalue()

    def _compiled(self, **options: Any) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            for name, contents in self._files.items():
                Path(folder, name).write_bytes(contents)
            compiler = typst.Compiler(Path(folder, "main.typ"), font_paths=self._fonts, sys_inputs={"data": self._data})
            return cast(bytes, compiler.compile(**options))

    def _row(self, line: Line) -> dict[str, object]:
        frames = [cell.drawing.frames if cell.drawing else [] for cell in line.cells]
        box = _shared_box([frame for of_cell in frames for frame in of_cell if frame])
        cells = []
        for cell, of_cell, note in zip(line.cells, frames, line.notes, strict=True):
            names = [self._added(frame.crop(box)) if frame else None for frame in of_cell]
            cells.append({"frames": names, "status": cell.status, "note": _label(note)})
        picture = None
        if line.picture:
            width = _PICTURE_SHARE * self._layout.prompt * line.picture.width / max(line.picture.size)
            picture = {"file": self._added(line.picture), "width": width}
        height = self._layout.frame * (box[3] - box[1]) / FRAME_SIZE
        return {"rank": line.rank, "prompt": _label(line.prompt), "picture": picture, "cells": cells, "height": height}

    def _added(self, picture: Image.Image) -> str:
        """Keep a picture for the page, without its metadata, and return its name there."""
        name = f"{len(self._files)}.png"
        if self._transparent:
            plain = Image.frombytes("RGBA", picture.size, picture.convert("RGBA").tobytes())
        else:  # Some publishers refuse a PDF that holds any transparency.
            plain = on_colour(picture, (255, 255, 255))
        self._files[name] = encoded(plain, "PNG", compress_level=1)
        return name


def _shared_box(frames: Sequence[Image.Image]) -> tuple[int, int, int, int]:
    """Return the part of a row's frames that is left without the empty bands above and below all of its assets."""
    boxes = [box for frame in frames if (box := frame.getchannel("A").getbbox())]
    band = min((min(top, FRAME_SIZE - bottom) for _, top, _, bottom in boxes), default=FRAME_SIZE)
    band = min(max(band - 4, 0), (FRAME_SIZE - _LOWEST_ROW) // 2)
    return 0, band, FRAME_SIZE, FRAME_SIZE - band


def _label(text: str) -> dict[str, object]:
    """Return a text with its direction, which is that of its first letter."""
    directions = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return {"text": shortened(text), "rtl": next(directions, "L") != "L"}
