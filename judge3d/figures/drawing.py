"""Drawing an asset for print: as large as its frame allows, and with a transparent background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from judge3d.core.cameras import camera_towards, world_to_camera
from judge3d.core.geometry import Camera, Floats, Mesh, Points, Shape, Solid, Splats, Views
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS, Look
from judge3d.render.colouring import lost_finish
from judge3d.render.framing import Framing, framing_of
from judge3d.render.renderer import DirectRenderer

_PROTOCOL = PROTOCOLS["standard"]
"""The t3bench protocol drops material colours and back faces. That serves its scores, and would mislead a reader."""
_MARGIN = 1.06
_MARGIN_FOR_SPRITES = 1.1
_MOST_ROOM_FOR_OUTLIERS = 1.4
_DISTANCE = 1.5
"""The camera is this much further away than a turntable's, which makes its perspective calmer."""
_FAINTEST_SPLAT = 0.1
_CLAY_TONES = 3 * [round(240 * (level / 255) ** 1.35) for level in range(256)] + list(range(256))
"""Clay is made for a grey background. On paper it needs deeper shadows. This table leaves its opacity as it is."""


@dataclass(frozen=True)
class Viewpoint:
    """A direction in degrees. The azimuth runs anticlockwise, seen from above, from the side that glTF calls front."""

    azimuth: float
    elevation: float

    def camera(self, radius: float) -> Camera:
        azimuth, elevation = math.radians(self.azimuth), math.radians(self.elevation)
        direction = math.sin(azimuth), -math.cos(azimuth), math.tan(elevation)
        return camera_towards(direction, _DISTANCE * radius)


@dataclass(frozen=True)
class Drawing:
    """An asset's RGBA frames, viewpoint by viewpoint and then look by look. A frame is None if it cannot be drawn.

    Attributes:
        is_unlit: Whether the asset was drawn in its plain colours where it was to be lit.
        is_cut: Whether a part that is far from the rest runs out of a frame.
        is_pre_rendered: Whether the frames are the method's own pictures.
    """

    frames: list[Image.Image | None]
    is_unlit: bool = False
    is_cut: bool = False
    is_pre_rendered: bool = False


class Camerawork:
    """Draws each frame on black and on white. The difference is its exact opacity, for glass and splats as well."""

    def __init__(self, backend: str = "auto") -> None:
        # Under this protocol a shape is centred on the mean of its vertices, by which `_anchor` places the view.
        self._on_black = DirectRenderer(replace(_PROTOCOL, centre="vertices", background=0.0), backend)
        self._on_white = DirectRenderer(replace(self._on_black.protocol, background=1.0), self._on_black.backend)

    def release(self) -> None:
        self._on_black.release()
        self._on_white.release()

    def draw(self, shape: Shape, looks: Sequence[Look], viewpoints: Sequence[Viewpoint]) -> Drawing:
        """Raise Unscorable if the shape cannot be drawn."""
        if isinstance(shape, Views):
            return _own_pictures(shape, looks, viewpoints)
        is_unlit = "lit" in looks and lost_finish(shape) is not None
        framing = framing_of(shape, _PROTOCOL)
        body, outliers = _body_and_outliers(shape, framing)
        cameras = [viewpoint.camera(framing.radius) for viewpoint in viewpoints]
        aims, slope = _fitted(body, cameras)
        # Floaters are part of the result, so they are shown unless that would shrink the asset much.
        wider_aims, wider_slope = _fitted(np.concatenate([body, outliers]), cameras)
        if wider_slope <= _MOST_ROOM_FOR_OUTLIERS * slope:
            aims, slope = wider_aims, wider_slope
        slope *= _MARGIN if isinstance(shape, Mesh) else _MARGIN_FOR_SPRITES
        frames: list[Image.Image | None] = []
        is_cut = False
        for aim, camera in zip(aims, cameras, strict=True):
            zoomed = Camera(camera.position, max(2 * math.degrees(math.atan(slope)), 1))
            is_cut |= bool((np.abs(_projected(outliers - aim, camera)) > slope).any())
            for look in looks:
                drawn_look = "unlit" if is_unlit and look == "lit" else look
                frames.append(self._frame(shape, drawn_look, _anchor(framing, aim), zoomed))
        return Drawing(frames, is_unlit, is_cut and bool(framing.flags))

    def _frame(self, shape: Solid, look: Look, anchor: Points, camera: Camera) -> Image.Image:
        frames: list[Image.Image] = []
        for renderer in (self._on_black, self._on_white):
            with renderer.open(shape, look=look, framed_like=anchor) as scene:
                frames += scene.draw([camera])
        frame = with_opacity(*frames)
        return frame.point(_CLAY_TONES) if look == "clay" else frame


def with_opacity(on_black: Image.Image, on_white: Image.Image) -> Image.Image:
    """Return the RGBA picture that gives these two on black and on white. Its edges hold no trace of a background."""
    black, white = np.asarray(on_black, "f4"), np.asarray(on_white, "f4")
    alpha = (255 - (white - black).mean(axis=2, keepdims=True)).round().clip(0, 255)
    colours = (black * 255 / np.maximum(alpha, 1)).round().clip(0, 255)
    picture = np.concatenate([colours, alpha], axis=2).astype(np.uint8)
    return Image.fromarray(_with_colours_spread(picture))


def _with_colours_spread(picture: np.ndarray) -> np.ndarray:
    """Give each clear pixel the nearest colour. A PDF viewer scales colours and opacity apart, and would add a rim."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(picture[..., 3] == 0, return_distances=False, return_indices=True)
    return np.concatenate([picture[nearest[0], nearest[1], :3], picture[..., 3:]], axis=2)


def _own_pictures(views: Views, looks: Sequence[Look], viewpoints: Sequence[Viewpoint]) -> Drawing:
    pictures = [ImageOps.pad(view, (FRAME_SIZE, FRAME_SIZE)) for view in views.evenly_spaced(len(viewpoints))]
    frames = [picture if look in ("lit", "unlit") else None for picture in pictures for look in looks]
    return Drawing(frames, is_pre_rendered=True)


def _body_and_outliers(shape: Solid, framing: Framing) -> tuple[Floats, Floats]:
    """Return the (n, 3) framed positions that the framing holds, and those of its specks, spikes and ground."""
    if isinstance(shape, Mesh):
        positions = np.concatenate([part.vertices[np.unique(part.faces)] for part in shape.parts])
    elif isinstance(shape, Splats):
        opacities = shape.colours[:, 3]
        positions = shape.positions[opacities >= _FAINTEST_SPLAT * opacities.max()]
    else:
        positions = shape.positions
    framed = (positions - framing.centre) / framing.size
    distances = np.linalg.norm(framed, axis=1)
    is_inside = distances <= max(1.001 * framing.radius, distances.min())
    return framed[is_inside], framed[~is_inside]


def _projected(positions: Floats, camera: Camera) -> Floats:
    """Return the (n, 2) slopes to the right and upward at which a camera sees (n, 3) positions."""
    view = world_to_camera(camera)
    seen = positions @ view[:3, :3].T + view[:3, 3]
    return np.asarray(seen[:, :2] / np.maximum(-seen[:, 2:], 1e-9))


def _fitted(positions: Floats, cameras: Sequence[Camera]) -> tuple[list[Floats], float]:
    """Return where each camera must look, and the one slope to the frame's edge at which they all hold everything."""
    aims = [_aim(positions, camera) for camera in cameras]
    slopes = [np.abs(_projected(positions - aim, camera)).max() for aim, camera in zip(aims, cameras, strict=True)]
    return aims, float(max(slopes))


def _aim(positions: Floats, camera: Camera) -> Floats:
    """Return the (3,) point at which a camera must look to have the positions in the middle of its frame."""
    slopes = _projected(positions, camera)
    middle = (slopes.min(axis=0) + slopes.max(axis=0)) / 2
    return np.asarray(math.hypot(*camera.position) * middle @ world_to_camera(camera)[:2, :3])


def _anchor(framing: Framing, aim: Floats) -> Points:
    """Return two points whose framing has the same size as this one, and its centre at `aim`."""
    centre = framing.centre + framing.size * aim
    return Points(np.array([centre - framing.size, centre + framing.size]))
