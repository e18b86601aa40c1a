"""A mesh as a point cloud or as Gaussian splats, for testing whether a score favours one representation."""

import numpy as np
from numpy.random import Generator

from judge3d.core.geometry import Floats, Mesh, Part, Points, Splats
from judge3d.shapes.damage.editing import texels_at, with_baked_colours


def as_points(mesh: Mesh, count: int, random: Generator) -> Points:
    """Return about `count` coloured points, spread evenly over the visible surface."""
    positions, colours, _, _ = _sampled(mesh, count, random)
    colours[:, 3] = 1
    is_plain_white = all(part.colours is None for part in mesh.parts) and (colours == 1).all()
    return Points(positions, None if is_plain_white else colours)


def as_splats(mesh: Mesh, count: int, random: Generator) -> Splats:
    """Return about `count` flat splats that cover the visible surface, in its unlit colours."""
    positions, colours, normals, spacing = _sampled(mesh, count, random)
    tangents = np.cross(normals, random.standard_normal(3))
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    axes = 0.8 * spacing * np.stack([tangents, np.cross(normals, tangents), 0.1 * normals], axis=2)
    return Splats(positions, axes, colours)


def _sampled(mesh: Mesh, count: int, random: Generator) -> tuple[Floats, Floats, Floats, float]:
    """Return the samples' positions, RGBA colours and unit normals, and the usual distance between two samples."""
    area = sum(float(part.areas().sum()) for part in mesh.parts)
    samples = Mesh([_samples_of(part, count / area, random) for part in mesh.parts], mesh.flags)
    rows = []
    for part in with_baked_colours(samples).parts:
        assert part.colours is not None and part.normals is not None
        rows.append(np.column_stack([part.vertices, part.colours[:, :3], _opacities(part), part.normals]))
    table = np.concatenate(rows)
    table = table[table[:, 6] > 0.05]
    return table[:, :3], table[:, 3:7], table[:, 7:], float(np.sqrt(area / count))


def _samples_of(part: Part, density: float, random: Generator) -> Part:
    """Return a part with no faces, whose vertices are samples of this one's surface, with its faces' normals."""
    # Stepping evenly through the running total of the area leaves fewer gaps than independent draws would.
    running_count = np.floor(np.cumsum(part.areas()) * density + random.random()).astype(int)
    corners = np.repeat(part.faces, np.diff(running_count, prepend=0), axis=0)
    weights = random.dirichlet(np.ones(3), len(corners))
    samples = part.resampled(lambda values: np.einsum("nk,nkc->nc", weights, values[corners]), part.faces[:0])
    first, second, third = part.vertices[corners].swapaxes(0, 1)
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Part(samples.vertices, samples.faces, part.material, samples.colours, samples.uv, normals)


def _opacities(part: Part) -> Floats:
    material = part.material
    assert part.colours is not None
    if material.alpha == "opaque":
        return np.ones(len(part.vertices))
    alpha = material.colour[3] * part.colours[:, 3]
    if material.texture is not None and part.uv is not None:
        alpha = alpha * texels_at(material.texture.getchannel("A"), part.uv, material.wrap)
    if material.alpha == "mask":
        return np.asarray(alpha >= material.alpha_cutoff, float)
    return np.asarray(alpha)
