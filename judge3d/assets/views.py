"""A folder of a method's own pictures of an asset."""

import re
from pathlib import Path

from judge3d.assets.colours import decode_texture
from judge3d.assets.files import AssetFiles
from judge3d.core.errors import InvalidAsset
from judge3d.core.geometry import Views

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_MAX_VIEWS = 36
_MAX_SIDE = 1024
_OTHER_PASSES = re.compile(r"normal|depth|mask|alpha|opacity|albedo|texture|rough|metal|input", re.IGNORECASE)


def pictures_in(folder: Path) -> list[str]:
    """The colour pictures, in the order of their numbers."""
    names = [path.name for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    # A prompt may speak of "a metal mask" too, but it is more than that one word.
    passes = [set(_OTHER_PASSES.findall(name.lower())) for name in names]
    of_prompt = set(_OTHER_PASSES.findall(folder.name.lower()))
    if _OTHER_PASSES.fullmatch(folder.name.lower().removesuffix("s")):
        return []
    colour = (name for name, found in zip(names, passes, strict=True) if found <= of_prompt)
    return sorted(colour, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))


def side_files(files: AssetFiles) -> list[str]:
    names = pictures_in(files.path)
    count = min(len(names), _MAX_VIEWS)
    return [f"{files.path.name}/{names[index * len(names) // count]}" for index in range(count)]


def read(files: AssetFiles) -> Views:
    images = []
    for name in side_files(files):
        images.append(decode_texture(files.require(name, "view"), name))
        images[-1].thumbnail((_MAX_SIDE, _MAX_SIDE))
    if not images:
        raise InvalidAsset("the folder holds no PNG, JPEG or WebP views")
    return Views(images)
