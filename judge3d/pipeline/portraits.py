"""The views that show a reader an asset itself: a turntable and a view from below, both lit and as clay."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from PIL.Image import Image

from judge3d.core.cameras import surround_cameras
from judge3d.core.contracts import Renderer
from judge3d.core.geometry import Camera, Shape, Solid, Views
from judge3d.core.protocols import Look
from judge3d.metrics.base import ScoredViews
from judge3d.render.colouring import lost_finish
from judge3d.shapes.heading import squared_up

_TURNTABLE_VIEWS = 8
"""The turntable is the first ring of `surround_cameras`, so that a scored view in that ring is drawn only once."""
_BELOW_ELEVATION = math.radians(-65)


@dataclass(frozen=True)
class Portraits:
    """An asset's frames, in groups that are named as in `Pictures.tiles`. One frame may be in several groups.

    `note` says why the turntable is not lit, if it is not.
    """

    frames: dict[str, list[Image]]
    look: str
    note: str = ""


def draw_portraits(renderer: Renderer, shape: Shape, scored: Mapping[str, ScoredViews]) -> Portraits:
    """Draw the asset from all round, and the worst and best view of each metric in `scored`.

    The frames are not antialiased, so they are to be shown at half their size.
    """
    if isinstance(shape, Views):
        return Portraits(_own_pictures(renderer, shape, scored), "pre-rendered")
    if scored:
        shape = squared_up(shape)
    lost = lost_finish(shape)
    colour_look: Look = "unlit" if lost else "lit"
    frames = _in_look(renderer, shape, colour_look, "", scored) | _in_look(renderer, shape, "clay", "clay_", scored)
    return Portraits(frames, colour_look, f"The asset is drawn unlit, because {lost}." if lost else "")


def _in_look(
    renderer: Renderer, shape: Solid, look: Look, prefix: str, scored: Mapping[str, ScoredViews]
) -> dict[str, list[Image]]:
    with renderer.open(shape, look=look, antialias=False) as scene:
        surround = surround_cameras(scene.radius)
        groups = {f"{prefix}turntable": surround[:_TURNTABLE_VIEWS], f"{prefix}below": [_from_below(surround[0])]}
        for metric, views in scored.items():
            if views.look == look:
                groups[f"{metric}_views"] = [surround[views.worst], surround[views.best]]
        distinct = list(dict.fromkeys(camera for group in groups.values() for camera in group))
        frame_of = dict(zip(distinct, scene.draw(distinct), strict=True))
    return {name: [frame_of[camera] for camera in group] for name, group in groups.items()}


def _from_below(camera: Camera) -> Camera:
    """Return a camera on the same side and at the same distance, which looks steeply up at the asset."""
    x, y, _ = camera.position
    distance = math.hypot(*camera.position)
    shrink = distance * math.cos(_BELOW_ELEVATION) / math.hypot(x, y)
    return Camera((shrink * x, shrink * y, distance * math.sin(_BELOW_ELEVATION)), camera.fov)


def _own_pictures(renderer: Renderer, views: Views, scored: Mapping[str, ScoredViews]) -> dict[str, list[Image]]:
    """Return as many pictures as there are `surround_cameras`, evenly spaced, which are those that metrics score."""
    with renderer.open(views) as scene:
        pictures = list(scene.draw(surround_cameras(scene.radius)[: len(views.images)]))
    chosen = {f"{metric}_views": [pictures[ends.worst], pictures[ends.best]] for metric, ends in scored.items()}
    return {"turntable": pictures, **chosen}
