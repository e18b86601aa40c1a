"""The renderer that metrics use. It frames and colours a shape, and has OpenGL or Embree draw it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from PIL import Image, ImageOps

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Mesh, Points, Shape, Solid, Views, moved
from judge3d.core.protocols import FRAME_SIZE, Look, RenderProtocol
from judge3d.render.colouring import Shading, in_look
from judge3d.render.framing import framing_of
from judge3d.render.opengl import OpenGL
from judge3d.render.raycast import Embree
from judge3d.render.sprites import Sprites, from_points, from_splats
from judge3d.shapes.trimesh_colours import with_trimesh_colours_mended

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scene:
    """A shape that is ready to draw.

    Attributes:
        draw: A function that yields one RGB frame for each camera, drawing each frame only when it is needed.
        flags: Short notes on how the shape was read, coloured and framed.
        radius: The shape, without its specks, spikes and ground, lies within this distance of the origin.
    """

    draw: Callable[[Sequence[Camera]], Iterator[Image.Image]]
    flags: tuple[str, ...]
    radius: float = 1.0


class DirectRenderer:
    """A renderer that draws in this process, on one thread.

    `backend` is "opengl", "embree" or "auto". "auto" chooses OpenGL if it starts. Otherwise it chooses Embree, and
    keeps the text of OpenGL's error in `why_no_opengl`. `gpu` is CUDA's number for the GPU on which OpenGL draws.
    """

    concurrency = 1

    def __init__(self, protocol: RenderProtocol, backend: str = "auto", gpu: int | None = None) -> None:
        self.protocol = protocol
        self.gpu = gpu
        self._requested_backend = backend
        self.why_no_opengl = ""

    @property
    def fingerprint(self) -> Fingerprint:
        """Return the names and versions of the protocol and the backend, which together decide the frames."""
        return {"protocol": f"{self.protocol.name}/{self.protocol.version}", "renderer": self._backend.name}

    @property
    def backend(self) -> str:
        """Return the backend in use, which is "opengl" or "embree"."""
        return self._backend.name.partition("/")[0]

    @property
    def driver(self) -> str:
        """Return a description of the backend's driver, or raise RunError if the backend cannot start."""
        return self._backend.driver

    def check(self) -> None:
        """Raise RunError if the backend cannot start."""
        self.prepare()

    def prepare(self) -> None:
        """Start the backend, or raise RunError with the remedy."""
        _ = self.driver

    def set_aside(self) -> None:
        """Do nothing, because an idle OpenGL context holds little memory."""

    def release(self) -> None:
        """Release the backend, if one has been chosen."""
        if "_backend" in self.__dict__:
            self._backend.release()

    @contextmanager
    def open(
        self, shape: Shape, *, look: Look = "unlit", framed_like: Shape | None = None, antialias: bool = True
    ) -> Iterator[Scene]:
        """Frame and colour the shape, and yield a scene that draws it. Raise Unscorable if it cannot be drawn.

        With `framed_like`, the shape gets the centre and size that would frame that other shape, so that the frames of
        the two can be compared. Pre-rendered views are shown as they are, both as `unlit` and as `lit`.

        Frames that will be shrunk to half their size need no `antialias`, which is most of the cost of drawing a mesh.
        """
        if isinstance(shape, Views):
            if look in ("clay", "normal"):
                raise Unscorable("pre-rendered views have no surface normals, so this does not apply")
            yield Scene(partial(self._pre_rendered_frames, shape), shape.flags)
            return
        shape_to_frame = shape if framed_like is None or isinstance(framed_like, Views) else framed_like
        try:
            framing = framing_of(shape_to_frame, self.protocol)
            shape = moved(shape, centre=framing.centre, size=framing.size)
            drawable, shading = self._drawable(shape, look)
        except (ArithmeticError, LookupError, MemoryError, ValueError) as error:
            # These come from coordinates that are near the ends of a float's range.
            raise Unscorable(f"the asset cannot be framed ({type(error).__name__}: {brief(error)})") from error

        with self._backend.open(drawable, shading, antialias=antialias) as draw_frame:

            def draw(cameras: Sequence[Camera]) -> Iterator[Image.Image]:
                return map(draw_frame, map(framing.adjusted, cameras))

            yield Scene(draw, (*drawable.flags, *framing.flags), framing.radius)

    def _drawable(self, shape: Solid, look: Look) -> tuple[Mesh | Sprites, Shading]:
        """Return the shape in the protocol's colours and in a form that a backend draws, with its shading."""
        if self.protocol.mends_trimesh_colours:
            shape = with_trimesh_colours_mended(shape)
        if isinstance(shape, Mesh):
            return in_look(shape, self.protocol, look)
        sprites = from_points(shape, self.protocol, look) if isinstance(shape, Points) else from_splats(shape, look)
        return sprites, "unlit"

    def _pre_rendered_frames(self, views: Views, cameras: Sequence[Camera]) -> Iterator[Image.Image]:
        """Yield one picture for each camera, spaced evenly through the views, on the protocol's background."""
        grey = round(255 * self.protocol.background)
        background = Image.new("RGBA", (FRAME_SIZE, FRAME_SIZE), (grey, grey, grey))
        for picture in views.evenly_spaced(len(cameras)):
            yield Image.alpha_composite(background, ImageOps.pad(picture, background.size)).convert("RGB")

    @cached_property
    def _backend(self) -> OpenGL | Embree:
        opengl = OpenGL(self.protocol, self.gpu)
        embree = Embree(self.protocol)
        if self._requested_backend == "opengl":
            return opengl
        if self._requested_backend != "auto":
            return embree
        try:
            _ = opengl.driver
        except RunError as opengl_error:
            try:
                _ = embree.driver
            except RunError:
                raise opengl_error from None
            self.why_no_opengl = str(opengl_error)
            log.warning(
                "OpenGL cannot start, so Embree draws the frames, which is slower. "
                "Run `judge3d doctor` to see how to get OpenGL."
            )
            return embree
        return opengl
