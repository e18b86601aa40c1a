"""The backend for machines without OpenGL. It casts rays with Embree."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from judge3d.core.cameras import NEAR, world_to_camera
from judge3d.core.errors import RunError, brief
from judge3d.core.geometry import Camera, Floats, Indices, Mesh, Part
from judge3d.core.protocols import FRAME_SIZE, RenderProtocol
from judge3d.render.colouring import Shading
from judge3d.render.ray_shading import Hits, RayShader
from judge3d.render.splatting import draw_splats
from judge3d.render.sprites import Sprites

_SAMPLE_POSITIONS = {0: [(0.5, 0.5)], 4: [(0.375, 0.875), (0.875, 0.625), (0.125, 0.375), (0.625, 0.125)]}
"""For each number of antialiasing samples, OpenGL samples a pixel at these positions, measured from its top left."""
_MAX_LAYERS = 256
_STEP_PAST_HIT = 2e-5


class Embree:
    """The backend that casts rays on the CPU. Points and splats need no rays, and are blended directly."""

    name = "embree/1"

    def __init__(self, protocol: RenderProtocol) -> None:
        self._protocol = protocol

    @property
    def driver(self) -> str:
        """Return a description of the driver, or raise RunError if Embree cannot be imported."""
        try:
            import embreex.rtcore_scene  # noqa: F401
        except ImportError as error:
            raise RunError(f"cannot load Embree ({brief(error)}). It has no build for Linux on Arm.") from error
        return "ray casting with Embree"

    def release(self) -> None:
        """Do nothing, because this backend keeps nothing between assets."""

    @contextmanager
    def open(
        self, shape: Mesh | Sprites, shading: Shading, *, antialias: bool
    ) -> Iterator[Callable[[Camera], Image.Image]]:
        """Yield a function that draws the shape from one camera."""
        if isinstance(shape, Mesh):
            protocol = self._protocol if antialias else replace(self._protocol, antialias_samples=0)
            yield _Scene(shape, shading, protocol).draw
        elif shape.hard:
            yield partial(_draw_discs, shape, self._protocol)
        else:
            yield partial(draw_splats, shape, self._protocol.background)


@dataclass(frozen=True)
class _Geometry:
    """An Embree scene, and the faces that it holds.

    Embree's geometry number i is `parts[i]`: a part, and the indices of those of its faces that are in the scene.
    """

    embree_scene: Any
    parts: list[tuple[Part, Indices]]


class _Scene:
    """A mesh that is ready for ray casting."""

    def __init__(self, mesh: Mesh, shading: Shading, protocol: RenderProtocol) -> None:
        self._parts = mesh.parts
        self._shader = RayShader(shading)
        self._protocol = protocol
        self._all_faces: _Geometry | None = None
        if protocol.both_sides:
            self._all_faces = self._geometry([np.arange(len(part.faces)) for part in mesh.parts])

    def draw(self, camera: Camera) -> Image.Image:
        """Cast one ray through each sample position of each pixel, and return the averaged frame."""
        geometry = self._all_faces
        if geometry is None:
            # Back faces are removed for each camera. Embree cannot cull them, and stepping past a back face would
            # also skip a front face in the same plane.
            geometry = self._geometry([_front_faces(part, camera) for part in self._parts])
        pixel_width = 2 * math.tan(math.radians(camera.fov) / 2) / FRAME_SIZE
        right, up, back = world_to_camera(camera)[:3, :3].astype("f4")
        sample_positions = _SAMPLE_POSITIONS[self._protocol.antialias_samples]
        total = np.zeros((FRAME_SIZE**2, 3), "f4")
        for across, down in sample_positions:
            x = ((np.arange(FRAME_SIZE) + across - FRAME_SIZE / 2) * pixel_width).astype("f4")
            y = ((np.arange(FRAME_SIZE) + down - FRAME_SIZE / 2) * pixel_width).astype("f4")
            directions = (x[None, :, None] * right - (y[:, None, None] * up + back)).reshape(-1, 3)
            total += self._cast(geometry, camera, directions, pixel_width)
        pixels = (total * (255 / len(sample_positions)) + 0.5).astype(np.uint8)
        return Image.fromarray(pixels.reshape(FRAME_SIZE, FRAME_SIZE, 3))

    def _geometry(self, faces_by_part: list[Indices]) -> _Geometry:
        """Build an Embree scene from the given faces of each part."""
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        scene = EmbreeScene()
        parts = []
        for part, faces in zip(self._parts, faces_by_part, strict=True):
            if len(faces):
                TriangleMesh(scene=scene, vertices=part.vertices.astype("f4"), indices=part.faces[faces].astype("i4"))
                parts.append((part, faces))
        return _Geometry(scene, parts)

    def _cast(self, geometry: _Geometry, camera: Camera, directions: Floats, pixel_width: float) -> Floats:
        """Return the (n, 3) colours seen along n rays. `pixel_width` is the width of a pixel at a depth of 1.

        The surfaces are blended from front to back, and a ray continues through any that is cut out or see-through.
        """
        colours = np.zeros_like(directions)
        transmittance = np.ones(len(directions), "f4")
        # `rays`, `depths` and `directions` describe only the rays that are still travelling.
        rays = np.arange(len(directions))
        depths = np.full(len(directions), NEAR, "f4")
        max_layers = _MAX_LAYERS if geometry.parts else 0
        for _ in range(max_layers):
            origins = np.array(camera.position, "f4") + directions * depths[:, None]
            result = geometry.embree_scene.run(origins, directions, output=1)
            has_hit = result["primID"] >= 0
            depths = depths + np.where(has_hit, result["tfar"], 0) + np.float32(_STEP_PAST_HIT)
            hit_rows = np.flatnonzero(has_hit)
            if not len(hit_rows):
                break

            # Each part has a different material, so the hits are shaded one part at a time.
            hit_rows = hit_rows[np.argsort(result["geomID"][hit_rows], kind="stable")]
            part_starts = np.flatnonzero(np.diff(result["geomID"][hit_rows])) + 1
            for rows in np.split(hit_rows, part_starts):
                part, faces = geometry.parts[result["geomID"][rows[0]]]
                u, v = result["u"][rows], result["v"][rows]
                hits = Hits(
                    part,
                    corners=part.faces[faces[result["primID"][rows]]],
                    barycentric=np.column_stack([1 - u - v, u, v]),
                    normals=result["Ng"][rows],
                    directions=directions[rows],
                    pixel_widths=depths[rows] * pixel_width,
                )
                rgba = self._shader.shade(hits, camera)
                colours[rays[rows]] += rgba[:, :3] * (rgba[:, 3] * transmittance[rays[rows]])[:, None]
                transmittance[rays[rows]] *= 1 - rgba[:, 3]

            continuing = hit_rows[transmittance[rays[hit_rows]] > 0.5 / 255]
            if not len(continuing):
                break
            rays = rays[continuing]
            depths = depths[continuing]
            directions = directions[continuing]
        return colours + transmittance[:, None] * np.float32(self._protocol.background)


def _front_faces(part: Part, camera: Camera) -> Indices:
    """Return the indices of the faces whose front is towards the camera."""
    a, b, c = (part.vertices[corner] for corner in part.faces.T)
    normals = np.cross(b - a, c - a)
    return np.flatnonzero(np.einsum("ni,ni->n", normals, camera.position - a) > 0)


def _draw_discs(discs: Sprites, protocol: RenderProtocol, camera: Camera) -> Image.Image:
    """Draw a point cloud's discs with Pillow, from back to front."""
    # The frame is drawn at twice its size and then halved, for smooth edges.
    side = 2 * FRAME_SIZE
    order = discs.back_to_front(camera)
    view = world_to_camera(camera)
    x, y, z = (discs.positions[order] @ view[:3, :3].T + view[:3, 3]).T
    depths = -z
    in_front = depths > NEAR
    pixels_per_unit = side / 2 / math.tan(math.radians(camera.fov) / 2) / np.maximum(depths, NEAR)
    radii = np.hypot(discs.axes[order, 0, 0] * pixels_per_unit, 1)
    centres = np.column_stack([x * pixels_per_unit, -y * pixels_per_unit]) + side / 2
    boxes = np.column_stack([centres - radii[:, None] + 0.5, centres + radii[:, None] - 0.5])[in_front]
    colours = (discs.colours(camera)[order, :3][in_front] * 255 + 0.5).astype(int)

    grey = round(protocol.background * 255)
    image = Image.new("RGB", (side, side), (grey, grey, grey))
    pen = ImageDraw.Draw(image)
    for box, colour in zip(boxes.tolist(), colours.tolist(), strict=True):
        pen.ellipse(box, tuple(colour))
    return image.reduce(2)
