"""FBX, through ufbx."""

import ctypes
import gc
import re
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, to_rgba, with_opacity
from judge3d.assets.extras import optional
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import check_face_count
from judge3d.assets.polygons import triangulate
from judge3d.core.errors import InvalidAsset, Unscorable, brief
from judge3d.core.geometry import Floats, Material, Mesh, Part, Wrap
from judge3d.core.settings import AXES

# The names of textures are plain text in both kinds of FBX, so a digest needs no native parser.
_BINARY_NAME = re.compile(rb"(?:RelativeFilename|File[Nn]ame)S(.{4})", re.DOTALL)
_TEXT_NAME = re.compile(rb'(?:RelativeFilename|File[Nn]ame): *"([^"\n]+)"')
_SPARE_REFERENCES = 2**30


def side_files(files: AssetFiles) -> list[str]:
    data = files.main
    sized = (data[m.end() : m.end() + min(int.from_bytes(m[1], "little"), 4096)] for m in _BINARY_NAME.finditer(data))
    names = (name.decode("utf-8", "replace") for name in (*sized, *_TEXT_NAME.findall(data)))
    return [name for name in dict.fromkeys(names) if name and "\0" not in name]


def read(files: AssetFiles) -> Mesh:
    # The binding crashes when Python collects its objects, so they last until this reader's own process ends.
    gc.disable()
    ufbx = optional("ufbx", "fbx")
    if files.main.startswith(b"Kaydara FBX Binary") and b"\0" not in files.main[:32]:
        raise Unscorable("this binary FBX file has lost its zero bytes, as in a copy made as text; copy it again")
    try:
        scene = ufbx.load_memory(
            files.main,
            file_format=ufbx.FileFormat.FBX,
            evaluate_skinning=True,
            ignore_animation=True,
            use_blender_pbr_material=True,
        )
    except (ufbx.TruncatedFileError, ufbx.UnrecognizedFileFormatError) as error:
        raise InvalidAsset("the file is corrupt or cut short") from error
    except ufbx.UfbxError as error:
        if b"FBX" not in files.main[:4096] and b"Objects" not in files.main:
            raise InvalidAsset("the file is corrupt: it holds no FBX") from error
        raise Unscorable(f"the FBX reader refused this file ({brief(error)}); export the asset as GLB") from error
    _pin(scene)
    nodes = [node for node in scene.nodes if node.mesh and node.visible]
    check_face_count(sum(node.mesh.num_triangles for node in nodes))
    images: dict[int, Image] = {}
    parts = [part for node in nodes for part in _parts(node, files, images)]
    if not parts and any(map(len, (scene.meshes, scene.nurbs_surfaces, scene.nurbs_curves, scene.line_curves))):
        raise Unscorable("the file holds only points, curves, NURBS or hidden meshes; export a visible mesh")
    return Mesh(parts, declared_up=dict(enumerate(AXES)).get(int(scene.settings.axes.up), "+y"))  # in ufbx's order


def _pin(scene: Any) -> None:
    """Keep the scene and its elements alive until the process ends.

    The binding returns an element a second time without adding a reference, so a shared material or an instanced mesh
    would be freed while in use. Each such return costs a reference, so holding the elements in a list is not enough.
    """
    for element in (scene, *scene.elements):
        ctypes.c_ssize_t.from_address(id(element)).value += _SPARE_REFERENCES


def _by_corner(attribute: Any) -> Floats:
    return np.array(list(attribute.values), float)[np.array(list(attribute.indices), np.int64)]


def _matrix(matrix: Any) -> Floats:
    return np.array([matrix.c0, matrix.c1, matrix.c2, matrix.c3], float).T


def _parts(node: Any, files: AssetFiles, images: dict[int, Image]) -> list[Part]:
    mesh = node.mesh
    if not mesh.num_triangles:
        return []
    placing = _matrix(node.geometry_to_world) if mesh.skinned_is_local else np.eye(3, 4)
    corners = _by_corner(mesh.skinned_position) @ placing[:, :3].T + placing[:, 3]
    sizes = np.array([face.num_indices for face in mesh.faces])
    triangles, polygon = triangulate(corners, np.arange(len(corners)), sizes)
    triangles = triangles[:, ::-1] if np.linalg.det(placing[:, :3]) < 0 else triangles
    colours = to_rgba(_by_corner(mesh.vertex_color)[:, :3]) if mesh.vertex_color.exists else None
    chosen = np.array(list(mesh.face_material), int)[polygon] if len(node.materials) else np.zeros(len(polygon), int)
    parts = []
    for number in np.unique(chosen).tolist():
        material, uv = Material(), None
        if number < len(node.materials):
            material, uv = _material(node.materials[number], mesh, colours is not None, files, images)
        # As in OBJ, vertex colours beside a texture are often a mask for a game's shader.
        own = None if material.texture else colours
        used, faces = np.unique(triangles[chosen == number], return_inverse=True)
        picked = (None if values is None else values[used] for values in (own, uv))
        parts.append(Part(corners[used], faces.reshape(-1, 3), material, *picked))
    return parts


def _material(
    source: Any, mesh: Any, has_vertex_colours: bool, files: AssetFiles, images: dict[int, Image]
) -> tuple[Material, Floats | None]:
    base, opacity = source.pbr.base_color, source.pbr.opacity
    cut_out = opacity.texture or source.fbx.transparency_color.texture or source.fbx.transparency_factor.texture
    red, green, blue = (1.0,) * 3 if base.texture or has_vertex_colours or not base.has_value else base.value_vec4[:3]
    alpha = opacity.value_vec4[0] if opacity.has_value and not cut_out else 1.0
    texture = base.texture or (None if any((red, green, blue)) else source.pbr.emission_color.texture)
    if not texture or files.bare:
        return Material((red, green, blue, alpha), alpha="blend" if alpha < 1 else "opaque"), None
    image = _image(texture, files, images)
    if cut_out and cut_out.relative_filename != texture.relative_filename:
        image = with_opacity(image, _image(cut_out, files, images))
    wraps: list[Wrap] = ["clamp" if int(mode) else "repeat" for mode in (texture.wrap_u, texture.wrap_v)]
    material = Material(
        (1.0, 1.0, 1.0, alpha), image, (wraps[0], wraps[1]), alpha="blend" if cut_out or alpha < 1 else "opaque"
    )
    attribute = next((item.vertex_uv for item in mesh.uv_sets if item.name == texture.uv_set), mesh.vertex_uv)
    placing = _matrix(texture.texture_to_uv)
    return material, _by_corner(attribute) @ placing[:2, :2].T + placing[:2, 3] if attribute.exists else None


def _image(texture: Any, files: AssetFiles, images: dict[int, Image]) -> Image:
    if len(texture.file_textures) != 1:
        raise Unscorable(f"the texture {texture.name!r} is layered or procedural; bake it to one image")
    (texture,) = texture.file_textures
    if texture.element_id not in images:
        names = [name for name in (texture.relative_filename, texture.absolute_filename) if name] or [texture.name]
        found = (files.find(name) for name in names if name in side_files(files))
        data = bytes(texture.content) or next(filter(None, found), None)
        if not data:
            raise files.lost(names[0], "texture")
        images[texture.element_id] = decode_texture(data, names[0])
    return images[texture.element_id]
