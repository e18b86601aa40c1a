"""The pictures that raters see. An asset's turntable is one JPEG of 6 x 6 frames, which is kept in the run folder."""

from collections.abc import Sequence
from pathlib import Path

from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Progress
from judge3d.core.digests import digest_json
from judge3d.core.errors import SampleError
from judge3d.core.notices import warn_of
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS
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


def turntable_path(run: StoredRun, record: SampleRecord) -> Path:
    """Return the path of a sample's turntable. Its name comes from the asset's contents, and so hides the method."""
    digest = digest_json([_VERSION, _PROTOCOL.version, record.digest])
    return run.root / "turntables" / f"{digest[:32]}.jpg"


def with_turntables(run: StoredRun, samples: Sequence[SampleRecord], progress: Progress) -> list[SampleRecord]:
    """Draw the turntables that do not exist yet, and return the samples that then have one."""
    to_draw = [record for record in samples if not turntable_path(run, record).is_file()]
    advance = progress("Drawing turntables", len(to_draw))
    renderer = DirectRenderer(_PROTOCOL)
    failures = []
    try:
        for record in to_draw:
            try:
                with renderer.open(run.asset(record).load()) as scene:
                    cameras = turntable_cameras(scene.radius, GRID**2)
                    picture = tiled_jpeg(scene.draw(cameras), GRID, FRAME_SIZE)
                with writing():
                    write_atomically(turntable_path(run, record), picture)
            except SampleError as error:
                failures.append(f"{record.sample.label}: {error}")
            advance(1)
    finally:
        renderer.release()
    warn_of("Left out, because they cannot be drawn", failures)
    return [record for record in samples if turntable_path(run, record).is_file()]
