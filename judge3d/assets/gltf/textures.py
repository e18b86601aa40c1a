"""The images, samplers and texture coordinates that a glTF `textureInfo` refers to."""

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture
from judge3d.assets.gltf.document import Document, Json
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Wrap

_WRAPS: dict[int | None, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST_FILTER = 9728


class Textures:
    """The textures of one glTF document. Each image is decoded once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, Image] = {}

    def image(self, texture_info: Json) -> Image:
        """Return a texture's image. Its WebP version is preferred, if it has one."""
        texture = self._texture(texture_info)
        extensions = texture.get("extensions", {})
        index = extensions.get("EXT_texture_webp", texture).get("source")
        if index is None:
            cause = f"uses {', '.join(extensions)}, which is not supported" if extensions else "has no image"
            raise Unscorable(f"a texture {cause}; export it as PNG, JPEG or WebP")
        if index not in self._images:
            image = self._document.tree["images"][index]
            uri = image.get("uri")
            if uri:
                data = self._document.read_uri(uri, "texture")
            else:
                data = bytes(self._document.buffer_view(image["bufferView"]))
            name = uri if uri and not uri.startswith("data:") else f"image {index}"
            self._images[index] = decode_texture(data, name)
        return self._images[index]

    def wrap(self, texture_info: Json) -> tuple[Wrap, Wrap]:
        """Return how a texture continues along u and along v."""
        sampler = self._sampler(texture_info)
        return _WRAPS.get(sampler.get("wrapS"), "repeat"), _WRAPS.get(sampler.get("wrapT"), "repeat")

    def is_nearest(self, texture_info: Json) -> bool:
        """Return whether a magnified texture shows its nearest texel."""
        return self._sampler(texture_info).get("magFilter") == _NEAREST_FILTER

    def uv(self, primitive: Json, texture_info: Json) -> Floats | None:
        """Return the (n, 2) coordinates at which a texture is sampled, or None if the primitive lacks that UV set."""
        transform = texture_info.get("extensions", {}).get("KHR_texture_transform", {})
        uv_set = transform.get("texCoord", texture_info.get("texCoord", 0))
        accessor = primitive["attributes"].get(f"TEXCOORD_{uv_set}")
        if accessor is None:
            return None
        angle = transform.get("rotation", 0)
        cos, sin = np.cos(angle), np.sin(angle)
        scaled = self._document.array(accessor).astype(np.float64) * transform.get("scale", (1, 1))
        u, v = (scaled @ [[cos, -sin], [sin, cos]] + transform.get("offset", (0, 0))).T
        # glTF puts v = 0 at the top of the texture, and a Part puts it at the bottom.
        return np.column_stack([u, 1 - v])

    def _texture(self, texture_info: Json) -> Json:
        texture: Json = self._document.tree["textures"][texture_info["index"]]
        return texture

    def _sampler(self, texture_info: Json) -> Json:
        texture = self._texture(texture_info)
        return self._document.tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
