"""The default scene of a glTF file, flattened into parts in its rest pose."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.transformations import quaternion_matrix

from judge3d.assets.colours import linear_to_srgb, to_rgba
from judge3d.assets.files import AssetFiles
from judge3d.assets.gltf.document import Document, Json
from judge3d.assets.gltf.materials import Materials
from judge3d.assets.limits import check_face_count, check_vertex_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Indices, Mesh, Part, Points

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6


def read(files: AssetFiles) -> Mesh | Points:
    document = Document(files)
    materials = Materials(document)
    world = _world_matrices(document.tree)
    _check_expanded_size(document.tree, world)
    parts: list[Part] = []
    clouds: list[Part] = []
    has_lines = False
    for index, matrix in world.items():
        node = document.tree["nodes"][index]
        mesh = document.tree["meshes"][node["mesh"]] if "mesh" in node else {"primitives": []}
        for primitive in mesh["primitives"]:
            if "KHR_gaussian_splatting" in primitive.get("extensions", {}):
                raise Unscorable("KHR_gaussian_splatting is not read; export the splats as PLY")
            mode = primitive.get("mode", _TRIANGLES)
            if _POINTS < mode < _TRIANGLES or "POSITION" not in primitive["attributes"]:
                has_lines = True
                continue
            primitive = document.without_draco(primitive)
            part = _part(document, materials, primitive, node.get("weights", mesh.get("weights", [])))
            if "skin" in node and "JOINTS_0" in primitive["attributes"]:
                part, placements = _skinned(document, part, primitive, node, world), np.eye(4)[None]
            else:
                placements = matrix @ _instances(document, node)
            (clouds if mode == _POINTS else parts).append(_placed(part, placements))
    if clouds and not parts:
        return _cloud(clouds, tuple(sorted(materials.flags)))
    if has_lines and not parts:
        raise Unscorable("the file holds lines and no faces; export a mesh")
    if not parts and document.tree.get("meshes"):
        raise Unscorable("the file's meshes are not in its default scene; export the scene that holds them")
    flags = (*sorted(materials.flags), *(["loose_points_ignored"] if clouds or has_lines else []))
    # trimesh writes coordinates as it got them, so in its files +Y is only a guess, like the axis that an FBX declares.
    return Mesh(parts, flags, declared_up="+y" if materials.by_trimesh else None)


def _check_expanded_size(tree: Json, nodes: Iterable[int]) -> None:
    """Apply the limits to the declared counts, since instances and shared meshes can multiply a tiny file."""

    def count(accessor: int) -> int:
        return max(0, int(tree["accessors"][accessor].get("count", 0)))

    @cache
    def size_of(mesh: int) -> tuple[int, int]:
        faces = vertices = 0
        for primitive in tree["meshes"][mesh]["primitives"]:
            if (positions := primitive["attributes"].get("POSITION")) is not None:
                corners = count(primitive.get("indices", positions))
                faces += corners if primitive.get("mode") in (_POINTS, _STRIP, _FAN) else corners // 3
                vertices += count(positions)
        return faces, vertices

    all_faces = all_vertices = 0
    for node in (tree["nodes"][index] for index in nodes):
        if "mesh" in node:
            copies = max(map(count, _instance_accessors(node).values()), default=1)
            faces, vertices = size_of(node["mesh"])
            all_faces, all_vertices = all_faces + copies * faces, all_vertices + copies * vertices
    check_face_count(all_faces)
    check_vertex_count(all_vertices)


def _cloud(parts: Sequence[Part], flags: tuple[str, ...]) -> Points:
    if any(part.material.texture for part in parts):
        raise Unscorable("points with a texture are not read; export them with vertex colours")
    colours = [np.ones((len(part.vertices), 4)) if part.colours is None else part.colours for part in parts]
    shown = np.concatenate([own * part.material.colour for own, part in zip(colours, parts, strict=True)])
    return Points(np.concatenate([part.vertices for part in parts]), None if (shown == 1).all() else shown, flags)


def _world_matrices(tree: Json) -> dict[int, Floats]:
    nodes = tree.get("nodes", [])
    if tree.get("scenes"):
        roots = tree["scenes"][tree.get("scene", 0)].get("nodes", [])
    else:
        roots = sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])})
    world: dict[int, Floats] = {}
    waiting: list[tuple[int, Floats]] = [(root, np.eye(4)) for root in reversed(roots)]
    while waiting:
        index, parent = waiting.pop()
        if index in world:
            raise Unscorable("a node has several parents, which is not read; export the asset with its nodes flattened")
        world[index] = parent @ _matrix(nodes[index])
        waiting += [(child, world[index]) for child in reversed(nodes[index].get("children", []))]
    return world


def _matrix(node: Json) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix: Floats = quaternion_matrix([w, x, y, z]) @ np.diag([*node.get("scale", (1, 1, 1)), 1])
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


def _instance_accessors(node: Json) -> dict[str, int]:
    return dict(node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {}))


def _instances(document: Document, node: Json) -> Floats:
    """Return the (copies, 4, 4) matrices of a node's instances. A node without any is one copy."""
    columns = {name: document.array(accessor) for name, accessor in _instance_accessors(node).items()}
    matrices = np.tile(np.eye(4), (max(map(len, columns.values()), default=1), 1, 1))
    if "ROTATION" in columns:
        matrices[:, :3, :3] = Rotation.from_quat(columns["ROTATION"].astype(float)).as_matrix()
    if "SCALE" in columns:
        matrices[:, :3, :3] *= columns["SCALE"][:, None, :]
    if "TRANSLATION" in columns:
        matrices[:, :3, 3] = columns["TRANSLATION"]
    return matrices


def _part(document: Document, materials: Materials, primitive: Json, morph_weights: list[float]) -> Part:
    attributes = primitive["attributes"]
    if not document.has_data(attributes["POSITION"]):
        encodings = ", ".join(primitive.get("extensions", {})) or "an unknown extension"
        raise Unscorable(f"the vertices are stored with {encodings}, which is not read; export the asset without it")
    vertices = document.array(attributes["POSITION"]).astype(np.float64)
    for weight, target in zip(morph_weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            vertices += weight * document.array(target["POSITION"])
    indices = document.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
    if (indices >= len(vertices)).any():
        raise InvalidAsset("a face names a vertex that does not exist")
    colours = linear_to_srgb(to_rgba(document.array(attributes["COLOR_0"]))) if "COLOR_0" in attributes else None
    if colours is not None and materials.by_trimesh:
        materials.flags.add("trimesh_colours")
    material, uv = materials.of(primitive)
    return Part(vertices, _faces(indices.astype(np.int32), primitive.get("mode", _TRIANGLES)), material, colours, uv)


def _faces(indices: Indices, mode: int) -> Indices:
    if mode in (_POINTS, _TRIANGLES):
        return indices[: 0 if mode == _POINTS else None].reshape(-1, 3)
    if mode == _FAN:
        return np.column_stack([np.repeat(indices[:1], len(indices[2:])), indices[1:-1], indices[2:]])
    faces = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    faces[1::2] = faces[1::2, ::-1].copy()
    return faces


def _skinned(document: Document, part: Part, primitive: Json, node: Json, world: dict[int, Floats]) -> Part:
    skin = document.tree["skins"][node["skin"]]
    joints = np.array([world[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        joints = joints @ document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)[: len(joints)]
    points = np.column_stack([part.vertices, np.ones(len(part.vertices))])
    posed = np.zeros_like(points)
    for name, accessor in primitive["attributes"].items():
        if name.startswith("JOINTS_"):
            weights = document.array(primitive["attributes"][name.replace("JOINTS", "WEIGHTS")])
            for joint, weight in zip(document.array(accessor).T, weights.T, strict=True):
                posed += np.einsum("n,nij,nj->ni", weight, joints[joint], points)
    return replace(part, vertices=posed[:, :3])


def _placed(part: Part, matrices: Floats) -> Part:
    """One part with a copy for each matrix. A mirrored copy has its winding turned back."""
    linear, shifts = matrices[:, :3, :3], matrices[:, None, :3, 3]
    windings = np.where((np.linalg.det(linear) < 0)[:, None, None], part.faces[:, ::-1], part.faces)
    first_vertices = np.arange(len(matrices), dtype=np.int32) * len(part.vertices)
    return replace(
        part,
        vertices=(part.vertices @ linear.swapaxes(1, 2) + shifts).reshape(-1, 3),
        faces=(windings + first_vertices[:, None, None]).reshape(-1, 3),
        colours=None if part.colours is None else np.tile(part.colours, (len(matrices), 1)),
        uv=None if part.uv is None else np.tile(part.uv, (len(matrices), 1)),
    )
