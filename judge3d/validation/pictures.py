"""Pictures of the assets on which a metric and people disagree: drawn from the run, or named by a table."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from judge3d.assets import SUFFIXES, AssetFile
from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError, SampleError, Unscorable, brief
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.tiles import tiled_jpeg
from judge3d.render.renderer import DirectRenderer
from judge3d.validation.joining import Joined

MAX_PICTURES = 80
_SIDE = 384
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")


@dataclass(frozen=True)
class Picture:
    """A square JPEG, or the reason for none."""

    jpeg: bytes = b""
    reason: str = ""


def pictures_of(items: Iterable[int], joined: Joined, progress: Progress) -> dict[int, Picture]:
    wanted = list(dict.fromkeys(items))
    rows = [part[part["item"].isin(wanted)] for part in (joined.scores, joined.answers)]
    stored = dict(rows[0].reindex(columns=["item", "stored"]).dropna().to_numpy())
    named = {row.item: (row.folder, row.picture) for part in rows for row in part[part["picture"] != ""].itertuples()}
    drawable = [item for item in wanted if item in stored or item in named]
    pictures = dict.fromkeys(drawable[MAX_PICTURES:], Picture(reason=f"a report has at most {MAX_PICTURES} pictures"))
    advance = progress("Drawing disagreements", len(drawable) - len(pictures))
    for item in drawable[:MAX_PICTURES]:
        try:
            if item in stored:
                run, sample = stored[item]
                pictures[item] = Picture(_four_sides(run.asset(sample), run.protocol))
            else:
                pictures[item] = Picture(_from_table(*named[item]))
        except (SampleError, RunError, OSError, Image.DecompressionBombError) as error:
            pictures[item] = Picture(reason=brief(error))
        advance(1)
    return pictures


def _from_table(folder: Path, name: str) -> bytes:
    # Reports get passed around, so a table cannot put just any file of this machine into one.
    folder = folder.absolute()
    path = Path(os.path.normpath(folder / name.replace("\\", "/")))
    if not path.is_relative_to(os.path.normpath(folder)) or not path.is_file():
        raise Unscorable(f"there is no file {name} within the table's folder")
    if path.suffix.lower() in SUFFIXES:
        return _four_sides(AssetFile(path, root=folder), "standard")
    with Image.open(path, formats=_FORMATS) as image:
        square = ImageOps.pad(image.convert("RGBA"), (_SIDE, _SIDE))
    return tiled_jpeg([Image.alpha_composite(Image.new("RGBA", square.size, "grey"), square)], 1, _SIDE)


def _four_sides(asset: AssetFile, protocol: str) -> bytes:
    """Under the run's protocol, which may be the very cause of a disagreement."""
    renderer = DirectRenderer(PROTOCOLS[protocol])
    try:
        with renderer.open(asset.load()) as scene:
            return tiled_jpeg(scene.draw(turntable_cameras(scene.radius, 4)), 2, _SIDE // 2)
    finally:
        renderer.release()
