"""Points coloured by their error."""

import io

import numpy as np
import trimesh

from judge3d.core.geometry import Floats, Points

# Blue, through pale yellow, to red: distinct on grey, and without red against green.
_RAMP = np.array([(49, 84, 180), (130, 190, 230), (255, 250, 190), (250, 150, 70), (200, 20, 30)]) / 255


def error_colours(errors: Floats, worst: float) -> Floats:
    """(n, 4), from blue at 0 to red at `worst` and beyond."""
    stops = np.linspace(0, worst, len(_RAMP))
    return np.column_stack([*(np.interp(errors, stops, channel) for channel in _RAMP.T), np.ones(len(errors))])


def error_ply(points: Floats, errors: Floats, worst: float) -> bytes:
    colours = np.rint(error_colours(errors, worst) * 255).astype(np.uint8)
    return bytes(trimesh.PointCloud(points, colors=colours).export(file_type="ply"))


def read_error_ply(data: bytes) -> Points:
    cloud = trimesh.load(io.BytesIO(data), "ply", process=False)
    return Points(np.asarray(cloud.vertices), np.asarray(cloud.colors) / 255)
