"""What a protocol does to a mesh before it is drawn."""

from dataclasses import replace

import numpy as np

from judge3d.core.geometry import Mesh, Part
from judge3d.protocols import RenderProtocol

_CLAY = (0.92, 0.86, 0.78)


def frame(mesh: Mesh, protocol: RenderProtocol) -> tuple[Mesh, bool]:
    """The mesh centred, scaled into [-1, 1] and coloured, and whether to shade it."""
    used = np.concatenate([part.vertices[np.unique(part.faces)] for part in mesh.parts])
    if protocol.centre == "vertices":
        centre = used.mean(axis=0)
    else:
        areas = np.concatenate([part.areas() for part in mesh.parts])
        centre = np.average(np.concatenate([part.centres() for part in mesh.parts]), axis=0, weights=areas)
    size = np.abs(used - centre).max()
    parts = [replace(part, vertices=(part.vertices - centre) / size) for part in mesh.parts]

    flags = list(mesh.flags)
    if all(_bare(part) and part.material.colour[:3] == (1, 1, 1) for part in parts):
        flags.append("no_colour")
        if protocol.shade_plain_assets:
            parts = [_painted(part, _CLAY) for part in parts]
    elif not protocol.material_colours:
        if any(_bare(part) and part.material.colour[:3] != (1, 1, 1) for part in parts):
            flags.append("colour_ignored")
        parts = [_painted(part, (1, 1, 1)) for part in parts]
    return Mesh(parts, tuple(flags)), protocol.shade_plain_assets and _one_colour(parts)


def _bare(part: Part) -> bool:
    return part.material.texture is None and part.colours is None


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
