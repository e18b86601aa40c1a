"""Turning a shape into the points with which it is measured."""

import hashlib
from dataclasses import dataclass

import numpy as np

from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices, Mesh, Part, Shape, Splats, Views, merged

_MIN_OPACITY = 0.5
_MIN_SPLATS = 4


@dataclass(frozen=True)
class Cloud:
    """The points that stand for a shape when it is measured.

    Attributes:
        points: The (n, 3) points.
        bounds: The (2, 3) lowest and highest corners of the shape's bounding box. A sample may not reach them.
        normals: For a mesh, the (n, 3) unit normals at the points. Otherwise None.
        surface: For a mesh, the triangles from which the points were sampled. Otherwise None.
    """

    points: Floats
    bounds: Floats
    normals: Floats | None = None
    surface: Part | None = None

    @classmethod
    def of(cls, points: Floats) -> "Cloud":
        """Return a cloud of exactly these (n, 3) points.

        They are sorted, so that their order in a file cannot decide between equally near neighbours.
        """
        order = np.argsort(points[:, 0])
        has_ties_in_x = (np.diff(points[order, 0]) == 0).any()
        if has_ties_in_x:
            order = np.lexsort(points.T[::-1])
        bounds = np.array([points.min(axis=0), points.max(axis=0)], float)
        return cls(points[order].astype(float), bounds)

    @property
    def diagonal(self) -> float:
        """Return the length of the bounding box's diagonal."""
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    def thinned(self, count: int) -> Floats:
        """Return at most `count` of the points, drawn without replacement and in random order. Every call agrees."""
        rng = _rng_for_shape(self.points, 0)
        return np.asarray(rng.choice(self.points, min(count, len(self.points)), replace=False))


def cloud_of(shape: Shape, count: int, seed: int) -> Cloud:
    """Return the points that stand for the shape, or raise Unscorable if it has no surface to measure.

    A mesh is sampled evenly by area, with `count` points. A point cloud is taken as it is. Splats are represented by
    the centres of those that are at least half opaque.
    """
    if isinstance(shape, Views):
        raise Unscorable("pre-rendered views have no surface to measure")
    if isinstance(shape, Splats):
        return _cloud_of_splats(shape)
    if isinstance(shape, Mesh):
        return _cloud_of_mesh(shape, count, seed)
    return Cloud.of(shape.positions)


def _cloud_of_splats(splats: Splats) -> Cloud:
    centres = splats.positions[splats.colours[:, 3] >= _MIN_OPACITY]
    if len(centres) < _MIN_SPLATS or not np.ptp(centres, axis=0).any():
        raise Unscorable(f"too few of the splats have an opacity of {_MIN_OPACITY} or more to measure a surface")
    return Cloud.of(centres)


def _cloud_of_mesh(mesh: Mesh, count: int, seed: int) -> Cloud:
    surface = merged(mesh)
    points, faces = surface_points(surface, count, _rng_for_shape(surface.vertices, seed, surface.faces))
    first, second, third = (surface.vertices[corner] for corner in surface.faces[faces].T)
    normals = np.cross(second - first, third - first)
    used = np.zeros(len(surface.vertices), bool)
    used[surface.faces] = True
    bounds = np.array([surface.vertices[used].min(axis=0), surface.vertices[used].max(axis=0)])
    return Cloud(points, bounds, normals / np.linalg.norm(normals, axis=1, keepdims=True), surface)


def surface_points(surface: Part, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Return (count, 3) random points on the surface, and the (count,) index of the face that each lies on.

    Every face gets its share of the points by area, to within one point.
    """
    cumulative_areas = np.cumsum(surface.areas())
    evenly_spaced_areas = (np.arange(count) + rng.uniform(1e-6, 1)) / count * cumulative_areas[-1]
    faces = np.searchsorted(cumulative_areas, evenly_spaced_areas)
    barycentric = rng.dirichlet(np.ones(3), count)
    return np.einsum("nc,ncx->nx", barycentric, surface.vertices[surface.faces[faces]]), faces


def _rng_for_shape(points: Floats, seed: int, faces: Indices | None = None) -> np.random.Generator:
    """Return a random generator that depends on both the seed and the shape.

    Equal shapes get equal samples, and different shapes get independent ones. With one seed for all, a prediction that
    keeps its reference's faces would be sampled at the same places, and beat an equally good one that does not.

    The order and the signs of the axes are ignored, so that turning a shape upright does not change its sample.
    """
    content = hashlib.sha256(np.sort(np.abs(points), axis=1).astype("<f4").tobytes())
    if faces is not None:
        content.update(faces.astype("<i4").tobytes())
    return np.random.default_rng([seed, *content.digest()[:16]])
