"""The edits from which damage is made. Each keeps a mesh's materials, and opens no cracks along its seams."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from judge3d.core.geometry import Floats, Mesh, Part, Wrap, moved
from judge3d.shapes.heading import squared_up
from judge3d.shapes.trimesh_colours import with_trimesh_colours_mended

Field = Callable[[Floats], Floats]
"""Returns a value, or a row of values, for each of (n, 3) positions."""

_FINEST_EDGE = 0.035
_USUAL_FACES = 50_000
_MAX_FACES = 250_000
_NOISE_PERIOD = 32
_BAKED_TEXTURE_SIDE = 1024


def ready_for_damage(mesh: Mesh) -> Mesh:
    """Return the mesh squared up, about as large as the unit ball, and in faces that are small enough to bend."""
    mesh = squared_up(mesh)
    centres, areas = face_centres_and_areas(mesh)
    mesh = moved(mesh, centre=np.average(centres, axis=0, weights=areas))
    # A stray piece must not set the scale of the damage, so the farthest hundredth of the surface is left out.
    reach = np.concatenate([np.linalg.norm(part.vertices, axis=1)[part.faces].max(axis=1) for part in mesh.parts])
    radius = float(np.quantile(reach, 0.99, weights=areas, method="inverted_cdf"))
    longest_edge = max(_FINEST_EDGE, np.sqrt(6 * areas.sum() / _USUAL_FACES) / radius)
    return subdivided(moved(mesh, size=radius), longest_edge)


def face_centres_and_areas(mesh: Mesh) -> tuple[Floats, Floats]:
    """Return the (m, 3) centres and the (m,) areas of all the mesh's faces."""
    return np.concatenate([part.centres() for part in mesh.parts]), np.concatenate([p.areas() for p in mesh.parts])


def level_at(mesh: Mesh, measure: Field, share: float) -> float:
    """Return the value of `measure` below which this share of the mesh's surface lies."""
    centres, areas = face_centres_and_areas(mesh)
    return float(np.quantile(measure(centres), share, weights=areas, method="inverted_cdf"))


def subdivided(mesh: Mesh, longest_edge: float) -> Mesh:
    """Return the same surface, with its edges halved until none is longer than this, or there are very many faces."""
    parts = mesh.parts
    while True:
        finer = [_with_long_edges_halved(part, longest_edge) for part in parts]
        face_count = sum(len(part.faces) for part in finer)
        if face_count == sum(len(part.faces) for part in parts) or face_count > _MAX_FACES:
            return replace(mesh, parts=parts)
        parts = finer


def _with_long_edges_halved(part: Part, longest_edge: float) -> Part:
    """Cut each face in two across its longest edge, if that is too long."""
    corners = part.vertices[part.faces]
    edges = np.roll(corners, -1, axis=1) - corners
    squared_lengths = np.einsum("fec,fec->fe", edges, edges)
    is_cut = squared_lengths.max(axis=1) > longest_edge**2
    if not is_cut.any():
        return part
    corner_order = (squared_lengths[is_cut].argmax(axis=1)[:, None] + np.arange(3)) % 3
    start, end, opposite = np.take_along_axis(part.faces[is_cut], corner_order, axis=1).T
    middle = len(part.vertices) + np.arange(len(start))
    halves = np.column_stack([start, middle, opposite]), np.column_stack([middle, end, opposite])
    faces = np.concatenate([part.faces[~is_cut], *halves])
    return part.resampled(lambda values: np.concatenate([values, (values[start] + values[end]) / 2]), faces)


def warped(mesh: Mesh, new_positions: Field) -> Mesh:
    """Return the mesh with its vertices moved. The file's normals would no longer fit, and are dropped."""
    return replace(mesh, parts=[replace(p, vertices=new_positions(p.vertices), normals=None) for p in mesh.parts])


def only_where(mesh: Mesh, is_kept: Callable[[Floats], NDArray[np.bool_]]) -> Mesh:
    """Return the faces for whose (m, 3) centres `is_kept` is true."""
    parts = []
    for part in mesh.parts:
        faces = part.faces[is_kept(part.centres())]
        if len(faces):
            parts.append(_with_only(part, faces))
    return replace(mesh, parts=parts)


def _with_only(part: Part, faces: NDArray[np.integer]) -> Part:
    used, renumbered = np.unique(faces, return_inverse=True)
    return part.resampled(lambda values: values[used], renumbered.reshape(-1, 3))


def joined(first: Mesh, *others: Mesh) -> Mesh:
    return replace(first, parts=[part for mesh in (first, *others) for part in mesh.parts])


def noise(wavelength: float, random: Generator, channels: int = 3) -> Field:
    """Return a smooth random field of (n, channels) values, with a standard deviation of about 1."""
    from scipy.ndimage import map_coordinates
    from scipy.spatial.transform import Rotation

    lattices = 3 * random.standard_normal((channels, *[_NOISE_PERIOD] * 3))
    to_lattice = Rotation.random(rng=random).as_matrix() * 3 / wavelength

    def at(positions: Floats) -> Floats:
        places = (positions @ to_lattice).T
        return np.column_stack(
            [map_coordinates(lattice, places, order=3, mode="grid-wrap", prefilter=False) for lattice in lattices]
        )

    return at


def with_baked_colours(mesh: Mesh) -> Mesh:
    """Return the mesh with all its colour in its vertices. A texture stays only for what it makes transparent."""
    mended = with_trimesh_colours_mended(mesh)
    assert isinstance(mended, Mesh)
    return replace(mended, parts=[_baked(part) for part in mended.parts])


def _baked(part: Part) -> Part:
    material = part.material
    colours = np.ones((len(part.vertices), 4)) if part.colours is None else part.colours.astype(float)
    colours[:, :3] *= material.colour[:3]
    cut_out = None
    if material.texture is not None and part.uv is not None:
        colours[:, :3] *= texels_at(material.texture.convert("RGB"), part.uv, material.wrap)
        if material.alpha != "opaque":
            cut_out = Image.new("RGBA", material.texture.size, "white")
            cut_out.putalpha(material.texture.getchannel("A"))
    white = replace(material, colour=(1.0, 1.0, 1.0, material.colour[3]), texture=cut_out)
    return replace(part, material=white, colours=colours)


def texels_at(image: Image.Image, uv: Floats, wrap: tuple[Wrap, Wrap]) -> Floats:
    """Return the image's values, from 0 to 1, at (n, 2) texture coordinates."""
    texels = np.asarray(image.resize([min(side, _BAKED_TEXTURE_SIDE) for side in image.size]))[::-1]
    uv = np.nan_to_num(uv)
    modes = np.array(wrap)
    uv = np.select([modes == "clamp", modes == "mirror"], [uv, 1 - np.abs(uv % 2 - 1)], uv % 1).clip(0, 0.999999)
    columns, rows = (uv * texels.shape[1::-1]).astype(int).T
    return np.asarray(texels[rows, columns] / 255)


def repainted(mesh: Mesh, paint: Callable[[Floats, Floats], Floats]) -> Mesh:
    """Return the mesh with new vertex colours. `paint` makes them from the (n, 3) positions and the old RGB."""
    parts = []
    for part in mesh.parts:
        colours = np.ones((len(part.vertices), 4)) if part.colours is None else part.colours
        rgb = paint(part.vertices, colours[:, :3]).clip(0, 1)
        parts.append(replace(part, colours=np.column_stack([rgb, colours[:, 3]])))
    return replace(mesh, parts=parts)


def vertices_and_colours(mesh: Mesh) -> tuple[Floats, Floats]:
    """Return the (n, 3) positions of all the mesh's vertices, and the (n, 3) RGB colours that show there."""
    parts = with_baked_colours(mesh).parts
    colours = [part.colours[:, :3] for part in parts if part.colours is not None]
    return np.concatenate([part.vertices for part in parts]), np.concatenate(colours)
