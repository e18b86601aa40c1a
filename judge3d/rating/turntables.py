"""The pictures that raters see. An asset's turntable in one look is a JPEG of 6 x 6 frames, kept in the run folder."""

from collections.abc import Sequence
from pathlib import Path

from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Progress
from judge3d.core.digests import digest_json
from judge3d.core.errors import SampleError
from judge3d.core.notices import warn_of
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS, Look, look_fields
from judge3d.core.tiles import tiled_jpeg
from judge3d.io.atomic import write_atomically
from judge3d.io.outputs import writing
from judge3d.render.renderer import DirectRenderer
from judge3d.results.records import SampleRecord
from judge3d.results.stored import StoredRun

GRID = 6
"""A turntable has this many rows of frames, and as many columns."""
_VERSION = 1
# The run's protocol is ignored, because people should judge the asset and not a white silhouette of it on black.
_PROTOCOL = PROTOCOLS["standard"]


def turntable_paths(run: StoredRun, record: SampleRecord, looks: Sequence[Look]) -> list[Path]:
    """Return the path of a sample's turntable in each look. Names come from its contents, and so hide the method."""
    paths = []
    for look in looks:
        identity: list[object] = [_VERSION, _PROTOCOL.version, record.digest]
        if look != "unlit":
            identity += [look_fields(look), record.contents]  # `digest` leaves out the maps of a finish.
        paths.append(run.root / "turntables" / f"{digest_json(identity)[:32]}.jpg")
    return paths


def with_turntables(
    run: StoredRun, samples: Sequence[SampleRecord], looks: Sequence[Look], progress: Progress
) -> list[SampleRecord]:
    """Draw the turntables that do not exist yet, and return the samples that then have one in every look.

    No asset is shown in another look than the rest, since raters would then judge the drawing and not the asset.
    """

    def is_drawn(record: SampleRecord) -> bool:
        return all(path.is_file() for path in turntable_paths(run, record, looks))

    to_draw = [record for record in samples if not is_drawn(record)]
    advance = progress("Drawing turntables", len(to_draw))
    renderer = DirectRenderer(_PROTOCOL)
    failures = []
    try:
        for record in to_draw:
            try:
                _draw(renderer, run, record, looks)
            except SampleError as error:
                failures.append(f"{record.sample.label}: {error}")
            advance(1)
    finally:
        renderer.release()
    warn_of("Left out, because they cannot be drawn", failures)
    return [record for record in samples if is_drawn(record)]


def _draw(renderer: DirectRenderer, run: StoredRun, record: SampleRecord, looks: Sequence[Look]) -> None:
    shape = run.asset(record).load()
    for look, path in zip(looks, turntable_paths(run, record, looks), strict=True):
        if path.is_file():
            continue
        with renderer.open(shape, look=look) as scene:
            picture = tiled_jpeg(scene.draw(turntable_cameras(scene.radius, GRID**2)), GRID, FRAME_SIZE)
        with writing():
            write_atomically(path, picture)
