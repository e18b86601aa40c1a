"""Conversion of an MTL material's shine, relief and glow to a finish."""

from collections.abc import Callable

import numpy as np
from PIL.Image import Image

from judge3d.assets.finishes import FinishBuilder, band_of, is_normal_map, phong_emission, roughness_of_exponent
from judge3d.assets.obj_materials import MtlMaterial, parse_numbers
from judge3d.core.geometry import Floats, TextureMap, Wrap


class MtlFinish:
    """The reader of one part's finish.

    `load_texture` gives the image that a statement such as "map_pr" names. `uv` are the part's texture coordinates as
    the OBJ stores them, before any map's scale and offset.
    """

    def __init__(
        self, builder: FinishBuilder, definition: MtlMaterial, load_texture: Callable[[str], Image], uv: Floats | None
    ) -> None:
        self._builder = builder
        self._definition = definition
        self._load_texture = load_texture
        self._uv = uv

    def read(self, colour_map: Image | None, has_vertex_colours: bool) -> None:
        """Add the material's finish to the builder."""
        with self._builder.reading("metalness and roughness"):
            self._read_metal_roughness()
        with self._builder.reading("normal map"):
            self._read_normal_map()
        with self._builder.reading("emission", shows_unlit=True):
            emission_map = self._map("map_ke")
            # A single number is a grey, so the numbers are repeated to fill three channels.
            colour = ((self._numbers("ke") or [0.0]) * 3)[:3]
            is_painted = colour_map is not None or has_vertex_colours
            emission = phong_emission(colour, has_emission_map=emission_map is not None, is_painted=is_painted)
            self._builder.emit(emission, emission_map, colour_map)

    def _read_metal_roughness(self) -> None:
        if roughness := self._numbers("pr"):
            self._builder.update(roughness=roughness[0])
        elif exponent := self._numbers("ns"):
            self._builder.update(roughness=roughness_of_exponent(exponent[0]))
        if metallic := self._numbers("pm"):
            self._builder.update(metallic=metallic[0])
        self._builder.pack(roughness=self._band("map_pr", "G"), metallic=self._band("map_pm", "B"))

    def _read_normal_map(self) -> None:
        for keyword in ("norm", "bump"):
            if keyword not in self._definition.finish_statements:
                continue
            if keyword == "norm" or is_normal_map(self._load_texture(keyword)):
                strength = self._definition.finish_map(keyword).bump_strength
                self._builder.update(normal_map=self._map(keyword), normal_scale=strength)
                return

    def _numbers(self, keyword: str) -> list[float] | None:
        value = self._definition.finish_statements.get(keyword)
        return None if value is None else parse_numbers(value, self._definition.mtl_name)

    def _band(self, keyword: str, packed_channel: str) -> TextureMap | None:
        """Return the map of a single number, whose image has one band."""
        texture_map = self._map(keyword)
        if texture_map is None:
            return None
        channel = self._definition.finish_map(keyword).channel
        image = texture_map.image.getchannel(channel) if channel else band_of(texture_map.image, packed_channel)
        return TextureMap(image, texture_map.wrap, texture_map.uv_set)

    def _map(self, keyword: str) -> TextureMap | None:
        if keyword not in self._definition.finish_statements:
            return None
        reference = self._definition.finish_map(keyword)
        uv = None if self._uv is None else np.asarray(self._uv * reference.scale + reference.offset)
        wrap: Wrap = "clamp" if reference.clamp else "repeat"
        return self._builder.texture_map(self._load_texture(keyword), uv, (wrap, wrap))
