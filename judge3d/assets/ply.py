"""PLY: a mesh, a point cloud or Gaussian splats."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from judge3d.assets.colours import decode_texture, stored_colours
from judge3d.assets.files import AssetFiles
from judge3d.assets.ply_elements import Element, header_lines, read_elements
from judge3d.assets.polygons import triangulate
from judge3d.assets.splats import from_ply, holds_splats
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Material, Mesh, Part, Points, Solid

_COLOUR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))


def side_files(files: AssetFiles) -> list[str]:
    named = (re.fullmatch(r"(?i)comment\s+TextureFile\s+(.+)", line.strip()) for line in header_lines(files.main)[0])
    return [match[1] for match in named if match]


def read(files: AssetFiles) -> Solid:
    elements = read_elements(files.main)
    vertex, face = elements.get("vertex", Element(0)), elements.get("face", Element(0))
    if "packed_position" in vertex.types or "tristrips" in elements:
        raise Unscorable("compressed splats and triangle strips are not read; export a plain PLY")
    if not any(element.count for element in elements.values()):
        raise InvalidAsset("the file holds no geometry")
    if (positions := vertex.columns("x", "y", "z")) is None:
        raise Unscorable("the file has no element `vertex` with x, y and z; export a plain PLY")
    positions = positions.astype(np.float64)
    if not face.count:
        colours = _colours(vertex)
        return from_ply(positions, vertex, colours) if holds_splats(vertex) else Points(positions, colours)
    name = next((name for name in ("vertex_indices", "vertex_index") if name in face.sizes), None)
    if name is None:
        raise Unscorable("its faces have no list named vertex_indices; export the asset as GLB")
    corners = face.values[name].astype(np.int32)
    triangles, polygon = triangulate(positions, corners, face.sizes[name])
    if not files.bare and (textures := side_files(files)):
        if "texcoord" in face.sizes:
            uv, faces, positions = face.values["texcoord"].reshape(-1, 2), triangles, positions[corners]
        else:
            uv, faces = _first(vertex, _UV_NAMES), corners[triangles]
        chosen = face.values["texnumber"][polygon] if "texnumber" in face.values else np.zeros(len(faces), int)
        if chosen.max() >= len(textures) or (len(textures) > 1 and "texnumber" not in face.values):
            raise Unscorable("the file does not say which texture each face has; export the asset as GLB")
        images = {
            n: decode_texture(files.require(textures[n], "texture"), textures[n]) for n in np.unique(chosen) if n >= 0
        }
        materials = {number: Material(texture=images.get(number)) for number in np.unique(chosen)}
        return Mesh([Part(positions, faces[chosen == n], material, uv=uv) for n, material in sorted(materials.items())])
    colours, by_face = _colours(vertex), _colours(face)
    if colours is None and by_face is not None:
        colours = np.repeat(by_face, face.sizes[name], axis=0)
        return Mesh([Part(positions[corners], triangles, colours=colours)])
    return Mesh([Part(positions, corners[triangles], colours=colours)])


def _first(element: Element, spellings: Sequence[Sequence[str]]) -> Any:
    return next((values for names in spellings if (values := element.columns(*names)) is not None), None)


def _colours(element: Element) -> Floats | None:
    values = _first(element, _COLOUR_NAMES)
    return None if values is None else stored_colours(values)
