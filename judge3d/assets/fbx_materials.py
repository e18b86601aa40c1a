"""Conversion of ufbx's materials to a base colour and a finish."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from judge3d.assets.colours import with_opacity
from judge3d.assets.finishes import (
    FinishBuilder,
    band_of,
    glass_opacity,
    is_normal_map,
    phong_emission,
    roughness_of_exponent,
)
from judge3d.core.geometry import Floats, Material, Part, TextureMap, Wrap

# Blender gives this metalness and roughness to a material that nobody has edited.
_UNTOUCHED_IN_BLENDER = (0, 0.5)


class MeshMaterials:
    """The converter of one mesh's materials.

    For a ufbx texture, `image` gives its image, and `uv` the (corners, 2) coordinates at which the mesh samples it.
    """

    def __init__(self, image: Callable[[Any], Image], uv: Callable[[Any], Floats | None], flags: set[str]) -> None:
        self._image = image
        self._uv = uv
        self._flags = flags

    def applied(self, part: Part, source: Any) -> Part:
        """Return a part that has a vertex for each corner of the mesh, with the ufbx material `source`."""
        base = source.pbr.base_color
        fbx = source.fbx
        opacity_map = source.pbr.opacity.texture or fbx.transparency_color.texture or fbx.transparency_factor.texture
        if base.texture or part.colours is not None or not base.has_value:
            red, green, blue = 1.0, 1.0, 1.0
        else:
            red, green, blue = base.value_vec4[:3]
        alpha = 1.0 if opacity_map else _opacity(source)
        texture = base.texture
        if not texture and not any((red, green, blue)):  # Baked colour is stored as emission over a black base.
            texture = source.pbr.emission_color.texture

        material = Material((red, green, blue, alpha), alpha="blend" if alpha < 1 else "opaque")
        colour_map = self._image(texture) if texture else None
        if colour_map:
            image = colour_map
            if opacity_map and opacity_map.relative_filename != texture.relative_filename:
                image = with_opacity(image, self._image(opacity_map))
            is_see_through = opacity_map or alpha < 1
            material = Material(
                (1.0, 1.0, 1.0, alpha), image, _wrap(texture), alpha="blend" if is_see_through else "opaque"
            )
            # As in OBJ, vertex colours beside a texture are often a mask for a game's shader, so they are dropped.
            part = replace(part, colours=None, uv=self._uv(texture))
            if part.uv is None:
                return replace(part, material=material)

        builder = FinishBuilder(part.uv, self._flags)
        if texture and not base.texture:
            builder.update(unlit=True)
        else:
            self._read_finish(builder, source, colour_map, has_vertex_colours=part.colours is not None)
        return builder.applied(part, material)

    def _read_finish(
        self, builder: FinishBuilder, source: Any, colour_map: Image | None, *, has_vertex_colours: bool
    ) -> None:
        pbr = source.pbr
        with builder.reading("metalness and roughness"):
            self._read_metal_roughness(builder, source)
        with builder.reading("normal map"):
            bump = source.fbx.bump.texture or pbr.normal_map.texture
            if source.fbx.normal_map.texture:
                builder.update(normal_map=self._map(builder, source.fbx.normal_map.texture))
            elif bump and is_normal_map(self._image(bump)):
                builder.update(normal_map=self._map(builder, bump))
        with builder.reading("occlusion map"):
            builder.update(occlusion_map=self._map(builder, pbr.ambient_occlusion.texture))
        strength = _number(pbr.emission_factor, 1.0)
        if strength:
            with builder.reading("emission", shows_unlit=True):
                emission_map = self._map(builder, pbr.emission_color.texture)
                emission = phong_emission(
                    pbr.emission_color.value_vec4[:3] if pbr.emission_color.has_value else (0, 0, 0),
                    has_emission_map=emission_map is not None,
                    is_painted=colour_map is not None or has_vertex_colours,
                )
                builder.emit([strength * channel for channel in emission], emission_map, colour_map)

    def _read_metal_roughness(self, builder: FinishBuilder, source: Any) -> None:
        pbr = source.pbr
        if not source.features.pbr.enabled:
            builder.update(roughness=roughness_of_exponent(_number(source.fbx.specular_exponent, 0)))
            return
        numbers = _number(pbr.metalness, 0), _number(pbr.roughness, builder.finish.roughness)
        if not np.allclose(numbers, _UNTOUCHED_IN_BLENDER):  # That is matte, as it is in an OBJ.
            builder.update(metallic=numbers[0], roughness=numbers[1])
        roughness = self._band(builder, pbr.roughness.texture, "G")
        if not roughness and (glossiness := self._band(builder, pbr.glossiness.texture, "G")):
            roughness = replace(glossiness, image=ImageOps.invert(glossiness.image))
        builder.pack(roughness=roughness, metallic=self._band(builder, pbr.metalness.texture, "B"))

    def _band(self, builder: FinishBuilder, texture: Any, packed_channel: str) -> TextureMap | None:
        texture_map = self._map(builder, texture)
        return texture_map and replace(texture_map, image=band_of(texture_map.image, packed_channel))

    def _map(self, builder: FinishBuilder, texture: Any) -> TextureMap | None:
        return builder.texture_map(self._image(texture), self._uv(texture), _wrap(texture)) if texture else None


def _number(material_map: Any, default: float) -> float:
    return float(material_map.value_vec4[0]) if material_map.has_value else default


def _opacity(source: Any) -> float:
    """Return a material's alpha, from whichever of its fields the exporter used."""
    if source.features.pbr.enabled or source.pbr.opacity.has_value:
        transmission = _number(source.pbr.transmission_factor, 0) if source.features.pbr.enabled else 0
        return _number(source.pbr.opacity, 1.0) * glass_opacity(min(max(transmission, 0), 1))
    stated = [prop.value_vec4[0] for prop in source.props.props if prop.name == "Opacity"]
    if stated:
        opacity = stated[0]
    else:
        # Maya varies the colour under a factor of 1, and 3ds Max varies the factor over white.
        colour = source.fbx.transparency_color
        opacity = 1 - _number(source.fbx.transparency_factor, 0) * np.mean(colour.value_vec4[:3])
    # Some exporters write full transparency for an opaque material.
    return float(opacity) if 0 < opacity < 1 else 1.0


def _wrap(texture: Any) -> tuple[Wrap, Wrap]:
    return "clamp" if int(texture.wrap_u) else "repeat", "clamp" if int(texture.wrap_v) else "repeat"
