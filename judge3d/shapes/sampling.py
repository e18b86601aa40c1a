"""A shape as points."""

import hashlib
from dataclasses import dataclass

import numpy as np

from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices, Mesh, Part, Shape, Splats, Views, merged

_SOLID_OPACITY = 0.5


@dataclass(frozen=True)
class Cloud:
    """`points` is (n, 3). `bounds`, (2, 3), are the shape's own, which its sample may fall short of.

    A mesh's cloud has `normals`, and the `surface` that it was sampled from.
    """

    points: Floats
    bounds: Floats
    normals: Floats | None = None
    surface: Part | None = None

    @classmethod
    def of(cls, points: Floats) -> "Cloud":
        """Sorted, so that the order of a file's points cannot decide between equally near neighbours."""
        order = np.argsort(points[:, 0])
        if (np.diff(points[order, 0]) == 0).any():
            order = np.lexsort(points.T[::-1])
        return cls(points[order].astype(float), np.array([points.min(axis=0), points.max(axis=0)], float))

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    def thinned(self, count: int) -> Floats:
        """At most `count` of the points, drawn without replacement, in random order."""
        return np.asarray(_generator(self.points, 0).choice(self.points, min(count, len(self.points)), replace=False))


def cloud_of(shape: Shape, count: int, seed: int) -> Cloud:
    """A mesh is sampled evenly by area. Points are taken as given, and splats by the centres of the solid ones."""
    if isinstance(shape, Views):
        raise Unscorable("pre-rendered views have no surface to measure")
    if isinstance(shape, Splats):
        centres = shape.positions[shape.colours[:, 3] >= _SOLID_OPACITY]
        if len(centres) < 4 or not np.ptp(centres, axis=0).any():
            raise Unscorable("too few of the splats are solid to stand for a surface")
        return Cloud.of(centres)
    if not isinstance(shape, Mesh):
        return Cloud.of(shape.positions)
    surface = merged(shape)
    points, faces = surface_points(surface, count, _generator(surface.vertices, seed, surface.faces))
    first, second, third = (surface.vertices[corner] for corner in surface.faces[faces].T)
    normals = np.cross(second - first, third - first)
    used = np.zeros(len(surface.vertices), bool)
    used[surface.faces] = True
    bounds = np.array([surface.vertices[used].min(axis=0), surface.vertices[used].max(axis=0)])
    return Cloud(points, bounds, normals / np.linalg.norm(normals, axis=1, keepdims=True), surface)


def surface_points(surface: Part, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """The points, and the face of each. Every face gets its share of them, to within one."""
    running = np.cumsum(surface.areas())
    faces = np.searchsorted(running, (np.arange(count) + rng.uniform(1e-6, 1)) / count * running[-1])
    weights = rng.dirichlet(np.ones(3), count)
    return np.einsum("nc,ncx->nx", weights, surface.vertices[surface.faces[faces]]), faces


def _generator(points: Floats, seed: int, faces: Indices | None = None) -> np.random.Generator:
    """Equal shapes get equal samples, and others independent ones. With one seed for all, a prediction that keeps its
    reference's faces would be sampled at the same places, and beat an equally good one that does not.

    The order and the signs of the axes are left out, so that standing a shape up does not change its sample.
    """
    content = hashlib.sha256(np.sort(np.abs(points), axis=1).astype("<f4").tobytes())
    content.update(b"" if faces is None else faces.astype("<i4").tobytes())
    return np.random.default_rng([seed, *content.digest()[:16]])
