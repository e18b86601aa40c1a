"""The pictures of an asset that the heads score."""

from collections.abc import Sequence
from functools import partial

from PIL import Image

from judge3d.core.cameras import surround_cameras
from judge3d.core.contracts import Renderer
from judge3d.core.geometry import Shape, Views
from judge3d.core.protocols import Look
from judge3d.core.tiles import cropped_to_subject, on_grey
from judge3d.metrics.embeddings import Frames, ViewSet
from judge3d.shapes.heading import squared_up

NOTHING_VISIBLE = "nothing_visible"
_COUNT = len(surround_cameras(1))
_ORDER = (0, 4, 9, 15, 2, 6, 11, 13, 1, 5, 8, 14, 3, 7, 10, 12)
"""With fewer views, the first of these cameras are kept. They see the asset from around, above and below."""


def surround_views(look: Look, count: int = _COUNT) -> ViewSet:
    return ViewSet(f"surround/{count}", look, partial(_draw, count=count))


def by_camera(view_points: Sequence[float]) -> list[float | None]:
    """Return the points of the drawn views in the places of their cameras, with None for the views left out."""
    drawn = dict(zip(_kept(len(view_points)), view_points, strict=True))
    return [drawn.get(camera) for camera in range(_COUNT)]


def _kept(count: int) -> list[int]:
    return sorted(_ORDER[:count])


def _draw(renderer: Renderer, shape: Shape, look: Look, count: int) -> Frames:
    if isinstance(shape, Views):
        pictures = [as_scored(picture) for picture in shape.evenly_spaced(min(_COUNT, len(shape.images)))]
        flags = shape.flags
    else:
        # Squaring up means that the way a file happens to face does not change the views.
        with renderer.open(squared_up(shape), look=look) as scene:
            cameras = surround_cameras(scene.radius)
            frames = scene.draw([cameras[index] for index in _kept(count)])
            pictures = [cropped_to_subject(frame) for frame in frames]
        flags = scene.flags
    if all(picture.getcolors(maxcolors=1) for picture in pictures):
        flags = (*flags, NOTHING_VISIBLE)
    return Frames(pictures, flags)


def as_scored(picture: Image.Image) -> Image.Image:
    """Return a method's own picture on the renderer's grey where it is transparent, and cropped as a frame is."""
    return cropped_to_subject(on_grey(picture))
