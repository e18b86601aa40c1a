"""Trilinear texture sampling in NumPy."""

import numpy as np
from PIL import Image

from judge3d.core.geometry import Floats, Indices, Wrap


class Mipmaps:
    """An RGBA texture at its full size and at each halving, down to one texel. Row 0 is at the bottom, as in OpenGL."""

    def __init__(self, texture: Image.Image) -> None:
        self._levels = [np.asarray(texture)[::-1]]
        # Each band is resized alone. Otherwise Pillow would weigh colours by their alpha, which OpenGL does not do.
        bands = texture.split()
        while max(bands[0].size) > 1:
            size = max(1, bands[0].width // 2), max(1, bands[0].height // 2)
            bands = tuple(band.resize(size, Image.Resampling.BOX) for band in bands)
            self._levels.append(np.dstack([np.asarray(band) for band in bands])[::-1])

    def sample(self, uv: Floats, footprints: Floats, wrap: tuple[Wrap, Wrap], nearest: bool) -> Floats:
        """Return the (n, 4) RGBA colours, from 0 to 1, at the (n, 2) texture coordinates `uv`.

        `footprints`, of shape (n,), is the share of the texture's area that each pixel covers. With `nearest`, a
        magnified texture shows its nearest texel.
        """
        height, width, _ = self._levels[0].shape
        texels_covered = np.maximum(footprints * width * height, 1)
        ideal_levels = (np.log2(texels_covered) / 2).clip(0, len(self._levels) - 1)
        rgba = np.zeros((len(uv), 4), "f4")
        for level in range(int(ideal_levels.min()), int(np.ceil(ideal_levels.max())) + 1):
            weights = 1 - np.abs(ideal_levels - level)
            rows = np.flatnonzero(weights > 0)
            use_nearest = nearest & (ideal_levels[rows] == 0)
            rgba[rows] += _bilinear(self._levels[level], uv[rows], wrap, use_nearest) * weights[rows, None]
        return rgba / 255


def _bilinear(texels: np.ndarray, uv: Floats, wrap: tuple[Wrap, Wrap], use_nearest: np.ndarray) -> Floats:
    """Return (n, 4) blends of the four texels around each of `uv`, or the nearest texel where `use_nearest` is true."""
    height, width, _ = texels.shape
    positions = uv * (width, height) - 0.5
    lower_left = np.floor(positions).astype(np.int64)
    fractions = positions - lower_left
    fractions = np.where(use_nearest[:, None], np.round(fractions), fractions).astype("f4")
    right_weight = fractions[:, :1]
    top_weight = fractions[:, 1:]

    left = _wrapped(lower_left[:, 0], width, wrap[0])
    right = _wrapped(lower_left[:, 0] + 1, width, wrap[0])
    bottom = _wrapped(lower_left[:, 1], height, wrap[1])
    top = _wrapped(lower_left[:, 1] + 1, height, wrap[1])
    bottom_blend = texels[bottom, left] * (1 - right_weight) + texels[bottom, right] * right_weight
    top_blend = texels[top, left] * (1 - right_weight) + texels[top, right] * right_weight
    return np.asarray(bottom_blend * (1 - top_weight) + top_blend * top_weight)


def _wrapped(indices: Indices, size: int, wrap: Wrap) -> Indices:
    """Return the texel indices brought into the range from 0 to `size` - 1."""
    if wrap == "mirror":
        return np.minimum(indices % (2 * size), (-1 - indices) % (2 * size))
    if wrap == "repeat":
        return indices % size
    return indices.clip(0, size - 1)
