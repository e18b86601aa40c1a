"""The headless OpenGL backend. It keeps one context for a whole run, and uploads each asset once."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import moderngl
import numpy as np
from PIL import Image

from judge3d.core.cameras import world_to_camera, world_to_clip
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Floats, Material, Mesh, Part
from judge3d.core.protocols import FRAME_SIZE, RenderProtocol
from judge3d.render import shaders
from judge3d.render.colouring import AMBIENT, Look, light_for
from judge3d.render.opengl_sprites import SpriteScene
from judge3d.render.sprites import Sprites

_SIZE = (FRAME_SIZE, FRAME_SIZE)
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
        self._canvas: _Canvas | None = None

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
    def open(self, shape: Mesh | Sprites, look: Look) -> Iterator[Callable[[Camera], Image.Image]]:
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
                    draw = _Scene(canvas, shape, look, release_later).draw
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

    def _started_canvas(self) -> "_Canvas":
        if self._canvas is None:
            _load_triton_first()
            options: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
            try:
                gl = moderngl.create_context(330, standalone=True, **options)
            except Exception as error:  # glcontext raises bare Exceptions.
                raise RunError(f"cannot start OpenGL ({brief(error)}). {REMEDY}") from error
            self._canvas = _Canvas(gl, self._protocol)
        return self._canvas


def _load_triton_first() -> None:
    """Import Triton, if it is installed, before Mesa loads.

    Mesa makes the symbols of its LLVM global. Triton has a different LLVM, and crashes the process if it loads
    afterwards. Triton comes with torch for CUDA, and is imported with any model.
    """
    with suppress(ImportError):
        import_module("triton")


class _Canvas:
    """The OpenGL context, with the framebuffers and shader programs that all assets share."""

    def __init__(self, gl: Any, protocol: RenderProtocol) -> None:
        self.gl = gl
        self._protocol = protocol
        self._programs: dict[str, Any] = {}
        self.target = gl.simple_framebuffer(_SIZE, samples=protocol.antialias_samples)
        # A multisampled framebuffer can be read only after it has been copied into a plain one.
        self._resolved = gl.framebuffer(gl.renderbuffer(_SIZE)) if protocol.antialias_samples else self.target

    def program(self, **switches: bool) -> Any:
        """Return the mesh shader program with these preprocessor switches, compiling it on first use."""
        defines = "\n".join(f"#define {name} {int(is_on)}" for name, is_on in switches.items())
        if defines not in self._programs:
            self._programs[defines] = self.gl.program(shaders.VERTEX, shaders.FRAGMENT.replace("{defines}", defines))
        return self._programs[defines]

    def clear(self) -> None:
        """Start a frame: set the state for opaque parts, and fill the target with the background."""
        capabilities = moderngl.DEPTH_TEST
        if not self._protocol.both_sides:
            capabilities |= moderngl.CULL_FACE
        self.gl.enable_only(capabilities)
        self.target.use()
        grey = self._protocol.background
        self.target.clear(grey, grey, grey, 1.0)

    def read(self) -> Image.Image:
        """Return the finished frame as an RGB image."""
        if self._resolved is not self.target:
            self.gl.copy_framebuffer(self._resolved, self.target)
        return Image.frombytes("RGB", _SIZE, self._resolved.read(components=4), "raw", "RGBX", 0, -1)


@dataclass(frozen=True)
class _UploadedPart:
    """A part of a mesh, with the OpenGL objects that draw it. `sampler` is None if it has no texture."""

    part: Part
    vertex_array: Any
    index_buffer: Any
    sampler: Any


class _Scene:
    """A mesh that has been uploaded to OpenGL. Each OpenGL object that it makes is passed to `release_later`."""

    def __init__(self, canvas: _Canvas, mesh: Mesh, look: Look, release_later: Callable[[Any], Any]) -> None:
        self._canvas = canvas
        self._release_later = release_later
        self._textures_by_image_id: dict[int, Any] = {}
        self._opaque: list[_UploadedPart] = []
        # A see-through part is drawn from back to front, so it is kept with the (m, 3) centres of its faces.
        self._see_through: list[tuple[_UploadedPart, Floats]] = []
        for part in mesh.parts:
            uploaded = self._upload(part, look)
            if _is_see_through(part):
                self._see_through.append((uploaded, part.centres()))
            else:
                self._opaque.append(uploaded)

    def draw(self, camera: Camera) -> Image.Image:
        """Draw the opaque parts, and then blend the see-through parts over them from back to front."""
        rotation = world_to_camera(camera)[:3, :3]
        towards_camera = rotation[2]
        view_uniforms = {
            "world_to_clip": tuple(world_to_clip(camera).T.ravel()),
            "light": (*light_for(camera), AMBIENT),
            "to_camera": tuple(rotation.T.ravel()),
        }
        self._canvas.clear()
        for uploaded in self._opaque:
            _render(uploaded, view_uniforms)

        self._canvas.gl.enable(moderngl.BLEND)
        farthest_first = sorted(self._see_through, key=lambda pair: float(pair[1].mean(axis=0) @ towards_camera))
        for uploaded, face_centres in farthest_first:
            face_order = np.argsort(face_centres @ towards_camera, kind="stable")
            uploaded.index_buffer.write(uploaded.part.faces[face_order].astype("u4").tobytes())
            _render(uploaded, view_uniforms)
        return self._canvas.read()

    def _upload(self, part: Part, look: Look) -> _UploadedPart:
        gl = self._canvas.gl
        material = part.material
        program = self._canvas.program(
            TEXTURED=material.texture is not None,
            MIRRORED="mirror" in material.wrap,
            MASKED=material.alpha != "opaque",
            SHADED=look == "shaded",
            NORMALS=look == "normals",
        )
        attributes = {
            "in_position": part.vertices,
            "in_colour": np.ones((len(part.vertices), 4), "f4") if part.colours is None else part.colours,
            "in_uv": part.uv,
        }
        buffers = []
        for name, values in attributes.items():
            # The compiler drops any attribute that this variant of the shader does not use.
            if values is not None and program.get(name, None) is not None:
                buffer = self._release_later(gl.buffer(np.ascontiguousarray(values, "f4")))
                buffers.append((buffer, f"{values.shape[1]}f", name))
        index_buffer = self._release_later(gl.buffer(np.ascontiguousarray(part.faces, "u4")))
        vertex_array = self._release_later(gl.vertex_array(program, buffers, index_buffer, index_element_size=4))
        return _UploadedPart(part, vertex_array, index_buffer, self._sampler(material))

    def _sampler(self, material: Material) -> Any:
        """Return a sampler for the material's texture, or None if it has no texture."""
        if material.texture is None:
            return None
        sampler = self._canvas.gl.sampler(
            repeat_x=material.wrap[0] == "repeat",
            repeat_y=material.wrap[1] == "repeat",
            filter=(moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if material.nearest else moderngl.LINEAR),
            texture=self._texture(material.texture),
        )
        return self._release_later(sampler)

    def _texture(self, image: Image.Image) -> Any:
        """Return the image as a texture, shrunk to the driver's limit. An image that parts share is uploaded once."""
        if id(image) not in self._textures_by_image_id:
            gl = self._canvas.gl
            max_side = gl.info["GL_MAX_TEXTURE_SIZE"]
            size = (min(image.width, max_side), min(image.height, max_side))
            fitted = image if size == image.size else image.resize(size)
            texture = self._release_later(gl.texture(size, 4, fitted.tobytes("raw", "RGBA", 0, -1)))
            texture.build_mipmaps()
            self._textures_by_image_id[id(image)] = texture
        return self._textures_by_image_id[id(image)]


def _is_see_through(part: Part) -> bool:
    """Return whether the part is blended and has any alpha under 1."""
    material = part.material
    if material.alpha != "blend":
        return False
    if material.colour[3] < 1:
        return True
    if part.colours is not None and part.colours[:, 3].min() < 1:
        return True
    return material.texture is not None and material.texture.getchannel("A").getextrema() != (255, 255)


def _render(uploaded: _UploadedPart, view_uniforms: dict[str, tuple[float, ...]]) -> None:
    material = uploaded.part.material
    uniforms = {
        **view_uniforms,
        "factor": material.colour,
        "mirror": tuple(1.0 if wrap == "mirror" else 0.0 for wrap in material.wrap),
        "cutoff": material.alpha_cutoff if material.alpha == "mask" else 0.5 / 255,
    }
    for name, value in uniforms.items():
        uniform = uploaded.vertex_array.program.get(name, None)
        if uniform is not None:
            uniform.value = value
    if uploaded.sampler is not None:
        uploaded.sampler.use()
    uploaded.vertex_array.render()
