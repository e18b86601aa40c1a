"""The parser for MTL files, which hold the materials of an OBJ file."""

import posixpath
import re
from dataclasses import dataclass, field

from judge3d.assets.colours import normalised_colours
from judge3d.assets.files import AssetFiles
from judge3d.core.errors import Unscorable

# Each alternative captures an option's name and its arguments.
_MAP_OPTION = re.compile(
    r"-([ost])((?:\s+[-+]?[\d.]+(?:e-?\d+)?(?=\s)){1,3})\s+"  # -o, -s and -t take one to three numbers.
    r"|-(mm)(\s+\S+\s+\S+)\s+"  # -mm takes two arguments.
    r"|-(\w+)\s+(\S+)\s+"  # Any other option takes one.
)
# The diffuse map is preferred, but exporters also store baked colour as emission or as ambient light.
_COLOUR_MAP_KEYWORDS = ("map_kd", "map_ke", "map_ka")
_MAP_KEYWORDS = (*_COLOUR_MAP_KEYWORDS, "map_d")


@dataclass(frozen=True)
class TextureMap:
    """A reference to a texture file, with the scale and offset to apply to texture coordinates."""

    file: str
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    clamp: bool = False


@dataclass
class MtlMaterial:
    """A material as an MTL file defines it. The keys of `maps` are keywords in lower case, such as "map_kd"."""

    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    opacity: float = 1.0
    maps: dict[str, TextureMap] = field(default_factory=dict)

    @property
    def colour_keyword(self) -> str | None:
        """Return the keyword of the map that may hold the material's colour, or None if it has no such map."""
        return next((keyword for keyword in _COLOUR_MAP_KEYWORDS if keyword in self.maps), None)


def decode_text(data: bytes) -> str:
    """Decode UTF-8 text. Names in other encodings keep their bytes, as they do in the file system."""
    return data.decode("utf-8-sig", "surrogateescape")


def mtl_file_names(files: AssetFiles) -> list[str]:
    """Return the names of the MTL files on the OBJ's `mtllib` lines, without repeats."""
    names: list[str] = []
    for match in re.finditer(rb"mtllib[ \t]+([^\r\n]+)", files.main):
        preceding_text = files.main[max(0, match.start() - 80) : match.start()]
        line_start = re.split(rb"[\r\n]", preceding_text)[-1]
        if line_start.strip(b" \t\xef\xbb\xbf"):  # The word is in the middle of a line, as in a comment.
            continue
        value = decode_text(match[1]).strip().strip('"')
        # A space may be part of one name, or may separate several names.
        if files.find(value) is not None:
            names.append(value)
        else:
            names += re.split(r"(?i)(?<=\.mtl)\s+", value)
    return list(dict.fromkeys(names))


def read_materials(files: AssetFiles, mtl_names: list[str]) -> dict[str, MtlMaterial]:
    """Return the materials in the named MTL files, by name. A file that is missing is skipped."""
    materials: dict[str, MtlMaterial] = {}
    for mtl_name in mtl_names:
        current = MtlMaterial()
        for line in decode_text(files.find(mtl_name) or b"").splitlines():
            words = line.strip().split(maxsplit=1)
            if not words:
                continue
            keyword = words[0].lower()
            value = words[1] if len(words) > 1 else ""
            if keyword == "newmtl":
                current = MtlMaterial()
                materials[" ".join(value.split())] = current
            elif keyword == "kd":
                current.colour = _parse_colour(value, mtl_name)
            elif keyword == "d":
                opacity = _parse_numbers(value, mtl_name)[0]
                current.opacity = 1.0 if opacity == 0 else opacity  # Some exporters write 0 for opaque.
            elif keyword in _MAP_KEYWORDS and value:
                current.maps[keyword] = _parse_map(value, mtl_name, files)
    return materials


def _parse_numbers(value: str, mtl_name: str) -> list[float]:
    """Return the numbers before any comment in `value`. Raise Unscorable if there are none, or there are words."""
    message = f"the value {value!r} in {mtl_name!r} is not a list of numbers; write plain numbers there"
    words = value.partition("#")[0].split()
    if not words:
        raise Unscorable(message)
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise Unscorable(message) from error


def _parse_colour(value: str, mtl_name: str) -> tuple[float, float, float]:
    # A single number is a grey, so the numbers are repeated to fill three channels.
    channels = (_parse_numbers(value, mtl_name) * 3)[:3]
    red, green, blue = normalised_colours([channels])[0, :3].tolist()
    return red, green, blue


def _parse_map(value: str, mtl_name: str, files: AssetFiles) -> TextureMap:
    """Parse what follows a map's keyword: any options, and then the texture's file name."""
    options = {}
    while option := _MAP_OPTION.match(value):
        option_name, arguments = [group for group in option.groups() if group is not None]
        options[option_name] = arguments
        value = value[option.end() :]
    # The appended number is the default for v, where an option gives only u.
    scale = [*_parse_numbers(options.get("s", "1"), mtl_name), 1.0]
    offset = [*_parse_numbers(options.get("o", "0"), mtl_name), 0.0]
    name = value.strip('"')
    beside_mtl_file = posixpath.join(posixpath.dirname(mtl_name.replace("\\", "/")), name)
    return TextureMap(
        file=beside_mtl_file if files.find(beside_mtl_file) is not None else name,
        scale=(scale[0], scale[1]),
        offset=(offset[0], offset[1]),
        clamp=options.get("clamp") == "on",
    )
