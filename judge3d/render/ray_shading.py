"""The colours of the points at which rays hit a mesh. This does in NumPy what the OpenGL shaders do."""

from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from judge3d.core.geometry import Camera, Floats, Indices, Part, TextureMap
from judge3d.render.colouring import Shading, brightness, normal_colours
from judge3d.render.lighting import dot, facing, reflected_light, unit
from judge3d.render.mipmaps import Mipmaps
from judge3d.shapes.srgb import to_linear, to_srgb


@dataclass(frozen=True)
class Hits:
    """The points at which n rays hit one part.

    Attributes:
        part: The part that was hit.
        corners: The (n, 3) vertex indices of the faces that were hit.
        barycentric: The (n, 3) weights of those corners at each hit.
        normals: The (n, 3) normals of the faces, each as long as twice its face's area.
        directions: The (n, 3) directions of the rays.
        pixel_widths: The (n,) width of a pixel at the depth of each hit.
    """

    part: Part
    corners: Indices
    barycentric: Floats
    normals: Floats
    directions: Floats
    pixel_widths: Floats

    def interpolated(self, values: Floats) -> Floats:
        """Return the value at each hit, given a row of values for each vertex."""
        return np.asarray(np.einsum("nk,nkc->nc", self.barycentric, values[self.corners]))


class RayShader:
    """Shades the hits on one mesh. It makes the mipmaps of each image once."""

    def __init__(self, shading: Shading) -> None:
        self._shading = shading
        self._mipmaps_by_image_id: dict[int, Mipmaps] = {}

    def shade(self, hits: Hits, camera: Camera) -> Floats:
        """Return the (n, 4) RGBA colours of the surface at the hits."""
        part = hits.part
        material = part.material
        rgba = np.tile(np.array(material.colour, "f4"), (len(hits.corners), 1))
        if part.colours is not None:
            rgba *= hits.interpolated(part.colours)
        if material.texture is not None:
            rgba *= self._sampled(hits, TextureMap(material.texture, material.wrap), material.nearest)
        rgba[:, :3] = self._shaded(rgba[:, :3], hits, camera)
        if material.alpha == "mask":
            rgba[:, 3] = np.where(rgba[:, 3] >= material.alpha_cutoff, 1, 0)
        elif material.alpha != "blend":
            rgba[:, 3] = 1
        return rgba.clip(0, 1)

    def _shaded(self, rgb: Floats, hits: Hits, camera: Camera) -> Floats:
        finish = hits.part.material.finish
        if self._shading == "normals":
            return normal_colours(unit(hits.normals), hits.directions, camera)
        if self._shading == "lit" and not finish.unlit:
            return to_srgb(self._reflected(to_linear(rgb), hits, camera) + self._emitted(hits))
        if self._shading == "shaded":
            rgb = rgb * brightness(unit(hits.normals), camera)[:, None]
        if any(finish.emission):
            return to_srgb(to_linear(rgb) + self._emitted(hits))
        return rgb

    def _reflected(self, base: Floats, hits: Hits, camera: Camera) -> Floats:
        finish = hits.part.material.finish
        metallic = np.full(len(base), finish.metallic, "f4")
        roughness = np.full(len(base), finish.roughness, "f4")
        if finish.metal_roughness_map:
            factors = self._sampled(hits, finish.metal_roughness_map).clip(0, 1)
            roughness *= factors[:, 1]
            metallic *= factors[:, 2]
        light = reflected_light(base, metallic, roughness, self._shading_normals(hits), hits.directions, camera)
        if finish.occlusion_map:
            light *= 1 + finish.occlusion_strength * (self._sampled(hits, finish.occlusion_map)[:, :1] - 1)
        return light

    def _emitted(self, hits: Hits) -> Floats:
        finish = hits.part.material.finish
        emission = np.array(finish.emission, "f4")
        if finish.emission_map:
            return np.asarray(emission * to_linear(self._sampled(hits, finish.emission_map)[:, :3]))
        return emission

    def _shading_normals(self, hits: Hits) -> Floats:
        """Return the (n, 3) smooth normals, tilted by the normal map, on the side of the surface that is seen."""
        part = hits.part
        finish = part.material.finish
        face_normals = facing(unit(hits.normals), hits.directions)
        normals = face_normals if part.normals is None else unit(hits.interpolated(part.normals))
        sides = np.where(dot(normals, face_normals) < 0, -1, 1)[:, None].astype("f4")
        if finish.normal_map:
            tilts = 2 * self._sampled(hits, finish.normal_map)[:, :3] - 1
            tangents, bitangents = _tangent_frames(hits, part.uv_of(finish.normal_map), normals)
            sideways = tangents * tilts[:, :1] + bitangents * tilts[:, 1:2]
            normals = unit(finish.normal_scale * sideways + normals * np.maximum(tilts[:, 2:], 0.01))
        return np.asarray(normals * sides)

    def _sampled(self, hits: Hits, texture_map: TextureMap, nearest: bool = False) -> Floats:
        uv = hits.part.uv_of(texture_map)
        footprints = _texture_footprints(hits, uv[hits.corners])
        return self._mipmaps(texture_map.image).sample(hits.interpolated(uv), footprints, texture_map.wrap, nearest)

    def _mipmaps(self, image: Image) -> Mipmaps:
        if id(image) not in self._mipmaps_by_image_id:
            self._mipmaps_by_image_id[id(image)] = Mipmaps(image)
        return self._mipmaps_by_image_id[id(image)]


def _tangent_frames(hits: Hits, uv: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """Return the (n, 3) unit vectors along which u and v grow, at right angles to each other and to the normals."""
    corners = hits.part.vertices[hits.corners]
    first_edge, second_edge = (corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)
    (first_u, first_v), (second_u, second_v) = (uv[hits.corners[:, 1:]] - uv[hits.corners[:, :1]]).transpose(1, 2, 0)
    handedness = np.sign(first_u * second_v - second_u * first_v)[:, None]
    along_u = handedness * (first_edge * second_v[:, None] - second_edge * first_v[:, None])
    along_v = handedness * (second_edge * first_u[:, None] - first_edge * second_u[:, None])
    tangents = unit(along_u - normals * dot(along_u, normals)[:, None])
    bitangents = np.cross(normals, tangents)
    return tangents, bitangents * np.sign(dot(bitangents, along_v))[:, None]


def _texture_footprints(hits: Hits, corner_uv: Floats) -> Floats:
    """Return the (n,) share of the texture that one pixel covers at each hit. `corner_uv` is (n, 3, 2).

    The share follows from two areas of the face: its area in the texture, and its area as the ray sees it.
    """
    first_edge = corner_uv[:, 1] - corner_uv[:, 0]
    second_edge = corner_uv[:, 2] - corner_uv[:, 0]
    # Both areas are doubled, which cancels in the ratio.
    area_in_texture = np.abs(first_edge[:, 0] * second_edge[:, 1] - first_edge[:, 1] * second_edge[:, 0])
    area_as_seen = np.maximum(np.abs(dot(hits.normals, hits.directions)), 1e-20)
    return np.asarray(area_in_texture * hits.pixel_widths**2 / area_as_seen)
