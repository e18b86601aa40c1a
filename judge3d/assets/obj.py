"""Wavefront OBJ. trimesh reads the geometry; materials are read here, because it drops textures silently."""

import io
import posixpath
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from trimesh.exchange.obj import load_obj

from judge3d.assets.colours import decode_texture, stored_colours
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import check_face_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Material, Mesh, Part

_MAP_OPTION = re.compile(
    r"-([ost])((?:\s+[-+]?[\d.]+(?:e-?\d+)?(?=\s)){1,3})\s+|-(mm)(\s+\S+\s+\S+)\s+|-(\w+)\s+(\S+)\s+"
)
_COLOURED_VERTEX = re.compile(rb"\nv(?: ++\S++){6}")
_PLAIN_VERTEX = re.compile(rb"(\nv(?: ++\S++){3}) *(?=\n|$)")
_POLYGON = re.compile(rb"\nf(?:[ \t]++[-\d/]++){5}")
# Where baked colour is stored, in order of preference.
_COLOUR_MAPS = ("map_kd", "map_ke", "map_ka")
_NO_MATERIAL = {"", "none", "(null)"}


@dataclass
class _Definition:
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    opacity: float = 1.0
    texture: str | None = None
    map_rank: int = len(_COLOUR_MAPS)
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    clamp: bool = False
    alpha_map: bool = False


def side_files(files: AssetFiles) -> list[str]:
    libraries = _libraries(files)
    textures = [definition.texture for definition in _definitions(files, libraries).values() if definition.texture]
    return [*libraries, *textures]


def read(files: AssetFiles) -> Mesh:
    libraries = _libraries(files)
    definitions = _definitions(files, libraries)
    texture = cache(lambda name: decode_texture(files.require(name, "texture"), name))
    parts, flags = [], {"polygons_as_fans"} if _POLYGON.search(files.main) else set()
    for name, geometry, uv in _groups(files.main):
        colours = _vertex_colours(geometry.get("vertex_colors"))
        definition = definitions.get(name)
        if not name and len(definitions) == 1 and uv is not None:  # exporters omit `usemtl` for a lone material
            (definition,) = definitions.values()
        if definition is None:
            if libraries and (uv is not None or colours is None):
                for library in libraries:
                    files.require(library, "material file")
                _refuse_lost_material(files, name, uv is not None and any(d.texture for d in definitions.values()))
            definition = _Definition()
        # As in Blender, a texture or vertex colours replace Kd, which exporters often leave at a default grey.
        colour = (1.0, 1.0, 1.0) if definition.texture or colours is not None else definition.colour
        material = Material(
            colour=(*colour, definition.opacity),
            texture=texture(definition.texture) if definition.texture else None,
            wrap=("clamp", "clamp") if definition.clamp else ("repeat", "repeat"),
            alpha="blend" if definition.opacity < 1 else "opaque",
        )
        if definition.alpha_map:
            flags.add("alpha_map_ignored")
        uv = None if uv is None else uv * definition.scale + definition.offset
        faces = _triangles(geometry["faces"])
        parts.append(Part(geometry["vertices"], faces, material, None if definition.texture else colours, uv))
    return Mesh(parts, tuple(sorted(flags)))


def _refuse_lost_material(files: AssetFiles, name: str, could_be_textured: bool) -> None:
    if name.lower() not in _NO_MATERIAL:
        raise Unscorable(f"the material {name!r} is not defined in the MTL file")
    if not name and could_be_textured and b"usemtl" not in files.main:
        raise Unscorable("the MTL file has several materials, and no `usemtl` line chooses one")


def _vertex_colours(stored: Any) -> Any:
    return None if stored is None or np.isnan(stored).all() else stored_colours(np.nan_to_num(stored, nan=1.0))


def _triangles(faces: Any) -> Any:
    fans = [faces[:, [0, corner, corner + 1]] for corner in range(1, faces.shape[1] - 1)]
    return np.concatenate(fans) if fans else np.zeros((0, 3), int)


def _groups(data: bytes) -> list[tuple[str, dict[str, Any], Any]]:
    """Each material's name, geometry and texture coordinates."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unscorable("the file is in UTF-16; save it as UTF-8")
    data = b"\n" + data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = re.sub(rb"\n +", b"\n", data.replace(b"\t", b" ").replace(b"\\\n", b" "))
    check_face_count(data.count(b"\nf "))
    first_face = data.find(b"\nf ")
    if b"\nv " not in data or first_face < 0:
        if b"\nv " in data:
            raise Unscorable("the file holds points and no faces; point clouds are not drawn")
        raise InvalidAsset("the file holds no geometry")
    if data.rfind(b"\nv ") > first_face and re.search(rb"\nf [^\n#]*-", data):
        raise Unscorable("relative face indices across several objects are not read; export with absolute indices")
    numbers: dict[str, int] = {}

    def numbered(line: re.Match[bytes]) -> bytes:
        return b"\nusemtl %d" % numbers.setdefault(" ".join(_text(line[1]).split()), len(numbers))

    # trimesh gets bare geometry, and stand-in materials that only carry a number.
    data = re.sub(rb"#[^\n]*", b"", re.sub(rb"\nusemtl([^\n]*)", numbered, data))
    data = re.sub(rb"\n(?!v[t]? |vn |f |usemtl )[^\n]+", b"", data)
    if _COLOURED_VERTEX.search(data):  # trimesh drops all colours if one vertex has none
        data = _PLAIN_VERTEX.sub(rb"\1 nan nan nan", data)
    stand_ins = {"stand-ins": "".join(f"newmtl {number}\n" for number in numbers.values())}
    loaded = load_obj(io.StringIO("mtllib stand-ins" + data.decode("ascii")), resolver=stand_ins)
    names = {str(number): name for name, number in numbers.items()}
    return [
        (names.get(visual.material.name, "") if visual else "", geometry, visual.uv if visual else None)
        for geometry in loaded["geometry"].values()
        for visual in [geometry["visual"]]
    ]


def _text(data: bytes) -> str:
    # Names in other encodings keep their bytes, as they do in the file system.
    return data.decode("utf-8-sig", "surrogateescape")


def _libraries(files: AssetFiles) -> list[str]:
    names: list[str] = []
    for match in re.finditer(rb"mtllib[ \t]+([^\r\n]+)", files.main):
        before = files.main[max(0, match.start() - 80) : match.start()]
        if re.split(rb"[\r\n]", before)[-1].strip(b" \t\xef\xbb\xbf"):
            continue
        line = _text(match[1]).strip().strip('"')
        names += [line] if files.find(line) is not None else re.split(r"(?i)(?<=\.mtl)\s+", line)
    return list(dict.fromkeys(names))


def _definitions(files: AssetFiles, libraries: list[str]) -> dict[str, _Definition]:
    definitions: dict[str, _Definition] = {}
    for library in libraries:
        current = _Definition()
        for line in _text(files.find(library) or b"").splitlines():
            keyword, value = [*line.strip().split(maxsplit=1), "", ""][:2]
            match keyword.lower():
                case "newmtl":
                    current = definitions[" ".join(value.split())] = _Definition()
                case "kd":
                    red, green, blue = stored_colours([(_numbers(value, library) * 3)[:3]])[0, :3].tolist()
                    current.colour = red, green, blue
                case "d":  # some exporters write 0 for opaque
                    current.opacity = _numbers(value, library)[0] or 1.0
                case "map_d":
                    current.alpha_map = True
                case kind if value and kind in _COLOUR_MAPS[: current.map_rank + 1]:
                    current.map_rank = _COLOUR_MAPS.index(kind)
                    _read_map(current, value, library, files)
    return definitions


def _numbers(value: str, library: str) -> list[float]:
    try:
        return [float(word) for word in value.partition("#")[0].split() or [""]]
    except ValueError as error:
        raise Unscorable(f"the value {value!r} in {library!r} is not read; write plain numbers") from error


def _read_map(definition: _Definition, value: str, library: str, files: AssetFiles) -> None:
    while option := _MAP_OPTION.match(value):
        name, arguments = (group for group in option.groups() if group is not None)
        value = value[option.end() :]
        if name == "s":
            u, v, *_ = *_numbers(arguments, library), 1.0
            definition.scale = u, v
        elif name == "o":
            u, v, *_ = *_numbers(arguments, library), 0.0
            definition.offset = u, v
        elif name == "clamp":
            definition.clamp = arguments == "on"
    name = value.strip('"')
    beside_library = posixpath.join(posixpath.dirname(library.replace("\\", "/")), name)
    definition.texture = beside_library if files.find(beside_library) is not None else name
