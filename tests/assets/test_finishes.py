"""The finishes and normals of OBJ, PLY, FBX and USDZ files and of trimesh objects, and the digests that cover them."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, QUICK_RUN, RED, SQUARE_OBJ, png, write

from judge3d.assets import AssetFile, stamps
from judge3d.assets.memory import AssetInMemory
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Finish
from judge3d.io.cache import Cache
from judge3d.results.stored import read_run

FLAT, TILTED = (128, 128, 255), (180, 100, 240)


def part_of(path, **options):
    (part,) = AssetFile(Path(path), up="+z", **options).load().parts
    return part


def texel(texture_map):
    return texture_map.image.getpixel((0, 0))[:3]


def write_maps(folder=Path()):
    maps = {"colour": RED, "normal": TILTED, "rough": (51,) * 3, "metal": (204,) * 3, "glow": BLUE, "packed": (9, 8, 7)}
    for name, colour in maps.items():
        write(folder / f"{name}.png", png(colour))


def obj(statements, head="", path=Path("a.obj")):
    write_maps(path.parent)
    write(path.with_suffix(".mtl"), f"{head}newmtl m\nmap_Kd colour.png\n{statements}\n")
    return write(path, f"mtllib {path.stem}.mtl\n{SQUARE_OBJ}")


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("Ns 250.000000\nKs 0.5 0.5 0.5\nKe 0 0 0\nillum 2", Finish()),
        ("Ns 323.999994", Finish()),
        ("Ns 96.078431\nKe 1 1 1\nmap_Bump rough.png\nbump colour.png\nmap_Ns rough.png", Finish()),
        ("Ns 562.5", Finish(roughness=0.25)),
        ("Pr 0.5\nNs 900\nPm 1", Finish(metallic=1, roughness=0.5)),
        ("Ke 3 0 0", Finish(emission=(3, 0, 0))),
        ("map_Ke colour.png", Finish(unlit=True)),
    ],
)
def test_what_an_mtl_file_states(statements, expected):
    assert part_of(obj(statements)).material.finish == expected


@pytest.mark.parametrize(
    ("head", "statements", "expected"),
    [
        ("", "Pm 0\nmap_Pr rough.png\nmap_Pm metal.png", (1, 1, 51, 204)),
        ("", "map_Pm metal.png", (0.8, 1, 255, 204)),
        ("", "map_Pr packed.png\nmap_Pm packed.png", (1, 1, 8, 7)),
        ("", "map_Pr -imfchan r packed.png", (1, 0, 9, 255)),
        ("# Blender 4.2\n", "map_Ns rough.png\nmap_refl metal.png", (1, 1, 51, 204)),
    ],
)
def test_obj_metal_and_roughness_maps_are_packed(head, statements, expected):
    finish = part_of(obj(statements, head)).material.finish
    assert (finish.roughness, finish.metallic, *texel(finish.metal_roughness_map)[1:]) == expected


@pytest.mark.parametrize("keyword", ["norm", "map_Bump", "bump"])
def test_obj_normal_and_emission_maps(keyword):
    part = part_of(obj(f"{keyword} -bm 0.5 -s 2 2 -clamp on normal.png\nKe 0 0 0\nmap_Ke glow.png"))
    finish = part.material.finish
    assert (texel(finish.normal_map), finish.normal_scale, finish.normal_map.wrap[0]) == (TILTED, 0.5, "clamp")
    assert part.uv_of(finish.normal_map).tolist() == (2 * part.uv).tolist()
    assert (finish.emission, texel(finish.emission_map), finish.emission_map.uv_set) == ((1, 1, 1), BLUE, 0)


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ("norm gone.png", "'gone.png' was not found"),
        ("map_Pr a.mtl", "cannot be decoded"),
        ("map_Pm pointer.png", "git lfs pull"),
        ("norm maps/colour.png\nmap_Kd other/colour.png", "'maps/colour.png' was not found"),
        ("Pr shiny", "not a list of numbers"),
        ("Pm nan", "not a number"),
    ],
)
def test_a_fault_in_an_mtl_finish_loses_the_finish_alone(statements, reason):
    write("pointer.png", "version https://git-lfs.github.com/spec/v1\n")
    material = part_of(obj(statements)).material
    assert reason in material.finish.lost
    assert material.texture.getpixel((0, 0))[:3] == RED


@pytest.mark.parametrize(("statements", "alpha"), [("Tr 0.75", 0.25), ("Tr 1", 1), ("Tr 0", 1), ("d 1\nTr 0.5", 1)])
def test_obj_transparency(statements, alpha):
    material = part_of(obj(statements)).material
    assert (material.colour[3], material.alpha) == (alpha, "blend" if alpha < 1 else "opaque")


def test_obj_normals_that_are_broken_or_absent_are_left_to_the_renderer():
    vertices = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
    path = write("a.obj", f"{vertices}vn 0 .5 1e0\nvn -nan(ind) 0 1\nvn 1.#QNAN 0 0\nf 1//1 2//2 3//3 4//9\n")
    assert part_of(path).normals.tolist() == [[0, 0.5, 1], *[[0, 0, 0]] * 3]
    assert part_of(path, bare=True).normals is None
    assert part_of(write("a.obj", f"{vertices}f 1//1 2//1 3//1\n")).normals is None


@pytest.mark.parametrize("statements", ["", "Ns 0", "Ns 250", "Ns 600"])
def test_an_obj_keeps_its_finish_when_trimesh_converts_it(statements):
    path = obj(statements)
    write("a.glb", trimesh.load(path).export(file_type="glb"))
    converted, original = part_of("a.glb").material.finish, part_of(path).material.finish
    assert (converted.metallic, converted.roughness) == pytest.approx((original.metallic, original.roughness))


@pytest.mark.parametrize("coloured", ["vertex_colors", "face_colors"])
def test_ply_normals(coloured):
    ball = trimesh.creation.icosphere(1)
    setattr(ball.visual, coloured, RED)
    part = part_of(write("a.ply", ball.export(file_type="ply", vertex_normal=True)))
    assert part.normals == pytest.approx(part.vertices, abs=1e-3)


def test_a_normal_map_changes_the_cache_keys_and_not_the_recorded_digest(monkeypatch):
    monkeypatch.setattr(stamps, "SETTLED_AFTER_S", -9)
    path = write("a.obj", f"mtllib a.mtl\n{SQUARE_OBJ}".encode())
    write("a.mtl", b"newmtl m\nnorm normal.png\n")

    def digests():
        asset = AssetFile(path, cache=Cache(Path("cache")))
        # Run folders and ratings of format 1 hold this digest for these files.
        assert asset.recorded_digest == "dea01b4f3b4ff2dbc0e9c1e87221cc3460e0127f66558ecd42f38b03e8797fcd"
        return asset.digest

    missing = digests()
    write("normal.png", png(FLAT))
    restored = digests()
    assert digests() == restored
    write("normal.png", png(FLAT, TILTED))
    assert len({missing, restored, digests()}) == 3


def test_a_run_with_a_normal_map_is_reopened(cli, fakes):
    obj("norm normal.png", path=Path("assets/m/A square.obj"))
    cli("run", "--prompts", write("a.txt", "A square\n"), "--assets", "assets", "--out", "out", *QUICK_RUN)
    run = read_run(Path("out"))
    assert texel(run.asset(run.samples[0]).load().parts[0].material.finish.normal_map) == TILTED
    assert run.samples[0].digest == run.asset(run.samples[0]).recorded_digest
    write("assets/m/normal.png", png(FLAT))
    with pytest.raises(Unscorable, match="has changed"):
        run.asset(run.samples[0])


def in_memory(given):
    return AssetInMemory.of(given, "+z", bare=False)


def test_the_digest_of_a_mesh_in_memory_covers_its_finish():
    def ball(metallic):
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=RED, metallicFactor=metallic)
        mesh = trimesh.creation.icosphere(1)
        mesh.visual = trimesh.visual.TextureVisuals(material=material)
        return in_memory(mesh)

    chrome, matte = ball(1), ball(0)
    assert [asset.load().parts[0].material.finish.metallic for asset in (chrome, matte)] == [1, 0]
    assert chrome.digest != matte.digest


def test_the_finish_that_trimesh_drops_from_an_obj_is_restored_or_lost():
    mesh = trimesh.load(obj("norm normal.png\nPm 1"))
    first = in_memory(mesh)
    assert texel(first.load().parts[0].material.finish.normal_map) == TILTED
    write("normal.png", png(FLAT))
    assert in_memory(mesh).digest != first.digest
    Path("a.obj").unlink()
    assert "pass the file's path" in in_memory(mesh).load().parts[0].material.finish.lost
    assert in_memory(trimesh.load(obj("Ke 0.000 0.000 0.000"))).load().parts[0].material.finish == Finish()


def test_looking_at_the_normals_of_a_mesh_in_memory_does_not_smooth_it():
    box = trimesh.creation.box()
    assert len(box.vertex_normals) == 8
    assert in_memory(box).load().parts[0].normals is None
    box.vertex_normals = np.tile([0.0, 0, 1], (8, 1))
    assert in_memory(box).load().parts[0].normals.tolist() == [[0, 0, 1]] * 8


def fbx(properties="", creator="", **textures):
    """Write a sloping square, stretched and mirrored by its node. Each keyword links a property to an image."""
    write_maps()
    objects = links = ""
    for number, (name, image) in enumerate(textures.items(), start=10):
        objects += f'Texture: {number}, "Texture::t", "" {{\nRelativeFilename: "{image}.png"\n}}\n'
        links += f'C: "OP",{number},3,"{name}"\n'
    layer = 'MappingInformationType: "ByPolygonVertex"\nReferenceInformationType: "Direct"'
    text = f"""; FBX 7.4.0 project file
        FBXHeaderExtension: {{\nFBXVersion: 7400\nCreator: "{creator}"\n}}
        Objects: {{
            Geometry: 1, "Geometry::", "Mesh" {{
                Vertices: *12 {{ a: 0,0,1,1,0,0,1,1,0,0,1,1 }}
                PolygonVertexIndex: *4 {{ a: 0,1,2,-4 }}
                LayerElementUV: 0 {{\n{layer}\nUV: *8 {{ a: 0,0,1,0,1,1,0,1 }}\n}}
                LayerElementNormal: 0 {{\n{layer}\nNormals: *12 {{ a: 1,0,1,1,0,1,1,0,1,1,0,1 }}\n}}
            }}
            Model: 2, "Model::square", "Mesh" {{\nProperties70: {{\nP: "Lcl Scaling", "", "", "A",-3,1,1\n}}\n}}
            Material: 3, "Material::m", "" {{\nShadingModel: "phong"\nProperties70: {{\n{properties}\n}}\n}}
            {objects}
        }}
        Connections: {{\nC: "OO",2,0\nC: "OO",1,2\nC: "OO",3,2\n{links}}}
    """
    return write("a.fbx", text)


def fbx_properties(**values):
    return "\n".join(f'P: "{name}", "", "", "A",{value}' for name, value in values.items())


def assert_normals_follow_faces(part):
    a, b, c = part.vertices[part.faces[0]]
    normal = trimesh.util.unitize(np.cross(b - a, c - a))
    assert trimesh.util.unitize(part.normals) == pytest.approx(np.tile(normal, (4, 1)), abs=1e-4)


def test_fbx_finish_and_normals():
    properties = fbx_properties(Shininess=562.5, EmissiveFactor=2, ReflectionFactor=1)
    part = part_of(fbx(properties, DiffuseColor="colour", Bump="normal", EmissiveColor="glow"))
    finish = part.material.finish
    assert (finish.metallic, finish.roughness, finish.emission) == (0, 0.25, (2, 2, 2))
    assert (texel(finish.normal_map), texel(finish.emission_map)) == (TILTED, BLUE)
    assert_normals_follow_faces(part)


def test_fbx_from_blender_has_metal_and_a_lost_map_costs_only_the_finish():
    creator = "Blender (stable FBX IO) - 4.2.0 - 5.12.3"
    properties = fbx_properties(ReflectionFactor=1, Shininess=25)
    path = fbx(properties, creator, DiffuseColor="colour", ShininessExponent="rough", NormalMap="gone")
    finish = part_of(path).material.finish
    assert (finish.metallic, texel(finish.metal_roughness_map)[1]) == (1, 51)
    assert "gone.png" in finish.lost
    assert part_of(fbx(fbx_properties(ReflectionFactor=0, Shininess=25), creator)).material.finish == Finish()


@pytest.mark.parametrize(
    ("values", "alpha"),
    [
        ({"TransparencyFactor": 1, "TransparentColor": "0.75,0.75,0.75", "Opacity": 0.25}, 0.25),
        ({"TransparencyFactor": 0.75, "TransparentColor": "1,1,1"}, 0.25),
        ({"TransparencyFactor": 1, "TransparentColor": "1,1,1"}, 1),
    ],
)
def test_fbx_glass(values, alpha):
    assert part_of(fbx(fbx_properties(**values))).material.colour[3] == alpha


def usdz(inputs="", binding="material:binding", skin="", **textures):
    """Write a sloping square. Each keyword gives an input's image, output and further inputs."""
    write_maps()
    shaders = ""
    for name, (image, output, more) in textures.items():
        inputs += f"\nfloat inputs:{name}.connect = </r/m/{name}.outputs:{output}>"
        shaders += f"""def Shader "{name}" {{
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @{image}.png@
            float outputs:{output}
            {more}
        }}\n"""
    identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]"
    text = f"""#usda 1.0
        def SkelRoot "r" {{
            def Mesh "square" (prepend apiSchemas = ["MaterialBindingAPI", "SkelBindingAPI"]) {{
                int[] faceVertexCounts = [4]
                int[] faceVertexIndices = [0, 1, 2, 3]
                point3f[] points = [(0, 0, 1), (1, 0, 0), (1, 1, 0), (0, 1, 1)]
                normal3f[] normals = [(1, 0, 1)] (interpolation = "uniform")
                texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
                float3 xformOp:scale = (-3, 1, 1)
                uniform token[] xformOpOrder = ["xformOp:scale"]
                rel {binding} = </r/m>
                {skin}
            }}
            def Skeleton "bones" {{
                uniform token[] joints = ["a"]
                uniform matrix4d[] bindTransforms = {identity}
                uniform matrix4d[] restTransforms = {identity.replace("(0, 1, 0, 0)", "(0, 2, 0, 0)")}
            }}
            def Material "m" {{
                token outputs:surface.connect = </r/m/surface.outputs:surface>
                def Shader "surface" {{
                    uniform token info:id = "UsdPreviewSurface"
                    color3f inputs:diffuseColor = (0, 1, 0)
                    {inputs}
                    token outputs:surface
                }}
                {shaders}
            }}
        }}
    """
    with zipfile.ZipFile("a.usdz", "w") as package:
        package.writestr("main.usda", text)
        for path in Path().glob("*.png"):
            package.write(path)
    return Path("a.usdz")


def test_usdz_finish_and_normals():
    path = usdz(
        "float inputs:metallic = 0.5\ncolor3f inputs:emissiveColor = (2, 0, 0)",
        roughness=("packed", "g", "float4 inputs:scale = (1, 2, 1, 1)"),
        occlusion=("packed", "b", ""),
        normal=("normal", "rgb", "float4 inputs:scale = (1, -1, 2, 1)"),
    )
    part = part_of(path)
    finish = part.material.finish
    assert (finish.metallic, finish.roughness, finish.emission, finish.normal_scale) == (0.5, 1, (2, 0, 0), 0.5)
    assert (texel(finish.metal_roughness_map)[1:], texel(finish.occlusion_map)[0]) == ((16, 255), 7)
    assert texel(finish.normal_map) == (180, 155, 240)
    assert_normals_follow_faces(part)


def test_usdz_with_a_preview_binding_a_specular_colour_and_a_lost_map():
    inputs = "int inputs:useSpecularWorkflow = 1\ncolor3f inputs:specularColor = (1, 1, 0)"
    assert part_of(usdz(binding="material:binding:preview")).material.colour[:3] == tuple(np.divide(GREEN, 255))
    material = part_of(usdz(inputs, normal=("gone", "rgb", ""))).material
    assert (material.finish.metallic, *material.colour) == pytest.approx((1, 1, 1, 0, 1), abs=1e-3)
    assert "'gone.png' is not in the package" in material.finish.lost


def test_usdz_skin_places_the_points_and_normals():
    skin = """rel skel:skeleton = </r/bones>
        matrix4d primvars:skel:geomBindTransform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 5, 0), (0, 0, 0, 1))
        int[] primvars:skel:jointIndices = [0] (interpolation = "constant")
        float[] primvars:skel:jointWeights = [1] (interpolation = "constant")"""
    part = part_of(usdz(skin=skin))
    assert np.ptp(part.vertices, axis=0) == pytest.approx([1, 2, 5])
    assert_normals_follow_faces(part)
