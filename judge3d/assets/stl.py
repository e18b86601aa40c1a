"""STL, through trimesh's parser."""

import io

import numpy as np

from judge3d.assets.files import AssetFiles
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Mesh, Part


def read(files: AssetFiles) -> Mesh:
    from trimesh.exchange.stl import load_stl

    # Some writers pad a binary file. In a text file these four bytes make a count larger than the file.
    declared = 84 + 50 * int.from_bytes(files.main[80:84], "little")
    if declared == 84 < len(files.main):
        raise Unscorable("the file's header counts no faces, though data follows it; export the asset again")
    loaded = load_stl(io.BytesIO(files.main[:declared]))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Mesh([Part(np.asarray(solid["vertices"], np.float64), np.asarray(solid["faces"])) for solid in solids])
