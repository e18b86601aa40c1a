"""NumPy and XYZ files: a point cloud, a mesh or a grid, by the arrays' names and shapes."""

import io
import math
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judge3d.assets.colours import stored_colours
from judge3d.assets.files import AssetFiles
from judge3d.assets.grids import KINDS, mesh_of_grid
from judge3d.assets.limits import MAX_BYTES, check_point_count
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Mesh, Part, Points

_POSITIONS = ("coords", "points", "xyz", "verts", "vertices", "positions", "pos")
_COLOURS = ("colors", "colours", "color", "colour", "rgb", "rgbs", "vertex_colors")
_COLOUR_TITLES = (("r", "g", "b"), ("red", "green", "blue"), ("rf", "gf", "bf"))
Array = NDArray[Any]


def read_xyz(files: AssetFiles) -> Points:
    text = files.main.removeprefix(b"\xef\xbb\xbf")
    check_point_count(text.count(b"\n") - 1)
    # A line of titles or a count of points may come first.
    first = re.search(rb"(?m)^[ \t]*[-+.\d][^\s,;]*[ \t,;]+[-+.\d]", text)
    if not first:
        raise InvalidAsset("the file holds no points")
    rows = text[first.start() :].replace(b";", b" ")
    if b";" in text[first.start() :] and b"," in rows:
        rows = rows.replace(b",", b".")
    table = np.loadtxt(io.BytesIO(rows.replace(b",", b" ")), ndmin=2, comments=("#", "//"))
    titles = _column_titles(text[: first.start()])
    if not titles:
        return _points(table, None)
    if len(titles) != table.shape[1] and any(names[0] in titles for names in _COLOUR_TITLES):
        raise Unscorable(f"the header names {len(titles)} columns, and the rows have {table.shape[1]}; mend it")

    def columns(names: Sequence[str]) -> Array:
        return table[:, [titles.index(name) for name in names]]

    colours = next((columns(names) for names in _COLOUR_TITLES if set(names).issubset(titles)), None)
    return _points(columns("xyz"), colours)


def _column_titles(header: bytes) -> list[str]:
    """Return the words of the line that names x, y and z, if there is one. Other columns may be anything."""
    for line in reversed(header.decode("utf-8", "replace").lower().splitlines()):
        separator = "[,;\t]" if re.search("[,;\t]", line.strip()) else " +"
        titles = [title.strip(' "') for title in re.split(separator, line.strip("/# \t"))]
        if set("xyz").issubset(titles[:4]):
            return titles
    return []


def read_numpy(files: AssetFiles, level: float | None) -> Mesh | Points:
    arrays = {name.lower(): np.squeeze(values) for name, values in _arrays(files.main).items()}
    colours = next((arrays[name] for name in _COLOURS if name in arrays), None)
    for channels in (("r", "g", "b"), ("v_r", "v_g", "v_b")):  # Point-E's and Shap-E's
        if arrays.keys() >= set(channels):
            colours = np.stack([arrays[channel] for channel in channels], axis=-1)
    known = (name for name in arrays if (name in _POSITIONS and arrays[name].ndim == 2) or name in KINDS)
    name = next(iter(arrays)) if len(arrays) == 1 else next(known, "")
    values = arrays.get(name, np.zeros(0))
    if values.ndim == 3 and min(values.shape) >= 8:
        stated = level if level is not None or "level" not in arrays else float(arrays["level"])
        return mesh_of_grid(values, name, stated, colours)
    if values.ndim == 2 and values.shape[0] in (3, 6) and values.shape[1] > 9:
        values = values.T
    if values.ndim != 2 or values.shape[1] not in (3, 6, 9) or name in KINDS:
        found = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:6])
        raise Unscorable(f"found no points or grid among {found}; save (n, 3) or (n, 6) `points`, or a 3D `sdf`")
    cloud = _points(values, colours)
    faces = next((arrays[name] for name in ("faces", "triangles") if name in arrays), None)
    if faces is None:
        return cloud
    corners = faces.astype(np.int64).ravel()
    triangles, _ = triangulate(cloud.positions, corners, np.full(len(np.atleast_2d(faces)), faces.shape[-1]))
    return Mesh([Part(cloud.positions, corners[triangles], colours=cloud.colours)])


def _arrays(data: bytes) -> dict[str, Array]:
    if data.startswith(b"\x93NUMPY"):
        return {"array": _array(data)}
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise InvalidAsset("the file is corrupt or cut short")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise Unscorable(f"the arrays unpack to more than the limit of {MAX_BYTES // 2**30} GiB")
        return {name.removesuffix(".npy"): _array(archive.read(name)) for name in archive.namelist()}


def _array(data: bytes) -> Array:
    if not data.startswith(b"\x93NUMPY"):
        raise Unscorable("the archive holds something other than arrays; save them with numpy.savez")
    file = io.BytesIO(data)
    version = np.lib.format.read_magic(file)
    header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise Unscorable("the file holds pickled objects, which are never loaded; save plain arrays with numpy.savez")
    if math.prod(shape) * dtype.itemsize > len(data) - file.tell():
        raise InvalidAsset("the file is cut short")
    return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))


def _points(table: Array, colours: Array | None) -> Points:
    """After x, y and z may come an intensity, colours and normals. Normals are told by their unit length."""
    check_point_count(len(table))
    if table.shape[1] < 3:
        raise InvalidAsset("a point lacks a coordinate")
    if table.shape[1] == 7 and colours is None and np.ptp(table[:, 6]):  # a constant last one is alpha
        raise Unscorable("of seven columns, the colour may be either three; save x y z r g b")
    for start in range(3, table.shape[1] - 2, 3) if colours is None else ():
        triple = table[np.isfinite(table).all(axis=1), start : start + 3]
        if triple.min(initial=0) > -0.1 and triple.any():
            colours = table[:, start : start + 3]
            break
        if triple.any() and not np.allclose(np.linalg.norm(triple, axis=1), 1, atol=0.05):
            raise Unscorable("the columns after x, y and z are neither colours from 0 nor normals; save x y z r g b")
    if colours is not None and (colours.ndim != 2 or len(colours) != len(table) or colours.shape[1] < 3):
        raise Unscorable(f"the colours have the shape {colours.shape}; save one red, green and blue for each point")
    return Points(table[:, :3].astype(np.float64), None if colours is None else stored_colours(colours))
