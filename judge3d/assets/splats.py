"""The readers of Gaussian splats, for the PLY files that 3DGS writes and the .splat files of web viewers."""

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
# Spherical harmonics up to degree 0, 1, 2 or 3 have this many `f_rest` coefficients.
_REST_COUNTS = (0, 9, 24, 45)
_SPLAT_ROW = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 4), ("rotation", "u1", 4)])


def holds_splats(vertex: Element) -> bool:
    """Return whether a PLY file's vertices have the properties of Gaussian splats."""
    return "f_dc_0" in vertex.types or all(name in vertex.types for name in ("scale_0", "rot_0", "opacity"))


def from_ply(positions: Floats, vertex: Element, plain_colours: Floats | None) -> Splats:
    """Return the splats that a PLY file's vertices describe, given their (n, 3) `positions`.

    The file stores logarithms of the scales, the logit of the opacity, and colour as spherical harmonics. nerfstudio
    may write ordinary vertex colours in place of the harmonics, and those are passed as (n, 4) `plain_colours`.
    """
    constant_terms = _numbered_columns(vertex, "f_dc_")
    higher_terms = _numbered_columns(vertex, "f_rest_")
    log_scales = _numbered_columns(vertex, "scale_")
    rotations = _numbered_columns(vertex, "rot_")
    if plain_colours is not None and not constant_terms.size:
        rgb = plain_colours[:, :3]
    else:
        rgb = 0.5 + _CONSTANT_HARMONIC * constant_terms
    if (
        rgb.shape[1] != 3
        or rotations.shape[1] != 4
        or higher_terms.shape[1] not in _REST_COUNTS
        or not log_scales.size
        or "opacity" not in vertex.types
    ):
        raise Unscorable("the splats lack a standard property; export f_dc, opacity, scale and rot as 3DGS does")

    scales = np.exp(log_scales.astype(np.float64).clip(-60, 60))
    # A splat with two scales is flat, and a splat with one is a sphere.
    scales = np.pad(scales, ((0, 0), (0, 1))) if scales.shape[1] == 2 else np.broadcast_to(scales, (vertex.count, 3))
    colours = np.column_stack([rgb, expit(vertex.values["opacity"])])
    harmonics = higher_terms.reshape(vertex.count, 3, -1) if higher_terms.any() else None
    return _visible_splats(positions, scales, rotations, colours, harmonics)


def _numbered_columns(vertex: Element, prefix: str) -> Floats:
    """Return properties such as `rot_0` to `rot_3` as an (n, k) array. If a number is skipped, k is 0."""
    count = len([name for name in vertex.types if name.startswith(prefix)])
    names = [f"{prefix}{index}" for index in range(count)]
    columns = vertex.columns(*names) if names else None
    return np.zeros((vertex.count, 0)) if columns is None else columns


def read(files: AssetFiles) -> Splats:
    """Read a .splat file."""
    if len(files.main) % _SPLAT_ROW.itemsize:
        raise InvalidAsset("the file is cut short")
    rows = np.frombuffer(files.main, _SPLAT_ROW)
    check_point_count(len(rows))
    return _visible_splats(
        positions=rows["position"].astype(float),
        scales=rows["scale"],
        rotations=rows["rotation"] - 128.0,
        colours=rows["colour"] / 255,
        harmonics=None,
    )


def _visible_splats(
    positions: Floats, scales: Floats, rotations: Floats, colours: Floats, harmonics: Floats | None
) -> Splats:
    """Return the splats that are visible and finite.

    Trainers leave faded splats behind, which no viewer shows and which may hold any values. `positions` and `scales`
    are (n, 3), `rotations` is (n, 4) quaternions with w first, `colours` is (n, 4) and `harmonics` is (n, 3, k).
    """
    faded = colours[:, 3] < 1 / 255
    visible = ~faded & rotations.any(axis=1)
    if not visible.any():
        raise InvalidAsset("every splat is transparent")
    kept = visible.copy()
    for values in (positions, scales, rotations, colours, harmonics):
        if values is not None:
            kept &= np.isfinite(values).reshape(len(kept), -1).all(axis=1)
    flags = nan_flags(kept[visible], "splats")
    axes = Rotation.from_quat(rotations[kept], scalar_first=True).as_matrix() * scales[kept, None, :]
    return Splats(positions[kept], axes, colours[kept], None if harmonics is None else harmonics[kept], flags=flags)
