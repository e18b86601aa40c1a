"""MTL files."""

import posixpath
import re
from dataclasses import dataclass, field

from judge3d.assets.colours import stored_colours
from judge3d.assets.files import AssetFiles
from judge3d.core.errors import Unscorable

_MAP_OPTION = re.compile(
    r"-([ost])((?:\s+[-+]?[\d.]+(?:e-?\d+)?(?=\s)){1,3})\s+|-(mm)(\s+\S+\s+\S+)\s+|-(\w+)\s+(\S+)\s+"
)
_MAPS = ("map_kd", "map_ke", "map_ka", "map_d")


@dataclass(frozen=True)
class Map:
    file: str
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    clamp: bool = False


@dataclass
class Definition:
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    opacity: float = 1.0
    maps: dict[str, Map] = field(default_factory=dict)

    @property
    def colour_map(self) -> tuple[str, Map] | None:
        """Baked colour is also stored as emission or as ambient light."""
        return next(((kind, self.maps[kind]) for kind in _MAPS[:3] if kind in self.maps), None)


def text_of(data: bytes) -> str:
    # Names in other encodings keep their bytes, as they do in the file system.
    return data.decode("utf-8-sig", "surrogateescape")


def libraries_of(files: AssetFiles) -> list[str]:
    names: list[str] = []
    for match in re.finditer(rb"mtllib[ \t]+([^\r\n]+)", files.main):
        before = files.main[max(0, match.start() - 80) : match.start()]
        if re.split(rb"[\r\n]", before)[-1].strip(b" \t\xef\xbb\xbf"):
            continue
        line = text_of(match[1]).strip().strip('"')
        names += [line] if files.find(line) is not None else re.split(r"(?i)(?<=\.mtl)\s+", line)
    return list(dict.fromkeys(names))


def definitions_of(files: AssetFiles, libraries: list[str]) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for library in libraries:
        current = Definition()
        for line in text_of(files.find(library) or b"").splitlines():
            keyword, value = [*line.strip().split(maxsplit=1), "", ""][:2]
            match keyword.lower():
                case "newmtl":
                    current = definitions[" ".join(value.split())] = Definition()
                case "kd":
                    red, green, blue = stored_colours([(_numbers(value, library) * 3)[:3]])[0, :3].tolist()
                    current.colour = red, green, blue
                case "d":  # some exporters write 0 for opaque
                    current.opacity = _numbers(value, library)[0] or 1.0
                case kind if value and kind in _MAPS:
                    current.maps[kind] = _read_map(value, library, files)
    return definitions


def _numbers(value: str, library: str) -> list[float]:
    try:
        return [float(word) for word in value.partition("#")[0].split() or [""]]
    except ValueError as error:
        raise Unscorable(f"the value {value!r} in {library!r} is not read; write plain numbers") from error


def _read_map(value: str, library: str, files: AssetFiles) -> Map:
    options = {}
    while option := _MAP_OPTION.match(value):
        name, arguments = (group for group in option.groups() if group is not None)
        options[name], value = arguments, value[option.end() :]
    scale, offset = (*_numbers(options.get("s", "1"), library), 1.0), (*_numbers(options.get("o", "0"), library), 0.0)
    name = value.strip('"')
    beside_library = posixpath.join(posixpath.dirname(library.replace("\\", "/")), name)
    file = beside_library if files.find(beside_library) is not None else name
    return Map(file, (scale[0], scale[1]), (offset[0], offset[1]), options.get("clamp") == "on")
