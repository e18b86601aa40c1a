"""What is wrong with a mesh, whatever it shows."""

from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from judge3d.core.geometry import Indices, Mesh, Part, merged
from judge3d.shapes.sampling import surface_points

_WELD_STEPS = 2**21 - 1
_SLIVER = 1e-7
_CELLS = 128
_TOUCH_POINTS = 100_000
FLOATER_SHARE = 0.05


class Welded:
    """A mesh whose vertices are one wherever they coincide, since files split them along seams and between parts."""

    def __init__(self, mesh: Mesh) -> None:
        surface = merged(mesh)
        used = np.zeros(len(surface.vertices), bool)
        used[surface.faces] = True
        vertices = surface.vertices[used].astype(float)
        vertices -= vertices.min(axis=0)
        vertices /= vertices.max()
        cells = np.rint(vertices * _WELD_STEPS).astype(np.int64) @ np.array([1, 2**21, 2**42])
        _, first, welded = np.unique(cells, return_index=True, return_inverse=True)
        faces = welded[np.cumsum(used) - 1][surface.faces]
        distinct = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
        self._collapsed = int((~distinct).sum())
        self.surface = Part(vertices[first], faces[distinct])

    @cached_property
    def _pieces(self) -> tuple[int, Indices]:
        """How many pieces there are, and each vertex's. One that only collapsed faces use is a piece of its own."""
        faces, count = self.surface.faces, len(self.surface.vertices)
        return _joined(faces[:, :2].ravel(), faces[:, 1:].ravel(), count)

    def scores(self) -> dict[str, float]:
        faces, vertices = self.surface.faces, self.surface.vertices
        start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
        edge = np.minimum(start, end) * len(vertices) + np.maximum(start, end)
        _, edge, uses = np.unique(edge, return_inverse=True, return_counts=True)
        forwards = np.bincount(edge, start < end)
        longest = np.max(
            [np.linalg.norm(vertices[faces[:, k]] - vertices[faces[:, k - 1]], axis=1) for k in range(3)], 0
        )
        counts = {
            "watertight": (uses == 2).all(),
            "boundary_edges": (uses == 1).sum(),
            "nonmanifold_edges": (uses > 2).sum(),
            "miswound_edges": ((uses == 2) & (forwards != 1)).sum(),
            "degenerate_faces": self._collapsed + (2 * self.surface.areas() <= _SLIVER * longest**2).sum(),
            "components": len(np.unique(self._pieces[1][faces[:, 0]])),
            "floater_share": self.floater_share(),
        }
        return {name: float(count) for name, count in counts.items()}

    def floater_share(self) -> float:
        """The share of the area in small bodies that touch nothing. A wheel set into a car is a component, but no
        floater: pieces are one body where they meet in a coarse grid."""
        (count, piece), surface = self._pieces, self.surface
        areas = surface.areas()
        if count == 1 or not areas.any():
            return 0.0
        points, faces = surface_points(surface, _TOUCH_POINTS, np.random.default_rng(0))
        cells = tuple(np.rint(np.concatenate([points, surface.vertices]) * _CELLS).astype(np.int16).T)
        grid = np.zeros((_CELLS + 1,) * 3, bool)
        grid[cells] = True
        blobs, blob_count = ndimage.label(grid, np.ones((3, 3, 3)))
        owners = np.concatenate([piece[surface.faces[faces, 0]], piece])
        _, body = _joined(owners, count + blobs[cells] - 1, count + blob_count)
        shares = np.sort(np.bincount(body[piece[surface.faces[:, 0]]], areas))[:-1] / areas.sum()
        return float(shares[shares < FLOATER_SHARE].sum())


def _joined(first: Indices, second: Indices, count: int) -> tuple[int, Indices]:
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    found, labels = sparse.csgraph.connected_components(links, directed=False)
    return found, labels
