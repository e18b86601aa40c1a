"""Draco and meshopt."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.extras import optional
from judge3d.assets.limits import MAX_BYTES
from judge3d.core.errors import Unscorable

DRACO = "KHR_draco_mesh_compression"
_FILTERS = {"OCTAHEDRAL": "decode_filter_oct", "QUATERNION": "decode_filter_quat", "EXPONENTIAL": "decode_filter_exp"}


def from_draco(data: memoryview, ids: Mapping[str, int]) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """The indices, (count, 1), and the attributes by their glTF names."""
    import DracoPy

    mesh = DracoPy.decode(bytes(data))
    attributes = {name: np.asarray(mesh.get_attribute_by_unique_id(number)["data"]) for name, number in ids.items()}
    return np.reshape(getattr(mesh, "faces", []), (-1, 1)), attributes


def from_meshopt(data: memoryview, view: Mapping[str, Any]) -> memoryview:
    meshopt = optional("meshoptimizer", "meshopt")
    count, stride, treatment = view["count"], view["byteStride"], view.get("filter", "NONE")
    if count * stride > MAX_BYTES // 2:
        raise Unscorable(f"a compressed buffer unpacks to more than the limit of {MAX_BYTES // 2**31} GiB")
    if view["mode"] != "ATTRIBUTES":
        # The library writes as many bytes an index as it is told, but into an array of 32-bit numbers.
        decode = meshopt.decode_index_buffer if view["mode"] == "TRIANGLES" else meshopt.decode_index_sequence
        return memoryview(decode(count, 4, bytes(data)).astype(f"<u{stride}").tobytes())
    if treatment not in ("NONE", *_FILTERS):
        raise Unscorable(f"the meshopt filter {treatment} is not read; export the asset without it")
    values = meshopt.decode_vertex_buffer(count, stride, bytes(data))
    filtered = values if treatment == "NONE" else getattr(meshopt, _FILTERS[treatment])(values, count, stride)
    return memoryview(filtered.tobytes())
