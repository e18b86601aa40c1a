"""Conversion of specular-glossiness materials to metal-roughness, as the authors of the glTF extension define it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from judge3d.assets.colours import linear_to_srgb, srgb_to_linear
from judge3d.core.geometry import Floats

_DIELECTRIC_SPECULAR = 0.04
_BRIGHTNESS_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
_TINY = 1e-6
_TEXELS_PER_CHUNK = 2**18
# An 8-bit image cannot hold a specular of exactly 0.04, so a little less metal than this counts as none.
_MIN_METALLIC = 0.05


@dataclass(frozen=True)
class Layer:
    """A linear RGBA factor, and the sRGB image that multiplies it, if any. A specular layer's alpha is glossiness."""

    factor: Sequence[float]
    image: Image.Image | None = None

    def averaged(self) -> "Layer":
        """Return the layer with its image's mean colour in its factor."""
        if self.image is None:
            return self
        thumbnail = self.image.resize((64, 64), Image.Resampling.NEAREST)
        return Layer(self._linear(np.asarray(thumbnail).reshape(-1, 4)).mean(axis=0).tolist())

    def chunks(self, size: tuple[int, int]) -> Iterator[Floats]:
        """Yield the layer's linear RGBA values on a grid of this size, a few rows at a time."""
        if self.image is None:
            texels = np.broadcast_to(np.uint8(255), (size[0] * size[1], 4))
        else:
            # Each band is resized alone, because Pillow would weight the colours by the alpha.
            texels = np.dstack([np.asarray(band.resize(size)) for band in self.image.split()]).reshape(-1, 4)
        for start in range(0, len(texels), _TEXELS_PER_CHUNK):
            yield self._linear(texels[start : start + _TEXELS_PER_CHUNK])

    def _linear(self, texels: NDArray[np.uint8]) -> Floats:
        return srgb_to_linear(texels / np.float32(255)) * np.clip(np.array(self.factor, np.float32), 0, 1)


def converted_factors(diffuse: Layer, specular: Layer) -> tuple[list[float], float]:
    """Return the linear RGBA base colour and the metalness of layers that have no images."""
    base, metallic = _base_and_metallic(next(diffuse.chunks((1, 1))), next(specular.chunks((1, 1))))
    return base[0].tolist(), float(metallic[0])


def converted_images(diffuse: Layer, specular: Layer) -> tuple[Image.Image | None, Image.Image]:
    """Return the colour map and the metal-roughness map of two layers, with their factors applied.

    The colour map is None if nothing is metal, since the diffuse layer is then the base colour already.
    """
    sizes = [layer.image.size for layer in (diffuse, specular) if layer.image]
    width, height = max(sizes, key=lambda size: size[0] * size[1], default=(1, 1))
    colour_chunks = []
    metal_roughness_chunks = []
    for diffuses, speculars in zip(diffuse.chunks((width, height)), specular.chunks((width, height)), strict=True):
        base, metallic = _base_and_metallic(diffuses, speculars)
        ones = np.ones_like(metallic)
        colour_chunks.append(_as_bytes(linear_to_srgb(base)))
        metal_roughness_chunks.append(_as_bytes(np.column_stack([ones, 1 - speculars[:, 3], metallic, ones])))
    colours = np.concatenate(colour_chunks).reshape(height, width, 4)
    metal_roughness = np.concatenate(metal_roughness_chunks).reshape(height, width, 4)
    has_metal = metal_roughness[..., 2].any()
    return Image.fromarray(colours) if has_metal else None, Image.fromarray(metal_roughness)


def _as_bytes(values: Floats) -> NDArray[np.uint8]:
    return np.asarray(np.round(255 * values), np.uint8)


def _base_and_metallic(diffuse: Floats, specular: Floats) -> tuple[Floats, Floats]:
    """Return the (n, 4) base colours and (n,) metalness that reflect as these (n, 4) linear colours do."""
    diffuse_rgb = diffuse[:, :3]
    specular_rgb = specular[:, :3]
    diffuse_share = (1 - specular_rgb.max(axis=1)) / (1 - _DIELECTRIC_SPECULAR)
    specular_brightness = _brightness(specular_rgb)
    # The metalness is the root of a quadratic equation that equates the brightness of the two models.
    b = _brightness(diffuse_rgb) * diffuse_share + specular_brightness - 2 * _DIELECTRIC_SPECULAR
    c = _DIELECTRIC_SPECULAR - specular_brightness
    root = (np.sqrt(np.maximum(b * b - 4 * _DIELECTRIC_SPECULAR * c, 0)) - b) / (2 * _DIELECTRIC_SPECULAR)
    is_metal = (specular_brightness > _DIELECTRIC_SPECULAR) & (root >= _MIN_METALLIC)
    metallic = np.where(is_metal, np.minimum(root, 1), 0)[:, None]

    from_diffuse = diffuse_rgb * diffuse_share[:, None] / np.maximum(1 - metallic, _TINY)
    from_specular = (specular_rgb - _DIELECTRIC_SPECULAR * (1 - metallic)) / np.maximum(metallic, _TINY)
    mixed = np.clip(from_diffuse + (from_specular - from_diffuse) * metallic**2, 0, 1)
    return np.column_stack([np.where(is_metal[:, None], mixed, diffuse_rgb), diffuse[:, 3]]), metallic[:, 0]


def _brightness(rgb: Floats) -> Floats:
    return np.asarray(np.sqrt(rgb**2 @ _BRIGHTNESS_WEIGHTS))
