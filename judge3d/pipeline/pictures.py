"""The fifth step of a run: drawing each asset's pictures for the report, and flagging the faults that show in them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TypedDict

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras, caption_cameras, turntable_cameras
from judge3d.core.contracts import Asset, Progress
from judge3d.core.errors import Failure
from judge3d.core.geometry import Camera, Mesh, Shape, Views, moved
from judge3d.core.notices import warn_of
from judge3d.core.protocols import look_fields
from judge3d.core.records import Pictures
from judge3d.core.tiles import encoded, tiled
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.metrics.base import ScoredViews
from judge3d.pipeline.job import Job
from judge3d.pipeline.loading import Case
from judge3d.pipeline.portraits import draw_portraits
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.colouring import lost_finish
from judge3d.shapes.errors import read_error_ply
from judge3d.shapes.health import Welded

VERSION = 2
TILE = 256
COLUMNS = 8
_CLOUD_VIEWS = 4
_CHECKED_CAMERAS = cameras(0, 60.0)
_BLANK_SHARE = 0.0005
_VISIBLE_DIFFERENCE = 4
_FLOATER_SHARE = 0.001


@dataclass(frozen=True)
class Request:
    """An asset to draw, with the further views and point clouds that its metrics asked for."""

    asset: Asset
    views: Sequence[tuple[int, Camera]]
    scored_views: Mapping[str, ScoredViews]
    clouds: Mapping[str, str]
    clouds_up: str


class Drawn(TypedDict):
    """The cache's entry for one asset."""

    flags: list[str]
    pictures: Pictures


def draw_pictures(job: Job, cases: Sequence[Case], progress: Progress) -> list[Case]:
    """Return the cases with their pictures and further flags, if the job wants pictures."""
    cases = list(cases)
    if not job.pictures:
        return cases
    requests = {index: _request(job, case) for index, case in enumerate(cases) if case.in_colour.asset}
    results = PictureMaker(job.toolkit).draw_all(list(requests.values()), progress)
    failures = []
    for index, drawn in zip(requests, results, strict=True):
        case = cases[index]
        if isinstance(drawn, Failure):
            failures.append(f"{case.sample.label}: {drawn.reason}")
        else:
            cases[index] = replace(case, pictures=drawn["pictures"], flags=(*case.flags, *drawn["flags"]))
    warn_of("No pictures", failures)
    for metric in job.metrics:
        outcomes = metric.illustrated([case.subject for case in cases], progress)
        for index, outcome in enumerate(outcomes):
            cases[index] = replace(cases[index], outcomes={**cases[index].outcomes, metric.name: outcome})
    return cases


def _request(job: Job, case: Case) -> Request:
    assert case.asset
    views: list[tuple[int, Camera]] = []
    scored_views = {}
    clouds: dict[str, str] = {}
    clouds_up = case.asset.axis or case.default_up
    for metric in job.metrics:
        extra = metric.extra_pictures(case.outcomes[metric.name].evidence)
        views += extra.views
        if extra.scored_views:
            scored_views[metric.name] = extra.scored_views
        clouds |= extra.clouds
        clouds_up = extra.clouds_up or clouds_up
    return Request(case.asset, views, scored_views, clouds, clouds_up)


class PictureMaker:
    """Draws a thumbnail of each asset, and one contact sheet with all the tiles that its page shows."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._renderer = toolkit.renderer
        self._cache = toolkit.cache
        self._reader = toolkit.reader
        self._look = toolkit.settings.look
        self._background = round(255 * toolkit.protocol.background)
        captioned = caption_cameras(toolkit.caption_views)
        self._captioned_views = [_CHECKED_CAMERAS.index(camera) for camera in captioned]

    def draw_all(self, requests: Sequence[Request], progress: Progress) -> list[Drawn | Failure]:
        drawing = Pass("Drawing pictures", self._cache, progress, lambda: self._renderer.concurrency)
        return drawing.cached(
            requests, key=self._key, compute=self._draw, read=lambda _, drawn: drawn, is_usable=self._has_its_files
        )

    def _key(self, request: Request) -> Key:
        shown: list[object] = [[astuple(camera) for _, camera in request.views], request.clouds, self._captioned_views]
        shown += [self._look, {metric: astuple(views) for metric, views in request.scored_views.items()}]
        if request.clouds:
            shown.append(request.clouds_up)
        drawing = {"renderer": self._renderer.fingerprint, "reader": self._reader, **look_fields("lit", "clay")}
        return Key.of("pictures", VERSION, asset=request.asset.digest, shown=shown, **drawing)

    def _has_its_files(self, drawn: Drawn) -> bool:
        pictures = drawn["pictures"]
        return bool(self._cache.file(pictures["thumbnail"]) and self._cache.file(pictures["sheet"]))

    def _draw(self, request: Request) -> Drawn:
        shape = request.asset.load()
        portraits = draw_portraits(self._renderer, shape, request.scored_views)
        seen_by_models, flags = self._draw_as_models_saw(shape, request)
        frames = portraits.frames | seen_by_models | self._draw_clouds(request)

        distinct = {id(frame): frame for group in frames.values() for frame in group}
        tile_of = {frame_id: tile for tile, frame_id in enumerate(distinct)}
        pictures: Pictures = {
            "thumbnail": self._stored(tiled(frames["turntable"][:1], 1, TILE)),
            "sheet": self._stored(tiled(distinct.values(), COLUMNS, TILE)),
            "columns": COLUMNS,
            "tiles": {name: [tile_of[id(frame)] for frame in group] for name, group in frames.items()},
            "extremes": [{"view": view, "fov": camera.fov} for view, camera in request.views],
            "look": portraits.look,
            "note": portraits.note,
            "scored_views": {metric: [views.worst, views.best] for metric, views in request.scored_views.items()},
        }
        return {"flags": flags, "pictures": pictures}

    def _draw_as_models_saw(self, shape: Shape, request: Request) -> tuple[dict[str, list[Image]], list[str]]:
        """Return the frames that explain quality and alignment, in the run's look, and the flags for what they show."""
        # No model saw an asset that cannot be drawn in the run's look, but its faults are still worth flagging.
        is_drawable = not isinstance(shape, Views) and not (self._look == "lit" and lost_finish(shape))
        with self._renderer.open(shape, look=self._look if is_drawable else "unlit", antialias=False) as scene:
            if isinstance(shape, Views):
                flags = []
                count = min(len(self._captioned_views), len(shape.images))
                captioned = list(scene.draw(_CHECKED_CAMERAS[:count]))
            else:
                checked = list(scene.draw(_CHECKED_CAMERAS))
                flags = self._faults(shape, checked)
                captioned = [checked[view] for view in self._captioned_views]
            extremes = list(scene.draw([camera for _, camera in request.views]))
        return {"captioned": captioned, "extremes": extremes}, flags

    def _stored(self, image: Image) -> str:
        return self._cache.put_file(encoded(image, "JPEG", quality=75), ".jpg")

    def _draw_clouds(self, request: Request) -> dict[str, list[Image]]:
        frames = {}
        for title, name in request.clouds.items():
            path = self._cache.file(name)
            if path:
                cloud = moved(read_error_ply(path.read_bytes()), up=request.clouds_up)
                with self._renderer.open(cloud) as scene:
                    frames[title] = list(scene.draw(turntable_cameras(scene.radius, _CLOUD_VIEWS)))
        return frames

    def _faults(self, shape: Shape, frames: Sequence[Image]) -> list[str]:
        """Return the flags for what shows in frames from all round."""
        is_visible = [255 if abs(level - self._background) > _VISIBLE_DIFFERENCE else 0 for level in range(256)]
        masks = [np.asarray(frame.point(3 * is_visible).convert("L")) > 0 for frame in frames]
        flags = []
        if any(mask.mean() < _BLANK_SHARE for mask in masks):
            flags.append("blank_view")
        if any(mask[[0, -1]].any() or mask[:, [0, -1]].any() for mask in masks):
            flags.append("clipped_view")
        if isinstance(shape, Mesh) and Welded(shape).floater_share() > _FLOATER_SHARE:
            flags.append("floaters")
        return flags
