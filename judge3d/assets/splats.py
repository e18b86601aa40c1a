"""Gaussian splats, as the reference implementation's PLY and as the web viewers' .splat."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from judge3d.assets.checks import nan_flags
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import check_point_count
from judge3d.assets.ply_elements import Element
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Splats

_CONSTANT_HARMONIC = 0.5 / np.sqrt(np.pi)
_ROW = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 4), ("rotation", "u1", 4)])


def holds_splats(vertex: Element) -> bool:
    return "f_dc_0" in vertex.types or vertex.types.keys() >= {"scale_0", "rot_0", "opacity"}


def from_ply(positions: Floats, vertex: Element, plain_colours: Floats | None) -> Splats:
    """It stores logarithms of the scales, the logit of the opacity, and colour as spherical harmonics.

    nerfstudio may write `plain_colours` in place of the harmonics.
    """

    def numbered(prefix: str) -> Floats:
        count = sum(name.startswith(prefix) for name in vertex.types)
        found = vertex.columns(*(f"{prefix}{index}" for index in range(count))) if count else None
        return np.zeros((vertex.count, 0)) if found is None else found

    base, rest, scales, rotations = map(numbered, ("f_dc_", "f_rest_", "scale_", "rot_"))
    rgb = plain_colours[:, :3] if plain_colours is not None and not base.size else 0.5 + _CONSTANT_HARMONIC * base
    widths = rgb.shape[1], rotations.shape[1]
    if widths != (3, 4) or rest.shape[1] not in (0, 9, 24, 45) or not scales.size or "opacity" not in vertex.types:
        raise Unscorable("these splats lack a standard property; export f_dc, opacity, scale and rot as 3DGS does")
    # One scale is a ball, and two are a flat splat.
    sizes = np.exp(scales.astype(np.float64).clip(-60, 60))
    sizes = np.pad(sizes, ((0, 0), (0, 1))) if sizes.shape[1] == 2 else np.broadcast_to(sizes, (vertex.count, 3))
    colours = np.column_stack([rgb, expit(vertex.values["opacity"])])
    harmonics = rest.reshape(vertex.count, 3, -1) if rest.any() else None
    return _visible(positions, sizes, rotations, colours, harmonics)


def read(files: AssetFiles) -> Splats:
    if len(files.main) % _ROW.itemsize:
        raise InvalidAsset("the file is cut short")
    rows = np.frombuffer(files.main, _ROW)
    check_point_count(len(rows))
    return _visible(rows["position"].astype(float), rows["scale"], rows["rotation"] - 128.0, rows["colour"] / 255, None)


def _visible(positions: Floats, sizes: Floats, rotations: Floats, colours: Floats, harmonics: Floats | None) -> Splats:
    """Trainers leave faded splats behind, which no viewer shows and which may hold anything."""
    shown = ~(colours[:, 3] < 1 / 255) & rotations.any(axis=1)
    if not shown.any():
        raise InvalidAsset("every splat is transparent")
    kept = shown.copy()
    for values in (positions, sizes, rotations, colours, harmonics):
        if values is not None:
            kept &= np.isfinite(values).reshape(len(kept), -1).all(axis=1)
    flags = nan_flags(kept[shown], "splats")
    axes = Rotation.from_quat(rotations[kept], scalar_first=True).as_matrix() * sizes[kept, None, :]
    return Splats(positions[kept], axes, colours[kept], None if harmonics is None else harmonics[kept], flags=flags)
