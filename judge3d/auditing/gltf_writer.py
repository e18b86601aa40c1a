"""Writing a mesh as glTF with all of its materials. trimesh's writer drops samplers and further UV sets."""

import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.core.geometry import Floats, Material, Mesh, Part, TextureMap
from judge3d.core.tiles import encoded

Json = dict[str, Any]
_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_NEAREST, _LINEAR = 9728, 9729
_FLOAT, _UNSIGNED_INT = 5126, 5125
_EXTENSIONS = ["KHR_materials_emissive_strength", "KHR_materials_unlit"]


def write_gltf(mesh: Mesh, path: Path) -> None:
    """Write a mesh that has +Y up, as a GLB file or as a .gltf file with a buffer beside it."""
    # Positions are kept as 32-bit floats, so those of a mesh that is far from the origin would lose their detail.
    origin = mesh.parts[0].vertices[mesh.parts[0].faces[0, 0]].astype(float)
    document = _Document()
    primitives = [document.primitive(part, origin) for part in mesh.parts]
    buffer: Json = {"byteLength": len(document.data)}
    tree = {
        "asset": {"version": "2.0", "generator": "judge3d"},
        "extensionsUsed": _EXTENSIONS,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": origin.tolist()}],
        "meshes": [{"primitives": primitives}],
        "buffers": [buffer],
        **document.lists,
    }
    if path.suffix == ".gltf":
        buffer["uri"] = f"{path.stem}.bin"
        path.with_suffix(".bin").write_bytes(document.data)
        path.write_text(json.dumps(tree))
        return
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(document.data), b"BIN\0")
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(document.data)) + chunks + document.data)


class _Document:
    """The buffer of a file that is being written, and its lists of accessors, materials and so on."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.lists: dict[str, list[Json]] = defaultdict(list)
        self._image_indices: dict[int, int] = {}

    def primitive(self, part: Part, origin: Floats) -> Json:
        attributes = {"POSITION": self._accessor(part.vertices - origin)}
        if part.normals is not None:
            lengths = np.linalg.norm(part.normals, axis=1, keepdims=True)
            attributes["NORMAL"] = self._accessor(part.normals / np.where(lengths > 0, lengths, 1))
        if part.colours is not None:
            attributes["COLOR_0"] = self._accessor(_linear(part.colours))
        if part.uv is not None or part.more_uv:
            first_uv = part.more_uv[0] if part.uv is None else part.uv
            for uv_set, uv in enumerate([first_uv, *part.more_uv]):
                attributes[f"TEXCOORD_{uv_set}"] = self._accessor(np.column_stack([uv[:, 0], 1 - uv[:, 1]]))
        view = self._view(part.faces.astype("<u4").tobytes())
        indices = {"bufferView": view, "componentType": _UNSIGNED_INT, "count": part.faces.size, "type": "SCALAR"}
        return {
            "attributes": attributes,
            "indices": self._added("accessors", indices),
            "material": self._added("materials", self._material(part.material)),
        }

    def _material(self, material: Material) -> Json:
        finish = material.finish
        base: Json = {
            "baseColorFactor": _linear([material.colour])[0].tolist(),
            "metallicFactor": finish.metallic,
            "roughnessFactor": finish.roughness,
        }
        emission_strength = max(1.0, *finish.emission)
        definition: Json = {
            "pbrMetallicRoughness": base,
            "alphaMode": material.alpha.upper(),
            "alphaCutoff": material.alpha_cutoff,
            "emissiveFactor": [channel / emission_strength for channel in finish.emission],
            "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": emission_strength}},
        }
        if finish.unlit:
            definition["extensions"] = {"KHR_materials_unlit": {}}
        if material.texture is not None:
            base["baseColorTexture"] = self._texture(TextureMap(material.texture, material.wrap), material.nearest)
        if finish.metal_roughness_map:
            base["metallicRoughnessTexture"] = self._texture(finish.metal_roughness_map)
        if finish.normal_map:
            definition["normalTexture"] = self._texture(finish.normal_map) | {"scale": finish.normal_scale}
        if finish.occlusion_map:
            strength = {"strength": finish.occlusion_strength}
            definition["occlusionTexture"] = self._texture(finish.occlusion_map) | strength
        if finish.emission_map:
            definition["emissiveTexture"] = self._texture(finish.emission_map)
        return definition

    def _texture(self, texture_map: TextureMap, nearest: bool = False) -> Json:
        wrap_u, wrap_v = texture_map.wrap
        sampler = {"wrapS": _WRAPS[wrap_u], "wrapT": _WRAPS[wrap_v], "magFilter": _NEAREST if nearest else _LINEAR}
        texture = {"source": self._image(texture_map.image), "sampler": self._added("samplers", sampler)}
        return {"index": self._added("textures", texture), "texCoord": texture_map.uv_set}

    def _image(self, image: Image) -> int:
        if id(image) not in self._image_indices:
            view = self._view(encoded(image, "PNG", compress_level=1))
            self._image_indices[id(image)] = self._added("images", {"bufferView": view, "mimeType": "image/png"})
        return self._image_indices[id(image)]

    def _accessor(self, values: Floats) -> int:
        stored = np.nan_to_num(values).astype("<f4")
        accessor = {
            "bufferView": self._view(stored.tobytes()),
            "componentType": _FLOAT,
            "count": len(stored),
            "type": f"VEC{stored.shape[1]}",
            "min": stored.min(axis=0).tolist(),
            "max": stored.max(axis=0).tolist(),
        }
        return self._added("accessors", accessor)

    def _view(self, data: bytes) -> int:
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.data += data + bytes(-len(data) % 4)
        return self._added("bufferViews", view)

    def _added(self, kind: str, item: Json) -> int:
        self.lists[kind].append(item)
        return len(self.lists[kind]) - 1


def _linear(colours: Floats | Sequence[Sequence[float]]) -> Floats:
    """Return (n, 4) sRGB colours in linear light, as glTF stores them."""
    rgba = np.asarray(colours, float)
    rgb = rgba[:, :3]
    return np.column_stack([np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4), rgba[:, 3]])
