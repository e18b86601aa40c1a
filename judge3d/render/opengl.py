"""The headless OpenGL backend. It keeps one context for a whole run, and uploads each asset once."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

import moderngl
from PIL import Image

from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Mesh
from judge3d.core.protocols import RenderProtocol
from judge3d.render.colouring import Shading
from judge3d.render.opengl_meshes import Canvas, MeshScene
from judge3d.render.opengl_sprites import SpriteScene
from judge3d.render.sprites import Sprites

REMEDY = (
    "On Debian or Ubuntu: apt-get install libegl1 libgl1 libgl1-mesa-dri. "
    "On Fedora: dnf install mesa-libEGL mesa-libGL mesa-dri-drivers. "
    "Without root: conda install -c conda-forge mesalib libegl libgl. No GPU or screen is needed."
)


class OpenGL:
    """The backend that rasterises with OpenGL. Its context starts on first use."""

    name = "opengl/1"

    def __init__(self, protocol: RenderProtocol) -> None:
        self._protocol = protocol
        self._canvas: Canvas | None = None

    @property
    def driver(self) -> str:
        """Return a description of the driver, or raise RunError if OpenGL cannot start."""
        return f"OpenGL on {self._started_canvas().gl.info['GL_RENDERER']}"

    def release(self) -> None:
        """Release the context. The next use starts a new one."""
        if self._canvas is not None:
            self._canvas.gl.release()
        self._canvas = None

    @contextmanager
    def open(self, shape: Mesh | Sprites, shading: Shading) -> Iterator[Callable[[Camera], Image.Image]]:
        """Upload the shape, and yield a function that draws it from one camera. The upload is released on exit."""
        canvas = self._started_canvas()
        with canvas.gl, ExitStack() as cleanup:
            # Without this, moderngl would still treat a scene's released framebuffer as the current one.
            cleanup.callback(canvas.target.use)

            def release_later(resource: Any) -> Any:
                cleanup.callback(resource.release)
                return resource

            try:
                if isinstance(shape, Mesh):
                    draw = MeshScene(canvas, shape, shading, release_later).draw
                else:
                    draw = SpriteScene(canvas.gl, shape, self._protocol.background, release_later).draw
            except moderngl.Error as error:
                raise Unscorable(f"the asset could not be uploaded to OpenGL: {brief(error)}") from error

            def draw_checked(camera: Camera) -> Image.Image:
                frame = draw(camera)
                # Without this check, a texture that failed to upload would be scored as black.
                gl_error = canvas.gl.error
                if gl_error != "GL_NO_ERROR":
                    raise Unscorable(f"OpenGL failed to draw the asset: {gl_error}")
                return frame

            yield draw_checked

    def _started_canvas(self) -> Canvas:
        if self._canvas is None:
            _load_triton_first()
            options: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
            try:
                gl = moderngl.create_context(330, standalone=True, **options)
            except Exception as error:  # glcontext raises bare Exceptions.
                raise RunError(f"cannot start OpenGL ({brief(error)}). {REMEDY}") from error
            self._canvas = Canvas(gl, self._protocol)
        return self._canvas


def _load_triton_first() -> None:
    """Import Triton, if it is installed, before Mesa loads.

    Mesa makes the symbols of its LLVM global. Triton has a different LLVM, and crashes the process if it loads
    afterwards. Triton comes with torch for CUDA, and is imported with any model.
    """
    with suppress(ImportError):
        import_module("triton")
