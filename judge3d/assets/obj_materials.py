"""The parser for MTL files, which hold the materials of an OBJ file."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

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
FINISH_MAP_KEYWORDS = ("map_pr", "map_pm", "map_ke", "norm", "bump")
_FINISH_KEYWORDS = (*FINISH_MAP_KEYWORDS, "ns", "pr", "pm", "ke")
_SYNONYMS = {"map_bump": "bump", "map_kn": "norm"}
# Blender writes its roughness and metalness maps under keywords that mean something else to other programs.
BLENDER_SYNONYMS = _SYNONYMS | {"map_ns": "map_pr", "map_refl": "map_pm", "refl": "map_pm"}
_CHANNELS = {"r": "R", "g": "G", "b": "B", "m": "A"}


@dataclass(frozen=True)
class TextureMap:
    """A reference to a texture file, with the scale and offset to apply to texture coordinates.

    `channel` is the band that holds a map of single numbers, such as "G", if the reference names one.
    """

    file: str
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    clamp: bool = False
    channel: str | None = None
    bump_strength: float = 1.0


@dataclass
class MtlMaterial:
    """A material as the MTL file `mtl_name` defines it. Keys are keywords in lower case, such as "map_kd".

    The `finish_statements` are kept as text, so that a fault in one cannot keep the colour from being read.
    """

    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    opacity: float = 1.0
    maps: dict[str, TextureMap] = field(default_factory=dict)
    finish_statements: dict[str, str] = field(default_factory=dict)
    mtl_name: str = ""

    def finish_map(self, keyword: str) -> TextureMap:
        """Return the map in one of the finish's statements, with its file's name as written."""
        return _parse_map(self.finish_statements[keyword], self.mtl_name)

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
        states_opacity = False
        text = decode_text(files.find(mtl_name) or b"")
        synonyms = BLENDER_SYNONYMS if text.startswith("# Blender") else _SYNONYMS
        for line in text.splitlines():
            words = line.strip().split(maxsplit=1)
            if not words:
                continue
            keyword = synonyms.get(words[0].lower(), words[0].lower())
            value = words[1] if len(words) > 1 else ""
            if keyword in _FINISH_KEYWORDS and value:
                current.finish_statements[keyword] = value
            if keyword == "newmtl":
                current = MtlMaterial(mtl_name=mtl_name)
                states_opacity = False
                materials[" ".join(value.split())] = current
            elif keyword == "kd":
                current.colour = _parse_colour(value, mtl_name)
            elif keyword == "d":
                opacity = parse_numbers(value, mtl_name)[0]
                current.opacity = 1.0 if opacity == 0 else opacity  # Some exporters write 0 for opaque.
                states_opacity = True
            elif keyword == "tr" and not states_opacity:
                current.opacity = _opacity_of_transparency(value, mtl_name)
            elif keyword in _MAP_KEYWORDS and value:
                texture_map = _parse_map(value, mtl_name)
                current.maps[keyword] = replace(texture_map, file=texture_name(texture_map.file, mtl_name, files))
    return materials


def texture_name(written: str, mtl_name: str, files: AssetFiles) -> str:
    """Return the name of a texture as a side file. It lies beside its MTL file, or else beside the OBJ."""
    beside_mtl_file = posixpath.join(posixpath.dirname(mtl_name.replace("\\", "/")), written)
    return beside_mtl_file if files.find(beside_mtl_file) is not None else written


def _opacity_of_transparency(value: str, mtl_name: str) -> float:
    """Return the opacity that a `Tr` statement means. MeshLab writes 1 for opaque, and other programs write 0."""
    with suppress(Unscorable):
        transparency = parse_numbers(value, mtl_name)[0]
        if 0 < transparency < 1:
            return 1 - transparency
    return 1.0


def parse_numbers(value: str, mtl_name: str) -> list[float]:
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
    channels = (parse_numbers(value, mtl_name) * 3)[:3]
    red, green, blue = normalised_colours([channels])[0, :3].tolist()
    return red, green, blue


def _parse_map(value: str, mtl_name: str) -> TextureMap:
    """Parse what follows a map's keyword: any options, and then the texture's file name."""
    options = {}
    while option := _MAP_OPTION.match(value):
        option_name, arguments = [group for group in option.groups() if group is not None]
        options[option_name] = arguments
        value = value[option.end() :]
    # The appended number is the default for v, where an option gives only u.
    scale = [*parse_numbers(options.get("s", "1"), mtl_name), 1.0]
    offset = [*parse_numbers(options.get("o", "0"), mtl_name), 0.0]
    bump_strength = 1.0
    with suppress(ValueError):
        bump_strength = float(options.get("bm", 1))
    return TextureMap(
        file=value.strip('"'),
        scale=(scale[0], scale[1]),
        offset=(offset[0], offset[1]),
        clamp=options.get("clamp") == "on",
        channel=_CHANNELS.get(options.get("imfchan", "")),
        bump_strength=bump_strength,
    )
