"""The contact sheet that shows all the frames of an asset."""

import math

from PIL import Image, ImageDraw

_MAX_WIDTH = 3840


class ContactSheet:
    """A grid of labelled thumbnails, with the focal lengths of each view side by side.

    It keeps only the thumbnails, so the full frames need not stay in memory. `image` is the grid so far.
    """

    def __init__(self, views: int, focals: int) -> None:
        frame_count = views * focals
        # The grid is about square, and each row holds a whole number of views.
        self._columns = focals * math.ceil(math.sqrt(frame_count) / focals)
        self._cell_side = min(256, _MAX_WIDTH // self._columns)
        rows = math.ceil(frame_count / self._columns)
        self.image = Image.new("RGB", (self._columns * self._cell_side, rows * self._cell_side), "white")
        self._frames_added = 0

    def add(self, frame: Image.Image, label: str) -> None:
        """Put a labelled thumbnail of the frame in the next free cell."""
        row, column = divmod(self._frames_added, self._columns)
        thumbnail = frame.resize((self._cell_side - 2, self._cell_side - 2), Image.Resampling.LANCZOS)
        ImageDraw.Draw(thumbnail).text((4, 3), label, fill="white", stroke_width=1, stroke_fill="black")
        self.image.paste(thumbnail, (column * self._cell_side + 1, row * self._cell_side + 1))
        self._frames_added += 1
