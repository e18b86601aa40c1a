"""How a protocol colours a mesh, and how an asset of one colour is lit."""

from dataclasses import replace
from typing import Literal

import numpy as np

from judge3d.core.cameras import world_to_camera
from judge3d.core.geometry import Camera, Floats, Material, Mesh, Part
from judge3d.core.protocols import RenderProtocol

CLAY = (0.92, 0.86, 0.78)
AMBIENT = 0.25
_WHITE = (1, 1, 1)

Look = Literal["unlit", "shaded", "normals"]
"""A mesh is drawn in its plain colours, in its colours under one light, or as a normal map."""


def light_for(camera: Camera) -> Floats:
    """Return the (3,) unit vector towards the light.

    The light is above and to the left of the camera, which shows more shape than a light on the camera's axis.
    """
    right, up, towards_camera = world_to_camera(camera)[:3, :3]
    light = towards_camera + 0.5 * up - 0.3 * right
    return np.asarray(light / np.linalg.norm(light))


def brightness(normals: Floats, camera: Camera) -> Floats:
    """Return the (n,) brightness of surfaces with these (n, 3) unit normals. Both sides of a surface are lit alike."""
    return AMBIENT + (1 - AMBIENT) * np.abs(normals @ light_for(camera))


def normal_colours(normals: Floats, rays: Floats, camera: Camera) -> Floats:
    """Return the (n, 3) normal-map colours of (n, 3) unit normals, each flipped if need be to face its viewing ray.

    Red is the image's right, green is its up, and blue points towards the camera.
    """
    faces_away = np.einsum("ni,ni->n", normals, rays) > 0
    facing_camera = np.where(faces_away[:, None], -normals, normals)
    return np.asarray(0.5 + 0.5 * facing_camera @ world_to_camera(camera)[:3, :3].T)


def coloured(mesh: Mesh, protocol: RenderProtocol) -> tuple[Mesh, Look]:
    """Return the mesh in the colours that the protocol gives it, and whether to draw it shaded or unlit.

    The mesh gains the flag "no_colour" if it has none, or "colour_ignored" if the protocol drops a part's only colour.
    """
    parts = mesh.parts
    flags = list(mesh.flags)
    if protocol.shade_plain_assets and all(_has_placeholder_texture(part) for part in parts):
        parts = [replace(part, material=Material(), uv=None) for part in parts]

    if all(_has_only_material_colour(part) and _has_white_material(part) for part in parts):
        flags.append("no_colour")
        if protocol.shade_plain_assets:
            parts = [_painted(part, CLAY) for part in parts]
    elif not protocol.material_colours:
        if any(_has_only_material_colour(part) and not _has_white_material(part) for part in parts):
            flags.append("colour_ignored")
        parts = [_painted(part, _WHITE) for part in parts]

    # Without a light, an asset of one colour would be a flat silhouette.
    look: Look = "shaded" if protocol.shade_plain_assets and _is_one_colour(parts) else "unlit"
    return Mesh(parts, tuple(flags)), look


def _has_only_material_colour(part: Part) -> bool:
    return part.material.texture is None and part.colours is None


def _has_white_material(part: Part) -> bool:
    return part.material.colour[:3] == _WHITE


def _has_placeholder_texture(part: Part) -> bool:
    """Return whether the part has only the tiny grey image that exporters give to an untextured mesh.

    Such a part would hardly show against the grey background.
    """
    texture = part.material.texture
    if texture is None or max(texture.size) > 4 or part.colours is not None:
        return False
    channel_values = np.unique(np.asarray(texture)[..., :3])
    return len(channel_values) == 1 and 32 < channel_values[0] < 224


def _painted(part: Part, rgb: tuple[float, float, float]) -> Part:
    """Return the part with this material colour, keeping its alpha."""
    alpha = part.material.colour[3]
    return replace(part, material=replace(part.material, colour=(*rgb, alpha)))


def _is_one_colour(parts: list[Part]) -> bool:
    if any(part.material.texture is not None for part in parts):
        return False
    colours = []
    for part in parts:
        vertex_colours = np.ones((1, 4)) if part.colours is None else part.colours
        colours.append(np.multiply(vertex_colours, part.material.colour))
    return bool(np.ptp(np.concatenate(colours)[:, :3], axis=0).max() < 1 / 255)
