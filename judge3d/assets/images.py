"""A 2D image on disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from judge3d.assets.colours import decode_texture
from judge3d.core.digests import digest_bytes


@dataclass(frozen=True)
class PictureFile:
    path: Path

    @cached_property
    def digest(self) -> str:
        return digest_bytes(self.path.read_bytes())

    def load(self) -> Image.Image:
        """On mid grey, where it is see-through."""
        image = decode_texture(self.path.read_bytes(), self.path.name)
        return Image.alpha_composite(Image.new("RGBA", image.size, (128, 128, 128)), image).convert("RGB")
