"""A glTF file's JSON, buffers and accessors."""

import base64
import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.files import AssetFiles
from judge3d.assets.gltf import compression
from judge3d.assets.limits import MAX_BYTES
from judge3d.core.errors import InvalidAsset, Unscorable

Json = dict[str, Any]

_COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_EXTENSIONS = {
    *("EXT_mesh_gpu_instancing", "EXT_texture_webp", "KHR_mesh_quantization", "KHR_texture_transform"),
    *(compression.DRACO, *_MESHOPT, "KHR_xmp_json_ld"),
}
_LIGHTING_EXTENSIONS = ("KHR_materials_", "KHR_lights_")


def side_files(files: AssetFiles) -> list[str]:
    tree, _ = _unpack(files.main)
    uris = [item["uri"] for item in [*tree.get("buffers", []), *tree.get("images", [])] if "uri" in item]
    return [uri for uri in uris if not uri.startswith("data:")]


def _unpack(data: bytes) -> tuple[Json, memoryview]:
    if not data.startswith(b"glTF"):
        return _parsed(data), memoryview(b"")
    if len(data) < 20:
        raise InvalidAsset("the file is cut short")
    _, version, length, json_length = struct.unpack_from("<4I", data)
    if version != 2:
        raise Unscorable(f"glTF version {version} is not read; export glTF 2.0")
    if len(data) < length:
        raise InvalidAsset("the file is cut short")
    return _parsed(data[20 : 20 + json_length].rstrip(b"\0")), memoryview(data)[28 + json_length :]


def _parsed(text: bytes) -> Json:
    if not text[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
        raise InvalidAsset("the file is corrupt: it holds no glTF")
    try:
        tree: Json = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidAsset(f"the file is cut short, or its JSON is broken ({error.msg})") from error
    return tree


class Document:
    def __init__(self, files: AssetFiles) -> None:
        self._files, self.bare = files, files.bare
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        self._decoded: dict[int, NDArray[Any]] = {}
        self.tree, self._embedded = _unpack(files.main)
        if str(self.tree["asset"]["version"]).startswith("1"):
            raise Unscorable("glTF version 1 is not read; export glTF 2.0")
        for extension in self.tree.get("extensionsRequired", []):
            harmless = extension.startswith(_LIGHTING_EXTENSIONS) or (self.bare and "_texture_" in extension)
            if extension not in _EXTENSIONS and not harmless:
                remedy = "its textures as PNG or WebP, not KTX2" if "basisu" in extension else "the asset without it"
                raise Unscorable(f"the required glTF extension {extension} is not read; export {remedy}")

    def fetch(self, uri: str, kind: str) -> bytes:
        return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self._files.require(uri, kind)

    def view(self, index: int) -> memoryview:
        view = self.tree["bufferViews"][index]
        packed = next((view["extensions"][name] for name in _MESHOPT if name in view.get("extensions", {})), None)
        if packed and index not in self._unpacked:
            self._unpacked[index] = compression.from_meshopt(self._bytes(packed), packed)
        return self._unpacked[index] if packed else self._bytes(view)

    def without_draco(self, primitive: Json) -> Json:
        """The primitive, with accessors of its own that hold the decoded values."""
        packed = primitive.get("extensions", {}).get(compression.DRACO)
        if not packed:
            return primitive

        def stored(values: NDArray[Any], like: Json) -> int:
            self.tree["accessors"].append(like)
            self._decoded[len(self.tree["accessors"]) - 1] = values
            return len(self.tree["accessors"]) - 1

        declared = primitive["attributes"]
        indices, attributes = compression.from_draco(self.view(packed["bufferView"]), packed["attributes"])
        own = {name: stored(values, self.tree["accessors"][declared[name]]) for name, values in attributes.items()}
        plain = {"attributes": declared | own, "extensions": {}}
        return primitive | plain | ({"indices": stored(indices, {}), "mode": 4} if len(indices) else {})

    def has_data(self, accessor: int) -> bool:
        return accessor in self._decoded or bool({"bufferView", "sparse"} & self.tree["accessors"][accessor].keys())

    def _bytes(self, view: Json) -> memoryview:
        if view["buffer"] not in self._buffers:
            uri = self.tree["buffers"][view["buffer"]].get("uri")
            self._buffers[view["buffer"]] = memoryview(self.fetch(uri, "buffer")) if uri else self._embedded
        start = view.get("byteOffset", 0)
        data = self._buffers[view["buffer"]][start : start + view["byteLength"]]
        if len(data) < view["byteLength"]:
            raise InvalidAsset("a buffer is cut short")
        return data

    def array(self, index: int) -> NDArray[Any]:
        """An accessor's values, (count, width), with normalised integers as floats."""
        accessor = self.tree["accessors"][index]
        values = self._decoded[index] if index in self._decoded else self._stored(accessor)
        # By the declared type, since Draco's decoder may give a wider one.
        declared = np.dtype(_COMPONENTS[accessor["componentType"]]) if accessor.get("normalized") else None
        return (
            np.maximum(values / np.iinfo(declared).max, -1) if declared is not None and declared.kind != "f" else values
        )

    def _stored(self, accessor: Json) -> NDArray[Any]:
        dtype, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        if shape[0] * shape[1] * dtype.itemsize > MAX_BYTES:
            raise Unscorable(f"an accessor is larger than the limit of {MAX_BYTES // 2**30} GiB")
        values = self._strided(accessor, dtype, shape) if "bufferView" in accessor else np.zeros(shape, dtype)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._strided(sparse["indices"], index_type, (sparse["count"], 1))[:, 0]
            values = values.copy()
            values[rows] = self._strided(sparse["values"], dtype, (sparse["count"], shape[1]))
        return values

    def _strided(self, source: Json, dtype: np.dtype[Any], shape: tuple[int, int]) -> NDArray[Any]:
        stride = self.tree["bufferViews"][source["bufferView"]].get("byteStride") or shape[1] * dtype.itemsize
        data = self.view(source["bufferView"])
        if shape[0] and source.get("byteOffset", 0) + (shape[0] - 1) * stride + shape[1] * dtype.itemsize > len(data):
            raise InvalidAsset("an accessor runs past the end of its buffer")
        return np.ndarray(shape, dtype, data, source.get("byteOffset", 0), (stride, dtype.itemsize))
