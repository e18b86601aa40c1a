"""Pictures side by side, and as bytes."""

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
    return encoded(tiled(frames, columns, side), "JPEG", quality=88)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
