"""The STL reader, which uses trimesh's parser."""

import io

import numpy as np

from judge3d.assets.files import AssetFiles
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Mesh, Part

_HEADER_BYTES = 84
_BYTES_PER_FACE = 50


def read(files: AssetFiles) -> Mesh:
    """Read a binary or text STL file, with one part for each solid."""
    from trimesh.exchange.stl import load_stl

    face_count = int.from_bytes(files.main[80:_HEADER_BYTES], "little")
    if face_count == 0 and len(files.main) > _HEADER_BYTES:
        raise Unscorable("the file's header counts no faces, though data follows it; export the asset again")
    # Some writers pad a binary file, so it is cut to its declared length. A text file loses nothing, because its
    # characters, read as a count of faces, give a length far beyond its end.
    declared_length = _HEADER_BYTES + _BYTES_PER_FACE * face_count
    loaded = load_stl(io.BytesIO(files.main[:declared_length]))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Mesh([Part(np.asarray(solid["vertices"], np.float64), np.asarray(solid["faces"])) for solid in solids])
