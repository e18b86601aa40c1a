"""The unlit colour of glTF materials."""

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, holds_the_colour, linear_to_srgb, to_rgba
from judge3d.assets.gltf.document import Document, Json
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import WHITE, Floats, Material, Wrap

_WRAPS: dict[int | None, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_CLEAREST = 0.75  # unlit glass has no highlights, and would vanish if it let all light through


class Materials:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, Image] = {}
        self.flags: set[str] = set()
        self.by_trimesh = "trimesh" in str(document.tree["asset"].get("generator"))

    def of(self, primitive: Json) -> tuple[Material, Floats | None]:
        """A primitive's material, and the texture coordinates that it reads."""
        if "material" not in primitive or self._document.bare:
            return Material(), None
        tree = self._document.tree
        material = tree["materials"][primitive["material"]]
        factor, reference = self._colour_source(material)
        texture = tree["textures"][reference["index"]] if reference else {}
        sampler = tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        red, green, blue, alpha = linear_to_srgb(to_rgba([factor]))[0].tolist()
        if self._converted_by_trimesh(material, factor, reference):
            # As in the OBJ that it came from: a texture replaces the colour, and a colour is not linear.
            red, green, blue = WHITE[:3] if reference else factor[:3]
        mode = material.get("alphaMode")
        glass = material.get("extensions", {}).get("KHR_materials_transmission", {})
        if glass.get("transmissionFactor") and "transmissionTexture" not in glass:
            alpha, mode = (alpha if mode == "BLEND" else 1) * (1 - _CLEAREST * glass["transmissionFactor"]), "BLEND"
        return Material(
            colour=(red, green, blue, alpha),
            texture=self._image(texture) if reference else None,
            wrap=(_WRAPS.get(sampler.get("wrapS"), "repeat"), _WRAPS.get(sampler.get("wrapT"), "repeat")),
            nearest=sampler.get("magFilter") == _NEAREST,
            alpha="mask" if mode == "MASK" else "blend" if mode == "BLEND" else "opaque",
            alpha_cutoff=float(material.get("alphaCutoff", 0.5)),
        ), self._uv(primitive, reference) if reference else None

    def _converted_by_trimesh(self, material: Json, factor: list[float], texture: Json | None) -> bool:
        """Whether trimesh made this from an OBJ's material. It then copies `Kd`, or its own 40% grey, unchanged."""
        stated = material.get("pbrMetallicRoughness", {}).keys() - {"baseColorTexture"}
        from_obj = stated == {"baseColorFactor", "roughnessFactor"} and "emissiveFactor" not in material
        return self.by_trimesh and (from_obj or (texture is not None and np.allclose(factor[:3], 0.4)))

    def _colour_source(self, material: Json) -> tuple[list[float], Json | None]:
        """The linear colour factor and the texture reference."""
        if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor, reference = older.get("diffuseFactor", WHITE), older.get("diffuseTexture")
        else:
            metallic = material.get("pbrMetallicRoughness", {})
            factor, reference = metallic.get("baseColorFactor", WHITE), metallic.get("baseColorTexture")
        # Exporters store baked, unlit colour as emission, most often over a black base.
        emission, glow = material.get("emissiveFactor", (0, 0, 0)), material.get("emissiveTexture")
        if any(emission) and not any(factor[:3]):
            return [*emission, factor[3]], glow
        if any(emission) and glow and not reference:
            if holds_the_colour(self._image(self._document.tree["textures"][glow["index"]]), factor):
                self.flags.add("colour_from_other_map")
                return [*emission, factor[3]], glow
            self.flags.add("glow_ignored")
        return factor, reference

    def _image(self, texture: Json) -> Image:
        index = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        if index is None:
            encodings = ", ".join(texture.get("extensions", {})) or "no image"
            raise Unscorable(f"a texture has {encodings}, which is not read; export it as PNG, JPEG or WebP")
        if index not in self._images:
            image = self._document.tree["images"][index]
            uri = image.get("uri")
            data = self._document.fetch(uri, "texture") if uri else bytes(self._document.view(image["bufferView"]))
            self._images[index] = decode_texture(data, uri if uri and not uri.startswith("data:") else f"image {index}")
        return self._images[index]

    def _uv(self, primitive: Json, reference: Json) -> Floats | None:
        transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
        accessor = primitive["attributes"].get(f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}")
        if accessor is None:
            return None
        cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
        scaled = self._document.array(accessor).astype(np.float64) * transform.get("scale", (1, 1))
        u, v = (scaled @ [[cos, -sin], [sin, cos]] + transform.get("offset", (0, 0))).T
        return np.column_stack([u, 1 - v])
