"""The FBX reader, which uses ufbx."""

import ctypes
import gc
import re
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.assets.colours import decode_texture, to_rgba
from judge3d.assets.extras import import_extra
from judge3d.assets.fbx_materials import MeshMaterials
from judge3d.assets.files import AssetFiles
from judge3d.assets.limits import check_face_count
from judge3d.assets.normals import transformed_normals
from judge3d.assets.polygons import triangulate
from judge3d.core.arguments import AXES
from judge3d.core.errors import InvalidAsset, Unscorable, brief
from judge3d.core.geometry import Floats, Mesh, Part

# The names of textures are plain text in both binary and text FBX, so a digest needs no native parser.
_BINARY_NAME_LENGTH = re.compile(rb"(?:RelativeFilename|File[Nn]ame)S(.{4})", re.DOTALL)
_TEXT_NAME = re.compile(rb'(?:RelativeFilename|File[Nn]ame): *"([^"\n]+)"')
_Decoded = dict[int | bytes, Image]
_MAX_NAME_BYTES = 4096
_SPARE_REFERENCES = 2**30
# ufbx numbers the axes in the order of AXES.
_AXIS_BY_NUMBER = dict(enumerate(AXES))


def side_files(files: AssetFiles) -> list[str]:
    """Return the file names that the FBX mentions, which include those of its textures."""
    data = files.main
    raw_names = []
    for match in _BINARY_NAME_LENGTH.finditer(data):
        length = min(int.from_bytes(match[1], "little"), _MAX_NAME_BYTES)
        raw_names.append(data[match.end() : match.end() + length])
    raw_names += _TEXT_NAME.findall(data)
    names = dict.fromkeys(name.decode("utf-8", "replace") for name in raw_names)
    return [name for name in names if name and "\0" not in name]


def read(files: AssetFiles) -> Mesh:
    """Read the visible meshes of an FBX file in their rest pose."""
    # The binding crashes when Python collects its objects, so they must last until this reader's process ends.
    gc.disable()
    scene = _load_scene(files.main)
    _pin(scene)
    nodes = [node for node in scene.nodes if node.mesh and node.visible]
    check_face_count(sum(node.mesh.num_triangles for node in nodes))
    decoded: _Decoded = {}
    flags: set[str] = set()
    parts = []
    for node in nodes:
        parts += _parts(node, files, decoded, flags)
    if not parts and any(map(len, (scene.meshes, scene.nurbs_surfaces, scene.nurbs_curves, scene.line_curves))):
        raise Unscorable("the file holds only points, curves, NURBS or hidden meshes; export a visible mesh")
    return Mesh(parts, tuple(sorted(flags)), declared_up=_AXIS_BY_NUMBER.get(int(scene.settings.axes.up), "+y"))


def _load_scene(data: bytes) -> Any:
    ufbx = import_extra("ufbx", "fbx")
    if data.startswith(b"Kaydara FBX Binary") and b"\0" not in data[:32]:
        raise Unscorable(
            "this binary FBX file has lost its zero bytes, as happens when it is copied as text; "
            "copy it again in binary mode"
        )
    try:
        return ufbx.load_memory(
            data,
            file_format=ufbx.FileFormat.FBX,
            evaluate_skinning=True,
            ignore_animation=True,
            use_blender_pbr_material=True,
        )
    except (ufbx.TruncatedFileError, ufbx.UnrecognizedFileFormatError) as error:
        raise InvalidAsset("the file is corrupt or cut short") from error
    except ufbx.UfbxError as error:
        if b"FBX" not in data[:4096] and b"Objects" not in data:
            raise InvalidAsset("the file is corrupt: it holds no FBX") from error
        raise Unscorable(f"the FBX reader refused this file ({brief(error)}); export the asset as GLB") from error


def _pin(scene: Any) -> None:
    """Keep the scene and its elements alive until the process ends.

    The binding returns an element a second time without adding a reference, so a shared material or an instanced mesh
    would be freed while in use. Each such return costs a reference, so holding the elements in a list is not enough.
    """
    for element in (scene, *scene.elements):
        ctypes.c_ssize_t.from_address(id(element)).value += _SPARE_REFERENCES


def _corner_values(attribute: Any) -> Floats:
    """Return a vertex attribute's value at each polygon corner, as a (corners, width) array."""
    values = np.array(list(attribute.values), float)
    indices = np.array(list(attribute.indices), np.int64)
    return values[indices]


def _affine(matrix: Any) -> Floats:
    """Return a ufbx matrix as a (3, 4) array whose last column is the translation."""
    return np.array([matrix.c0, matrix.c1, matrix.c2, matrix.c3], float).T


def _parts(node: Any, files: AssetFiles, decoded: _Decoded, flags: set[str]) -> list[Part]:
    """Return the node's mesh in world coordinates, as one part for each material."""
    mesh = node.mesh
    if not mesh.num_triangles:
        return []
    to_world = _affine(node.geometry_to_world) if mesh.skinned_is_local else np.eye(3, 4)
    positions = _corner_values(mesh.skinned_position) @ to_world[:, :3].T + to_world[:, 3]
    sizes = np.array([face.num_indices for face in mesh.faces])
    triangles, polygon_of_triangle = triangulate(positions, np.arange(len(positions)), sizes)
    if np.linalg.det(to_world[:, :3]) < 0:  # A mirroring transform reverses the winding.
        triangles = triangles[:, ::-1]
    colours = to_rgba(_corner_values(mesh.vertex_color)[:, :3]) if mesh.vertex_color.exists else None
    if len(node.materials):
        material_of_triangle = np.array(list(mesh.face_material), int)[polygon_of_triangle]
    else:
        material_of_triangle = np.zeros(len(triangles), int)

    corners = Part(positions, triangles, colours=colours, normals=None if files.bare else _normals(mesh, to_world))
    materials = MeshMaterials(partial(_image, files=files, decoded=decoded), partial(_uv, mesh), flags)
    parts = []
    for index in np.unique(material_of_triangle).tolist():
        has_material = index < len(node.materials) and not files.bare
        whole = materials.applied(corners, node.materials[index]) if has_material else corners
        used, faces = np.unique(triangles[material_of_triangle == index], return_inverse=True)
        parts.append(whole.resampled(itemgetter(used), faces.reshape(-1, 3)))
    return parts


def _normals(mesh: Any, to_world: Floats) -> Floats | None:
    """Return the (corners, 3) normals in world coordinates, or None if the file has none."""
    if not mesh.vertex_normal.exists or not mesh.skinned_normal.exists:
        return None
    # ufbx marks a corner that has no normal with an index beyond the last. It gets zero, for the renderer to compute.
    values = np.array([*mesh.skinned_normal.values, (0, 0, 0)], float)
    indices = np.minimum(np.array(list(mesh.skinned_normal.indices), np.int64), len(values) - 1)
    return transformed_normals(values[indices], to_world[:, :3])


def _uv(mesh: Any, texture: Any) -> Floats | None:
    """Return the (corners, 2) coordinates at which `texture` is sampled, or None if the mesh has none."""
    attribute = next((uv_set.vertex_uv for uv_set in mesh.uv_sets if uv_set.name == texture.uv_set), mesh.vertex_uv)
    if not attribute.exists:
        return None
    transform = _affine(texture.texture_to_uv)
    return _corner_values(attribute) @ transform[:2, :2].T + transform[:2, 3]


def _image(texture: Any, files: AssetFiles, decoded: _Decoded) -> Image:
    """Return a texture's image. `decoded` holds the images so far, by element id and by their files' contents."""
    if len(texture.file_textures) != 1:
        raise Unscorable(f"the texture {texture.name!r} is layered or procedural; bake it to one image")
    (texture,) = texture.file_textures
    if texture.element_id not in decoded:
        names = [name for name in (texture.relative_filename, texture.absolute_filename) if name] or [texture.name]
        data = bytes(texture.content) or _external_texture(names, files)
        if not data:
            raise files.not_found_error(names[0], "texture")
        # Exporters make a texture for each use of one image.
        if data not in decoded:
            decoded[data] = decode_texture(data, names[0])
        decoded[texture.element_id] = decoded[data]
    return decoded[texture.element_id]


def _external_texture(names: list[str], files: AssetFiles) -> bytes | None:
    """Return the contents of the first of `names` that is on disk and that the asset's digest covers."""
    for name in names:
        if name in side_files(files):
            data = files.find(name)
            if data:
                return data
    return None
