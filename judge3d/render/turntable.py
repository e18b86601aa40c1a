"""Views for people: a circle of cameras from which the whole asset is always in the frame."""

import io
import math
from collections.abc import Iterable

from PIL import Image

from judge3d.core.geometry import Camera

_FOV = 35.0
_ELEVATION = math.radians(18)


def turntable_cameras(radius: float, count: int) -> list[Camera]:
    """From the side that glTF calls the front, around an asset that lies within `radius`."""
    distance = 1.04 * radius / math.sin(math.radians(_FOV) / 2)
    ring, height = distance * math.cos(_ELEVATION), distance * math.sin(_ELEVATION)
    angles = (math.tau * step / count for step in range(count))
    return [Camera((ring * math.sin(angle), -ring * math.cos(angle), height), _FOV) for angle in angles]


def tiled_jpeg(frames: Iterable[Image.Image], columns: int, side: int) -> bytes:
    tiles = [image.resize((side, side), Image.Resampling.LANCZOS) for image in frames]
    sheet = Image.new("RGB", (columns * side, math.ceil(len(tiles) / columns) * side))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % columns * side, index // columns * side))
    buffer = io.BytesIO()
    sheet.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
