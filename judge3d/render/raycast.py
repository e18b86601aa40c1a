"""Drawing without OpenGL: rays through Embree, shaded in NumPy as the OpenGL shaders would."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from judge3d.core.cameras import NEAR, world_to_camera
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.geometry import Camera, Floats, Indices, Mesh, Part
from judge3d.core.protocols import FRAME_SIZE, RenderProtocol
from judge3d.render.colouring import Look, brightness, normal_colours
from judge3d.render.mipmaps import Mipmaps
from judge3d.render.sprites import Sprites

# Where in a pixel OpenGL takes its samples, from the top left.
_SAMPLES = {0: [(0.5, 0.5)], 4: [(0.375, 0.875), (0.875, 0.625), (0.125, 0.375), (0.625, 0.125)]}
_MAX_LAYERS = 256
_STEP = 2e-5


class Embree:
    name = "embree/1"

    def __init__(self, protocol: RenderProtocol) -> None:
        self._protocol = protocol

    @property
    def driver(self) -> str:
        try:
            import embreex.rtcore_scene  # noqa: F401
        except ImportError as error:
            raise RunError(f"cannot load Embree ({brief(error)}). It has no build for Linux on Arm.") from error
        return "ray casting with Embree"

    def release(self) -> None:
        pass

    @contextmanager
    def open(self, shape: Mesh | Sprites, look: Look) -> Iterator[Callable[[Camera], Image.Image]]:
        if isinstance(shape, Mesh):
            yield _Scene(shape, look, self._protocol).draw
        elif shape.hard:
            yield partial(_discs, shape, self._protocol)
        else:
            raise Unscorable("Gaussian splats need OpenGL; `judge3d doctor` says how to get it")


class _Scene:
    def __init__(self, mesh: Mesh, look: Look, protocol: RenderProtocol) -> None:
        self._parts, self._look, self._protocol = mesh.parts, look, protocol
        textures = {id(part.material.texture): part.material.texture for part in mesh.parts}
        self._mipmaps = {key: Mipmaps(texture) for key, texture in textures.items() if texture}
        self._whole = self._traced([np.arange(len(part.faces)) for part in mesh.parts]) if protocol.both_sides else None

    def _traced(self, faces: list[Indices]) -> tuple[Any, list[tuple[Part, Indices]]]:
        """Embree's scene of these faces of each part, and what its geometries stand for."""
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        scene = EmbreeScene()
        shown = [(part, own) for part, own in zip(self._parts, faces, strict=True) if len(own)]
        for part, own in shown:
            TriangleMesh(scene=scene, vertices=part.vertices.astype("f4"), indices=part.faces[own].astype("i4"))
        return scene, shown

    def draw(self, camera: Camera) -> Image.Image:
        # Embree cannot cull, and stepping past a back face would also skip a front face in the same plane.
        scene, shown = self._whole or self._traced([_facing(part, camera) for part in self._parts])
        pixel = 2 * math.tan(math.radians(camera.fov) / 2) / FRAME_SIZE
        right, up, back = world_to_camera(camera)[:3, :3].astype("f4")
        samples = _SAMPLES[self._protocol.antialias_samples]
        total = np.zeros((FRAME_SIZE**2, 3), "f4")
        for across, down in samples:
            x, y = (((np.arange(FRAME_SIZE) + shift - FRAME_SIZE / 2) * pixel).astype("f4") for shift in (across, down))
            directions = (x[None, :, None] * right - (y[:, None, None] * up + back)).reshape(-1, 3)
            total += self._cast(scene, shown, camera, directions, pixel)
        return Image.fromarray((total * (255 / len(samples)) + 0.5).astype(np.uint8).reshape(FRAME_SIZE, FRAME_SIZE, 3))

    def _cast(
        self, scene: Any, shown: list[tuple[Part, Indices]], camera: Camera, directions: Floats, pixel: float
    ) -> Floats:
        """Rays go on through what is cut out or see-through, from front to back."""
        colour, clear = np.zeros_like(directions), np.ones(len(directions), "f4")
        rays, depth, going = np.arange(len(directions)), np.full(len(directions), NEAR, "f4"), directions
        for _ in range(_MAX_LAYERS if shown else 0):
            hits = scene.run(np.array(camera.position, "f4") + going * depth[:, None], going, output=1)
            struck = np.flatnonzero(hits["primID"] >= 0)
            depth = depth + np.where(hits["primID"] >= 0, hits["tfar"], 0) + np.float32(_STEP)
            struck = struck[np.argsort(hits["geomID"][struck], kind="stable")]
            for own in np.split(struck, np.flatnonzero(np.diff(hits["geomID"][struck])) + 1) if len(struck) else ():
                part, faces = shown[hits["geomID"][own[0]]]
                weights = np.column_stack([1 - hits["u"][own] - hits["v"][own], hits["u"][own], hits["v"][own]])
                rgba = self._shade(
                    part,
                    part.faces[faces[hits["primID"][own]]],
                    weights,
                    hits["Ng"][own],
                    going[own],
                    depth[own] * pixel,
                    camera,
                )
                colour[rays[own]] += rgba[:, :3] * (rgba[:, 3] * clear[rays[own]])[:, None]
                clear[rays[own]] *= 1 - rgba[:, 3]
            onward = struck[clear[rays[struck]] > 0.5 / 255]
            if not len(onward):
                break
            rays, depth, going = rays[onward], depth[onward], going[onward]
        return colour + clear[:, None] * np.float32(self._protocol.background)

    def _shade(
        self,
        part: Part,
        corners: Indices,
        weights: Floats,
        normals: Floats,
        rays: Floats,
        width: Floats,
        camera: Camera,
    ) -> Floats:
        """`normals` are as long as twice their face's area, and `width` is a pixel's at each hit."""
        material = part.material
        rgba = np.tile(np.array(material.colour, "f4"), (len(corners), 1))
        if part.colours is not None:
            rgba *= np.einsum("nk,nkc->nc", weights, part.colours[corners])
        if material.texture is not None and part.uv is not None:
            uv = part.uv[corners]
            first, second = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
            covered = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
            # The share of the texture that one pixel covers, from the face's area in it and as the ray sees it.
            share = covered * width**2 / np.maximum(np.abs(np.einsum("ni,ni->n", normals, rays)), 1e-20)
            rgba *= self._mipmaps[id(material.texture)].sample(np.einsum("nk,nkc->nc", weights, uv), share, material)
        if self._look != "unlit":
            units = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20)
            lit = rgba[:, :3] * brightness(units, camera)[:, None]
            rgba[:, :3] = lit if self._look == "shaded" else normal_colours(units, rays, camera)
        if material.alpha != "blend":
            rgba[:, 3] = rgba[:, 3] >= material.alpha_cutoff if material.alpha == "mask" else 1
        return rgba.clip(0, 1)


def _facing(part: Part, camera: Camera) -> Indices:
    a, b, c = (part.vertices[corner] for corner in part.faces.T)
    return np.flatnonzero(np.einsum("ni,ni->n", np.cross(b - a, c - a), camera.position - a) > 0)


def _discs(discs: Sprites, protocol: RenderProtocol, camera: Camera) -> Image.Image:
    side = 2 * FRAME_SIZE  # and halved, for smooth edges
    order, view = discs.back_to_front(camera), world_to_camera(camera)
    x, y, z = (discs.positions[order] @ view[:3, :3].T + view[:3, 3]).T
    scale = side / 2 / math.tan(math.radians(camera.fov) / 2) / np.maximum(-z, NEAR)
    radii = np.hypot(discs.axes[order, 0, 0] * scale, 1)
    centres = np.column_stack([x * scale, -y * scale]) + side / 2
    boxes = np.column_stack([centres - radii[:, None] + 0.5, centres + radii[:, None] - 0.5])[-z > NEAR]
    colours = (discs.colours(camera)[order, :3][-z > NEAR] * 255 + 0.5).astype(int)
    image = Image.new("RGB", (side, side), (round(protocol.background * 255),) * 3)
    pen = ImageDraw.Draw(image)
    for box, colour in zip(boxes.tolist(), colours.tolist(), strict=True):
        pen.ellipse(box, tuple(colour))
    return image.reduce(2)
