"""Flattening of a glTF file's default scene into parts, in its rest pose."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.transformations import quaternion_matrix

from judge3d.assets.colours import linear_to_srgb, to_rgba
from judge3d.assets.files import AssetFiles
from judge3d.assets.gltf.document import POINTS, TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES, Document, Json
from judge3d.assets.gltf.materials import Materials
from judge3d.assets.limits import check_face_count, check_vertex_count
from judge3d.assets.normals import normal_matrices, transformed_normals, without_normals
from judge3d.core.errors import InvalidAsset, SampleError, Unscorable, brief
from judge3d.core.geometry import Floats, Indices, Mesh, Part, Points


def read(files: AssetFiles) -> Mesh | Points:
    """Read a glTF or GLB file as a mesh, or as a point cloud if it has points and no faces."""
    document = Document(files)
    materials = Materials(document)
    world_matrices = _world_matrices(document.tree)
    visible_nodes = _visible_nodes(document.tree, world_matrices)
    _check_expanded_size(document.tree, visible_nodes)

    mesh_parts: list[Part] = []
    point_parts: list[Part] = []
    has_lines = False
    for node_index in visible_nodes:
        node = document.tree["nodes"][node_index]
        if "mesh" not in node:
            continue
        for primitive in document.tree["meshes"][node["mesh"]]["primitives"]:
            if "KHR_gaussian_splatting" in primitive.get("extensions", {}):
                raise Unscorable("KHR_gaussian_splatting is not supported; export the splats as PLY")
            mode = primitive.get("mode", TRIANGLES)
            if POINTS < mode < TRIANGLES or "POSITION" not in primitive["attributes"]:
                has_lines = True
                continue
            part = _world_part(document, materials, primitive, node_index, world_matrices)
            if mode == POINTS:
                point_parts.append(part)
            else:
                mesh_parts.append(part)

    flags = sorted(materials.flags)
    if not mesh_parts:
        if point_parts:
            return _point_cloud(point_parts, tuple(flags))
        if has_lines:
            raise Unscorable("the file holds lines and no faces; export a mesh")
        if any("mesh" in document.tree["nodes"][index] for index in world_matrices.keys() - visible_nodes):
            raise Unscorable("the file's meshes are all hidden; export a visible mesh")
        if document.tree.get("meshes"):
            raise Unscorable("the file's meshes are not in its default scene; export the scene that holds them")
    if point_parts or has_lines:
        flags.append("loose_points_ignored")
    # trimesh writes coordinates as it got them, so in its files +Y is only a guess, like the axis that an FBX declares.
    return Mesh(mesh_parts, tuple(flags), declared_up="+y" if materials.written_by_trimesh else None)


def _check_expanded_size(tree: Json, node_indices: Iterable[int]) -> None:
    """Apply the limits to the declared counts, since instances and shared meshes can multiply a tiny file."""

    def declared_count(accessor: int) -> int:
        return max(0, int(tree["accessors"][accessor].get("count", 0)))

    @cache
    def faces_and_vertices(mesh_index: int) -> tuple[int, int]:
        faces = 0
        vertices = 0
        for primitive in tree["meshes"][mesh_index]["primitives"]:
            positions = primitive["attributes"].get("POSITION")
            if positions is None:
                continue
            corners = declared_count(primitive.get("indices", positions))
            if primitive.get("mode") in (POINTS, TRIANGLE_STRIP, TRIANGLE_FAN):
                faces += corners
            else:
                faces += corners // 3
            vertices += declared_count(positions)
        return faces, vertices

    total_faces = 0
    total_vertices = 0
    for index in node_indices:
        node = tree["nodes"][index]
        if "mesh" in node:
            copies = max(map(declared_count, _instance_accessors(node).values()), default=1)
            faces, vertices = faces_and_vertices(node["mesh"])
            total_faces += copies * faces
            total_vertices += copies * vertices
    check_face_count(total_faces)
    check_vertex_count(total_vertices)


def _point_cloud(parts: Sequence[Part], flags: tuple[str, ...]) -> Points:
    """Join the parts of point primitives into one cloud. A cloud that is white all over counts as having no colour."""
    if any(part.material.texture for part in parts):
        raise Unscorable("points with a texture are not supported; export them with vertex colours")
    colours_by_part = []
    for part in parts:
        vertex_colours = np.ones((len(part.vertices), 4)) if part.colours is None else part.colours
        colours_by_part.append(vertex_colours * part.material.colour)
    colours = np.concatenate(colours_by_part)
    positions = np.concatenate([part.vertices for part in parts])
    return Points(positions, None if (colours == 1).all() else colours, flags)


def _root_nodes(tree: Json) -> list[int]:
    """Return the roots of the default scene. If the file has no scenes, return every node that has no parent."""
    if tree.get("scenes"):
        return list(tree["scenes"][tree.get("scene", 0)].get("nodes", []))
    nodes = tree.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    return [index for index in range(len(nodes)) if index not in children]


def _world_matrices(tree: Json) -> dict[int, Floats]:
    """Return the (4, 4) world matrix of each node in the default scene, by node index, in depth-first order."""
    nodes = tree.get("nodes", [])
    matrices: dict[int, Floats] = {}
    stack: list[tuple[int, Floats]] = [(root, np.eye(4)) for root in reversed(_root_nodes(tree))]
    while stack:
        index, parent_matrix = stack.pop()
        if index in matrices:
            raise Unscorable(
                "a node has several parents, which is not supported; export the asset with its nodes flattened"
            )
        matrices[index] = parent_matrix @ _local_matrix(nodes[index])
        stack += [(child, matrices[index]) for child in reversed(nodes[index].get("children", []))]
    return matrices


def _visible_nodes(tree: Json, node_indices: Iterable[int]) -> list[int]:
    """Return the nodes that are neither hidden nor below a hidden node. Parents must come before their children."""
    visible = []
    below_hidden: set[int] = set()
    for index in node_indices:
        node = tree["nodes"][index]
        if index in below_hidden or not node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True):
            below_hidden.update(node.get("children", []))
        else:
            visible.append(index)
    return visible


def _local_matrix(node: Json) -> Floats:
    """Return the (4, 4) transform from a node's coordinates to its parent's."""
    if "matrix" in node:
        return np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix: Floats = quaternion_matrix([w, x, y, z]) @ np.diag([*node.get("scale", (1, 1, 1)), 1])
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


def _instance_accessors(node: Json) -> dict[str, int]:
    return dict(node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {}))


def _instance_matrices(document: Document, node: Json) -> Floats:
    """Return the (copies, 4, 4) matrices of a node's instances. A node without any is one copy."""
    attributes = {name: document.array(accessor) for name, accessor in _instance_accessors(node).items()}
    copies = max(map(len, attributes.values()), default=1)
    matrices = np.tile(np.eye(4), (copies, 1, 1))
    if "ROTATION" in attributes:
        matrices[:, :3, :3] = Rotation.from_quat(attributes["ROTATION"].astype(float)).as_matrix()
    if "SCALE" in attributes:
        matrices[:, :3, :3] *= attributes["SCALE"][:, None, :]
    if "TRANSLATION" in attributes:
        matrices[:, :3, 3] = attributes["TRANSLATION"]
    return matrices


def _world_part(
    document: Document, materials: Materials, primitive: Json, node_index: int, world_matrices: dict[int, Floats]
) -> Part:
    """Return one of a node's primitives in world coordinates, after morphing and then skinning or instancing."""
    node = document.tree["nodes"][node_index]
    mesh = document.tree["meshes"][node["mesh"]]
    morph_weights = node.get("weights", mesh.get("weights", []))
    primitive = document.without_draco(primitive)
    scale = abs(np.linalg.det(world_matrices[node_index][:3, :3])) ** (1 / 3)
    part = materials.applied(_local_part(document, materials, primitive, morph_weights), primitive, scale)
    if "NORMAL" in primitive["attributes"] and not document.bare:
        part = _with_normals(document, part, primitive, morph_weights)
    if "skin" in node and "JOINTS_0" in primitive["attributes"]:
        # The joints alone place a skinned mesh, so the node's transform is not applied.
        part = _skinned(document, part, primitive, node, world_matrices)
        matrices: Floats = np.eye(4)[None]
    else:
        matrices = world_matrices[node_index] @ _instance_matrices(document, node)
    return _transformed_copies(part, matrices)


def _local_part(document: Document, materials: Materials, primitive: Json, morph_weights: list[float]) -> Part:
    """Return a primitive in its mesh's coordinates, with its morph targets applied and without its material."""
    attributes = primitive["attributes"]
    if not document.has_data(attributes["POSITION"]):
        extensions = ", ".join(primitive.get("extensions", {})) or "an unknown extension"
        raise Unscorable(
            f"the vertices are stored with {extensions}, which is not supported; export the asset without it"
        )
    vertices = _morphed(document, primitive, "POSITION", morph_weights)
    indices = document.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
    if (indices >= len(vertices)).any():
        raise InvalidAsset("a face names a vertex that does not exist")
    colours = None
    if "COLOR_0" in attributes:
        colours = linear_to_srgb(to_rgba(document.array(attributes["COLOR_0"])))
        if materials.written_by_trimesh:
            materials.flags.add("trimesh_colours")
    faces = _faces(indices.astype(np.int32), primitive.get("mode", TRIANGLES))
    return Part(vertices, faces, colours=colours)


def _morphed(document: Document, primitive: Json, attribute: str, morph_weights: list[float]) -> Floats:
    """Return the (n, 3) values of one of a primitive's attributes, with its morph targets applied."""
    values = document.array(primitive["attributes"][attribute]).astype(np.float64)
    for weight, target in zip(morph_weights, primitive.get("targets", []), strict=False):
        if weight and attribute in target:
            values += weight * document.array(target[attribute])
    return values


def _with_normals(document: Document, part: Part, primitive: Json, morph_weights: list[float]) -> Part:
    """Return the part with the primitive's normals. If they cannot be read, its finish is lost."""
    try:
        normals = _morphed(document, primitive, "NORMAL", morph_weights)
    except (SampleError, LookupError, TypeError, ValueError) as error:
        return without_normals(part, brief(error))
    if normals.shape != part.vertices.shape:
        return without_normals(part, "there is not one for each vertex")
    return replace(part, normals=normals.astype(np.float32))


def _faces(indices: Indices, mode: int) -> Indices:
    """Return the (m, 3) triangles that a primitive's flat `indices` describe. Points have no triangles."""
    if mode == POINTS:
        return np.zeros((0, 3), indices.dtype)
    if mode == TRIANGLES:
        return indices.reshape(-1, 3)
    if mode == TRIANGLE_FAN:
        hub = np.repeat(indices[:1], len(indices[2:]))
        return np.column_stack([hub, indices[1:-1], indices[2:]])
    # In a strip, every second triangle is wound the other way.
    faces = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    faces[1::2] = faces[1::2, ::-1].copy()
    return faces


def _skinned(document: Document, part: Part, primitive: Json, node: Json, world_matrices: dict[int, Floats]) -> Part:
    """Return the part in world coordinates, with each vertex moved by the weighted sum of its joints' matrices."""
    skin = document.tree["skins"][node["skin"]]
    joint_matrices = np.array([world_matrices[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        inverse_binds = document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
        joint_matrices = joint_matrices @ inverse_binds[: len(joint_matrices)]
    homogeneous = np.column_stack([part.vertices, np.ones(len(part.vertices))])
    posed = np.zeros_like(homogeneous)
    joint_normal_matrices = normal_matrices(joint_matrices[:, :3, :3])
    posed_normals = None if part.normals is None else np.zeros_like(part.normals)
    for name, accessor in primitive["attributes"].items():
        if name.startswith("JOINTS_"):
            weights = document.array(primitive["attributes"][name.replace("JOINTS", "WEIGHTS")])
            for joint, weight in zip(document.array(accessor).T, weights.T, strict=True):
                posed += np.einsum("n,nij,nj->ni", weight, joint_matrices[joint], homogeneous)
                if posed_normals is not None and part.normals is not None:
                    posed_normals += np.einsum("n,nij,nj->ni", weight, joint_normal_matrices[joint], part.normals)
    return replace(part, vertices=posed[:, :3], normals=posed_normals)


def _transformed_copies(part: Part, matrices: Floats) -> Part:
    """Return one part that holds a copy of `part` for each of the (copies, 4, 4) matrices.

    The faces of a mirrored copy are reversed, so that they still face outward.
    """
    linear = matrices[:, :3, :3]
    translations = matrices[:, None, :3, 3]
    is_mirrored = np.linalg.det(linear) < 0
    faces_by_copy = np.where(is_mirrored[:, None, None], part.faces[:, ::-1], part.faces)
    first_vertex_of_copy = np.arange(len(matrices), dtype=np.int32) * len(part.vertices)
    return replace(
        part,
        vertices=(part.vertices @ linear.swapaxes(1, 2) + translations).reshape(-1, 3),
        faces=(faces_by_copy + first_vertex_of_copy[:, None, None]).reshape(-1, 3),
        colours=None if part.colours is None else np.tile(part.colours, (len(matrices), 1)),
        uv=None if part.uv is None else np.tile(part.uv, (len(matrices), 1)),
        normals=None if part.normals is None else transformed_normals(part.normals, linear).reshape(-1, 3),
        more_uv=tuple(np.tile(uv, (len(matrices), 1)) for uv in part.more_uv),
    )
