"""A headless OpenGL renderer: one context a run, one upload an asset."""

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
    name = "opengl/1"

    def __init__(self, protocol: RenderProtocol) -> None:
        self._protocol = protocol
        self._canvas: _Canvas | None = None

    @property
    def driver(self) -> str:
        return f"OpenGL on {self._started().gl.info['GL_RENDERER']}"

    def release(self) -> None:
        if self._canvas:
            self._canvas.gl.release()
        self._canvas = None

    @contextmanager
    def open(self, shape: Mesh | Sprites, look: Look) -> Iterator[Callable[[Camera], Image.Image]]:
        canvas = self._started()
        with canvas.gl, ExitStack() as uploads:
            uploads.callback(canvas.target.use)  # or moderngl would go on naming a scene's released framebuffer

            def owned(resource: Any) -> Any:
                uploads.callback(resource.release)
                return resource

            try:
                if isinstance(shape, Mesh):
                    draw = _Scene(canvas, shape, look, owned).draw
                else:
                    draw = SpriteScene(canvas.gl, shape, self._protocol.background, owned).draw
            except moderngl.Error as error:
                raise Unscorable(f"OpenGL could not hold the asset: {brief(error)}") from error

            def checked(camera: Camera) -> Image.Image:
                frame = draw(camera)
                if (error := canvas.gl.error) != "GL_NO_ERROR":  # or a lost texture would be scored as black
                    raise Unscorable(f"OpenGL failed to draw the asset: {error}")
                return frame

            yield checked

    def _started(self) -> "_Canvas":
        if self._canvas is None:
            _load_triton_first()
            backend: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
            try:
                gl = moderngl.create_context(330, standalone=True, **backend)
            except Exception as error:  # glcontext raises bare Exceptions
                raise RunError(f"cannot start OpenGL ({brief(error)}). {REMEDY}") from error
            self._canvas = _Canvas(gl, self._protocol)
        return self._canvas


def _load_triton_first() -> None:
    """Mesa makes its LLVM's symbols global. Triton, which comes with torch for CUDA and is imported with any model, has
    an LLVM of its own, and crashes the process if it loads afterwards."""
    with suppress(ImportError):
        import_module("triton")


class _Canvas:
    """The context, with the framebuffers and programs that all assets share."""

    def __init__(self, gl: Any, protocol: RenderProtocol) -> None:
        self.gl = gl
        self._protocol = protocol
        self._programs: dict[str, Any] = {}
        self.target = gl.simple_framebuffer(_SIZE, samples=protocol.antialias_samples)
        self._resolved = gl.framebuffer(gl.renderbuffer(_SIZE)) if protocol.antialias_samples else self.target

    def program(self, **switches: bool) -> Any:
        defines = "\n".join(f"#define {name} {int(on)}" for name, on in switches.items())
        if defines not in self._programs:
            self._programs[defines] = self.gl.program(shaders.VERTEX, shaders.FRAGMENT.replace("{defines}", defines))
        return self._programs[defines]

    def clear(self) -> None:
        self.gl.enable_only(moderngl.DEPTH_TEST | (0 if self._protocol.both_sides else moderngl.CULL_FACE))
        self.target.use()
        self.target.clear(*[self._protocol.background] * 3, 1.0)

    def read(self) -> Image.Image:
        if self._resolved is not self.target:
            self.gl.copy_framebuffer(self._resolved, self.target)
        return Image.frombytes("RGB", _SIZE, self._resolved.read(components=4), "raw", "RGBX", 0, -1)


@dataclass(frozen=True)
class _Uploaded:
    part: Part
    array: Any
    indices: Any
    sampler: Any
    centres: Floats | None
    """The faces' centres, for a see-through part, which is drawn from back to front."""


class _Scene:
    def __init__(self, canvas: _Canvas, mesh: Mesh, look: Look, owned: Callable[[Any], Any]) -> None:
        self._canvas, self._owned = canvas, owned
        self._textures: dict[int, Any] = {}
        uploaded = [self._upload(part, look) for part in mesh.parts]
        self._solid = [item for item in uploaded if item.centres is None]
        self._see_through = [(item, item.centres) for item in uploaded if item.centres is not None]

    def draw(self, camera: Camera) -> Image.Image:
        gl, towards = self._canvas.gl, world_to_camera(camera)[2, :3]
        view = {"world_to_clip": tuple(world_to_clip(camera).T.ravel()), "light": (*light_for(camera), AMBIENT)}
        view["to_camera"] = tuple(world_to_camera(camera)[:3, :3].T.ravel())
        self._canvas.clear()
        for item in self._solid:
            _render(item, view)
        gl.enable(moderngl.BLEND)
        for item, centres in sorted(self._see_through, key=lambda pair: float(pair[1].mean(axis=0) @ towards)):
            item.indices.write(item.part.faces[np.argsort(centres @ towards, kind="stable")].astype("u4").tobytes())
            _render(item, view)
        return self._canvas.read()

    def _upload(self, part: Part, look: Look) -> _Uploaded:
        gl, material, count = self._canvas.gl, part.material, len(part.vertices)
        program = self._canvas.program(
            TEXTURED=material.texture is not None,
            MIRRORED="mirror" in material.wrap,
            MASKED=material.alpha != "opaque",
            SHADED=look == "shaded",
            NORMALS=look == "normals",
        )
        attributes = {
            "in_position": part.vertices,
            "in_colour": np.ones((count, 4), "f4") if part.colours is None else part.colours,
            "in_uv": part.uv,
        }
        buffers = [
            (self._owned(gl.buffer(np.ascontiguousarray(values, "f4"))), f"{values.shape[1]}f", name)
            for name, values in attributes.items()
            if values is not None and program.get(name, None) is not None
        ]
        indices = self._owned(gl.buffer(np.ascontiguousarray(part.faces, "u4")))
        array = self._owned(gl.vertex_array(program, buffers, indices, index_element_size=4))
        return _Uploaded(part, array, indices, self._sampler(material), part.centres() if _see_through(part) else None)

    def _sampler(self, material: Material) -> Any:
        gl, image = self._canvas.gl, material.texture
        if image is None:
            return None
        if id(image) not in self._textures:
            size = tuple(min(side, gl.info["GL_MAX_TEXTURE_SIZE"]) for side in image.size)
            pixels = (image if size == image.size else image.resize((size[0], size[1]))).tobytes("raw", "RGBA", 0, -1)
            self._textures[id(image)] = self._owned(gl.texture(size, 4, pixels))
            self._textures[id(image)].build_mipmaps()
        return self._owned(
            gl.sampler(
                repeat_x=material.wrap[0] == "repeat",
                repeat_y=material.wrap[1] == "repeat",
                filter=(moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if material.nearest else moderngl.LINEAR),
                texture=self._textures[id(image)],
            )
        )


def _see_through(part: Part) -> bool:
    material = part.material
    return material.alpha == "blend" and (
        material.colour[3] < 1
        or (part.colours is not None and part.colours[:, 3].min() < 1)
        or (material.texture is not None and material.texture.getchannel("A").getextrema() != (255, 255))
    )


def _render(item: _Uploaded, view: dict[str, tuple[float, ...]]) -> None:
    material = item.part.material
    uniforms = {
        **view,
        "factor": material.colour,
        "mirror": tuple(float(wrap == "mirror") for wrap in material.wrap),
        "cutoff": material.alpha_cutoff if material.alpha == "mask" else 0.5 / 255,
    }
    for name, value in uniforms.items():
        if (uniform := item.array.program.get(name, None)) is not None:
            uniform.value = value
    if item.sampler:
        item.sampler.use()
    item.array.render()
