"""The renderer that metrics see: it frames and colours a shape, and has OpenGL or Embree draw it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from PIL import Image, ImageOps

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Mesh, Points, Shape, Views, moved
from judge3d.core.protocols import FRAME_SIZE, RenderProtocol
from judge3d.render.colouring import Look, coloured, with_trimesh_colours_mended
from judge3d.render.framing import framing_of
from judge3d.render.opengl import OpenGL
from judge3d.render.raycast import Embree
from judge3d.render.sprites import Sprites, as_normals, from_points, from_splats

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scene:
    draw: Callable[[Sequence[Camera]], Iterator[Image.Image]]
    flags: tuple[str, ...]
    radius: float = 1.0


class DirectRenderer:
    concurrency = 1

    def __init__(self, protocol: RenderProtocol, backend: str = "auto") -> None:
        self.protocol, self._wanted = protocol, backend
        self.why_no_opengl = ""

    @property
    def fingerprint(self) -> Fingerprint:
        return {"protocol": f"{self.protocol.name}/{self.protocol.version}", "renderer": self._backend.name}

    @property
    def backend(self) -> str:
        return self._backend.name.partition("/")[0]

    @property
    def driver(self) -> str:
        return self._backend.driver

    def check(self) -> None:
        self.prepare()

    def prepare(self) -> None:
        _ = self.driver

    def set_aside(self) -> None:
        """An idle context holds little."""

    def release(self) -> None:
        if "_backend" in self.__dict__:
            self._backend.release()

    @contextmanager
    def open(self, shape: Shape, *, normals: bool = False, framed_like: Shape | None = None) -> Iterator[Scene]:
        if isinstance(shape, Views):
            if normals:
                raise Unscorable("pre-rendered views have no surface normals, so this does not apply")
            yield Scene(partial(self._spread, shape), shape.flags)
            return
        drawn: Mesh | Sprites
        look: Look = "unlit"
        try:
            framing = framing_of(shape if isinstance(framed_like, Views | None) else framed_like, self.protocol)
            shape = moved(shape, centre=framing.centre, size=framing.size)
            if self.protocol.mends_trimesh_colours:
                shape = with_trimesh_colours_mended(shape)
            if isinstance(shape, Mesh):
                drawn, look = coloured(shape, self.protocol)
            else:
                drawn = from_points(shape, self.protocol) if isinstance(shape, Points) else from_splats(shape)
                drawn = as_normals(drawn) if normals else drawn
        except (ArithmeticError, LookupError, MemoryError, ValueError) as error:  # sizes at the ends of a float's range
            raise Unscorable(f"the asset cannot be framed ({type(error).__name__}: {brief(error)})") from error
        flags = (*drawn.flags, *framing.flags)
        with self._backend.open(drawn, "normals" if normals else look) as draw:
            yield Scene(lambda cameras: map(draw, map(framing.adjusted, cameras)), flags, framing.radius)

    def _spread(self, views: Views, cameras: Sequence[Camera]) -> Iterator[Image.Image]:
        """As many of a method's own pictures as there are cameras, evenly through them, on our background."""
        backdrop = Image.new("RGBA", (FRAME_SIZE, FRAME_SIZE), (round(255 * self.protocol.background),) * 3)
        for index in range(len(cameras)):
            picture = views.images[index * len(views.images) // len(cameras)]
            yield Image.alpha_composite(backdrop, ImageOps.pad(picture, backdrop.size)).convert("RGB")

    @cached_property
    def _backend(self) -> OpenGL | Embree:
        opengl, embree = OpenGL(self.protocol), Embree(self.protocol)
        if self._wanted != "auto":
            return opengl if self._wanted == "opengl" else embree
        try:
            _ = opengl.driver
        except RunError as without:
            try:
                _ = embree.driver
            except RunError:
                raise without from None
            self.why_no_opengl = str(without)
            log.warning("There is no OpenGL, so Embree draws the frames, more slowly. `judge3d doctor` says more.")
            return embree
        return opengl
