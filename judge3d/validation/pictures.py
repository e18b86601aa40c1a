"""Pictures of the assets on which a metric and people disagree.

A picture is rendered from a run's asset, or made from the image or asset that a table's `picture` column names.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from judge3d.assets import SUFFIXES, AssetFile
from judge3d.core.cameras import surround_cameras, turntable_cameras
from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError, SampleError, Unscorable, brief
from judge3d.core.geometry import Views
from judge3d.core.notices import warn_of
from judge3d.core.protocols import PROTOCOLS, Look
from judge3d.core.tiles import tiled_jpeg
from judge3d.render.colouring import lost_finish
from judge3d.render.renderer import DirectRenderer
from judge3d.results.attachments import FOLDER
from judge3d.results.input_copies import stored_input, thumbnail
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun
from judge3d.validation.joining import Joined

MAX_PICTURES = 80
_PAST_THE_LIMIT = f"a report has at most {MAX_PICTURES} pictures"
_SIDE_PIXELS = 384
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")


@dataclass(frozen=True)
class Picture:
    """A picture holds either a square JPEG of an asset, or the reason why there is none.

    `input_jpeg` shows the picture from which the asset was made, if its run has one. `input_reason` says why it
    is lost, if it is.
    """

    jpeg: bytes | None = None
    reason: str | None = None
    input_jpeg: bytes | None = None
    input_reason: str | None = None

    @property
    def losses(self) -> list[str]:
        """Return why the asset's picture or its input is lost. One that is past the report's limit is not lost."""
        return [reason for reason in (self.reason, self.input_reason) if reason and reason != _PAST_THE_LIMIT]


def pictures_of(items: Iterable[int], joined: Joined, progress: Progress) -> dict[int, Picture]:
    """Return the picture of each of these items that comes from a run, or for which a table names a file."""
    wanted = list(dict.fromkeys(items))
    scores = joined.scores[joined.scores["item"].isin(wanted)]
    answers = joined.answers[joined.answers["item"].isin(wanted)]
    # Scores that come from a table have no `stored` run and sample.
    run_samples = dict(scores.reindex(columns=["item", "stored"]).dropna().to_numpy())
    named_files = {}
    for rows in (scores, answers):
        for row in rows[rows["picture"] != ""].itertuples():
            named_files[row.item] = (row.folder, row.picture)

    drawable = [item for item in wanted if item in run_samples or item in named_files]
    to_draw = drawable[:MAX_PICTURES]
    pictures = dict.fromkeys(drawable[MAX_PICTURES:], Picture(reason=_PAST_THE_LIMIT))
    advance = progress("Drawing disagreements", len(to_draw))
    for item in to_draw:
        picture = Picture()
        try:
            if item in run_samples:
                run, sample = run_samples[item]
                picture = _input_of(run, sample)
                # The run's protocol is used, because it may be the very cause of the disagreement.
                jpeg = _render(run.asset(sample), run.protocol)
            else:
                folder, name = named_files[item]
                jpeg = _picture_from_file(folder, name)
            pictures[item] = replace(picture, jpeg=jpeg)
        except (SampleError, RunError, OSError, Image.DecompressionBombError) as error:
            pictures[item] = replace(picture, reason=brief(error))
        advance(1)
    losses = [reason for picture in pictures.values() for reason in picture.losses]
    warn_of("Pictures that validation.html lacks (its figures do not depend on them)", losses, shown=3)
    return pictures


def _input_of(run: StoredRun, sample: SampleRecord) -> Picture:
    """Return a picture that holds only the sample's input, or the reason why that is lost, if it had one."""
    if not sample.input_picture:
        return Picture()
    path = stored_input(run, sample)
    if path is None:
        return Picture(input_reason=f"the copy of {sample.sample.prompt.name} is no longer in {run.root / FOLDER}")
    try:
        return Picture(input_jpeg=thumbnail(path, _SIDE_PIXELS))
    except OSError as error:
        return Picture(input_reason=f"{path} cannot be read: {brief(error)}")


def _picture_from_file(folder: Path, name: str) -> bytes:
    """Return a JPEG of the image or 3D asset that a table in `folder` names."""
    folder = folder.absolute()
    path = Path(os.path.normpath(folder / name.replace("\\", "/")))
    # Reports get passed around, so a table must not be able to put a file from outside its folder into one.
    if not path.is_relative_to(os.path.normpath(folder)) or not path.is_file():
        raise Unscorable(f"there is no file {name} within the table's folder")
    if path.suffix.lower() in SUFFIXES:
        return _render(AssetFile(path, root=folder), "standard")
    with Image.open(path, formats=_IMAGE_FORMATS) as image:
        square = ImageOps.pad(image.convert("RGBA"), (_SIDE_PIXELS, _SIDE_PIXELS))
    background = Image.new("RGBA", square.size, "grey")
    return tiled_jpeg([Image.alpha_composite(background, square)], 1, _SIDE_PIXELS)


def _render(asset: AssetFile, protocol: str) -> bytes:
    """Return a JPEG of the asset's front and back, lit above and as clay below, or of four of its own pictures."""
    shape = asset.load()
    renderer = DirectRenderer(PROTOCOLS[protocol])
    try:
        if isinstance(shape, Views):
            with renderer.open(shape) as scene:
                return tiled_jpeg(scene.draw(turntable_cameras(scene.radius, 4)), 2, _SIDE_PIXELS // 2)
        looks: tuple[Look, ...] = ("unlit" if lost_finish(shape) else "lit", "clay")
        frames = []
        for look in looks:
            with renderer.open(shape, look=look) as scene:
                surround = surround_cameras(scene.radius)
                front, back = scene.draw([surround[0], surround[4]])
            ImageDraw.Draw(front).text((14, 8), look, fill="white", font_size=44)
            frames += [front, back]
        return tiled_jpeg(frames, 2, _SIDE_PIXELS // 2)
    finally:
        renderer.release()
