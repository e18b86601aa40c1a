"""PLY and STL, through trimesh's parsers."""

import io
import re
from typing import Any

import numpy as np
from trimesh.exchange.ply import load_ply
from trimesh.exchange.stl import load_stl
from trimesh.geometry import triangulate_quads

from judge3d.assets.colours import decode_texture, stored_colours
from judge3d.assets.files import AssetFiles
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Material, Mesh, Part

_COLOUR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))


def side_files(files: AssetFiles) -> list[str]:
    header = files.main[: files.main.find(b"end_header", 0, 2**20) + 1].decode("utf-8", "surrogateescape")
    return [name.strip() for name in re.findall(r"(?im)^comment\s+TextureFile[ \t]+(.+)$", header)]


def read(files: AssetFiles) -> Mesh:
    try:
        loaded = load_ply(io.BytesIO(files.main), fix_texture=False, skip_materials=True)
    except ValueError as error:
        if "unexpected length" in str(error):
            _refuse_binary_of_wrong_length(files.main)
        raise
    elements = loaded["metadata"]["_ply_raw"]
    if "vertices" not in loaded:
        raise InvalidAsset("the file holds no geometry")
    if loaded.get("faces") is None:
        if "face" in elements and elements["face"]["length"]:
            raise InvalidAsset("the file is cut short")
        kind = "Gaussian splats" if "f_dc_0" in elements["vertex"]["properties"] else "point clouds"
        raise Unscorable(f"the file has no faces, and {kind} are not drawn; export a mesh")
    vertices, faces = loaded["vertices"].astype(np.float64), np.asarray(loaded["faces"], dtype=np.int64)
    if len(vertices) < elements["vertex"]["length"] or len(faces) < elements["face"]["length"]:
        raise InvalidAsset("the file is cut short")
    if textures := side_files(files):
        return Mesh([_textured(files, textures, vertices, faces, loaded)])
    colours = _colours(elements["vertex"])
    if colours is None and (by_face := _colours(elements["face"])) is not None:
        if len(by_face) != len(faces):
            by_face = stored_colours(loaded["face_colors"])
        colours = np.repeat(by_face, faces.shape[1], axis=0)
        vertices, faces = _unwelded(vertices, faces)
    return Mesh([Part(vertices, triangulate_quads(faces), colours=colours)])


def read_stl(files: AssetFiles) -> Mesh:
    loaded = load_stl(io.BytesIO(files.main))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Mesh([Part(np.asarray(solid["vertices"], np.float64), np.asarray(solid["faces"])) for solid in solids])


def _refuse_binary_of_wrong_length(data: bytes) -> None:
    """A file with room for all that it declares is not cut short: it has polygons of several sizes."""
    header, _, body = data.partition(b"end_header")
    sizes = {b"char": 1, b"uchar": 1, b"short": 2, b"ushort": 2, b"int": 4, b"uint": 4, b"float": 4, b"double": 8}

    def size(kind: bytes) -> int:
        return sizes.get(kind) or int(re.sub(rb"\D", b"", kind)) // 8

    least = count = 0
    for keyword, *rest in (line.split() for line in header.splitlines() if line.strip()):
        if keyword == b"element":
            count = int(rest[1])
        elif keyword == b"property":
            least += count * (size(rest[1]) + 3 * size(rest[2]) if rest[0] == b"list" else size(rest[0]))
    if len(body) < least:
        raise InvalidAsset("the file is cut short")
    raise Unscorable("binary PLY with polygons of several sizes or trailing bytes is not read; export triangles")


def _colours(element: dict[str, Any]) -> Any:
    for names in _COLOUR_NAMES:
        if all(name in element["properties"] for name in names):
            return stored_colours(np.column_stack([element["data"][name] for name in names]))
    return None


def _unwelded(vertices: Any, faces: Any) -> tuple[Any, Any]:
    """A vertex for each corner, for values that belong to faces."""
    return vertices[faces.ravel()], np.arange(faces.size).reshape(faces.shape)


def _textured(files: AssetFiles, textures: list[str], vertices: Any, faces: Any, loaded: dict[str, Any]) -> Part:
    if len(textures) > 1:
        raise Unscorable("PLY with several textures is not read; export the asset as GLB or OBJ")
    material = Material(texture=decode_texture(files.require(textures[0], "texture"), textures[0]))
    face = loaded["metadata"]["_ply_raw"]["face"]
    uv = loaded["visual"].uv if "visual" in loaded else None
    if "texcoord" in face["properties"]:
        by_corner = face["data"]["texcoord"]
        uv = np.reshape(by_corner["f1"] if by_corner.dtype.names else by_corner, (-1, 2))
        vertices, faces = _unwelded(vertices, faces)
    return Part(vertices, triangulate_quads(faces), material, uv=uv)
