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
from judge3d.assets.limits import check_face_count
from judge3d.core.errors import InvalidAsset, Unscorable, brief
from judge3d.core.geometry import Material, Mesh, Part

_SIZES = {b"char": 1, b"uchar": 1, b"short": 2, b"ushort": 2, b"int": 4, b"uint": 4, b"float": 4, b"double": 8}
_COLOUR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))


def side_files(files: AssetFiles) -> list[str]:
    header = files.main[: files.main.find(b"end_header", 0, 2**20) + 1].decode("utf-8", "surrogateescape")
    return [name.strip() for name in re.findall(r"(?im)^comment\s+TextureFile[ \t]+(.+)$", header)]


def read(files: AssetFiles) -> Mesh:
    data = _whole(files.main)
    try:
        return _mesh(files, load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True))
    except (ValueError, TypeError, LookupError, NameError) as error:
        # The file is whole, so this may be trimesh's fault.
        raise Unscorable(f"this PLY cannot be parsed ({brief(error)}); export it with triangles only") from error


def _mesh(files: AssetFiles, loaded: dict[str, Any]) -> Mesh:
    elements = loaded["metadata"]["_ply_raw"]
    if "vertices" not in loaded:
        raise InvalidAsset("the file holds no geometry")
    if loaded.get("faces") is None:
        if "face" in elements and elements["face"]["length"]:
            raise ValueError("its faces have no known list of vertices")
        kind = "Gaussian splats" if "f_dc_0" in elements["vertex"]["properties"] else "point clouds"
        raise Unscorable(f"the file has no faces, and {kind} are not drawn; export a mesh")
    vertices, faces = loaded["vertices"].astype(np.float64), np.asarray(loaded["faces"], dtype=np.int64)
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
    # Some writers pad a binary file. In a text file these four bytes make a count larger than the file.
    declared = 84 + 50 * int.from_bytes(files.main[80:84], "little")
    loaded = load_stl(io.BytesIO(files.main[:declared]))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Mesh([Part(np.asarray(solid["vertices"], np.float64), np.asarray(solid["faces"])) for solid in solids])


def _whole(data: bytes) -> bytes:
    """The file without comments or empty lines, which trip trimesh, once it is known to hold all that it declares."""
    end = re.search(rb"(?m)^end_header *\r?\n", data[: 2**20])
    if not data.lstrip().startswith(b"ply") or not end:
        raise InvalidAsset("the file has no PLY header")
    lines = [line.split() for line in data[: end.end()].splitlines()]
    header, body = [line for line in lines if line and line[0] not in (b"comment", b"obj_info")], data[end.end() :]
    rows = least_bytes = count = 0
    for keyword, *rest in header:
        if keyword == b"element":
            count = int(rest[1])
            rows += count
            check_face_count(count if rest[0] == b"face" else 0)
        elif keyword == b"property":
            least_bytes += count * (_size(rest[1]) + 3 * _size(rest[2]) if rest[0] == b"list" else _size(rest[0]))
    in_text = header[1][1] == b"ascii"
    if in_text:
        body = re.sub(rb"\n\s*\n", b"\n", body.strip()) + b"\n"
    elif body[least_bytes : least_bytes + 3] in (b"\n", b"\r\n"):
        body = body[:least_bytes]
    if body.count(b"\n") < rows if in_text else len(body) < least_bytes:
        raise InvalidAsset("the file is cut short")
    return b"".join(b" ".join(line) + b"\n" for line in header) + body


def _size(kind: bytes) -> int:
    return _SIZES.get(kind) or int(re.sub(rb"\D", b"", kind)) // 8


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
