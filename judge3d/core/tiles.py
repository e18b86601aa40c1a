"""Laying pictures out in a grid, and encoding them as bytes."""

import io
import math
from collections.abc import Iterable

from PIL import Image


def tiled(frames: Iterable[Image.Image], columns: int, side: int) -> Image.Image:
    """Return the frames as one grid, filled row by row, with each resized to a square of `side` pixels."""
    tiles = [image.resize((side, side), Image.Resampling.LANCZOS) for image in frames]
    rows = math.ceil(len(tiles) / columns)
    grid = Image.new("RGB", (columns * side, rows * side))
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        grid.paste(tile, (column * side, row * side))
    return grid


def tiled_jpeg(frames: Iterable[Image.Image], columns: int, side: int) -> bytes:
    """Return the grid that `tiled` makes, as the bytes of a JPEG file."""
    return encoded(tiled(frames, columns, side), "JPEG", quality=88)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    """Return the image as the bytes of a file. `kind` is a Pillow format such as "PNG", and `options` go to Pillow."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
