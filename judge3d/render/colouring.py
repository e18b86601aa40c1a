"""How a protocol colours a mesh in each look, and how the unlit look shades an asset of one colour."""

from dataclasses import replace
from typing import Literal

import numpy as np
from PIL import Image

from judge3d.core.cameras import world_to_camera
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Camera, Finish, Floats, Material, Mesh, Part, Shape
from judge3d.core.protocols import Look, RenderProtocol
from judge3d.render.lighting import facing
from judge3d.render.smoothing import with_smooth_normals

CLAY = (0.92, 0.86, 0.78)
AMBIENT = 0.25
_WHITE = (1, 1, 1)
_BLENDED_CUTOFF = 0.1
"""As clay, a see-through texture cuts out only what is nearly invisible, so that leaves and glass both show."""

Shading = Literal["unlit", "shaded", "lit", "normals"]
"""A backend draws a mesh in its plain colours, under one light, under the studio's lights, or as a normal map."""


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
    return np.asarray(0.5 + 0.5 * facing(normals, rays) @ world_to_camera(camera)[:3, :3].T)


def lost_finish(shape: Shape) -> str | None:
    """Return why the shape cannot be drawn lit, if a map of one of its finishes could not be read."""
    if not isinstance(shape, Mesh):
        return None
    return next((part.material.finish.lost for part in shape.parts if part.material.finish.lost), None)


def in_look(mesh: Mesh, protocol: RenderProtocol, look: Look) -> tuple[Mesh, Shading]:
    """Return the mesh with only the materials that the look shows, and how a backend is to shade it."""
    mesh = _coloured(mesh, protocol)
    if look == "clay":
        return replace(mesh, parts=_as_clay(mesh.parts)), "lit"
    if look == "lit":
        if reason := lost_finish(mesh):
            raise Unscorable(reason)
        return replace(mesh, parts=[with_smooth_normals(part) for part in mesh.parts]), "lit"
    shows_emission = look == "unlit" and protocol.material_colours
    mesh = replace(mesh, parts=[_without_finish(part, keep_emission=shows_emission) for part in mesh.parts])
    if look == "normal":
        return mesh, "normals"
    # Without a light, an asset of one colour would be a flat silhouette.
    return mesh, "shaded" if protocol.shade_plain_assets and _is_one_colour(mesh.parts) else "unlit"


def _as_clay(parts: list[Part]) -> list[Part]:
    """Return the parts as opaque clay, whose faces show as they are. What a texture cuts out stays cut out."""
    cut_outs_by_texture_id: dict[int, Image.Image] = {}
    # An invisible part, such as a collision hull, would otherwise hide the asset within it.
    shown = [part for part in parts if not _is_invisible(part.material)] or parts
    return [_clay_part(part, cut_outs_by_texture_id) for part in shown]


def _is_invisible(material: Material) -> bool:
    opacity = material.colour[3]
    if material.alpha == "mask":
        return opacity < material.alpha_cutoff
    return material.alpha == "blend" and opacity == 0


def _clay_part(part: Part, cut_outs_by_texture_id: dict[int, Image.Image]) -> Part:
    material = part.material
    clay = Material(colour=(*CLAY, 1.0))
    if material.texture is None or material.alpha == "opaque":
        return Part(part.vertices, part.faces, clay)
    # Thousands of leaves may share one texture, and a copy for each would fill the memory.
    cut_out = cut_outs_by_texture_id.get(id(material.texture))
    if cut_out is None:
        cut_out = cut_outs_by_texture_id[id(material.texture)] = Image.new("RGBA", material.texture.size, "white")
        cut_out.putalpha(material.texture.getchannel("A"))
    cutoff = material.alpha_cutoff if material.alpha == "mask" else _BLENDED_CUTOFF
    clay = replace(clay, texture=cut_out, wrap=material.wrap, alpha="mask", alpha_cutoff=cutoff)
    return Part(part.vertices, part.faces, clay, uv=part.uv)


def _without_finish(part: Part, *, keep_emission: bool) -> Part:
    finish = part.material.finish
    kept = Finish(emission=finish.emission, emission_map=finish.emission_map) if keep_emission else Finish()
    return replace(part, material=replace(part.material, finish=kept), normals=None)


def _coloured(mesh: Mesh, protocol: RenderProtocol) -> Mesh:
    """Return the mesh in the colours that the protocol gives it.

    The mesh gains the flag "no_colour" if it has none, or "colour_ignored" if the protocol drops a part's only colour.
    """
    parts = mesh.parts
    flags = list(mesh.flags)
    if protocol.shade_plain_assets and all(_has_placeholder_texture(part) for part in parts):
        parts = [replace(part, material=Material(finish=part.material.finish)) for part in parts]

    if all(_has_no_colour(part) for part in parts):
        flags.append("no_colour")
        if protocol.shade_plain_assets:
            parts = [_painted(part, CLAY) for part in parts]
    elif not protocol.material_colours:
        if any(_has_only_material_colour(part) and not _has_white_material(part) for part in parts):
            flags.append("colour_ignored")
        parts = [_painted(part, _WHITE) for part in parts]
    return Mesh(parts, tuple(flags))


def _has_no_colour(part: Part) -> bool:
    """Return whether the part is plain white paint. A white part that glows or is polished metal is meant to be so."""
    finish = part.material.finish
    is_polished_metal = finish.metallic > 0.5 and finish.roughness < 1
    if is_polished_metal or any(finish.emission):
        return False
    return _has_only_material_colour(part) and _has_white_material(part)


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
    if any(part.material.texture is not None or part.material.finish.emission_map for part in parts):
        return False
    colours = []
    for part in parts:
        vertex_colours = np.ones((1, 4)) if part.colours is None else part.colours
        colours.append(np.multiply(vertex_colours, part.material.colour))
    return bool(np.ptp(np.concatenate(colours)[:, :3], axis=0).max() < 1 / 255)
