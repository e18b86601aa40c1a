"""The reader of a folder of views: pictures that a method rendered of an asset that it does not export."""

import re
from pathlib import Path

from judge3d.assets.colours import decode_texture
from judge3d.assets.files import AssetFiles
from judge3d.core.errors import InvalidAsset
from judge3d.core.geometry import Views

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_MAX_VIEWS = 36
_MAX_SIDE = 1024
# These words mark a picture that is not a colour render, such as a depth map or the method's input.
_OTHER_PASSES = re.compile(r"normal|depth|mask|alpha|opacity|albedo|texture|rough|metal|input", re.IGNORECASE)


def pictures_in(folder: Path) -> list[str]:
    """Return the file names of the colour renders in a folder, in the order of their numbers."""
    names = [path.name for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    folder_name = folder.name.lower()
    # A folder called "masks" holds no colour renders. A folder called "a metal mask" is named after its prompt, so
    # the same words in its files' names do not mark another pass.
    if _OTHER_PASSES.fullmatch(folder_name.removesuffix("s")):
        return []
    prompt_words = set(_OTHER_PASSES.findall(folder_name))
    colour_renders = [name for name in names if prompt_words.issuperset(_OTHER_PASSES.findall(name.lower()))]
    return sorted(colour_renders, key=_with_padded_numbers)


def _with_padded_numbers(name: str) -> str:
    """Pad each number in a name with zeros, so that view_2 sorts before view_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def side_files(files: AssetFiles) -> list[str]:
    """Return the paths of at most `_MAX_VIEWS` evenly spaced pictures, relative to the folder's parent."""
    names = pictures_in(files.path)
    count = min(len(names), _MAX_VIEWS)
    return [f"{files.path.name}/{names[index * len(names) // count]}" for index in range(count)]


def read(files: AssetFiles) -> Views:
    """Read a folder's views, and scale down any that are larger than `_MAX_SIDE`."""
    images = []
    for name in side_files(files):
        image = decode_texture(files.require(name, "view"), name)
        image.thumbnail((_MAX_SIDE, _MAX_SIDE))
        images.append(image)
    if not images:
        raise InvalidAsset("the folder holds no PNG, JPEG or WebP views")
    return Views(images)
