"""Wavefront OBJ. Read here because trimesh silently drops textures and colours, and fans concave polygons."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, holds_the_colour, stored_colours, with_opacity
from judge3d.assets.files import AssetFiles
from judge3d.assets.obj_geometry import parse
from judge3d.assets.obj_materials import Definition, Map, definitions_of, libraries_of
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices, Material, Mesh, Part, Points

_NO_MATERIAL = {"", "none", "(null)"}


def _unnamed_texture(files: AssetFiles, libraries: list[str]) -> list[str]:
    """xatlas, and so TripoSR, writes texture coordinates and no MTL file."""
    names = () if libraries or b"\nvt " not in files.main else ("texture.png", "texture.jpg")
    return [name for name in names if files.find(name)][:1]


def side_files(files: AssetFiles) -> list[str]:
    libraries = libraries_of(files)
    definitions = definitions_of(files, libraries).values()
    colour_maps = [found[1].file for definition in definitions if (found := definition.colour_map)]
    alpha_maps = [definition.maps["map_d"].file for definition in definitions if "map_d" in definition.maps]
    return [*libraries, *colour_maps, *alpha_maps, *_unnamed_texture(files, libraries)]


def read(files: AssetFiles) -> Mesh | Points:
    geometry = parse(files.main)
    if not len(geometry.sizes):
        return Points(geometry.vertices, _vertex_colours(geometry.colours))
    triangles, polygon = triangulate(geometry.vertices, geometry.corners[:, 0], geometry.sizes)
    if files.bare:
        return Mesh([Part(geometry.vertices, geometry.corners[:, 0][triangles])])
    libraries = libraries_of(files)
    definitions = definitions_of(files, libraries)
    image = cache(lambda name: decode_texture(files.require(name, "texture"), name))
    parts, flags = [], set[str]()
    for name, rows in geometry.by_material(polygon):
        corners, faces = _distinct(geometry.corners, triangles[rows])
        colours = _vertex_colours(None if geometry.colours is None else geometry.colours[corners[:, 0]])
        uv = geometry.uv[corners[:, 1]] if (corners[:, 1] >= 0).any() else None
        definition = definitions.get(name)
        if not name and len(definitions) == 1 and uv is not None:  # exporters omit `usemtl` for a lone material
            (definition,) = definitions.values()
        if definition is None and libraries and (uv is not None or colours is None):
            for library in libraries:
                files.require(library, "material file")
            _refuse_lost_material(files, name, uv is not None and any(d.colour_map for d in definitions.values()))
        for guess in _unnamed_texture(files, libraries) if uv is not None and colours is None else ():
            definition = Definition(maps={"map_kd": Map(guess)})
            flags.add("texture_guessed")
        material, placing = _material(definition or Definition(), image, colours is not None, flags)
        uv = None if uv is None else uv * placing.scale + placing.offset
        parts.append(Part(geometry.vertices[corners[:, 0]], faces, material, None if placing.file else colours, uv))
    return Mesh(parts, tuple(sorted(flags)))


def _distinct(corners: Indices, triangles: Indices) -> tuple[Indices, Indices]:
    """A vertex for each position, texture coordinate and normal that occur together, as T3Bench's loader has."""
    used = corners[triangles.ravel()]
    key = used[:, 0].astype(np.int64)
    for other in used[:, 1:].T:
        if other.max() >= 0 and not np.array_equal(other, used[:, 0]):
            key = np.unique(key * (int(other.max()) + 2) + other + 1, return_inverse=True)[1]
    row_of = np.full(key.max() + 1, -1)
    row_of[key] = np.arange(len(key))
    return used[row_of[row_of >= 0]], (np.cumsum(row_of >= 0, dtype=np.int32) - 1)[key].reshape(-1, 3)


def _material(
    definition: Definition, image: Callable[[str], Image], has_vertex_colours: bool, flags: set[str]
) -> tuple[Material, Map]:
    kind, placing = definition.colour_map or ("", Map(""))
    texture = image(placing.file) if kind else None
    if texture and kind != "map_kd":
        if has_vertex_colours or not holds_the_colour(texture, definition.colour):
            texture, placing = None, Map("")
            flags.update(["glow_ignored"] if kind == "map_ke" else [])
        elif any(definition.colour):
            flags.add("colour_from_other_map")
    # As in Blender, a texture or vertex colours replace Kd, which exporters often leave at a default grey.
    colour = (1.0, 1.0, 1.0) if texture or has_vertex_colours else definition.colour
    if "map_d" in definition.maps:
        opacity = image(definition.maps["map_d"].file)
        # Blender names the colour map here too, even where it has no alpha.
        texture = texture if opacity is texture else with_opacity(texture, opacity)
    material = Material(
        colour=(*colour, definition.opacity),
        texture=texture,
        wrap=("clamp", "clamp") if placing.clamp else ("repeat", "repeat"),
        alpha="blend" if definition.opacity < 1 or "map_d" in definition.maps else "opaque",
    )
    return material, placing


def _refuse_lost_material(files: AssetFiles, name: str, could_be_textured: bool) -> None:
    if name.lower() not in _NO_MATERIAL:
        raise Unscorable(f"the material {name!r} is not defined in the MTL file")
    if not name and could_be_textured and b"usemtl" not in files.main:
        raise Unscorable("the MTL file has several materials, and no `usemtl` line chooses one")


def _vertex_colours(stored: Floats | None) -> Floats | None:
    return None if stored is None or np.isnan(stored).all() else stored_colours(np.nan_to_num(stored, nan=1.0))
