"""Searching for the view of an asset that is most like a picture, whose camera is not known.

The picture is embedded at eight turns, so one frame from each of 18 directions tries 144 cameras. The best of them is
then moved in ever smaller steps. The directions are the same whichever axis of the asset is up.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import camera_towards, world_to_camera
from judge3d.core.contracts import ImageEmbedder, Renderer, Scene
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import UPRIGHT, Floats, Solid, Views, moved
from judge3d.core.protocols import Look
from judge3d.core.tiles import GREY, cropped_to_subject
from judge3d.metrics.picture_match.subjects import Cutout
from judge3d.metrics.surround.views import NOTHING_VISIBLE, as_scored

ROLLS = tuple(range(0, 360, 45))
"""The picture is turned anticlockwise by each of these angles."""
DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=3) if sum(map(abs, step)) in (1, 2)]
_Camera = tuple[int, int]
"""This holds an index of DIRECTIONS and one of ROLLS."""
_SHORTLISTED = 2
_STEPS = (18.0, 8.0)
_FROM_ABOVE_COST = 0.03
"""Few pictures are taken from straight above, so an axis that points at the camera loses this much of its cosine."""


@dataclass(frozen=True)
class BestView:
    """What a search found.

    Attributes:
        cosine: The cosine between the best view and the picture.
        mean_cosine: The mean over all directions of each one's best cosine.
        cutout: Which of the picture's cutouts the asset is most like.
        by_up: For each axis of the shape, the best cosine among the cameras to which that axis is up.
        side: The unit vector from the shape towards the likeliest camera, or None for a method's own pictures.
    """

    frame: Image
    cosine: float
    mean_cosine: float
    cutout: int
    flags: tuple[str, ...]
    by_up: dict[str, float]
    side: list[float] | None = None


def embedded(model: ImageEmbedder, images: Sequence[Image]) -> Floats:
    vectors = model.embed_images(images)
    if not np.isfinite(vectors).all():
        raise Unscorable("the model returned NaN or infinity; try --dtype float32")
    return vectors


def best_picture(views: Views, targets: Floats, model: ImageEmbedder) -> BestView:
    """Choose among a method's own pictures. `targets` are the input's (cutouts, ROLLS, width) vectors."""
    frames = [as_scored(picture) for picture in views.evenly_spaced(min(len(DIRECTIONS), len(views.images)))]
    cutout, cosines = _cosines(embedded(model, frames), targets)
    best_by_view = cosines.max(axis=1)
    frame = frames[best_by_view.argmax()]
    flags = _with_blankness(views.flags, frames)
    return BestView(frame, float(best_by_view.max()), float(best_by_view.mean()), cutout, flags, {})


def best_view(shape: Solid, targets: Floats, model: ImageEmbedder, renderer: Renderer, look: Look) -> BestView:
    """Search all round a shape. `targets` are the input's (cutouts, ROLLS, width) vectors."""
    with renderer.open(shape, look=look) as scene:
        cameras = [camera_towards(direction, scene.radius) for direction in DIRECTIONS]
        frames = [cropped_to_subject(frame) for frame in scene.draw(cameras)]
        flags = _with_blankness(scene.flags, frames)
    cutout, cosines = _cosines(embedded(model, frames), targets)
    axes = np.array([[_picture_axes(world_to_camera(camera)[:3, :3], roll) for roll in ROLLS] for camera in cameras])

    # A model hardly tells upside down from sideways, so the likeliest cameras are tried again with the picture upright.
    by_up = {name: _best_among(cosines, _has_up(axes, rotation[2])) for name, rotation in UPRIGHT.items()}
    likeliest = _best_among(cosines, np.ones(cosines.shape, bool))
    shortlist = list(dict.fromkeys(itertools.chain(likeliest, *by_up.values())))
    turned_back = [Cutout(frames[view], GREY).turned(-ROLLS[roll]) for view, roll in shortlist]
    upright = dict(zip(shortlist, (embedded(model, turned_back) @ targets[cutout, 0]).tolist(), strict=True))

    right, up, towards_camera = axes[max(upright, key=upright.__getitem__)]
    # The shape is turned, and not the frames, so that the light falls from above as it does in most pictures.
    with renderer.open(moved(shape, up=np.array([right, -towards_camera, up])), look=look) as scene:
        frame, cosine = _refined(scene, targets[cutout, 0], model)
    best_by_up = {name: _best_with_up(upright, axes, UPRIGHT[name][2]) for name in UPRIGHT}
    side = towards_camera.round(3).tolist()
    return BestView(frame, cosine, float(cosines.max(axis=1).mean()), cutout, flags, best_by_up, side)


def _cosines(views: Floats, targets: Floats) -> tuple[int, Floats]:
    """Return the cutout that the (n, width) views are most like, and their (n, ROLLS) cosines with it."""
    cosines = np.einsum("vw,crw->cvr", views, targets)
    cutout = int(cosines.max(axis=(1, 2)).argmax())
    return cutout, cosines[cutout]


def _with_blankness(flags: Sequence[str], frames: Sequence[Image]) -> tuple[str, ...]:
    if all(frame.getcolors(maxcolors=1) for frame in frames):
        return (*flags, NOTHING_VISIBLE)
    return tuple(flags)


def _picture_axes(camera_axes: Floats, roll: float) -> Floats:
    """Return the picture's right, up and towards-the-camera as rows, if it fits a frame once it is turned by `roll`."""
    right, up, towards_camera = camera_axes
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    return np.array([cos * right + sin * up, cos * up - sin * right, towards_camera])


def _has_up(axes: Floats, up: Sequence[int]) -> np.ndarray:
    """Return which cameras are level if this direction is up, and look from the side or from above."""
    sideways, upwards, towards_camera = np.moveaxis(axes @ up, -1, 0)
    return np.asarray((np.abs(sideways) < 0.4) & (upwards > -0.1) & (towards_camera > -0.1))


def _best_among(cosines: Floats, allowed: np.ndarray) -> list[_Camera]:
    cameras = [(view, roll) for view, roll in np.argwhere(allowed).tolist()]
    return sorted(cameras, key=lambda camera: -cosines[camera])[:_SHORTLISTED]


def _best_with_up(cosines: Mapping[_Camera, float], axes: Floats, up: Sequence[int]) -> float:
    is_from_above = axes[..., 2, :] @ up > 0.9
    fitting = [camera for camera in cosines if _has_up(axes[camera], up)]
    return max(cosines[camera] - _FROM_ABOVE_COST * float(is_from_above[camera]) for camera in fitting)


def _refined(scene: Scene, target: Floats, model: ImageEmbedder) -> tuple[Image, float]:
    """Return the best frame near the front view, and its cosine. A pose is (azimuth, elevation, roll) in degrees."""
    tried: dict[tuple[float, ...], tuple[Image, float]] = {}

    def cosines_at(poses: Floats) -> Floats:
        keys = [tuple(pose) for pose in poses.round(1).tolist()]
        new = [key for key in dict.fromkeys(keys) if key not in tried]
        if new:
            frames = _frames_at(scene, new)
            tried.update(zip(new, zip(frames, (embedded(model, frames) @ target).tolist(), strict=True), strict=True))
        return np.array([tried[key][1] for key in keys])

    pose = np.zeros(3)
    for step in _STEPS:
        cosines = cosines_at(pose + step * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]))
        here, ahead, behind = cosines[0], cosines[1:4], cosines[4:]
        # Along each angle, this is the top of the parabola through three cosines, or else a whole step uphill.
        bend = np.maximum(2 * here - ahead - behind, 1e-6)
        cosines_at((pose + step * np.clip((ahead - behind) / (2 * bend), -1, 1))[None])
        pose = np.array(max(tried, key=lambda key: tried[key][1]))
    return max(tried.values(), key=lambda found: found[1])


def _frames_at(scene: Scene, poses: Sequence[tuple[float, ...]]) -> list[Image]:
    cameras = []
    for azimuth, elevation, _ in np.radians(poses):
        across = math.cos(elevation)
        direction = (across * math.sin(azimuth), -across * math.cos(azimuth), math.sin(elevation))
        cameras.append(camera_towards(direction, scene.radius))
    return [Cutout(frame, GREY).turned(roll) for frame, (_, _, roll) in zip(scene.draw(cameras), poses, strict=True)]
