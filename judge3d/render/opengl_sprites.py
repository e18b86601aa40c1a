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
    """Sprites that have been uploaded to OpenGL. Each OpenGL object that it makes is passed to `release_later`."""

    def __init__(self, gl: Any, sprites: Sprites, background: float, release_later: Callable[[Any], Any]) -> None:
        self._gl = gl
        self._sprites = sprites
        self._background = background
        # The target holds floats, because with eight bits each of hundreds of faint layers would be rounded.
        renderbuffer = release_later(gl.renderbuffer((FRAME_SIZE, FRAME_SIZE), 4, dtype="f4"))
        self._target = release_later(gl.framebuffer(renderbuffer))
        program = gl.program(shaders.SPRITE_VERTEX, shaders.SPRITE_FRAGMENT, shaders.SPRITE_GEOMETRY)
        self._program = release_later(program)

        # The colours (16 bytes a sprite) and the drawing order (4 bytes a sprite) are rewritten for each camera.
        count = len(sprites.positions)
        self._colours = release_later(gl.buffer(reserve=count * 16, dynamic=True))
        self._order = release_later(gl.buffer(reserve=count * 4, dynamic=True))
        positions = release_later(gl.buffer(np.ascontiguousarray(sprites.positions, "f4")))
        axes = release_later(gl.buffer(np.ascontiguousarray(sprites.axes.mT, "f4")))
        buffers = [(positions, "3f", "in_position"), (axes, "9f", "in_axes"), (self._colours, "4f", "in_colour")]
        self._vertex_array = release_later(gl.vertex_array(self._program, buffers, self._order, index_element_size=4))

    def draw(self, camera: Camera) -> Image.Image:
        """Blend the sprites over the background from back to front, and return the RGB frame."""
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
        self._target.clear(self._background, self._background, self._background, 1.0)
        self._vertex_array.render(moderngl.POINTS)
        pixels = np.frombuffer(self._target.read(components=4, dtype="f4"), "f4").reshape(FRAME_SIZE, FRAME_SIZE, 4)
        return Image.fromarray((pixels[::-1, :, :3].clip(0, 1) * 255 + 0.5).astype(np.uint8))
