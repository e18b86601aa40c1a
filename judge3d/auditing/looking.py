"""Looking at each copy beside its baseline, to leave out those that are no fair test. No score has a say in that."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from judge3d.auditing.copies import Copy
from judge3d.core.cameras import surround_cameras
from judge3d.core.contracts import Asset, Progress
from judge3d.core.errors import Failure
from judge3d.core.geometry import Camera, Mesh, Shape
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS, look_fields
from judge3d.core.records import Outcome
from judge3d.core.tiles import tiled_jpeg
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.renderer import DirectRenderer

VERSION = 1
VISIBLE_SHARE = 0.02
"""Damage shows if, in some view, this share of the asset's pixels differ."""
_VISIBLE_LEVELS = 24
_LOSSLESS_SHARE = 0.002
_LOSSLESS_LEVELS = 4
"""A file has kept an asset if hardly any pixel differs by more than this, which is far less than a person sees."""
_VIEWS = (0, 2, 4, 6, 9, 15)
"""Of the surrounding cameras, these are four around the asset, one above it and one below."""
_SIDE_VIEWS = 4
_MARGIN = 1.15
_PICTURE_SIDE = 176
_PROTOCOL = PROTOCOLS["standard"]
"""What a person would see does not depend on the protocol that the metrics use."""


@dataclass(frozen=True)
class _Seen:
    shape: Shape
    cameras: list[Camera]
    frames: list[Image]


def look_at(copies: Sequence[Copy], toolkit: Toolkit, progress: Progress) -> list[Copy]:
    """Return the copies with their pictures. Each is left out or has failed, if it is not to be scored."""
    viewer = _Viewer(toolkit)
    drawn = [index for index, copy in enumerate(copies) if copy.baseline and not copy.left_out]
    try:
        entries = Pass("Looking at the copies", toolkit.cache, progress).cached(
            [copies[index] for index in drawn],
            key=viewer.key,
            compute=lambda copy: asdict(viewer.compared(copy)),
            read=lambda _, entry: entry,
            is_usable=lambda entry: all(map(toolkit.cache.file, entry["evidence"].get("files", {}).values())),
        )
    finally:
        viewer.renderer.release()
    seen = list(copies)
    for index, entry in zip(drawn, entries, strict=True):
        seen[index] = _judged(copies[index], entry)
    return seen


def _judged(copy: Copy, entry: dict[str, Any] | Failure) -> Copy:
    if isinstance(entry, Failure):
        return replace(copy, case=copy.case.failed(Failure(entry.reason)))
    if entry["reason"]:
        return replace(copy, left_out=entry["reason"])
    shares = entry["parts"]
    left_out = ""
    if copy.change.has_strengths and shares["visible"] < VISIBLE_SHARE:
        left_out = "it looks the same as the intact asset"
    if copy.change.name == "another_format" and shares["slight"] > _LOSSLESS_SHARE:
        left_out = "the other format did not keep the asset's look"
    changed_share = None if _is_only_pictured(copy) else shares["visible"]
    return replace(copy, left_out=left_out, changed_share=changed_share, picture=entry["evidence"]["files"]["pair"])


def _is_only_pictured(copy: Copy) -> bool:
    """Return whether comparing pixels would say nothing, since the asset has only moved, or has not changed at all."""
    return copy.change.name in ("prepared", "turned", "scaled", "another_prompt")


class _Viewer:
    """Draws copies and their baselines, lit and from the same cameras."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self.renderer = DirectRenderer(_PROTOCOL, toolkit.direct_renderer.backend, toolkit.direct_renderer.gpu)
        self._baselines: dict[str, Asset] = {}
        self._baseline_seen = lru_cache(maxsize=2)(self._see_baseline)

    def key(self, copy: Copy) -> Key:
        assert copy.case.asset
        drawing = {**self.renderer.fingerprint, **look_fields("lit")}
        return Key.of("measures", VERSION, copy=copy.case.asset.digest, reader=self._toolkit.reader, drawing=drawing)

    def compared(self, copy: Copy) -> Outcome:
        assert copy.case.asset and copy.baseline
        shape = copy.case.asset.load()
        if isinstance(shape, Mesh) and not shape.parts:
            return Outcome(reason="nothing is left of the asset")
        self._baselines[copy.baseline.digest] = copy.baseline
        before = self._baseline_seen(copy.baseline.digest)
        only_pictured = _is_only_pictured(copy)
        with self.renderer.open(shape, look="lit", framed_like=None if only_pictured else before.shape) as scene:
            frames = list(scene.draw(before.cameras[:1] if only_pictured else before.cameras))
        pairs = list(zip(before.frames, frames, strict=False))
        visible = [changed_share(*pair, _VISIBLE_LEVELS) for pair in pairs]
        slight = [changed_share(*pair, _LOSSLESS_LEVELS) for pair in pairs]
        picture = self._toolkit.cache.put_file(_picture(pairs, visible), ".jpg")
        return Outcome(evidence={"files": {"pair": picture}}, parts={"visible": max(visible), "slight": max(slight)})

    def _see_baseline(self, digest: str) -> _Seen:
        shape = self._baselines[digest].load()
        with self.renderer.open(shape, look="lit") as scene:
            surrounding = surround_cameras(_MARGIN * scene.radius)
            cameras = [surrounding[view] for view in _VIEWS]
            return _Seen(shape, cameras, list(scene.draw(cameras)))


def changed_share(before: Image, after: Image, levels: int) -> float:
    """Return the share of the pixels of either frame's subject in which some channel differs by over `levels`."""
    first, second = (np.asarray(frame.reduce(2), dtype=np.int16) for frame in (before, after))
    differs = np.abs(first - second).max(axis=2) > levels
    return float(differs.sum() / max(1, _subject_of(first, second).sum()))


def _subject_of(first: ArrayLike, second: ArrayLike) -> NDArray[np.bool_]:
    """Return where either of two frames is not the background."""
    background = round(255 * _PROTOCOL.background)
    return np.asarray((np.not_equal(first, background) | np.not_equal(second, background)).any(axis=2))


def _picture(pairs: Sequence[tuple[Image, Image]], changed_shares: Sequence[float]) -> bytes:
    """Return the pair of frames in which the change shows best, side by side and cropped alike."""
    subjects = [_subject_of(*map(np.asarray, pair)) for pair in pairs]
    changed_areas = np.array([subject.sum() for subject in subjects]) * (np.array(changed_shares) + 0.01)
    changed_areas[_SIDE_VIEWS:] /= 2  # a view from the side is easier to recognise
    shown = int(changed_areas.argmax())
    rows, columns = np.nonzero(subjects[shown])
    if not len(rows):
        return tiled_jpeg(pairs[shown], 2, _PICTURE_SIDE)
    side = min(FRAME_SIZE, max(_PICTURE_SIDE, round(1.1 * max(np.ptp(rows), np.ptp(columns)))))
    left, top = (int(np.clip((at.min() + at.max() - side) // 2, 0, FRAME_SIZE - side)) for at in (columns, rows))
    return tiled_jpeg([frame.crop((left, top, left + side, top + side)) for frame in pairs[shown]], 2, _PICTURE_SIDE)
