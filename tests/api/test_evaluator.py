"""Scoring one asset at a time, from files and from memory."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, RED, painted_ball, saved, textured_square, write
from fakes import completion
from PIL import Image

import judge3d

QUICK = {"level": 0, "fov": 60, "caption_views": 2}
SPLAT_FIELDS = "".join(f"property float {name}\n" for name in ("x", "y", "z", "scale_0", "rot_0"))
SPLAT = f"ply\nformat ascii 1.0\nelement vertex 2\n{SPLAT_FIELDS}end_header\n0 0 0 1 1\n1 1 1 1 1\n".encode()


@pytest.fixture
def options(fakes):
    return QUICK | fakes.in_every_role | {"up": "z"}


def test_an_evaluator_gives_what_score_gives_and_loads_each_model_once(fakes, options):
    released = []
    fakes.release = lambda: released.append(True)
    paths = [painted_ball("red.ply", RED), painted_ball("green.ply", GREEN)]
    with judge3d.Evaluator(**options) as evaluator:
        results = [evaluator.score(path, "A red ball") for path in paths]
        assert (fakes.calls["prepare"], released) == (1, [])
    assert released == [True]
    assert results[0]["scores"]["quality"] > results[1]["scores"]["quality"]
    assert results == [judge3d.score(path, "A red ball", **options, cache="other") for path in paths]


def test_a_closed_evaluator_loads_its_models_again(fakes, options):
    fakes.release = lambda: None
    evaluator = judge3d.Evaluator(**options)
    evaluator.score(painted_ball("red.ply", RED), "A ball")
    evaluator.close()
    assert evaluator.score(painted_ball("blue.ply", BLUE), "A ball")["scores"]["quality"] is not None
    assert fakes.calls["prepare"] == 2


def test_evaluators_work_from_several_threads_and_beside_each_other(options):
    paths = [painted_ball(f"{focus}.ply", RED, focus=focus) for focus in (1, 2, 3)]
    expected = [judge3d.score(path, "A red ball", **options)["scores"] for path in paths]
    evaluators = [judge3d.Evaluator(**options, cache=name) for name in ("first", "second")]
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(evaluator.score, path, "A red ball") for evaluator in evaluators for path in paths]
    assert [future.result()["scores"] for future in futures] == expected * 2


def test_usage_is_that_of_each_call(options, endpoint):
    endpoint.respond = lambda body: completion("Grade: 4" if "Grade" in str(body) else "A ball")
    api = {"judge": "openai:served", "base_url": endpoint.url, "metrics": "alignment"}
    evaluator = judge3d.Evaluator(**options | api)
    path = painted_ball("a.ply", RED)
    assert [evaluator.score(path, "A ball")["usage"]["requests"] for _ in range(2)] == [3, 0]


@pytest.mark.parametrize("protocol", ["standard", "t3bench"])
@pytest.mark.parametrize("load", [trimesh.load_mesh, trimesh.load_scene])
@pytest.mark.parametrize(
    "save",
    [
        lambda: painted_ball("a.ply", RED),
        lambda: textured_square("a.obj", RED, GREEN, BLUE, RED),
        lambda: saved("a.glb", trimesh.load_mesh(textured_square("a.obj", RED, GREEN, BLUE, RED))),
    ],
    ids=["vertex colours", "textured OBJ", "glTF"],
)
def test_a_trimesh_object_scores_as_the_file_that_it_was_loaded_from(fakes, save, load, protocol):
    path = save()
    options = QUICK | {"scorer": fakes, "metrics": "quality,health", "protocol": protocol, "up": "format"}
    from_file, from_memory = (judge3d.score(asset, "A red thing", **options) for asset in (path, load(path)))
    frames = [np.array(result["details"]["quality"]["frame_scores"]) for result in (from_file, from_memory)]
    assert frames[1] == pytest.approx(frames[0], abs=2e-3)
    assert from_memory["details"]["quality"]["flags"] == from_file["details"]["quality"]["flags"]
    assert from_memory["scores"]["watertight"] == from_file["scores"]["watertight"]


@pytest.mark.parametrize("load", [trimesh.load_scene, trimesh.load_mesh])
@pytest.mark.parametrize("lost", ["texture.png", "a.mtl"])
def test_a_texture_that_trimesh_dropped_leaves_only_the_shape_scored(fakes, lost, load):
    path = textured_square("a.obj", RED)
    Path(lost).unlink()
    result = judge3d.score(load(path), "A square", **QUICK, scorer=fakes, metrics="quality,health", up="z")
    assert (result["scores"]["quality"], result["details"]["quality"]["status"]) == (None, "unscored")
    assert (result["scores"]["components"], result["details"]["watertight"]["flags"]) == (1, [])


def test_gltf_vertex_colours_are_read_as_their_exporter_meant_them(fakes):
    by_trimesh = painted_ball("trimesh.glb", (128, 30, 30))
    by_another = write("another.glb", by_trimesh.read_bytes().replace(b"mikedh/trimesh", b"another/writer"))
    options = QUICK | {"scorer": fakes, "metrics": "quality", "up": "y"}
    from_files = [
        judge3d.score(path, "A red ball", **options)["scores"]["quality"] for path in (by_trimesh, by_another)
    ]
    from_memory = [judge3d.score(trimesh.load(path), "A red ball", **options) for path in (by_trimesh, by_another)]
    assert from_files[0] != pytest.approx(from_files[1], abs=0.1)
    assert [result["scores"]["quality"] for result in from_memory] == pytest.approx(from_files, abs=0.01)
    assert [result["details"]["quality"]["flags"] for result in from_memory] == [[], []]


def test_a_mesh_that_changes_in_place_is_scored_again(fakes, options):
    mesh = trimesh.creation.icosphere(1)
    evaluator = judge3d.Evaluator(**options, metrics="quality")
    scores = []
    for colour in (RED, GREEN, RED):
        mesh.visual.vertex_colors = colour
        scores.append(evaluator.score(mesh, "A red ball")["scores"]["quality"])
    assert scores[0] == scores[2] > scores[1]
    assert fakes.taken() == {"frames": 24}


def test_images_score_as_a_folder_of_views(options):
    images = [Image.new("RGB", (64, 48), colour) for colour in (RED, RED, GREEN)]
    for index, image in enumerate(images):
        image.save(write(f"views/{index}.png"))
    options |= {"metrics": "quality,alignment,clip"}
    from_memory = judge3d.score(images, "A red ball", **options)
    assert from_memory == judge3d.score("views", "A red ball", **options, cache="other")
    assert (from_memory["representation"], from_memory["scores"]["quality"]) == ("views", None)
    assert from_memory["scores"]["alignment"] > 50


def test_shapes_in_memory_are_compared_without_a_prompt():
    inner, outer = (trimesh.creation.icosphere(3, radius) for radius in (1.0, 1.1))
    options = {"metrics": "geometry", "normalize": "none", "emd_points": 32}
    for predicted in (outer, trimesh.PointCloud(outer.vertices)):
        assert judge3d.score(predicted, reference=inner, **options)["scores"]["accuracy"] == pytest.approx(
            0.1, abs=0.002
        )


@pytest.mark.parametrize(
    ("asset", "message"),
    [
        (trimesh.Trimesh(), "has no vertices"),
        (trimesh.Scene(), "has no vertices"),
        (trimesh.Trimesh(np.full((3, 3), np.nan), [[0, 1, 2]], process=False), "NaN"),
        (np.zeros((4, 3)), "must be a path, a trimesh mesh"),
        ([Image.new("F", (8, 8), 0.8)], "32-bit image"),
        (trimesh.load(io.BytesIO(SPLAT), "ply"), "only the centres"),
        ([], "must be a path, a trimesh mesh"),
        (["a.png"], "must be a path, a trimesh mesh"),
    ],
)
def test_an_unusable_object_gets_an_error_and_no_number(asset, message):
    with pytest.raises(judge3d.RunError, match=message):
        judge3d.score(asset, metrics="health")


def test_a_metric_that_reads_the_prompt_needs_one(options):
    with pytest.raises(judge3d.RunError, match="the metric quality needs one"):
        judge3d.score(painted_ball("a.ply", RED), metrics="quality", **options)


def test_a_wrong_setting_is_reported_when_the_evaluator_is_made():
    with pytest.raises(judge3d.RunError, match="Did you mean 'quality'"):
        judge3d.Evaluator(metrics="qualty")
    with pytest.raises(judge3d.RunError, match="Did you mean 'siglip'"):
        judge3d.Evaluator(scorer="siglpi")


def test_metrics_may_be_any_collection():
    assert judge3d.score(trimesh.creation.box(), metrics={"health": 1}.keys())["scores"]["watertight"] == 1


def test_a_distance_does_not_depend_on_which_side_is_in_memory():
    truth = trimesh.creation.box([1, 2, 4])
    lying = trimesh.creation.box([1, 4, 2])
    options = {"metrics": "geometry", "points": 500, "emd_points": 32, "reference": saved("truth.ply", truth)}
    from_file, from_memory = (judge3d.score(asset, **options) for asset in (saved("lying.ply", lying), lying))
    assert from_memory["scores"] == from_file["scores"]


def test_vertex_colours_from_a_gltf_file_that_trimesh_forgot_are_flagged(fakes):
    mesh = trimesh.load_mesh(painted_ball("a.glb", RED))
    result = judge3d.score(mesh, "A ball", **QUICK, scorer=fakes, metrics="quality", up="y")
    assert result["details"]["quality"]["flags"] == ["colours_assumed"]


@pytest.mark.models
def test_a_second_call_loads_no_real_model(monkeypatch):
    from judge3d.models.clip import ClipScorer

    loads = []
    load = ClipScorer._load
    monkeypatch.setattr(ClipScorer, "_load", lambda scorer: loads.append(scorer) or load(scorer))
    evaluator = judge3d.Evaluator(metrics="quality", level=0, fov=60, up="z")
    red, green = (evaluator.score(painted_ball("a.ply", colour), "A red ball") for colour in (RED, GREEN))
    assert len(loads) == 1
    assert red["scores"]["quality"] > green["scores"]["quality"]
