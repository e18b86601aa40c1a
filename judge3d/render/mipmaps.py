"""Trilinear texture sampling in NumPy."""

import numpy as np
from PIL import Image

from judge3d.core.geometry import Floats, Indices, Material, Wrap


class Mipmaps:
    def __init__(self, texture: Image.Image) -> None:
        # Band by band, or Pillow would weigh colours by their alpha, which OpenGL does not.
        bands, self._levels = texture.split(), [np.asarray(texture)[::-1]]
        while max(bands[0].size) > 1:
            size = max(1, bands[0].width // 2), max(1, bands[0].height // 2)
            bands = tuple(band.resize(size, Image.Resampling.BOX) for band in bands)
            self._levels.append(np.dstack(list(map(np.asarray, bands)))[::-1])

    def sample(self, uv: Floats, share: Floats, material: Material) -> Floats:
        """RGBA from 0 to 1, for pixels that each cover `share` of the texture."""
        height, width, _ = self._levels[0].shape
        level = (np.log2(np.maximum(share * width * height, 1)) / 2).clip(0, len(self._levels) - 1)
        rgba = np.zeros((len(uv), 4), "f4")
        for index in range(int(level.min()), int(np.ceil(level.max())) + 1):
            weights = 1 - np.abs(level - index)
            rows = np.flatnonzero(weights > 0)
            blocky = material.nearest & (level[rows] == 0)
            rgba[rows] += _bilinear(self._levels[index], uv[rows], material, blocky) * weights[rows, None]
        return rgba / 255


def _bilinear(pixels: np.ndarray, uv: Floats, material: Material, blocky: np.ndarray) -> Floats:
    height, width, _ = pixels.shape
    at = uv * (width, height) - 0.5
    corner = np.floor(at).astype(np.int64)
    across, down = np.where(blocky[:, None], np.round(at - corner), at - corner).astype("f4").T[:, :, None]
    left, right = (_wrapped(corner[:, 0] + step, width, material.wrap[0]) for step in (0, 1))
    rows = (_wrapped(corner[:, 1] + step, height, material.wrap[1]) for step in (0, 1))
    below, above = (pixels[row, left] * (1 - across) + pixels[row, right] * across for row in rows)
    return np.asarray(below * (1 - down) + above * down)


def _wrapped(index: Indices, size: int, wrap: Wrap) -> Indices:
    if wrap == "mirror":
        return np.minimum(index % (2 * size), (-1 - index) % (2 * size))
    return index % size if wrap == "repeat" else index.clip(0, size - 1)
