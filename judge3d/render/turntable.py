"""Views for people: a circle of cameras from which the whole asset is always in the frame."""

import io
import math
from collections.abc import Iterable

import numpy as np
from PIL import Image

from judge3d.core.geometry import Camera, Mesh
from judge3d.protocols import RenderProtocol
from judge3d.render.framing import frame

_FOV = 35.0
_ELEVATION = math.radians(18)


def turntable_cameras(mesh: Mesh, protocol: RenderProtocol, count: int) -> list[Camera]:
    """From the side that glTF calls the front."""
    parts = frame(mesh, protocol)[0].parts
    radius = max(np.linalg.norm(part.vertices[np.unique(part.faces)], axis=1).max() for part in parts)
    distance = float(radius) / math.sin(math.radians(_FOV) / 2)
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
