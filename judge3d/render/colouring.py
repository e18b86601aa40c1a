"""How a protocol colours a mesh, and the light on an asset of one colour."""

from dataclasses import replace
from typing import Literal

import numpy as np

from judge3d.core.cameras import world_to_camera
from judge3d.core.geometry import Camera, Floats, Material, Mesh, Part, Points, Solid
from judge3d.core.protocols import RenderProtocol

CLAY = (0.92, 0.86, 0.78)
AMBIENT = 0.25
Look = Literal["unlit", "shaded", "normals"]


def light_for(camera: Camera) -> Floats:
    """From above and to the left of the camera, which shows more shape than a light on its axis."""
    right, up, towards = world_to_camera(camera)[:3, :3]
    light = towards + 0.5 * up - 0.3 * right
    return np.asarray(light / np.linalg.norm(light))


def brightness(normals: Floats, camera: Camera) -> Floats:
    return AMBIENT + (1 - AMBIENT) * np.abs(normals @ light_for(camera))


def normal_colours(normals: Floats, rays: Floats, camera: Camera) -> Floats:
    """Unit normals, turned against `rays`: red is the image's right, green its up, and blue towards the camera."""
    facing = np.where((np.einsum("ni,ni->n", normals, rays) > 0)[:, None], -normals, normals)
    return np.asarray(0.5 + 0.5 * facing @ world_to_camera(camera)[:3, :3].T)


def with_trimesh_colours_mended(shape: Solid) -> Solid:
    """Undo the reader's conversion from linear light for vertex colours that trimesh wrote, which were sRGB already."""
    if "trimesh_colours" not in shape.flags:
        return shape
    flags = tuple(flag for flag in shape.flags if flag != "trimesh_colours")
    if isinstance(shape, Mesh):
        parts = [replace(part, colours=_as_stored(part.colours)) for part in shape.parts]
        return replace(shape, parts=parts, flags=flags)
    return Points(shape.positions, _as_stored(shape.colours), flags)


def _as_stored(colours: Floats | None) -> Floats | None:
    if colours is None:
        return None
    rgb = colours[:, :3]
    return np.column_stack([np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4), colours[:, 3]])


def coloured(mesh: Mesh, protocol: RenderProtocol) -> tuple[Mesh, Look]:
    parts, flags = mesh.parts, list(mesh.flags)
    if protocol.shade_plain_assets and all(map(_has_placeholder, parts)):
        parts = [replace(part, material=Material(), uv=None) for part in parts]
    if all(_bare(part) and part.material.colour[:3] == (1, 1, 1) for part in parts):
        flags.append("no_colour")
        if protocol.shade_plain_assets:
            parts = [_painted(part, CLAY) for part in parts]
    elif not protocol.material_colours:
        if any(_bare(part) and part.material.colour[:3] != (1, 1, 1) for part in parts):
            flags.append("colour_ignored")
        parts = [_painted(part, (1, 1, 1)) for part in parts]
    return Mesh(parts, tuple(flags)), "shaded" if protocol.shade_plain_assets and _one_colour(parts) else "unlit"


def _bare(part: Part) -> bool:
    return part.material.texture is None and part.colours is None


def _has_placeholder(part: Part) -> bool:
    """Exporters give an untextured mesh a tiny grey image, which would hardly show against the background."""
    texture = part.material.texture
    if texture is None or max(texture.size) > 4 or part.colours is not None:
        return False
    greys = np.unique(np.asarray(texture)[..., :3])
    return len(greys) == 1 and 32 < greys[0] < 224


def _painted(part: Part, colour: tuple[float, float, float]) -> Part:
    return replace(part, material=replace(part.material, colour=(*colour, part.material.colour[3])))


def _one_colour(parts: list[Part]) -> bool:
    """Unlit, such an asset would be a flat silhouette."""
    if any(part.material.texture is not None for part in parts):
        return False
    shown = [
        np.multiply(np.ones((1, 4)) if part.colours is None else part.colours, part.material.colour) for part in parts
    ]
    return bool(np.ptp(np.concatenate(shown)[:, :3], axis=0).max() < 1 / 255)
