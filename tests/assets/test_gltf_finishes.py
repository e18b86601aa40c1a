"""The finishes and normals that the glTF reader gives."""

import json

import DracoPy
import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, RED, WHITE, gltf_square, png, quadrants, write

from judge3d.assets import AssetFile
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Finish

GOLD = [1, 0.766, 0.336]
FIRST, SECOND = {"index": 0}, {"index": 1}
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": FIRST}}
SLOPE = np.array([[-1, -1, 1], [1, -1, -1], [1, 1, -1], [-1, 1, 1]], "f4")
SLOPE_NORMALS = np.tile(np.array([1, 0, 1], "f4"), (4, 1))


def part_of(path, **options):
    (part,) = AssetFile(path, up="+z", **options).load().parts
    return part


def with_two_images(material, first=(RED,), second=(BLUE,), **tree):
    write("first.png", png(*first))
    write("second.png", png(*second))
    images = [{"uri": "first.png"}, {"uri": "second.png"}]
    textures = [{"source": 0}, {"source": 1, "sampler": 0}]
    return gltf_square(material=material, images=images, textures=textures, samplers=[{"wrapS": 33071}], **tree)


def specular(**fields):
    return {"extensions": {"KHR_materials_pbrSpecularGlossiness": fields}}


def assert_normals_follow_faces(part):
    a, b, c = part.vertices[part.faces.T]
    expected = trimesh.util.unitize(np.cross(b - a, c - a))
    assert trimesh.util.unitize(part.normals[part.faces[:, 0]]) == pytest.approx(expected, abs=0.02)


def test_each_map_has_its_own_coordinates_and_wrap():
    shifted = SECOND | {"extensions": {"KHR_texture_transform": {"offset": [0.25, 0]}}}
    stated = {"baseColorTexture": FIRST, "metallicRoughnessTexture": SECOND, "metallicFactor": 0.5}
    material = {
        "pbrMetallicRoughness": stated | {"roughnessFactor": 0.25},
        "normalTexture": shifted | {"scale": 2},
        "occlusionTexture": FIRST | {"texCoord": 1, "strength": 0.5},
        "emissiveTexture": shifted,
        "emissiveFactor": [1, 0.5, 0],
        "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    }
    part = part_of(with_two_images(material, attributes={"TEXCOORD_1": np.full((4, 2), 0.25, "f4")}))
    finish = part.material.finish
    assert (finish.metallic, finish.roughness, finish.normal_scale, finish.occlusion_strength) == (0.5, 0.25, 2, 0.5)
    assert (finish.emission, finish.unlit, finish.lost) == ((4, 2, 0), False, None)
    assert [texture_map.uv_set for texture_map in finish.maps.values()] == [0, 1, 2, 1]
    assert part.uv_of(finish.normal_map) == pytest.approx(part.uv + np.array([0.25, 0]))
    assert part.uv_of(finish.occlusion_map).tolist() == [[0.25, 0.75]] * 4
    assert (finish.normal_map.wrap, finish.occlusion_map.wrap) == (("clamp", "repeat"), ("repeat", "repeat"))
    assert finish.normal_map.image.getpixel((0, 0))[:3] == BLUE


@pytest.mark.parametrize(
    ("generator", "stated", "expected"),
    [
        ("Blender", {}, (1, 1)),
        ("trimesh", {}, (0, 0.8)),
        ("trimesh", {"baseColorFactor": [1, 1, 1, 1], "roughnessFactor": 1.0}, (0, 0.8)),
        ("trimesh", {"baseColorFactor": [1, 1, 1, 1], "roughnessFactor": 0.3}, (0, 0.3)),
        ("trimesh", {"metallicFactor": 1, "roughnessFactor": 0.1}, (1, 0.1)),
        ("trimesh", {"metallicRoughnessTexture": FIRST}, (1, 1)),
        ("Blender", {"metallicFactor": 7, "roughnessFactor": -1}, (1, 0)),
    ],
)
def test_what_is_metal(generator, stated, expected):
    path = gltf_square(material={"pbrMetallicRoughness": stated}, asset={"version": "2.0", "generator": generator})
    finish = part_of(path).material.finish
    assert (finish.metallic, finish.roughness) == expected


def test_a_primitive_without_a_material_is_matte():
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6}]}]
    assert part_of(gltf_square(meshes=meshes)).material.finish == Finish()


@pytest.mark.parametrize(
    "material",
    [
        TEXTURED | {"extensions": {"KHR_materials_unlit": {}}},
        TEXTURED | {"emissiveFactor": [1, 1, 1], "emissiveTexture": FIRST},
        {"emissiveFactor": [1, 1, 1], "emissiveTexture": FIRST},
        {
            "pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]},
            "emissiveFactor": [1, 1, 1],
            "emissiveTexture": FIRST,
        },
    ],
)
def test_baked_colour_is_unlit_and_counts_once(material):
    read = part_of(gltf_square(material=material)).material
    assert (read.finish.unlit, read.finish.emission, read.texture.getpixel((0, 0))[:3]) == (True, (0, 0, 0), RED)


def test_specular_gold_is_metal_gold():
    read = part_of(gltf_square(material=specular(diffuseFactor=[0, 0, 0, 1], specularFactor=GOLD))).material
    twin = part_of(gltf_square(material={"pbrMetallicRoughness": {"baseColorFactor": [*GOLD, 1]}})).material
    assert read.colour == pytest.approx(twin.colour, abs=1e-3)
    assert (read.finish.metallic, read.finish.roughness) == pytest.approx((1, 0), abs=1e-3)


def test_specular_maps_are_converted_texel_by_texel():
    material = specular(diffuseTexture=FIRST, specularGlossinessTexture=SECOND)
    paint, metal = (56, 56, 56, 0), (255, 200, 100, 204)
    path = with_two_images(material, (RED, (0, 0, 0), BLUE, GREEN), (paint, metal, paint, paint))
    assert quadrants(path) == (RED, metal[:3], BLUE, GREEN)
    image = part_of(path).material.finish.metal_roughness_map.image
    assert (image.getpixel((0, 0))[1:3], image.getpixel((63, 0))[1:3]) == ((255, 0), (51, 255))


def test_a_specular_map_on_other_coordinates_keeps_them():
    material = specular(diffuseTexture=FIRST, specularGlossinessTexture=SECOND | {"texCoord": 1})
    attributes = {"TEXCOORD_1": np.zeros((4, 2), "f4")}
    read = part_of(with_two_images(material, second=[(9, 9, 9, 51)], attributes=attributes)).material
    assert read.texture.getpixel((0, 0))[:3] == RED
    assert (read.finish.metal_roughness_map.uv_set, read.finish.metal_roughness_map.image.getpixel((0, 0))[1]) == (
        1,
        204,
    )


def test_a_material_that_states_only_its_diffuse_keeps_it():
    assert quadrants(gltf_square(material=specular(diffuseTexture=FIRST))) == (RED, GREEN, BLUE, WHITE)


def test_glass_takes_the_tint_of_its_volume_by_its_thickness():
    volume = {"attenuationColor": [0.25, 0.5, 1], "attenuationDistance": 2, "thicknessFactor": 1}
    glass = {"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}, "KHR_materials_volume": volume}}
    colour = part_of(gltf_square(material=glass, nodes=[{"mesh": 0, "scale": [2, 2, 2]}])).material.colour
    assert colour == pytest.approx((0.537, 0.735, 1, 0.5625), abs=1e-3)


def test_hidden_nodes_and_their_children_are_left_out():
    hidden = {"mesh": 0, "children": [2], "extensions": {"KHR_node_visibility": {"visible": False}}}
    tree = {"nodes": [{"mesh": 0}, hidden, {"mesh": 0}], "extensionsRequired": ["KHR_node_visibility"]}
    assert len(AssetFile(gltf_square(scenes=[{"nodes": [0, 1]}], **tree)).load().parts) == 1
    with pytest.raises(Unscorable, match="hidden"):
        AssetFile(gltf_square(scenes=[{"nodes": [1]}], **tree)).load()


@pytest.mark.parametrize(
    ("fields", "reason", "flags"),
    [
        ({"normalTexture": SECOND}, "normal map cannot be read: the texture 'second.png' was not found", ()),
        ({"occlusionTexture": {"index": 9}}, "occlusion map cannot be read", ()),
        ({"normalTexture": FIRST | {"texCoord": 3}}, "no texture coordinates", ()),
        ({"normalTexture": FIRST | {"texCoord": 1}}, "missing or NaN", ()),
        ({"normalTexture": FIRST | {"scale": "big"}}, "normal scale is 'big'", ()),
        ({"occlusionTexture": FIRST | {"strength": float("nan")}}, "occlusion strength is nan", ()),
        ({"emissiveFactor": [1, 1, 1], "emissiveTexture": SECOND}, "second.png", ("colour_incomplete",)),
        ({"emissiveFactor": [1, 1, 1], "emissiveTexture": FIRST | {"texCoord": 1}}, "NaN", ("colour_incomplete",)),
        ({"emissiveFactor": [1, float("inf"), 1]}, "emission is", ("colour_incomplete",)),
        (specular(diffuseTexture=FIRST, specularGlossinessTexture=SECOND), "second.png", ("colour_incomplete",)),
    ],
)
def test_a_fault_in_the_finish_loses_the_finish_alone(fields, reason, flags):
    path = with_two_images(TEXTURED | fields, attributes={"TEXCOORD_1": np.full((4, 2), np.nan, "f4")})
    (path.parent / "second.png").unlink()
    mesh = AssetFile(path).load()
    material = mesh.parts[0].material
    assert reason in material.finish.lost
    assert (material.texture.getpixel((0, 0))[:3], material.finish.emission, mesh.flags) == (RED, (0, 0, 0), flags)
    assert part_of(path, bare=True).material.finish == Finish()


def test_normals_follow_mirrored_and_stretched_nodes_and_instances():
    attributes = {"POSITION": SLOPE, "NORMAL": SLOPE_NORMALS, "_SCALE": np.array([[1, 2, 3], [-4, 1, 1]], "f4")}
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 3}}}
    nodes = [{"mesh": 0, "scale": [3, 1, -1e-3], "rotation": [0.6, 0, 0, 0.8], "extensions": instancing}]
    path = gltf_square(attributes=attributes, nodes=nodes)
    assert_normals_follow_faces(AssetFile(path).load().parts[0])
    assert part_of(path, bare=True).normals is None


def test_normals_follow_morphs_and_skins():
    attributes = {
        "NORMAL": np.tile(np.array([0, 0, 255], "u1"), (4, 1)),
        "_MOVED": SLOPE * np.array([0, 0, 1], "f4"),
        "_TURNED": np.tile(np.array([1, 0, 0], "f4"), (4, 1)),
        "JOINTS_0": np.zeros((4, 4), "u1"),
        "WEIGHTS_0": np.tile(np.array([255, 0, 0, 0], "u1"), (4, 1)),
    }
    nodes = [
        {"mesh": 0, "skin": 0, "weights": [0.5], "children": [1]},
        {"scale": [1, 2, 5], "rotation": [0, 0.6, 0, 0.8]},
    ]
    path = gltf_square(attributes=attributes, nodes=nodes, skins=[{"joints": [1]}])
    tree = json.loads(path.read_text())
    tree["accessors"][5]["normalized"] = False
    tree["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 3, "NORMAL": 4}]
    assert_normals_follow_faces(part_of(write(path, json.dumps(tree))))


def test_draco_normals():
    data = DracoPy.encode(SLOPE, np.array([[0, 1, 2], [0, 2, 3]]), normals=SLOPE_NORMALS.astype(float) / 2**0.5)
    ids = {attribute["attribute_type"]: attribute["unique_id"] for attribute in DracoPy.decode(data).attributes}
    draco = {"bufferView": 0, "attributes": {"POSITION": ids[0], "NORMAL": ids[1]}}
    primitive = {"attributes": {"POSITION": 0, "NORMAL": 0}, "extensions": {"KHR_draco_mesh_compression": draco}}
    write("a.bin", data)
    path = gltf_square(
        buffers=[{"uri": "a.bin", "byteLength": len(data)}],
        bufferViews=[{"buffer": 0, "byteLength": len(data)}],
        accessors=[{"componentType": 5126, "count": 4, "type": "VEC3"}],
        meshes=[{"primitives": [primitive]}],
    )
    assert_normals_follow_faces(part_of(path))


def test_broken_normals_do_not_cost_the_surface():
    too_few = part_of(gltf_square(attributes={"NORMAL": SLOPE_NORMALS[:3]}))
    assert too_few.normals is None
    assert "normals cannot be read" in too_few.material.finish.lost
    one_nan = part_of(gltf_square(attributes={"NORMAL": SLOPE_NORMALS * np.array([[1], [1], [1], [np.nan]], "f4")}))
    assert (one_nan.normals[3].tolist(), len(one_nan.faces), one_nan.material.finish.lost) == ([0, 0, 0], 2, None)
