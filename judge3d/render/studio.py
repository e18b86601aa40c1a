"""The fixed lighting of the lit and clay looks, and the tables with which both backends apply it.

The lights are fixed to the camera, as they are around a turntable, so every side of an asset is lit alike. Directions
here are in the camera's axes: x points to the right, y up, and z towards the camera. All the light is white.

The tables are those of the split-sum approximation (Karis, 2013), which glTF viewers also use. There are no shadows,
and no light bounces between surfaces.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from judge3d.core.geometry import Floats

ROUGHNESS_LEVELS = 9
_LATITUDES = 97
_LONGITUDES = 193
_PROFILE_ANGLES = np.linspace(0, np.pi, 121)
_RESPONSE_SIDE = 32


@dataclass(frozen=True)
class _Light:
    """A light whose radiance depends only on the angle from its axis.

    The radiance goes smoothly from `inside` to `outside` over `softness` degrees, at `radius` degrees from the axis.
    """

    axis: tuple[float, float, float]
    radius: float
    softness: float
    inside: float
    outside: float = 0.0

    def angles_to(self, directions: Floats) -> Floats:
        return np.asarray(np.arccos((directions @ self.axis / np.linalg.norm(self.axis)).clip(-1, 1)))

    def radiance(self, angles: Floats) -> Floats:
        share = ((self.radius - np.degrees(angles)) / self.softness + 0.5).clip(0, 1)
        return np.asarray(self.outside + (self.inside - self.outside) * share**2 * (3 - 2 * share))


_LIGHTS = (
    _Light(axis=(0, 1, 0), radius=98, softness=24, inside=0.30, outside=0.11),  # the walls above a darker floor
    _Light(axis=(-0.55, 0.52, 0.65), radius=23, softness=8, inside=5.2),  # the key light
    _Light(axis=(0.75, -0.1, 0.65), radius=24, softness=10, inside=0.7),  # the fill light
    _Light(axis=(0.45, 0.6, -0.66), radius=18, softness=8, inside=2.5),  # the rim light
)


def radiance(directions: Floats) -> Floats:
    """Return the (...) radiance that arrives from (..., 3) unit directions."""
    return np.asarray(sum(light.radiance(light.angles_to(directions)) for light in _LIGHTS))


@cache
def reflections() -> Floats:
    """Return the radiance that a surface of each roughness reflects, as a (roughness, latitude, longitude) table."""
    roughnesses = np.linspace(0, 1, ROUGHNESS_LEVELS)
    return np.array([_blurred(*_reflection_lobe(roughness)) for roughness in roughnesses], "f4")


@cache
def diffuse_light() -> Floats:
    """Return the radiance of a white matte surface that faces each direction, as a (latitude, longitude) table."""
    shares, turns = _stratified(48)
    return _blurred(np.sqrt(1 - shares), turns, np.ones_like(shares)).astype("f4")


@cache
def specular_response() -> Floats:
    """Return the share of light that a surface reflects, as a (roughness, cosine to the viewer, 2) table.

    The share is the reflectance at normal incidence times the first number, plus the second.
    """
    shares, turns = _stratified(24)
    steps = np.linspace(0, 1, _RESPONSE_SIDE)
    alpha = np.maximum(steps, 0.02)[:, None, None] ** 2
    n_dot_v = np.maximum(steps, 0.01)[None, :, None]
    n_dot_h = _ggx_cosines(alpha, shares)
    v_dot_h = np.sqrt(1 - n_dot_v**2) * np.sqrt(1 - n_dot_h**2) * np.cos(turns) + n_dot_v * n_dot_h
    n_dot_l = np.maximum(2 * v_dot_h * n_dot_h - n_dot_v, 0)

    def masking(cosine: Floats) -> Floats:
        return np.asarray(np.sqrt(alpha**2 + (1 - alpha**2) * cosine**2))

    # This is the height-correlated Smith term that the glTF specification gives.
    visibility = 0.5 / (n_dot_l * masking(n_dot_v) + n_dot_v * masking(n_dot_l))
    weights = 4 * visibility * n_dot_l * v_dot_h / n_dot_h
    fresnel = (1 - v_dot_h.clip(0, 1)) ** 5
    return np.stack([(weights * (1 - fresnel)).mean(axis=2), (weights * fresnel).mean(axis=2)], axis=2).astype("f4")


def place_in_table(directions: Floats) -> tuple[Floats, Floats]:
    """Return the latitudes and the longitudes of (n, 3) unit directions, each from 0 to 1 across a table."""
    x, y, z = directions.T
    return np.arcsin(y.clip(-1, 1)) / np.pi + 0.5, np.arctan2(x, z) / (2 * np.pi) + 0.5


def _reflection_lobe(roughness: float) -> tuple[Floats, Floats, Floats]:
    """Return samples of the light that a surface reflects along its normal, as `_blurred` takes them."""
    shares, turns = _stratified(48)
    cosines = 2 * _ggx_cosines(roughness**2, shares) ** 2 - 1
    return cosines, turns, np.maximum(cosines, 0)


def _blurred(cosines: Floats, turns: Floats, weights: Floats) -> Floats:
    """Return the (latitude, longitude) table of the weighted mean radiance around each direction.

    Each sample lies at an angle with one of `cosines` from that direction, and is turned around it by one of `turns`.
    """
    # A light is the same all round its axis, so it need only be blurred along one profile.
    angles = _PROFILE_ANGLES[:, None]
    sines = np.sqrt(1 - cosines.clip(-1, 1) ** 2)
    sample_angles = np.arccos((np.cos(angles) * cosines + np.sin(angles) * (sines * np.cos(turns))).clip(-1, 1))
    total = np.zeros((_LATITUDES, _LONGITUDES))
    for light in _LIGHTS:
        profile = light.radiance(sample_angles) @ weights / weights.sum()
        total += np.interp(light.angles_to(_table_directions()), _PROFILE_ANGLES, profile)
    return total


@cache
def _table_directions() -> Floats:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, _LATITUDES)[:, None]
    longitude = np.linspace(-np.pi, np.pi, _LONGITUDES)
    components = np.cos(latitude) * np.sin(longitude), np.sin(latitude), np.cos(latitude) * np.cos(longitude)
    return np.stack(np.broadcast_arrays(*components), axis=2)


def _ggx_cosines(alpha: Floats | float, shares: Floats) -> Floats:
    """Return the cosines of the tilts within which these shares of a GGX surface's facets lie."""
    return np.asarray(np.sqrt((1 - shares) / (1 + (alpha**2 - 1) * shares)))


def _stratified(side: int) -> tuple[Floats, Floats]:
    """Return a grid of pairs: a share from 0 to 1, and an angle in the half turn that mirrors the other half."""
    steps = (np.arange(side) + 0.5) / side
    return np.repeat(steps, side), np.pi * np.tile(steps, side)
