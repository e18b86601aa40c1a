"""Point clouds that are coloured by each point's error."""

import io

import numpy as np
import trimesh

from judge3d.core.geometry import Floats, Points

# The ramp runs from blue through pale yellow to red. It stands out on grey, and never sets red against green.
_RAMP = np.array([(49, 84, 180), (130, 190, 230), (255, 250, 190), (250, 150, 70), (200, 20, 30)]) / 255


def error_colours(errors: Floats, worst: float) -> Floats:
    """Return (n, 4) RGBA colours for the (n,) errors, from blue at 0 to red at `worst` and beyond."""
    stops = np.linspace(0, worst, len(_RAMP))
    channels = [np.interp(errors, stops, channel) for channel in _RAMP.T]
    return np.column_stack([*channels, np.ones(len(errors))])


def error_ply(points: Floats, errors: Floats, worst: float) -> bytes:
    """Return a PLY file of the (n, 3) points, with the colours that `error_colours` gives their (n,) errors."""
    colours = np.rint(error_colours(errors, worst) * 255).astype(np.uint8)
    return bytes(trimesh.PointCloud(points, colors=colours).export(file_type="ply"))


def read_error_ply(data: bytes) -> Points:
    """Read the coloured points back from a file that `error_ply` made."""
    cloud = trimesh.load(io.BytesIO(data), "ply", process=False)
    return Points(np.asarray(cloud.vertices), np.asarray(cloud.colors) / 255)
