"""The Wavefront OBJ reader.

trimesh is not used, because it silently drops textures and colours, and splits concave polygons into fans.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, is_baked_colour, normalised_colours, with_opacity
from judge3d.assets.files import AssetFiles
from judge3d.assets.finishes import FinishBuilder
from judge3d.assets.obj_finishes import MtlFinish
from judge3d.assets.obj_geometry import parse
from judge3d.assets.obj_materials import (
    FINISH_MAP_KEYWORDS,
    MtlMaterial,
    TextureMap,
    mtl_file_names,
    read_materials,
    texture_name,
)
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Floats, Indices, Material, Mesh, Part, Points

_NAMES_FOR_NO_MATERIAL = {"", "none", "(null)"}
_IDENTITY_MAP = TextureMap(file="")


def side_files(files: AssetFiles) -> list[str]:
    """Return the names of the asset's MTL files, colour maps and opacity maps."""
    mtl_names = mtl_file_names(files)
    colour_maps = []
    opacity_maps = []
    for definition in read_materials(files, mtl_names).values():
        if definition.colour_keyword:
            colour_maps.append(definition.maps[definition.colour_keyword].file)
        if "map_d" in definition.maps:
            opacity_maps.append(definition.maps["map_d"].file)
    names = [*mtl_names, *colour_maps, *opacity_maps]
    guessed_texture = _guess_texture(files, mtl_names)
    if guessed_texture:
        names.append(guessed_texture)
    return names


def finish_files(files: AssetFiles) -> list[str]:
    """Return the names of the maps of the asset's finishes, without those that cannot be opened."""
    names = []
    for definition in read_materials(files, mtl_file_names(files)).values():
        for keyword in FINISH_MAP_KEYWORDS:
            if keyword in definition.finish_statements:
                with suppress(Unscorable, OSError):  # Reading the asset will record why its finish is lost.
                    name = _finish_file(files, definition, keyword)
                    files.find(name)
                    names.append(name)
    return names


def _finish_file(files: AssetFiles, definition: MtlMaterial, keyword: str) -> str:
    return texture_name(definition.finish_map(keyword).file, definition.mtl_name, files)


def read(files: AssetFiles) -> Mesh | Points:
    """Read an OBJ file as a mesh with one part for each material, or as points if it has no faces."""
    geometry = parse(files.main, with_normals=not files.bare)
    if not len(geometry.sizes):
        return Points(geometry.vertices, _vertex_colours(geometry.colours))
    triangles, polygon_of_triangle = triangulate(geometry.vertices, geometry.corners[:, 0], geometry.sizes)
    if files.bare:
        return Mesh([Part(geometry.vertices, geometry.corners[:, 0][triangles])])

    mtl_names = mtl_file_names(files)
    definitions = read_materials(files, mtl_names)

    @cache
    def load_texture(name: str) -> Image:
        return decode_texture(files.require(name, "texture"), name)

    def load_finish_texture(definition: MtlMaterial, keyword: str) -> Image:
        return load_texture(_finish_file(files, definition, keyword))

    parts = []
    flags: set[str] = set()
    for name, rows in geometry.by_material(polygon_of_triangle):
        corners, faces = _distinct_corners(geometry.corners, triangles[rows])
        vertex_indices, uv_indices = corners[:, 0], corners[:, 1]
        colours = None if geometry.colours is None else _vertex_colours(geometry.colours[vertex_indices])
        uv = geometry.uv[uv_indices] if (uv_indices >= 0).any() else None
        has_uv = uv is not None
        has_colours = colours is not None

        definition = definitions.get(name)
        if not name and len(definitions) == 1 and has_uv:  # Exporters omit `usemtl` for a lone material.
            (definition,) = definitions.values()
        if definition is None and mtl_names and (has_uv or not has_colours):
            _check_undefined_material(files, mtl_names, definitions, name, has_uv)
        if has_uv and not has_colours:
            guessed_texture = _guess_texture(files, mtl_names)
            if guessed_texture:
                definition = MtlMaterial(maps={"map_kd": TextureMap(guessed_texture)})
                flags.add("texture_guessed")

        definition = definition or MtlMaterial()
        material, colour_map = _material(definition, load_texture, has_colours, flags)
        if colour_map.file:  # A texture replaces the vertex colours.
            colours = None
        builder = FinishBuilder(None if uv is None else uv * colour_map.scale + colour_map.offset, flags)
        if colour_map is definition.maps.get("map_ke"):
            builder.update(unlit=True)
        else:
            finish = MtlFinish(builder, definition, partial(load_finish_texture, definition), uv)
            finish.read(load_texture(colour_map.file) if colour_map.file else None, colours is not None)
        normals = _corner_normals(geometry.normals, corners[:, 2])
        part = Part(geometry.vertices[vertex_indices], faces, colours=colours, normals=normals)
        parts.append(builder.applied(part, material))
    return Mesh(parts, tuple(sorted(flags)))


def _corner_normals(normals: Floats | None, indices: Indices) -> Floats | None:
    """Return the normals that the (n,) indices name, or None if they name none. One that does not exist is zero."""
    if normals is None:
        return None
    exists = (indices >= 0) & (indices < len(normals) - 1)
    return normals[np.where(exists, indices, -1)] if exists.any() else None


def _guess_texture(files: AssetFiles, mtl_names: list[str]) -> str | None:
    """Return the name of a likely texture beside an OBJ that has texture coordinates and names no MTL file.

    xatlas, and so TripoSR, writes such files.
    """
    if mtl_names or b"\nvt " not in files.main:
        return None
    # Both names are looked up, so that both count among the files on which the asset depends.
    present = [name for name in ("texture.png", "texture.jpg") if files.find(name)]
    return present[0] if present else None


def _distinct_corners(corners: Indices, triangles: Indices) -> tuple[Indices, Indices]:
    """Make one vertex for each position, texture coordinate and normal that occur together, as T3Bench's loader does.

    `corners` is (c, 3), as in `Geometry`, and `triangles` is (m, 3) indices into it. Return the (n, 3) distinct
    corners that the triangles use, and the (m, 3) triangles as indices into those.
    """
    used = corners[triangles.ravel()]
    # Equal corners get equal keys. An attribute that is absent, or indexed like the positions, changes no key.
    keys = used[:, 0].astype(np.int64)
    for attribute in used[:, 1:].T:
        if attribute.max() >= 0 and not np.array_equal(attribute, used[:, 0]):
            combined = keys * (int(attribute.max()) + 2) + attribute + 1
            _, keys = np.unique(combined, return_inverse=True)
    row_of_key = np.full(keys.max() + 1, -1)
    row_of_key[keys] = np.arange(len(keys))
    key_occurs = row_of_key >= 0
    vertex_of_key = np.cumsum(key_occurs, dtype=np.int32) - 1
    return used[row_of_key[key_occurs]], vertex_of_key[keys].reshape(-1, 3)


def _material(
    definition: MtlMaterial, load_texture: Callable[[str], Image], has_vertex_colours: bool, flags: set[str]
) -> tuple[Material, TextureMap]:
    """Convert an MTL material, and add any flags to `flags`.

    Return the material with the map that gives its colour. If no map does, that is `_IDENTITY_MAP`.
    """
    colour_map = _choose_colour_map(definition, load_texture, has_vertex_colours, flags)
    texture = None if colour_map is None else load_texture(colour_map.file)
    # As in Blender, a texture or vertex colours replace Kd, which exporters often leave at a default grey.
    colour = (1.0, 1.0, 1.0) if texture or has_vertex_colours else definition.colour
    if "map_d" in definition.maps:
        opacity_map = load_texture(definition.maps["map_d"].file)
        # Blender names the colour map as the opacity map too, even where it has no alpha.
        if opacity_map is not texture:
            texture = with_opacity(texture, opacity_map)
    material = Material(
        colour=(*colour, definition.opacity),
        texture=texture,
        wrap=("clamp", "clamp") if colour_map and colour_map.clamp else ("repeat", "repeat"),
        alpha="blend" if definition.opacity < 1 or "map_d" in definition.maps else "opaque",
    )
    return material, colour_map or _IDENTITY_MAP


def _choose_colour_map(
    definition: MtlMaterial, load_texture: Callable[[str], Image], has_vertex_colours: bool, flags: set[str]
) -> TextureMap | None:
    """Return the diffuse map, or else an emission or ambient map that holds baked colour. Add any flags to `flags`."""
    keyword = definition.colour_keyword
    if keyword is None:
        return None
    colour_map = definition.maps[keyword]
    if keyword == "map_kd":
        return colour_map
    image = load_texture(colour_map.file)
    if has_vertex_colours or not is_baked_colour(image, definition.colour):
        return None
    if any(definition.colour):
        flags.add("colour_from_other_map")
    return colour_map


def _check_undefined_material(
    files: AssetFiles, mtl_names: list[str], definitions: dict[str, MtlMaterial], name: str, has_uv: bool
) -> None:
    """Raise Unscorable unless the faces with the undefined material `name` were meant to have no material."""
    for mtl_name in mtl_names:
        files.require(mtl_name, "material file")
    if name.lower() not in _NAMES_FOR_NO_MATERIAL:
        raise Unscorable(
            f"the material {name!r} is not defined in the MTL file; export the asset again with its materials"
        )
    could_be_textured = has_uv and any(definition.colour_keyword for definition in definitions.values())
    if not name and could_be_textured and b"usemtl" not in files.main:
        raise Unscorable(
            "the MTL file has several materials, and the OBJ file chooses none; add a `usemtl` line before its faces"
        )


def _vertex_colours(stored: Floats | None) -> Floats | None:
    """Return (n, 3) stored colours as (n, 4), or None if no vertex has a colour. A vertex without one gets 1.0."""
    if stored is None or np.isnan(stored).all():
        return None
    return normalised_colours(np.nan_to_num(stored, nan=1.0))
