"""What stands in a figure's cells: the very assets that a run scored, or a word that says why there is none."""

from dataclasses import dataclass, replace

from PIL import Image

from judge3d.assets import AssetFile
from judge3d.assets.images import PromptImage
from judge3d.core.arguments import BY_FORMAT
from judge3d.core.errors import RunError, SampleError
from judge3d.core.notices import warn_of
from judge3d.core.records import Status, sample_status
from judge3d.figures.drawing import Drawing
from judge3d.figures.samples import Shown
from judge3d.results.input_copies import stored_input
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun

NOT_DRAWN = "not drawn"


@dataclass(frozen=True)
class Cell:
    """One method's sample for one prompt. Without a `drawing`, the `status` is "missing", "invalid" or NOT_DRAWN."""

    shown: Shown
    status: str = Status.OK.value
    reason: str = ""
    asset: AssetFile | None = None
    drawing: Drawing | None = None

    def not_drawn(self, reason: str) -> "Cell":
        return replace(self, status=NOT_DRAWN, reason=reason, asset=None)


def cell_of(run: StoredRun, shown: Shown, up: str | None) -> Cell:
    """Return a cell with its asset, which is not yet drawn. Raise RunError if that has moved or changed.

    The asset stands as it did in the run, unless `up` is given.
    """
    record = shown.record
    rows = record.rows_and_memberships
    if record.digest is None:
        status = sample_status(row.status for row in rows) if rows else Status.MISSING
        reason = next((row.reason for row in rows if row.status == status), "no sample has this name")
        if status in (Status.MISSING, Status.INVALID):
            return Cell(shown, status.value, reason)
        return Cell(shown).not_drawn(reason or "the run could not read its materials")
    try:
        asset = run.asset(record)
    except SampleError as error:
        raise RunError(f"cannot show {record.sample.label}: {error}.") from error
    return Cell(shown, asset=asset if up is None else asset.with_up(None if up == BY_FORMAT else up))


def input_picture(run: StoredRun, record: SampleRecord) -> Image.Image | None:
    """Return the picture that is a sample's prompt, if it has one: the original, or else the run's own copy of it."""
    picture = record.sample.prompt.picture
    if picture is None:
        return None
    paths = [run.where_now(picture.path), picture.path] if picture.path else []
    for path in paths:
        try:
            return PromptImage(replace(picture, path=path)).load()
        except SampleError:
            continue
    name = record.sample.prompt.name
    copy = stored_input(run, record)
    if copy is None:
        raise RunError(f"the picture {name!r} has moved or changed, and the run holds no copy of it. Put it back.")
    warn_of("This picture has moved or changed, so the run's smaller copy is shown, with grey for transparency", [name])
    with Image.open(copy, formats=["JPEG"]) as image:
        return image.convert("RGBA")
