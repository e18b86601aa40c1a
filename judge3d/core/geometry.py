"""Shapes and cameras. The world is right-handed with +Z up; colours are sRGB, from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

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
        return self._by_face(lambda a, b, c: np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)

    def centres(self) -> Floats:
        return self._by_face(lambda a, b, c: (a + b + c) / 3)

    def _by_face(self, measure: Callable[[Floats, Floats, Floats], Any]) -> Floats:
        # In pieces: all corners of ten million faces at once would take gigabytes.
        pieces = np.array_split(self.faces, 1 + len(self.faces) // 2**18)
        return np.concatenate([measure(*(self.vertices[corner] for corner in faces.T)) for faces in pieces])


@dataclass(frozen=True)
class Mesh:
    """`grid_level` is the level at which it was cut from a grid, and `declared_up` the axis that its file names."""

    parts: list[Part]
    flags: tuple[str, ...] = ()
    grid_level: float | None = None
    declared_up: str | None = None


@dataclass(frozen=True)
class Points:
    """`positions` is (n, 3), and `colours` (n, 4)."""

    positions: Floats
    colours: Floats | None = None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Splats:
    """Gaussians. The columns of `axes`, (n, 3, 3), are each one's standard deviations as vectors.

    `harmonics`, (n, 3, k), add to `colours` by the direction of view, which `to_file` turns into their frame.
    """

    positions: Floats
    axes: Floats
    colours: Floats
    harmonics: Floats | None = None
    to_file: Floats = field(default_factory=lambda: np.eye(3))
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Views:
    """A method's own pictures of an asset that it does not export."""

    images: list[Image]
    flags: tuple[str, ...] = ("pre_rendered",)


Solid = Mesh | Points | Splats
Shape = Solid | Views
S = TypeVar("S", bound=Shape)

# Rotations, never mirrorings, that take each axis to +Z.
UPRIGHT = {
    "+z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "+y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "+x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}


def moved(shape: S, *, centre: Floats | float = 0.0, size: float = 1.0, up: str | Floats = "+z") -> S:
    """With `centre` at the origin, `size` as the unit, and the axis `up` turned to +Z; or `up` is any rotation."""
    rotation = np.array(UPRIGHT[up] if isinstance(up, str) else up, dtype=float)

    def placed(positions: Floats) -> Floats:
        return np.asarray((positions - centre) @ (rotation.T / size))

    changes: dict[str, Any] = {}
    if isinstance(shape, Mesh):
        changes["parts"] = [replace(part, vertices=placed(part.vertices)) for part in shape.parts]
    if isinstance(shape, Points | Splats):
        changes["positions"] = placed(shape.positions)
    if isinstance(shape, Splats):
        changes |= {"axes": rotation @ shape.axes / size, "to_file": shape.to_file @ rotation.T}
    return replace(shape, **changes)


def merged(mesh: Mesh) -> Part:
    """All the parts as one, without colour."""
    starts = np.cumsum([0, *(len(part.vertices) for part in mesh.parts)]).tolist()
    faces = np.concatenate([part.faces + start for part, start in zip(mesh.parts, starts, strict=False)])
    return Part(np.concatenate([part.vertices for part in mesh.parts]), faces)


def declared_up(shape: Shape) -> str:
    return (shape.declared_up if isinstance(shape, Mesh) else None) or "+z"


def description(shape: Shape) -> dict[str, str | float]:
    """What was scored, for the record."""
    if isinstance(shape, Mesh) and shape.grid_level is not None:
        return {"representation": "grid", "grid_level": shape.grid_level}
    declared = {"declared_up": shape.declared_up} if isinstance(shape, Mesh) and shape.declared_up else {}
    return {"representation": type(shape).__name__.lower(), **declared}


@dataclass(frozen=True)
class Camera:
    """Looks at the origin from `position`, with a vertical field of view in degrees."""

    position: tuple[float, float, float]
    fov: float
