"""Writing a mesh to a file of another format, and reading it back as any asset is read."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from judge3d.assets import AssetFile
from judge3d.auditing.gltf_writer import write_gltf
from judge3d.core.geometry import Finish, Floats, Material, Mesh, Part, Shape, moved
from judge3d.shapes.trimesh_colours import with_trimesh_colours_mended


def other_suffix(mesh: Mesh, suffix: str) -> str:
    """Return the suffix of another format that can hold all of the mesh. Only glTF holds all of glTF's materials."""
    if suffix not in (".glb", ".gltf"):
        return ".glb"
    if _fits_obj(mesh):
        return ".obj"
    return ".gltf" if suffix == ".glb" else ".glb"


def through_file(mesh: Mesh, suffix: str) -> Shape:
    """Return an upright mesh as it is read from a file with this suffix: .obj, .glb or .gltf."""
    mended = with_trimesh_colours_mended(mesh)
    assert isinstance(mended, Mesh)
    with TemporaryDirectory(prefix="judge3d-") as folder:
        path = Path(folder) / f"copy{suffix}"
        write = _write_obj if suffix == ".obj" else write_gltf
        write(moved(mended, up="-y"), path)  # both formats usually have +Y up
        return AssetFile(path, "+y", Path(folder)).load()


def _fits_obj(mesh: Mesh) -> bool:
    """Return whether an OBJ holds everything. It has one source of colour for a part, where glTF multiplies three."""
    for part in mesh.parts:
        material = part.material
        finish = Finish(metallic=material.finish.metallic, roughness=material.finish.roughness)
        colour_sources = [material.colour[:3] != (1, 1, 1), material.texture is not None, part.colours is not None]
        if sum(colour_sources) > 1 or replace(material, texture=None) != Material(material.colour, finish=finish):
            return False
    # One file has vertex colours, or normals, for all of its parts or for none.
    return len({(part.colours is None, part.normals is None) for part in mesh.parts}) == 1


def _write_obj(mesh: Mesh, path: Path) -> None:
    lines = [f"mtllib {path.stem}.mtl"]
    material_lines = []
    texture_names: dict[int, str] = {}
    first_vertex = 1
    for number, part in enumerate(mesh.parts):
        material = part.material
        material_lines += [f"newmtl part{number}", *_rows("Kd", np.array([material.colour[:3]]))]
        material_lines += [f"Pm {material.finish.metallic}", f"Pr {material.finish.roughness}"]
        if material.texture is not None:
            name = texture_names.setdefault(id(material.texture), f"texture{number}.png")
            if not path.with_name(name).exists():
                material.texture.convert("RGB").save(path.with_name(name), compress_level=1)
            material_lines.append(f"map_Kd {name}")
        lines += [f"usemtl part{number}", *_obj_lines(part, first_vertex)]
        first_vertex += len(part.vertices)
    path.write_text("\n".join(lines) + "\n")
    path.with_suffix(".mtl").write_text("\n".join(material_lines) + "\n")


def _obj_lines(part: Part, first_vertex: int) -> list[str]:
    vertices = part.vertices if part.colours is None else np.column_stack([part.vertices, part.colours[:, :3]])
    uv = np.zeros((len(vertices), 2)) if part.uv is None else part.uv
    lines = [*_rows("v", vertices), *_rows("vt", uv)]
    corner = "{0}/{0}"
    if part.normals is not None:
        lines += _rows("vn", part.normals)
        corner = "{0}/{0}/{0}"
    return lines + ["f " + " ".join(map(corner.format, face)) for face in (part.faces + first_vertex).tolist()]


def _rows(keyword: str, values: Floats) -> list[str]:
    return [" ".join([keyword, *map(repr, row)]) for row in np.nan_to_num(values).tolist()]
