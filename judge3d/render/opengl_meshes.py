"""Drawing meshes with OpenGL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import moderngl
import numpy as np
from PIL import Image

from judge3d.core.cameras import world_to_camera, world_to_clip
from judge3d.core.geometry import Camera, Floats, Mesh, Part, TextureMap
from judge3d.core.protocols import FRAME_SIZE, RenderProtocol
from judge3d.render import shaders, studio
from judge3d.render.colouring import AMBIENT, Shading, light_for

_SIZE = (FRAME_SIZE, FRAME_SIZE)
_MAPS = ("image", "metal_roughness_map", "normal_map", "occlusion_map", "emission_map")
"""These are the shader's names for a part's textures. Each uses the texture unit of its position here."""
_TABLES = ("reflections", "diffuse_light", "specular_response")
_TEXTURE_UNITS = {name: unit for unit, name in enumerate((*_MAPS, *_TABLES))}


class Canvas:
    """The OpenGL context, with the framebuffers and shader programs that all assets share."""

    def __init__(self, gl: Any, protocol: RenderProtocol) -> None:
        self.gl = gl
        self._protocol = protocol
        self._programs: dict[str, Any] = {}
        self.plain_target = gl.simple_framebuffer(_SIZE)
        self._resolved = gl.framebuffer(gl.renderbuffer(_SIZE))

    def program(self, **switches: bool) -> Any:
        """Return the mesh shader program with these preprocessor switches, compiling it on first use."""
        defines = "\n".join(f"#define {name} {int(is_on)}" for name, is_on in switches.items())
        if defines not in self._programs:
            self._programs[defines] = self.gl.program(shaders.VERTEX, shaders.FRAGMENT.replace("{defines}", defines))
        return self._programs[defines]

    @cached_property
    def studio_tables(self) -> dict[str, Any]:
        """The studio's lighting as textures, by their names in the shader."""
        reflections, diffuse, response = studio.reflections(), studio.diffuse_light(), studio.specular_response()
        textures = (
            self.gl.texture3d(reflections.shape[::-1], 1, reflections, dtype="f4"),
            self.gl.texture(diffuse.shape[::-1], 1, diffuse, dtype="f4"),
            self.gl.texture(response.shape[1::-1], 2, response, dtype="f4"),
        )
        return dict(zip(_TABLES, textures, strict=True))

    @cached_property
    def antialiased_target(self) -> Any:
        """The framebuffer with as many samples in a pixel as the protocol takes."""
        samples = self._protocol.antialias_samples
        return self.gl.simple_framebuffer(_SIZE, samples=samples) if samples else self.plain_target

    def clear(self, target: Any) -> None:
        """Start a frame: set the state for opaque parts, and fill the target with the background."""
        capabilities = moderngl.DEPTH_TEST
        if not self._protocol.both_sides:
            capabilities |= moderngl.CULL_FACE
        self.gl.enable_only(capabilities)
        target.use()
        grey = self._protocol.background
        target.clear(grey, grey, grey, 1.0)

    def read(self, target: Any) -> Image.Image:
        """Return the finished frame as an RGB image."""
        # A multisampled framebuffer can be read only after it has been copied into a plain one.
        if target is not self.plain_target:
            self.gl.copy_framebuffer(self._resolved, target)
            target = self._resolved
        return Image.frombytes("RGB", _SIZE, target.read(components=4), "raw", "RGBX", 0, -1)


@dataclass(frozen=True)
class _UploadedPart:
    """A part of a mesh, with the OpenGL objects that draw it. `samplers` has its textures, by their units."""

    part: Part
    vertex_array: Any
    index_buffer: Any
    samplers: dict[int, Any]


class MeshScene:
    """A mesh that has been uploaded to OpenGL. Each OpenGL object that it makes is passed to `release_later`."""

    def __init__(
        self, canvas: Canvas, mesh: Mesh, shading: Shading, release_later: Callable[[Any], Any], *, antialias: bool
    ) -> None:
        self._canvas = canvas
        self._target = canvas.antialiased_target if antialias else canvas.plain_target
        self._release_later = release_later
        self._tables = canvas.studio_tables if shading == "lit" else {}
        self._textures_by_image_id: dict[int, Any] = {}
        self._opaque: list[_UploadedPart] = []
        # A see-through part is drawn from back to front, so it is kept with the (m, 3) centres of its faces.
        self._see_through: list[tuple[_UploadedPart, Floats]] = []
        for part in mesh.parts:
            uploaded = self._upload(part, shading)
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
            "camera_position": camera.position,
        }
        for name, table in self._tables.items():
            table.use(_TEXTURE_UNITS[name])
        self._canvas.clear(self._target)
        for uploaded in self._opaque:
            _render(uploaded, view_uniforms)

        self._canvas.gl.enable(moderngl.BLEND)
        farthest_first = sorted(self._see_through, key=lambda pair: float(pair[1].mean(axis=0) @ towards_camera))
        for uploaded, face_centres in farthest_first:
            face_order = np.argsort(face_centres @ towards_camera, kind="stable")
            uploaded.index_buffer.write(uploaded.part.faces[face_order].astype("u4").tobytes())
            _render(uploaded, view_uniforms)
        return self._canvas.read(self._target)

    def _upload(self, part: Part, shading: Shading) -> _UploadedPart:
        gl = self._canvas.gl
        material = part.material
        maps = _maps_of(part)
        program = self._canvas.program(
            **{name.upper(): name in maps for name in _MAPS},
            MIRRORED=any("mirror" in texture_map.wrap for texture_map in maps.values()),
            MASKED=material.alpha != "opaque",
            SHADED=shading == "shaded",
            NORMALS=shading == "normals",
            LIT=shading == "lit" and not material.finish.unlit,
            SMOOTH=part.normals is not None,
            GLOWING=any(material.finish.emission),
        )
        attributes = {
            "in_position": part.vertices,
            "in_colour": np.ones((len(part.vertices), 4), "f4") if part.colours is None else part.colours,
            "in_normal": part.normals,
            **{f"in_{name}_uv": part.uv_of(texture_map) for name, texture_map in maps.items()},
        }
        buffers = []
        for name, values in attributes.items():
            # The compiler drops any attribute that this variant of the shader does not use.
            if values is not None and program.get(name, None) is not None:
                buffer = self._release_later(gl.buffer(np.ascontiguousarray(values, "f4")))
                buffers.append((buffer, f"{values.shape[1]}f", name))
        index_buffer = self._release_later(gl.buffer(np.ascontiguousarray(part.faces, "u4")))
        vertex_array = self._release_later(gl.vertex_array(program, buffers, index_buffer, index_element_size=4))
        samplers = {
            _TEXTURE_UNITS[name]: self._sampler(texture_map, nearest=material.nearest and name == "image")
            for name, texture_map in maps.items()
        }
        return _UploadedPart(part, vertex_array, index_buffer, samplers)

    def _sampler(self, texture_map: TextureMap, nearest: bool) -> Any:
        sampler = self._canvas.gl.sampler(
            repeat_x=texture_map.wrap[0] == "repeat",
            repeat_y=texture_map.wrap[1] == "repeat",
            filter=(moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if nearest else moderngl.LINEAR),
            texture=self._texture(texture_map.image),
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


def _maps_of(part: Part) -> dict[str, TextureMap]:
    """Return the part's colour texture and the maps of its finish, by their names in the shader."""
    material = part.material
    if material.texture is None:
        return material.finish.maps
    return {"image": TextureMap(material.texture, material.wrap), **material.finish.maps}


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
    finish = material.finish
    uniforms = {
        **view_uniforms,
        **_TEXTURE_UNITS,
        "factor": material.colour,
        "metallic": finish.metallic,
        "roughness": finish.roughness,
        "normal_scale": finish.normal_scale,
        "occlusion_strength": finish.occlusion_strength,
        "emission": finish.emission,
        "cutoff": material.alpha_cutoff if material.alpha == "mask" else 0.5 / 255,
    }
    for name, texture_map in _maps_of(uploaded.part).items():
        uniforms[f"{name}_mirror"] = tuple(float(wrap == "mirror") for wrap in texture_map.wrap)
    for name, value in uniforms.items():
        uniform = uploaded.vertex_array.program.get(name, None)
        if uniform is not None:
            uniform.value = value
    for unit, sampler in uploaded.samplers.items():
        sampler.use(unit)
    uploaded.vertex_array.render()
