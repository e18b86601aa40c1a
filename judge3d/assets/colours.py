"""Textures and vertex colours, as RGBA."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from judge3d.assets.limits import MAX_TEXTURE_SIDE
from judge3d.core.errors import Unscorable, brief
from judge3d.core.geometry import Floats

_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TGA", "TIFF", "GIF", "PPM", "DDS")


def decode_texture(data: bytes, name: str) -> Image.Image:
    # Pillow's own guard refuses a legitimate 16K texture; ours is checked before any pixel is decoded.
    guard, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
        if max(image.size) > MAX_TEXTURE_SIDE:
            raise Unscorable(f"the texture {name!r} is larger than the limit of {MAX_TEXTURE_SIDE} pixels a side")
        if image.mode.startswith("I;16"):  # `convert` would clip these to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("RGBA")
    except (OSError, ValueError, SyntaxError) as error:
        cause = "unknown format" if isinstance(error, UnidentifiedImageError) else brief(error)
        cause = "it is KTX2" if data.startswith(b"\xabKTX") else cause
        raise Unscorable(f"the texture {name!r} cannot be decoded ({cause}); save it as PNG or JPEG") from error
    finally:
        Image.MAX_IMAGE_PIXELS = guard


def holds_the_colour(image: Image.Image, base: Sequence[float]) -> bool:
    """Whether an emission or ambient map is an asset's baked colour, and not a glow or a shadow upon `base`."""
    lit = np.asarray(image.convert("RGB").resize((64, 64), Image.Resampling.NEAREST)).max(axis=2) > 16
    return not any(base[:3]) or bool(np.ptp(base[:3]) < 0.02 and lit.mean() > 0.25)


def with_opacity(texture: Image.Image | None, opacity: Image.Image, channel: str | None = None) -> Image.Image:
    """Unless a channel is named, a map's opacity is its alpha if it has one, or else its brightness."""
    has_alpha = opacity.getchannel("A").getextrema() != (255, 255)
    alpha = opacity.getchannel(channel or "A") if channel or has_alpha else opacity.convert("L")
    merged = texture.copy() if texture else Image.new("RGBA", alpha.size, "white")
    merged.putalpha(alpha.resize(merged.size))
    return merged


def to_rgba(colours: ArrayLike) -> Floats:
    """(n, 3) or (n, 4) colours from 0 to 1, as (n, 4)."""
    values = np.clip(np.nan_to_num(np.asarray(colours, dtype=np.float32)), 0, 1)
    return values if values.shape[1] == 4 else np.column_stack([values, np.ones(len(values), np.float32)])


def stored_colours(colours: ArrayLike) -> Floats:
    """OBJ and PLY colours, which are written from 0 to 1, to 255 or to 65535."""
    values = np.asarray(colours)
    peak = np.nanmax(values[:, :3], initial=0)
    # Generators overshoot 1 a little, so floats count as bytes only when well above it.
    full = 1 if values.dtype.kind == "f" and peak <= 2 else 65535 if values.dtype.itemsize == 2 and peak > 255 else 255
    return to_rgba(values[:, :3] / full)


def linear_to_srgb(rgba: Floats) -> Floats:
    rgb = rgba[:, :3]
    encoded = np.where(rgb <= 0.0031308, 12.92 * rgb, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return np.column_stack([np.round(encoded, 6), rgba[:, 3]])
