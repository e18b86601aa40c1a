"""The default scene of a glTF file, flattened into parts in its rest pose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from trimesh.transformations import quaternion_matrix

from judge3d.assets.colours import linear_to_srgb, to_rgba
from judge3d.assets.files import AssetFiles
from judge3d.assets.gltf.document import Document, Json
from judge3d.assets.gltf.materials import Materials
from judge3d.assets.limits import check_face_count
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Floats, Indices, Mesh, Part, Points

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6


def read(files: AssetFiles) -> Mesh | Points:
    document = Document(files)
    materials = Materials(document)
    world = _world_matrices(document.tree)
    parts: list[Part] = []
    clouds: list[Part] = []
    faces, has_lines = 0, False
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
                part, placements = _skinned(document, part, primitive, node, world), [np.eye(4)]
            else:
                placements = [matrix @ instance for instance in _instances(document, node)]
            faces += (len(part.faces) or len(part.vertices)) * len(placements)
            check_face_count(faces)
            (clouds if mode == _POINTS else parts).append(_placed(part, placements))
    if clouds and not parts:
        return _cloud(clouds)
    if has_lines and not parts:
        raise Unscorable("the file holds lines and no faces; export a mesh")
    return Mesh(parts, (*sorted(materials.flags), *(["loose_points_ignored"] if clouds or has_lines else [])))


def _cloud(parts: Sequence[Part]) -> Points:
    if any(part.material.texture for part in parts):
        raise Unscorable("points with a texture are not read; export them with vertex colours")
    colours = [np.ones((len(part.vertices), 4)) if part.colours is None else part.colours for part in parts]
    shown = np.concatenate([own * part.material.colour for own, part in zip(colours, parts, strict=True)])
    return Points(np.concatenate([part.vertices for part in parts]), None if (shown == 1).all() else shown)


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
            raise InvalidAsset("the scene's nodes do not form a tree")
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


def _instances(document: Document, node: Json) -> Iterator[Floats]:
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    columns = {name.lower(): document.array(accessor) for name, accessor in attributes.items()}
    if not columns:
        yield np.eye(4)
    for values in zip(*columns.values(), strict=True):
        yield _matrix(dict(zip(columns, values, strict=True)))


def _part(document: Document, materials: Materials, primitive: Json, morph_weights: list[float]) -> Part:
    attributes = primitive["attributes"]
    if not document.has_data(attributes["POSITION"]):
        encodings = ", ".join(primitive.get("extensions", {})) or "an unknown extension"
        raise Unscorable(f"the vertices are stored with {encodings}, which is not read; export the asset without it")
    check_face_count(document.tree["accessors"][primitive.get("indices", attributes["POSITION"])].get("count", 0) // 3)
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


def _placed(part: Part, matrices: Sequence[Floats]) -> Part:
    """One part with a copy for each matrix. A mirrored copy has its winding turned back."""
    count = len(part.vertices)
    windings = [part.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else part.faces for matrix in matrices]
    return replace(
        part,
        vertices=np.concatenate([part.vertices @ matrix[:3, :3].T + matrix[:3, 3] for matrix in matrices]),
        faces=np.concatenate([faces + copy * count for copy, faces in enumerate(windings)]),
        colours=None if part.colours is None else np.tile(part.colours, (len(matrices), 1)),
        uv=None if part.uv is None else np.tile(part.uv, (len(matrices), 1)),
    )
