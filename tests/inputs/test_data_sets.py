"""Which files are a data set's assets, and which pictures are assets at all."""

from pathlib import Path

import numpy as np
import pytest
from builders import write

from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.inputs.data_sets import find_data_set
from judge3d.inputs.discovery import find_samples


def lay_out(files):
    for file in files.split(", "):
        write(Path("set") / file)


def assets(files, **options):
    """Return each method's assets by name, with a "!" before a missing one, and the files that are scored."""
    lay_out(files)
    _, found = find_data_set(Path("set"), **options)
    assert not any(sample.prompt.text for sample in found.samples)
    names = {}
    for sample in found.samples:
        names.setdefault(sample.method, []).append(sample.prompt.name if sample.path else f"!{sample.prompt.name}")
    paths = [sample.path.relative_to("set").as_posix() for sample in found.samples if sample.path]
    return {method: " ".join(listed) for method, listed in names.items()}, paths


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.glb, b.obj, b.mtl, b.png, mesh_0.ply, model.ply", {"set": "a b mesh_0 model"}),
        ("camel.npz, camera.npz, cameras.npz, camel_latent.npy", {"set": "camel camera"}),
        ("a.glb, more/b.glb, more/c.glb", {"set": "a more/b more/c"}),
        (
            "object-paths.json.gz, glbs/000-000/u1.glb, glbs/000-001/u2.glb, glbs/000-001/u3.glb",
            {"glbs": "000-000/u1 000-001/u2 000-001/u3"},
        ),
        (
            "000-000/u0.glb, 000-000/u1.glb, 000-001/u2.glb, 000-001/u3.glb",
            {"set": "000-000/u0 000-000/u1 000-001/u2 000-001/u3"},
        ),
        (
            "mug/meshes/model.obj, mug/materials/textures/texture.png, mug/thumbnails/0.jpg, mug/thumbnails/1.jpg, "
            "toy/meshes/model.obj, lost/thumbnails/0.jpg, lost/thumbnails/1.jpg",
            {"set": "mug toy"},
        ),
        (
            "0269/1a/models/model_normalized.obj, 0269/1a/images/wing.jpg, 0269/2b/models/model_normalized.obj, "
            "0300/3c/models/model_normalized.obj, 0300/4d/models/model_normalized.obj",
            {"0269": "1a 2b", "0300": "3c 4d"},
        ),
        ("fox/fox.gltf, lamp/source/brass.fbx, toy/wheels.glb", {"set": "fox lamp/source/brass toy/wheels"}),
        (
            "a/A cat.glb, a/dog.glb, a/hen.glb, b/a_cat/mesh.obj, b/dog.ply",
            {"a": "A cat dog hen", "b": "A cat dog !hen"},
        ),
        ("a/1.glb, a/2.glb, a/3.glb, b/001.glb, b/003.glb", {"a": "1 2 3", "b": "1 !2 3"}),
        ("beds/1.glb, beds/2.glb, beds/3.glb, mugs/1.glb, mugs/2.glb", {"beds": "1 2 3", "mugs": "1 2"}),
        ("a/cat.glb, a/dog.glb, b/cat.glb, b/hen.glb, b/owl.glb", {"a": "cat dog", "b": "cat hen owl"}),
        ("a/01.glb, a/1.glb, a/x.glb", {"a": "01 1 x"}),
        (
            "a/cat/seed0.ply, a/cat/seed1.ply, b/seed0/cat.ply, c/cat_seed0.ply",
            {"a": "cat cat", "b": "cat", "c": "cat"},
        ),
        ("gan/seed0001.obj, gan/seed0002.obj", {"gan": "seed0001 seed0002"}),
        ("a/A_cat@20240101-120000/save/it5-export/model.obj, b/A_cat.glb", {"a": "A_cat", "b": "A_cat"}),
        ("cat.png, cat_depth.png, a metal mask.jpg, 0.webp", {"set": "0 a metal mask cat"}),
        ("a/cat.png, a/dog.png, b/cat.jpg", {"a": "cat dog", "b": "cat !dog"}),
        ("u1/000.png, u1/001.png, u2/rgb/front.png, u2/rgb/back.png, u2/depth/0.png", {"set": "u1 u2"}),
        ("a/cat.glb, a/dog.glb, sd/cat.png, sd/dog.png", {"a": "cat dog", "sd": "cat dog"}),
        ("a/cat.glb, nerf/cat/0.png, nerf/cat/1.png", {"a": "cat", "nerf": "cat"}),
        ("a/cat.glb, inputs/cat.png, a_thumbnails/cat.png, wood/oak.png, wood/ash.png, cat.png", {"a": "cat"}),
        ("a/cat.glb, a/dog.png, b/cat.glb, b/dog.glb", {"a": "cat !dog", "b": "cat dog"}),
    ],
)
def test_layouts_without_prompts(files, expected):
    assert assets(files)[0] == expected


def test_an_asset_is_scored_once_in_its_last_stage():
    files = "a.glb, a.npz, b/white_mesh.glb, b/textured_mesh.glb, b/odd.npy, c/iteration_7/point_cloud.ply"
    _, paths = assets(f"{files}, c/iteration_30/point_cloud.ply")
    assert paths == ["a.glb", "b/textured_mesh.glb", "c/iteration_30/point_cloud.ply"]


def test_stages_that_cannot_be_told_apart_need_a_pattern():
    with pytest.raises(RunError, match=r"several files for one asset.*--files '\*/fine.obj'"):
        assets("a/coarse.obj, a/fine.obj, b/coarse.obj, b/fine.obj")
    assert assets("a/fine.obj", patterns=["*/fine.obj"])[1] == ["a/fine.obj", "b/fine.obj"]


def test_methods_that_lie_one_folder_too_deep_are_pointed_out(caplog):
    assert assets("all/a/cat.glb, all/b/cat.glb")[0] == {"all": "a/cat b/cat"}
    assert f"give --assets {Path('set/all')}" in caplog.text


def test_judge3ds_own_files_are_not_assets():
    files = "a.glb, cache/v1/attachments/1f/1f.ply, runs/x/attachments/2e.ply, runs/x/.judge3d-run.json"
    assert assets(files, apart=[Path("set/cache")])[1] == ["a.glb"]


def test_a_limit_keeps_the_same_names_or_some_of_each_set():
    assert assets("a/x.glb, a/y.glb, a/z.glb, b/y.glb, b/z.glb", limit=2)[0] == {"a": "x y", "b": "!x y"}
    assert assets("c/p.glb, c/q.glb", limit=1)[0] == {"a": "x", "b": "y", "c": "p"}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("path\nx/cat/model.obj\ny/dog.glb", {"set": "cat dog"}),
        ("path\nx/cat/model.obj\ny/cat.glb", {"set": "x/cat/model.obj y/cat.glb"}),
        ("method,path\na,x/cat/model.obj\nb,y/cat.glb\nb,y/dog.glb", {"a": "cat !dog", "b": "cat dog"}),
        ("method,asset,path\na,pet,y/cat.glb\nb,pet,", {"a": "pet", "b": "!pet"}),
        ("method,prompt,path\na,A pet,y/cat.glb", {"a": "A pet"}),
    ],
)
def test_a_manifest_needs_no_prompt_column(rows, expected):
    write("set/manifest.csv", rows)
    assert assets("x/cat/model.obj, y/cat.glb, y/dog.glb")[0] == expected


def with_prompts(files, **options):
    lay_out(files)
    found = find_samples(Path("set"), [Prompt("A cat", "single", "1"), Prompt("A dog", "multi", "2")], **options)
    return [sample.path.relative_to("set").as_posix() for sample in found.samples if sample.path]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("A cat.png, a_dog.JPG", "A cat.png, a_dog.JPG"),
        ("m/A cat.glb, sd/A cat.png, sd/A cat.jpg, sd/2.webp", "m/A cat.glb, sd/A cat.png, sd/2.webp"),
        ("sd/A_cat_seed0.png, sd/A_cat_seed1.png", "sd/A_cat_seed0.png, sd/A_cat_seed1.png"),
        ("m/A cat.glb, m/A cat.png, m/A dog.png", "m/A cat.glb"),
        ("m/A cat.npz, m/A dog.png", "m/A cat.npz"),
        ("m/misnamed.glb, m/A dog.png, n/A cat.glb", "n/A cat.glb"),
        ("m/A cat.glb, A dog.png, inputs/A dog.png, m_previews/A dog.png", "m/A cat.glb"),
        ("A cat.glb, multi/A dog.png, other/A dog.png", "A cat.glb"),
        ("m_single/A cat.glb, m_multi/A dog.png", "m_single/A cat.glb"),
        ("m/A cat.glb, failed/A dog/1.png, failed/A cat/preview.png", "m/A cat.glb"),
        ("nerf/A cat/1.png, nerf/A cat/2.png, nerf/A dog.png", "nerf/A cat"),
    ],
)
def test_a_picture_is_an_asset_only_for_a_method_of_pictures(files, expected):
    assert with_prompts(files) == expected.split(", ")


def test_a_folder_of_pictures_with_any_name_is_a_method_if_it_is_named():
    assert with_prompts("m/A cat.glb, inputs/A cat.png", methods=["inputs"]) == ["inputs/A cat.png"]


def test_no_picture_stands_in_for_a_method_that_the_manifest_gives_meshes():
    write("set/manifest.csv", "method,prompt,path\nm,A cat,x.glb\nn,A cat,y.glb\nsd,A cat,z.png\n")
    files = "x.glb, y.glb, z.png, m/A dog.png, n/A dog/a.png, n/A dog/b.png"
    assert with_prompts(files) == ["x.glb", "y.glb", "z.png"]
    write("set/manifest.csv", "method,prompt,path\nm,A cat,x.glb\nm,A dog,z.png\n")
    for find in (with_prompts, assets):
        with pytest.raises(RunError, match="a picture cannot stand in"):
            find(files)


def test_the_buffer_of_a_gltf_file_is_no_asset():
    write("set/ours/truck_data.bin", np.random.default_rng(0).random(30_000, dtype="f4").tobytes())
    assert assets("ours/truck.gltf")[1] == ["ours/truck.gltf"]
