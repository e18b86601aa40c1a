"""Pictures side by side."""

import io
import math
from collections.abc import Iterable

from PIL import Image


def tiled(frames: Iterable[Image.Image], columns: int, side: int) -> Image.Image:
    tiles = [image.resize((side, side), Image.Resampling.LANCZOS) for image in frames]
    sheet = Image.new("RGB", (columns * side, math.ceil(len(tiles) / columns) * side))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % columns * side, index // columns * side))
    return sheet


def tiled_jpeg(frames: Iterable[Image.Image], columns: int, side: int) -> bytes:
    buffer = io.BytesIO()
    tiled(frames, columns, side).save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
