"""Meshing of density, occupancy and distance grids by marching cubes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.checks import nan_flags
from judge3d.assets.colours import normalised_colours
from judge3d.assets.limits import MAX_GRID_CELLS
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Mesh, Part

_DISTANCE_NAMES = ("sdf", "tsdf", "udf", "distance", "distances")
_DENSITY_NAMES = ("density", "densities", "sigma", "sigmas")
GRID_NAMES = (*_DISTANCE_NAMES, *_DENSITY_NAMES, "occupancy", "occupancies", "grid", "volume", "voxels")
DENSITY_LEVEL = 10.0


def mesh_of_grid(grid: NDArray[Any], name: str, level: float | None, colours: NDArray[Any] | None) -> Mesh:
    """Return the surface on which an (x, y, z) grid crosses `level`.

    If `level` is None, it is chosen from the array's `name` and values. The outside is the side of the level on which
    most of the grid's border lies. `colours` is (x, y, z, channels) or (channels, x, y, z).
    """
    from skimage.measure import marching_cubes

    if grid.size > MAX_GRID_CELLS:
        raise Unscorable(f"the grid has more than the limit of {MAX_GRID_CELLS:,} cells")
    values = grid.astype(np.float32)
    finite = np.isfinite(values)
    flags = nan_flags(~np.isnan(values), "cells")
    if not finite.any():
        raise InvalidAsset("every cell of the grid is infinite")
    if flags:
        values = _fill_nan_cells(values)
    low = float(values[finite].min())
    high = float(values[finite].max())
    values = values.clip(low, high)  # A narrow band of distances has infinity around it.
    if low == high:
        raise InvalidAsset("the grid is empty: every cell has the same value")

    border = float(np.median(np.concatenate([values.take([0, -1], axis).ravel() for axis in range(3)])))
    if level is None:
        level = _default_level(name, low, high, border)
    if not low < level < high:
        raise Unscorable(
            f"the grid runs from {low:g} to {high:g}, and never crosses {level:g}; "
            "give the value at the surface with --grid-level"
        )
    outside_is_low = border < level
    # Padding with the outside's value closes a shape that touches the border.
    padded = np.pad(values, 1, constant_values=low if outside_is_low else high)
    vertices, faces, *_ = marching_cubes(padded, level, gradient_direction="ascent" if outside_is_low else "descent")
    vertices = vertices.astype(np.float64) - 1
    if colours is not None:
        inside = values > level if outside_is_low else values <= level
        colours = _vertex_colours(colours, inside, vertices)
    return Mesh([Part(vertices, faces, colours=colours)], flags, grid_level=level)


def _fill_nan_cells(values: NDArray[Any]) -> NDArray[Any]:
    """Return the grid with each NaN replaced by the value of the nearest cell that has one."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(np.isnan(values), return_distances=False, return_indices=True)
    return np.asarray(values[tuple(nearest)])


def _default_level(name: str, low: float, high: float, border: float) -> float:
    """Return the usual level for a grid, given its name, its range of values and the median value on its border."""
    if name in _DENSITY_NAMES and high > 1:
        return DENSITY_LEVEL
    if low < 0:
        return 0.0
    if name in _DISTANCE_NAMES or border > (low + high) / 2:
        raise Unscorable(
            "the grid looks like an unsigned distance, which has no default level; "
            "give the value at the surface with --grid-level"
        )
    return 0.5 if high <= 1 else DENSITY_LEVEL


def _vertex_colours(cell_colours: NDArray[Any], inside: NDArray[np.bool_], vertices: Floats) -> Floats:
    """Interpolate the cells' colours at (n, 3) `vertices`, and return them as (n, 4). `inside` is (x, y, z)."""
    from scipy.ndimage import map_coordinates

    channels = cell_colours if cell_colours.shape[1:] == inside.shape else np.moveaxis(cell_colours, -1, 0)
    if channels.shape[1:] != inside.shape or len(channels) < 3:
        raise Unscorable(
            f"the colours have the shape {cell_colours.shape}; "
            "save a red, a green and a blue value for each cell of the grid"
        )

    def at_vertices(cells: NDArray[Any]) -> Any:
        return map_coordinates(cells, vertices.T, order=1, mode="nearest")

    # Cells outside the shape get almost no weight, since empty cells are often left black.
    weights = inside.astype(np.float32) + np.float32(1e-4)
    weighted_sums = np.column_stack([at_vertices(channel * weights) for channel in channels[:3]])
    return normalised_colours(weighted_sums / at_vertices(weights)[:, None] / _full_scale(channels[:3]))


def _full_scale(channels: NDArray[Any]) -> int:
    """Return the value of full brightness if the type of 8-bit or 16-bit colours shows it, and otherwise 1.

    Interpolation turns the colours into floats, after which `normalised_colours` can go only by their peak.
    """
    if channels.dtype == np.uint8:
        return 255
    is_16_bit = channels.dtype.kind in "iu" and channels.dtype.itemsize == 2
    if is_16_bit and channels.max() > 255:
        return 65535
    return 1
