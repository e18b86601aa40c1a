"""glTF's metal-roughness model under the studio's lights, in NumPy. The lit shader in `shaders.py` is its twin."""

import numpy as np

from judge3d.core.cameras import world_to_camera
from judge3d.core.geometry import Camera, Floats
from judge3d.render import studio

DIELECTRIC_REFLECTANCE = 0.04


def reflected_light(
    base: Floats, metallic: Floats, roughness: Floats, normals: Floats, rays: Floats, camera: Camera
) -> Floats:
    """Return the (n, 3) linear colours that surfaces reflect towards the camera.

    Args:
        base: The (n, 3) linear base colours.
        metallic, roughness: One value from 0 to 1 for each surface.
        normals: The (n, 3) unit normals, on the camera's side of the surface.
        rays: The (n, 3) directions from the camera to the surfaces, of any length.
    """
    to_camera = world_to_camera(camera)[:3, :3].T.astype("f4")
    normals = normals @ to_camera
    to_viewer = -unit(rays) @ to_camera
    cosines = dot(normals, to_viewer)
    mirrored = 2 * cosines[:, None] * normals - to_viewer
    # A rough surface reflects most from between the mirrored direction and its normal.
    alpha = roughness**2
    towards_mirrored = (1 - alpha) * (np.sqrt(1 - alpha) + alpha)
    dominant = unit(normals + (mirrored - normals) * towards_mirrored[:, None])

    reflection = _look_up(studio.reflections(), roughness, *studio.place_in_table(dominant))
    diffuse = _look_up(studio.diffuse_light(), *studio.place_in_table(normals))
    response = studio.specular_response()
    scale, bias = (_look_up(response[..., channel], roughness, cosines.clip(0, 1)) for channel in (0, 1))
    coat = DIELECTRIC_REFLECTANCE * scale + bias
    as_metal = reflection[:, None] * (base * scale[:, None] + bias[:, None])
    as_paint = (reflection * coat)[:, None] + base * (diffuse * (1 - coat))[:, None]
    return np.asarray(as_paint + (as_metal - as_paint) * metallic[:, None])


def facing(normals: Floats, rays: Floats) -> Floats:
    """Return the (n, 3) normals, each flipped if need be to face its ray."""
    return np.where(dot(normals, rays)[:, None] > 0, -normals, normals)


def dot(first: Floats, second: Floats) -> Floats:
    """Return the (n,) dot products of the rows of two (n, 3) arrays."""
    return np.asarray(np.einsum("ni,ni->n", first, second))


def unit(vectors: Floats) -> Floats:
    """Return (n, 3) vectors scaled to a length of 1. A vector of no length stays as it is."""
    return np.asarray(vectors / np.sqrt(dot(vectors, vectors)).clip(1e-30)[:, None])


def _look_up(table: Floats, *places: Floats) -> Floats:
    """Interpolate in a table, given for each of its axes the (n,) places from 0 to 1 along it."""
    from scipy.ndimage import map_coordinates

    indices = [place * (side - 1) for place, side in zip(places, table.shape, strict=True)]
    return np.asarray(map_coordinates(table, indices, order=1, mode="nearest"))
