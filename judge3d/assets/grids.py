"""Density, occupancy and distance grids, meshed by marching cubes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.checks import nan_flags
from judge3d.assets.colours import stored_colours
from judge3d.assets.limits import MAX_GRID_CELLS
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Mesh, Part

_DISTANCES = ("sdf", "tsdf", "udf", "distance", "distances")
_DENSITIES = ("density", "densities", "sigma", "sigmas")
KINDS = (*_DISTANCES, *_DENSITIES, "occupancy", "occupancies", "grid", "volume", "voxels")
DENSITY_LEVEL = 10.0


def mesh_of_grid(grid: NDArray[Any], name: str, level: float | None, colours: NDArray[Any] | None) -> Mesh:
    """The array's axes are x, y and z. The outside is the side of `level` on which most of the border lies."""
    from scipy.ndimage import distance_transform_edt, map_coordinates
    from skimage.measure import marching_cubes

    if grid.size > MAX_GRID_CELLS:
        raise Unscorable(f"the grid has more than the limit of {MAX_GRID_CELLS:,} cells")
    values = grid.astype(np.float32)
    finite = np.isfinite(values)
    flags = nan_flags(~np.isnan(values), "cells")
    if not finite.any():
        raise InvalidAsset("every cell of the grid is infinite")
    if flags:  # each takes the value of the nearest cell that has one
        values = values[tuple(distance_transform_edt(np.isnan(values), return_distances=False, return_indices=True))]
    low, high = float(values[finite].min()), float(values[finite].max())
    values = values.clip(low, high)  # a narrow band of distances has infinity around it
    if low == high:
        raise InvalidAsset("the grid is empty")
    border = float(np.median(np.concatenate([values.take([0, -1], axis).ravel() for axis in range(3)])))
    level = _usual_level(name, low, high, border) if level is None else level
    if not low < level < high:
        raise Unscorable(f"the grid runs from {low:g} to {high:g}, and never crosses {level:g}; give --grid-level")
    # Padded with the outside, so that a shape that touches the border is closed there.
    padded = np.pad(values, 1, constant_values=low if border < level else high)
    vertices, faces, *_ = marching_cubes(padded, level, gradient_direction="ascent" if border < level else "descent")
    vertices = vertices.astype(np.float64) - 1
    if colours is not None:
        channels = colours if colours.shape[1:] == grid.shape else np.moveaxis(colours, -1, 0)
        if channels.shape[1:] != grid.shape or len(channels) < 3:
            raise Unscorable(f"the colours have the shape {colours.shape}; save three for each cell of the grid")
        # Weighted by what is inside, since empty cells are often left black.
        inside = ((values > level) == (border < level)) + np.float32(1e-4)
        weights, *sums = (
            map_coordinates(part * inside, vertices.T, order=1, mode="nearest") for part in (1, *channels[:3])
        )
        colours = stored_colours(np.column_stack(sums) / weights[:, None] / (255 if channels.dtype == np.uint8 else 1))
    return Mesh([Part(vertices, faces, colours=colours)], flags, grid_level=level)


def _usual_level(name: str, low: float, high: float, border: float) -> float:
    if name in _DENSITIES and high > 1:
        return DENSITY_LEVEL
    if low < 0:
        return 0.0
    if name in _DISTANCES or border > (low + high) / 2:
        raise Unscorable("this looks like an unsigned distance, which has no usual level; give --grid-level")
    return 0.5 if high <= 1 else DENSITY_LEVEL
