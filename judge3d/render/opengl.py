"""The headless OpenGL backend. It keeps one context for a whole run, and uploads each asset once."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import moderngl
from PIL import Image

from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Mesh
from judge3d.core.protocols import RenderProtocol
from judge3d.io.sharing import Launch
from judge3d.render.colouring import Shading
from judge3d.render.opengl_meshes import Canvas, MeshScene
from judge3d.render.opengl_sprites import SpriteScene
from judge3d.render.placement import THREADS_VARIABLE, devices_to_try
from judge3d.render.sprites import Sprites

REMEDY = (
    "On Debian or Ubuntu: apt-get install libegl1 libgl1 libgl1-mesa-dri. "
    "On Fedora: dnf install mesa-libEGL mesa-libGL mesa-dri-drivers. "
    "Without root: conda install -c conda-forge mesalib libegl libgl. No GPU or screen is needed."
)
_CPU_RENDERERS = re.compile("llvmpipe|softpipe|software", re.IGNORECASE)


class OpenGL:
    """The backend that rasterises with OpenGL. Its context starts on first use.

    `gpu` is CUDA's number for the GPU to draw on. Without it, each process of a launch draws on a GPU of its own.
    """

    name = "opengl/1"

    def __init__(self, protocol: RenderProtocol, gpu: int | None = None) -> None:
        self._protocol = protocol
        self._gpu = gpu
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
    def open(
        self, shape: Mesh | Sprites, shading: Shading, *, antialias: bool
    ) -> Iterator[Callable[[Camera], Image.Image]]:
        """Upload the shape, and yield a function that draws it from one camera. The upload is released on exit."""
        canvas = self._started_canvas()
        with canvas.gl, ExitStack() as cleanup:
            # Without this, moderngl would still treat a scene's released framebuffer as the current one.
            cleanup.callback(canvas.plain_target.use)

            def release_later(resource: Any) -> Any:
                cleanup.callback(resource.release)
                return resource

            try:
                if isinstance(shape, Mesh):
                    draw = MeshScene(canvas, shape, shading, release_later, antialias=antialias).draw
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
            self._canvas = Canvas(_new_context(drawing_device(self._gpu).index), self._protocol)
        return self._canvas


@dataclass(frozen=True)
class DrawingDevice:
    """The device on which OpenGL draws. `index` is its place in EGL's list, and is None on systems without EGL."""

    index: int | None
    is_cpu: bool


@cache
def drawing_device(gpu: int | None) -> DrawingDevice:
    """Return the best device on which OpenGL starts, or raise RunError if it starts on none."""
    _load_triton_first()
    error = RunError(f"cannot start OpenGL (EGL has no device that this job may use). {REMEDY}")
    for index in devices_to_try(gpu) if sys.platform == "linux" else [None]:
        try:
            gl = _new_context(index)
        except RunError as failure:
            error = failure
            continue
        # Mesa also lists GPUs for which it has no driver, and then draws on the CPU in their name.
        is_cpu = bool(_CPU_RENDERERS.search(gl.info["GL_RENDERER"]))
        gl.release()
        return DrawingDevice(index, is_cpu)
    raise error


def _new_context(index: int | None) -> Any:
    options: dict[str, Any] = {} if index is None else {"backend": "egl", "device_index": index}
    try:
        with _threads_within_our_cores():
            return moderngl.create_context(330, standalone=True, **options)
    except Exception as error:  # glcontext raises bare Exceptions.
        raise RunError(f"cannot start OpenGL ({brief(error)}). {REMEDY}") from error


@contextmanager
def _threads_within_our_cores() -> Iterator[None]:
    """Have Mesa start a thread for each of this process's cores, unless the number is already set.

    Left alone, it ignores a container's quota and the launch's other processes.
    """
    if THREADS_VARIABLE in os.environ:
        yield
        return
    os.environ[THREADS_VARIABLE] = str(Launch.current().cores)
    try:
        yield
    finally:
        os.environ.pop(THREADS_VARIABLE, None)


def _load_triton_first() -> None:
    """Import Triton, if it is installed, before Mesa loads.

    Mesa makes the symbols of its LLVM global. Triton has a different LLVM, and crashes the process if it loads
    afterwards. Triton comes with torch for CUDA, and is imported with any model.
    """
    with suppress(ImportError):
        import_module("triton")
