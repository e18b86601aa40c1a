"""Contact sheets."""

import math

from PIL import Image, ImageDraw

_MAX_WIDTH = 3840


class ContactSheet:
    """A labelled grid that keeps only thumbnails, with a view's focal lengths side by side."""

    def __init__(self, views: int, focals: int) -> None:
        self._columns = focals * math.ceil(math.sqrt(views * focals) / focals)
        self._tile = min(256, _MAX_WIDTH // self._columns)
        rows = math.ceil(views * focals / self._columns)
        self.image = Image.new("RGB", (self._columns * self._tile, rows * self._tile), "white")
        self._placed = 0

    def add(self, frame: Image.Image, label: str) -> None:
        row, column = divmod(self._placed, self._columns)
        tile = frame.resize((self._tile - 2, self._tile - 2), Image.Resampling.LANCZOS)
        ImageDraw.Draw(tile).text((4, 3), label, fill="white", stroke_width=1, stroke_fill="black")
        self.image.paste(tile, (column * self._tile + 1, row * self._tile + 1))
        self._placed += 1
