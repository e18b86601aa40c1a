"""The vertex colours of a GLB file that trimesh wrote."""

from dataclasses import replace

import numpy as np

from judge3d.core.geometry import Floats, Mesh, Points, Solid
from judge3d.shapes.srgb import to_linear


def with_trimesh_colours_mended(shape: Solid) -> Solid:
    """Return the shape with the vertex colours that its file stores, if trimesh wrote that file.

    The glTF reader converts vertex colours from linear light to sRGB, but those that trimesh writes are sRGB already.
    """
    if "trimesh_colours" not in shape.flags:
        return shape
    flags = tuple(flag for flag in shape.flags if flag != "trimesh_colours")
    if isinstance(shape, Mesh):
        parts = [replace(part, colours=_as_stored(part.colours)) for part in shape.parts]
        return replace(shape, parts=parts, flags=flags)
    return Points(shape.positions, _as_stored(shape.colours), flags)


def _as_stored(colours: Floats | None) -> Floats | None:
    """Undo the conversion of (n, 4) colours from linear light to sRGB."""
    if colours is None:
        return None
    return np.column_stack([to_linear(colours[:, :3]), colours[:, 3]])
