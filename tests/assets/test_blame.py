"""A file counts as invalid only if it is shown to be broken, and a valid file is read as its writer meant it."""

import io
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, ball, draw, gltf_square, saved, textured_square, write

import judge3d
from judge3d.assets import AssetFile
from judge3d.core.errors import InvalidAsset, Unscorable
from judge3d.core.geometry import Splats

SPHERE = np.array(trimesh.creation.icosphere(3).vertices)


def load(path):
    return AssetFile(Path(path)).load()


def test_an_exception_in_a_reader_is_not_the_generators_fault():
    with pytest.raises(Unscorable, match="the reader failed"):
        load(gltf_square(materials=[{"pbrMetallicRoughness": "shiny"}]))


@pytest.mark.parametrize(
    ("contents", "suffix"),
    [("obj", "glb"), ("glb", "obj"), ("ply", "obj"), ("obj", "ply"), ("stl", "glb"), ("ply", "splat"), ("glb", "fbx")],
)
def test_a_sound_file_under_another_suffix_is_unscored_with_the_remedy(contents, suffix):
    with pytest.raises(Unscorable, match=rf"rename it to mesh\.{contents}"):
        load(ball(f"a.{contents}", RED).rename(f"mesh.{suffix}"))


@pytest.mark.parametrize(
    ("line", "error", "reason"),
    [
        ("property float x", InvalidAsset, "'property float x' comes before any element"),
        ("format", InvalidAsset, "'format' is incomplete"),
        ("element face", InvalidAsset, "'element face' is incomplete"),
        ("element face many", InvalidAsset, "'element face many' has no valid count"),
        ("element face -1", InvalidAsset, "'element face -1' has no valid count"),
        ("element face 0\nproperty float", InvalidAsset, "'property float' is incomplete"),
        ("element face 0\nproperty quad x", Unscorable, "the property type 'quad' is not supported"),
    ],
)
def test_a_bad_line_in_a_ply_header_is_named(line, error, reason):
    vertex = "element vertex 1\nproperty float x\nproperty float y\nproperty float z"
    with pytest.raises(error, match=reason):
        load(write("a.ply", f"ply\nformat ascii 1.0\n{line}\n{vertex}\nend_header\n0 0 0\n"))


def fbx(models, geometries):
    """Return a text FBX with a row of tetrahedra that share one red material.

    They share meshes too, if there are fewer `geometries` than `models`.
    """
    mesh = (
        "Vertices: *12 {\na: 0,0,0,1,0,0,0,1,0,0,0,1\n}\nPolygonVertexIndex: *12 {\na: 0,2,-2,0,1,-4,1,2,-4,2,0,-4\n}"
    )
    objects = [f'Geometry: {1000 + n}, "Geometry::g", "Mesh" {{\n{mesh}\n}}' for n in range(geometries)]
    colour = 'Properties70: {\nP: "DiffuseColor", "Color", "", "A",1,0,0\n}'
    objects.append(f'Material: 30, "Material::m", "" {{\nShadingModel: "lambert"\n{colour}\n}}')
    links = []
    for n in range(models):
        translation = f'Properties70: {{\nP: "Lcl Translation", "Lcl Translation", "", "A",{2 * n},0,0\n}}'
        objects.append(f'Model: {2000 + n}, "Model::o", "Mesh" {{\n{translation}\n}}')
        links += [f'C: "OO",{2000 + n},0', f'C: "OO",{1000 + n % geometries},{2000 + n}', f'C: "OO",30,{2000 + n}']
    head = "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}"
    return "\n".join([head, "Objects: {", *objects, "}", "Connections: {", *links, "}", ""])


@pytest.mark.parametrize(("models", "geometries"), [(2, 2), (40, 40), (40, 1)])
def test_fbx_nodes_may_share_a_material_or_a_mesh(models, geometries):
    parts = load(write("a.fbx", fbx(models, geometries))).parts
    assert sorted(part.vertices[:, 0].min() for part in parts) == list(range(0, 2 * models, 2))
    assert {part.material.colour for part in parts} == {(1, 0, 0, 1)}


def test_an_fbx_that_was_copied_as_text_is_unscored_with_the_cause():
    damaged = b"Kaydara FBX Binary   \x1a \x84\x1c  FileNameS,   " + b"x" * 400 + b"\\maps\\skin.png"
    with pytest.raises(Unscorable, match="lost its zero bytes"):
        load(write("a.fbx", damaged))


def splat_ply(colours, broken=0):
    """Write a sphere of splats, of which the first `broken` have a NaN position or scale."""
    columns = dict(zip("xyz", SPHERE.T.copy(), strict=True)) | {"opacity": 4, **colours}
    columns |= {"scale_0": -3, "scale_1": -3, "scale_2": -3, "rot_0": 1, "rot_1": 0, "rot_2": 0, "rot_3": 0}
    table = np.zeros(len(SPHERE), [(name, "u1" if name in ("red", "green", "blue") else "<f4") for name in columns])
    for name, values in columns.items():
        table[name] = values
    table["x"][:broken:2] = np.nan
    table["scale_1"][1:broken:2] = np.nan
    properties = "".join(f"property {'uchar' if table[name].itemsize == 1 else 'float'} {name}\n" for name in columns)
    head = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(table)}\n{properties}end_header\n"
    return write("a.ply", head.encode() + table.tobytes())


def test_splats_with_plain_colours_are_splats():
    splats = load(splat_ply({"red": 255, "green": 51, "blue": 0}))
    assert isinstance(splats, Splats)
    assert splats.colours[0, :3] == pytest.approx([1, 0.2, 0])


def test_a_few_nan_splats_are_dropped_and_many_are_invalid():
    harmonics = {f"f_dc_{n}": 1 for n in range(3)}
    splats = load(splat_ply(harmonics, broken=3))
    assert len(splats.positions) == len(SPHERE) - 3
    assert draw("a.ply")[1] == ("nan_dropped",)
    with pytest.raises(InvalidAsset, match="300 of its 642 splats"):
        load(splat_ply(harmonics, broken=300))


@pytest.mark.parametrize("kind", ["points", "mesh"])
def test_a_few_nan_points_are_dropped_and_flagged_on_distances_too(kind):
    vertices = SPHERE.copy()
    vertices[:2] = np.nan
    mesh = trimesh.Trimesh(vertices, trimesh.creation.icosphere(3).faces, process=False)
    broken = saved("a.ply", vertices if kind == "points" else mesh)
    whole = saved("b.ply", SPHERE)
    (item,) = judge3d.geometry(broken, whole, emd_points=32, points=500)["items"]
    assert item["flags"] == ["nan_dropped"]
    assert item["scores"]["chamfer_l1"] < 0.03


def test_a_few_nan_cells_of_a_grid_are_filled_and_flagged():
    distances = np.linalg.norm(np.mgrid[-1:1:16j, -1:1:16j, -1:1:16j], axis=0) - 0.7
    distances[0, 0, :3] = np.nan
    np.save("a.npy", distances)
    assert load("a.npy").flags == ("nan_dropped",)


@pytest.mark.parametrize(
    ("header", "values", "colour"),
    [
        ("//X Y Z Roughness Planarity Verticality", (0.1, 0.5, 0.9), None),
        ("//X,Y,Z,Scalar field,R,G,B", (0.5, 255, 51, 0), (1, 0.2, 0)),
        ("x y z blue green red", (0, 51, 255), (1, 0.2, 0)),
        ("642", (255, 51, 0), (1, 0.2, 0)),
    ],
)
def test_an_xyz_header_says_which_columns_are_colours(header, values, colour):
    text = io.StringIO()
    table = np.column_stack([SPHERE, np.tile(values, (len(SPHERE), 1))])
    np.savetxt(text, table, "%.4f", "," if "," in header else " ", header=header, comments="")
    colours = load(write("a.xyz", text.getvalue())).colours
    if colour is None:
        assert colours is None
    else:
        assert colours[0, :3] == pytest.approx(colour)


def vertex_coloured():
    mesh = trimesh.creation.icosphere(2)
    mesh.visual.vertex_colors = ((mesh.vertices + 1) * 127).astype(np.uint8)
    return saved("a.obj", mesh)


def textured(diffuse):
    path = textured_square("a.obj", (200, 120, 40), (20, 90, 160))
    write("a.mtl", f"newmtl m\n{diffuse}\nmap_Kd texture.png\n")
    return path


def one_colour():
    path = textured_square("a.obj", RED)
    write("a.mtl", "newmtl m\nKd 0.8 0.4 0.2\n")
    return path


@pytest.mark.parametrize("obj", [vertex_coloured, one_colour, lambda: textured(""), lambda: textured("Kd 0.8 0.7 0.8")])
def test_a_glb_that_trimesh_wrote_is_drawn_as_its_obj_twin(obj):
    trimesh.load(obj()).export("a.glb")
    obj_frames, obj_flags = draw("a.obj")
    glb_frames, glb_flags = draw("a.glb", up="+z")
    assert np.abs(np.subtract(obj_frames, glb_frames, dtype=float)).mean() < 0.3
    assert obj_flags == glb_flags


def test_other_writers_vertex_colours_stay_linear():
    path = gltf_square(material={}, attributes={"COLOR_0": np.full((4, 3), 0.2, "f4")})
    assert load(path).parts[0].colours[0, 0] == pytest.approx(124 / 255, abs=0.005)
