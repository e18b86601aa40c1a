"""Access to a 2D image on disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from judge3d.assets.colours import decode_texture
from judge3d.core.digests import digest_bytes


@dataclass(frozen=True)
class PictureFile:
    """An image file, such as the picture that guided a generator."""

    path: Path

    @cached_property
    def digest(self) -> str:
        """Return the digest of the file's bytes."""
        return digest_bytes(self.path.read_bytes())

    def load(self) -> Image.Image:
        """Return the image as RGB, with mid grey behind any transparent pixels."""
        image = decode_texture(self.path.read_bytes(), self.path.name)
        background = Image.new("RGBA", image.size, (128, 128, 128))
        return Image.alpha_composite(background, image).convert("RGB")
