"""Meshes and cameras. The world is right-handed with +Z up; colours are sRGB, from 0 to 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

Floats = NDArray[np.floating]
Indices = NDArray[np.integer]
Wrap = Literal["repeat", "clamp", "mirror"]
Rgba = tuple[float, float, float, float]
WHITE: Rgba = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Material:
    """A surface's colour is the product of `colour`, `texture` and the vertex colours."""

    colour: Rgba = WHITE
    texture: Image | None = None
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    nearest: bool = False
    alpha: Literal["opaque", "mask", "blend"] = "opaque"
    alpha_cutoff: float = 0.5


@dataclass(frozen=True)
class Part:
    """Triangles of one material.

    `vertices` is (n, 3), `faces` (m, 3), `colours` (n, 4) and `uv` (n, 2), with v = 0 at the texture's bottom.
    """

    vertices: Floats
    faces: Indices
    material: Material = Material()
    colours: Floats | None = None
    uv: Floats | None = None

    def areas(self) -> Floats:
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)

    def centres(self) -> Floats:
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        return np.asarray((a + b + c) / 3)


@dataclass(frozen=True)
class Mesh:
    parts: list[Part]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Camera:
    """Looks at the origin from `position`, with a vertical field of view in degrees."""

    position: tuple[float, float, float]
    fov: float
