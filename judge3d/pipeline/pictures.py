"""An asset's pictures for the report, and the faults that show in them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras, caption_cameras, turntable_cameras
from judge3d.core.contracts import Asset, Progress, Renderer
from judge3d.core.errors import SampleError
from judge3d.core.geometry import Camera, Mesh, Points, Shape, Views, moved
from judge3d.core.tiles import encoded, tiled
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out
from judge3d.shapes.errors import read_error_ply
from judge3d.shapes.health import Welded

VERSION = 1
TILE, COLUMNS = 256, 8
_TURNTABLE, _ERROR_VIEWS, _THUMBNAIL_VIEW = 16, 4, 2
_CHECKED = cameras(0, 60.0)
_BLANK_SHARE = 0.0005
_VISIBLE = 4
_FLOATER_SHARE = 0.001


@dataclass(frozen=True)
class Sitting:
    """An asset, with the evidence of its metrics, which says what else there is to show."""

    asset: Asset
    evidence: Mapping[str, Mapping[str, Any]]
    up: str
    """The axis of its file that is drawn upward."""


class Inspector:
    """Each result has `flags` and `pictures`: a `thumbnail`, a `sheet` of tiles, and which `tiles` show what."""

    def __init__(self, renderer: Renderer, cache: Cache, *, background: float, caption_views: int, reader: str) -> None:
        self._renderer, self._cache, self._reader = renderer, cache, reader
        self._background = round(255 * background)
        self._captioned = [_CHECKED.index(camera) for camera in caption_cameras(caption_views)]

    def inspect(self, sittings: Sequence[Sitting], progress: Progress) -> list[dict[str, Any] | str]:
        """A text is the reason why an asset could not be drawn."""
        keys = [self._key(sitting) for sitting in sittings]
        known = [self._cached(key) for key in keys]

        def inspected(place: int) -> dict[str, Any] | str:
            try:
                if (found := known[place] or self._cached(keys[place])) is None:
                    self._cache.put(keys[place], found := self._drawn(sittings[place]))
            except SampleError as error:
                return str(error)
            return found

        claims = [None if found else key for found, key in zip(known, keys, strict=True)]
        advance = progress("Drawing pictures", sum(map(bool, claims)))
        places = range(len(sittings))
        return share_out(self._cache, inspected, places, claims, lambda: self._renderer.concurrency, advance=advance)

    def _key(self, sitting: Sitting) -> Key:
        shown: list[object] = [
            [astuple(camera) for _, camera in _extremes(sitting)],
            _error_files(sitting),
            self._captioned,
        ]
        shown += [_errors_up(sitting)] if _error_files(sitting) else []
        drawn = {"renderer": self._renderer.fingerprint, "reader": self._reader}
        return Key.of("pictures", VERSION, asset=sitting.asset.digest, shown=shown, **drawn)

    def _cached(self, key: Key) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self._cache.get(key)
        whole = found and all(self._cache.file(found["pictures"][name]) for name in ("thumbnail", "sheet"))
        return found if whole else None

    def _drawn(self, sitting: Sitting) -> dict[str, Any]:
        shape, extremes = sitting.asset.load(), _extremes(sitting)
        with self._renderer.open(shape) as scene:
            sets = {"turntable": list(scene.draw(turntable_cameras(scene.radius, _TURNTABLE)))}
            if isinstance(shape, Views):
                flags, sets["captioned"] = (
                    [],
                    list(scene.draw(_CHECKED[: min(len(self._captioned), len(shape.images))])),
                )
            else:
                checked = list(scene.draw(_CHECKED))
                flags, sets["captioned"] = self._faults(shape, checked), [checked[view] for view in self._captioned]
            sets["extremes"] = list(scene.draw([camera for _, camera in extremes]))
        sets |= self._errors(sitting)
        tiles: dict[str, list[int]] = {}
        for name, frames in sets.items():
            start = sum(map(len, tiles.values()))
            tiles[name] = list(range(start, start + len(frames)))
        sheet = tiled((frame for frames in sets.values() for frame in frames), COLUMNS, TILE)
        images = {"thumbnail": tiled([sets["turntable"][_THUMBNAIL_VIEW]], 1, TILE), "sheet": sheet}
        files = {name: self._cache.put_file(encoded(own, "JPEG", quality=75), ".jpg") for name, own in images.items()}
        shown = [{"view": view, "fov": camera.fov} for view, camera in extremes]
        return {"flags": flags, "pictures": {**files, "columns": COLUMNS, "tiles": tiles, "extremes": shown}}

    def _errors(self, sitting: Sitting) -> dict[str, list[Image]]:
        clouds: dict[str, Points] = {}
        for side, name in _error_files(sitting).items():
            if path := self._cache.file(name):
                clouds[side] = moved(read_error_ply(path.read_bytes()), up=_errors_up(sitting))
        sets = {}
        for side, cloud in clouds.items():
            with self._renderer.open(cloud) as scene:
                sets[side] = list(scene.draw(turntable_cameras(scene.radius, _ERROR_VIEWS)))
        return sets

    def _faults(self, shape: Shape, frames: Sequence[Image]) -> list[str]:
        covered = [np.abs(np.asarray(frame, np.int16) - self._background).max(axis=2) > _VISIBLE for frame in frames]
        faults = {
            "blank_view": any(own.mean() < _BLANK_SHARE for own in covered),
            "clipped_view": any(own[[0, -1]].any() or own[:, [0, -1]].any() for own in covered),
            "floaters": isinstance(shape, Mesh) and Welded(shape).floater_share() > _FLOATER_SHARE,
        }
        return [flag for flag, found in faults.items() if found]


def _error_files(sitting: Sitting) -> Mapping[str, str]:
    return dict(sitting.evidence.get("chamfer_l1", {}).get("files", {}))


def _errors_up(sitting: Sitting) -> str:
    """They are in the coordinates of the reference's file, which are the asset's unless the two were turned apart."""
    return str(sitting.evidence["chamfer_l1"]["reference_up"] or sitting.up)


def _extremes(sitting: Sitting) -> list[tuple[int, Camera]]:
    """Of the views that were scored, the best and the worst after smoothing, each at its best focal length."""
    quality = sitting.evidence.get("quality", {})
    if "frame_scores" not in quality:
        return []
    table = np.array(quality["frame_scores"], float)
    smoothed = np.where(np.isnan(table).all(axis=1), np.nan, quality["smoothed"])
    views = int(np.nanargmax(smoothed)), int(np.nanargmin(smoothed))
    return [(view, cameras(quality["level"], quality["fov"][np.nanargmax(table[view])])[view]) for view in views]
