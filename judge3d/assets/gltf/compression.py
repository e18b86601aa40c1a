"""The decoders for glTF geometry that is compressed with Draco or meshopt."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.extras import import_extra
from judge3d.assets.limits import MAX_BYTES
from judge3d.core.errors import Unscorable

DRACO = "KHR_draco_mesh_compression"
_FILTER_FUNCTIONS = {
    "OCTAHEDRAL": "decode_filter_oct",
    "QUATERNION": "decode_filter_quat",
    "EXPONENTIAL": "decode_filter_exp",
}


def from_draco(data: memoryview, ids: Mapping[str, int]) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """Decode a Draco primitive. Return its (count, 1) indices, and its attributes by their glTF names.

    `ids` gives the Draco id of each glTF attribute. A point cloud has no indices, so its count is 0.
    """
    import DracoPy

    mesh = DracoPy.decode(bytes(data))
    attributes = {name: np.asarray(mesh.get_attribute_by_unique_id(draco_id)["data"]) for name, draco_id in ids.items()}
    return np.reshape(getattr(mesh, "faces", []), (-1, 1)), attributes


def from_meshopt(data: memoryview, extension: Mapping[str, Any]) -> memoryview:
    """Decode a buffer view, given the JSON of its meshopt extension."""
    meshopt = import_extra("meshoptimizer", "meshopt")
    count = extension["count"]
    stride = extension["byteStride"]
    if count * stride > MAX_BYTES // 2:
        raise Unscorable(f"a compressed buffer unpacks to more than the limit of {MAX_BYTES // 2**31} GiB")
    if extension["mode"] != "ATTRIBUTES":
        decode = meshopt.decode_index_buffer if extension["mode"] == "TRIANGLES" else meshopt.decode_index_sequence
        # The library always writes into an array of 32-bit numbers, so indices are decoded at 4 bytes and narrowed.
        indices = decode(count, 4, bytes(data))
        return memoryview(indices.astype(f"<u{stride}").tobytes())
    filter_name = extension.get("filter", "NONE")
    if filter_name not in ("NONE", *_FILTER_FUNCTIONS):
        raise Unscorable(f"the meshopt filter {filter_name} is not supported; export the asset without it")
    values = meshopt.decode_vertex_buffer(count, stride, bytes(data))
    if filter_name != "NONE":
        undo_filter = getattr(meshopt, _FILTER_FUNCTIONS[filter_name])
        values = undo_filter(values, count, stride)
    return memoryview(values.tobytes())
