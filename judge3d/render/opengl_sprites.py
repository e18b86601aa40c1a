"""Drawing splats and discs with OpenGL."""

import math
from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np
from PIL import Image

from judge3d.core.cameras import NEAR, world_to_camera
from judge3d.core.geometry import Camera
from judge3d.core.protocols import FRAME_SIZE
from judge3d.render import shaders
from judge3d.render.sprites import Sprites


class SpriteScene:
    def __init__(self, gl: Any, sprites: Sprites, background: float, owned: Callable[[Any], Any]) -> None:
        self._gl, self._sprites, self._background = gl, sprites, background
        # Floats, because hundreds of faint layers would each be rounded in eight bits.
        self._target = owned(gl.framebuffer(owned(gl.renderbuffer((FRAME_SIZE, FRAME_SIZE), 4, dtype="f4"))))
        self._program = owned(gl.program(shaders.SPRITE_VERTEX, shaders.SPRITE_FRAGMENT, shaders.SPRITE_GEOMETRY))
        count = len(sprites.positions)
        self._colours, self._order = (owned(gl.buffer(reserve=count * size, dynamic=True)) for size in (16, 4))
        positions, axes = (
            owned(gl.buffer(np.ascontiguousarray(values, "f4"))) for values in (sprites.positions, sprites.axes.mT)
        )
        buffers = [(positions, "3f", "in_position"), (axes, "9f", "in_axes"), (self._colours, "4f", "in_colour")]
        self._array = owned(gl.vertex_array(self._program, buffers, self._order, index_element_size=4))

    def draw(self, camera: Camera) -> Image.Image:
        uniforms = {
            "world_to_camera": tuple(world_to_camera(camera).T.ravel()),
            "focal": FRAME_SIZE / 2 / math.tan(math.radians(camera.fov) / 2),
            "half_frame": FRAME_SIZE / 2,
            "near": NEAR,
            "hard": self._sprites.hard,
        }
        for name, value in uniforms.items():
            self._program[name].value = value
        self._colours.write(np.ascontiguousarray(self._sprites.colours(camera), "f4"))
        self._order.write(self._sprites.back_to_front(camera).astype("u4"))
        self._gl.enable_only(moderngl.BLEND)
        self._target.use()
        self._target.clear(*[self._background] * 3, 1.0)
        self._array.render(moderngl.POINTS)
        pixels = np.frombuffer(self._target.read(components=4, dtype="f4"), "f4").reshape(FRAME_SIZE, FRAME_SIZE, 4)
        return Image.fromarray((pixels[::-1, :, :3].clip(0, 1) * 255 + 0.5).astype(np.uint8))
