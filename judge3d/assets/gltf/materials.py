"""Conversion of glTF materials to their unlit colour."""

from typing import Literal

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, is_baked_colour, linear_to_srgb, to_rgba
from judge3d.assets.gltf.document import Document, Json
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import WHITE, Floats, Material, Wrap

_AlphaMode = Literal["opaque", "mask", "blend"]

_WRAPS: dict[int | None, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST_FILTER = 9728
# Unlit glass has no highlights, so it would vanish if it let all light through.
_MAX_TRANSMISSION = 0.75
_TRIMESH_DEFAULT_GREY = 0.4


class Materials:
    """The materials of one glTF document. Each image is decoded once.

    Attributes:
        flags: The flags to record on the asset. They collect as its primitives are read.
        written_by_trimesh: Whether the file names trimesh as its generator.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, Image] = {}
        self.flags: set[str] = set()
        self.written_by_trimesh = "trimesh" in str(document.tree["asset"].get("generator"))

    def for_primitive(self, primitive: Json) -> tuple[Material, Floats | None]:
        """Return a primitive's material, and the (n, 2) texture coordinates that the material uses, if any."""
        if "material" not in primitive or self._document.bare:
            return Material(), None
        tree = self._document.tree
        definition = tree["materials"][primitive["material"]]
        factor, texture_info = self._colour_source(definition)
        texture = tree["textures"][texture_info["index"]] if texture_info else {}
        sampler = tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        red, green, blue, alpha = linear_to_srgb(to_rgba([factor]))[0].tolist()
        if self._converted_by_trimesh(definition, factor, texture_info):
            # As in the OBJ that it came from, a texture replaces the colour, and the colour is already sRGB.
            red, green, blue = WHITE[:3] if texture_info else factor[:3]
        alpha, alpha_mode = _transparency(definition, alpha)
        material = Material(
            colour=(red, green, blue, alpha),
            texture=self._image(texture) if texture_info else None,
            wrap=(_WRAPS.get(sampler.get("wrapS"), "repeat"), _WRAPS.get(sampler.get("wrapT"), "repeat")),
            nearest=sampler.get("magFilter") == _NEAREST_FILTER,
            alpha=alpha_mode,
            alpha_cutoff=float(definition.get("alphaCutoff", 0.5)),
        )
        uv = self._uv(primitive, texture_info) if texture_info else None
        return material, uv

    def _converted_by_trimesh(self, definition: Json, factor: list[float], texture_info: Json | None) -> bool:
        """Return whether trimesh made this material from an OBJ's.

        trimesh then copies `Kd`, or its default 40% grey, into the colour factor without making it linear.
        """
        stated_keys = definition.get("pbrMetallicRoughness", {}).keys() - {"baseColorTexture"}
        if not self.written_by_trimesh:
            return False
        if stated_keys == {"baseColorFactor", "roughnessFactor"} and "emissiveFactor" not in definition:
            return True
        return texture_info is not None and np.allclose(factor[:3], _TRIMESH_DEFAULT_GREY)

    def _colour_source(self, definition: Json) -> tuple[list[float], Json | None]:
        """Return the material's linear RGBA factor, and the glTF `textureInfo` of its colour map if it has one."""
        specular_glossiness = definition.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
        if specular_glossiness:
            factor = specular_glossiness.get("diffuseFactor", WHITE)
            texture_info = specular_glossiness.get("diffuseTexture")
        else:
            metallic_roughness = definition.get("pbrMetallicRoughness", {})
            factor = metallic_roughness.get("baseColorFactor", WHITE)
            texture_info = metallic_roughness.get("baseColorTexture")

        # Exporters store baked, unlit colour as emission, most often over a black base.
        emission = definition.get("emissiveFactor", (0, 0, 0))
        emission_info = definition.get("emissiveTexture")
        if any(emission) and not any(factor[:3]):
            return [*emission, factor[3]], emission_info
        if any(emission) and emission_info and not texture_info:
            emission_map = self._image(self._document.tree["textures"][emission_info["index"]])
            if is_baked_colour(emission_map, factor):
                self.flags.add("colour_from_other_map")
                return [*emission, factor[3]], emission_info
            self.flags.add("glow_ignored")
        return factor, texture_info

    def _image(self, texture: Json) -> Image:
        """Return a texture's image. Its WebP version is preferred, if it has one."""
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

    def _uv(self, primitive: Json, texture_info: Json) -> Floats | None:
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


def _transparency(definition: Json, alpha: float) -> tuple[float, _AlphaMode]:
    """Return a material's alpha and alpha mode, given the alpha of its colour factor. Glass becomes see-through."""
    mode = definition.get("alphaMode")
    glass = definition.get("extensions", {}).get("KHR_materials_transmission", {})
    if glass.get("transmissionFactor") and "transmissionTexture" not in glass:
        base_alpha = alpha if mode == "BLEND" else 1
        return base_alpha * (1 - _MAX_TRANSMISSION * glass["transmissionFactor"]), "blend"
    if mode == "MASK":
        return alpha, "mask"
    if mode == "BLEND":
        return alpha, "blend"
    return alpha, "opaque"
