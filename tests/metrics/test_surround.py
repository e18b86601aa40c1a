"""shape, appearance, match and overall: first with a stand-in that records what it sees, and then with SigLIP."""

import json

import numpy as np
import pytest
import trimesh
from builders import BLUE, RED, ball, gltf_square, rows, saved, write
from PIL import Image

import judge3d
from judge3d.core.cameras import surround_cameras
from judge3d.core.errors import RunError
from judge3d.core.protocols import LOOKS_VERSION
from judge3d.core.tiles import cropped_to_subject
from judge3d.metrics.surround import formulas
from judge3d.metrics.surround.heads import PATH, load_heads, probe_picture
from judge3d.shapes.damage import NEVER_FITTED

FOUR = "overall,shape,appearance,match"


class Recorder:
    """Passes for SigLIP. Its vectors vary smoothly with a picture's pixels, and it keeps the pictures that it sees."""

    fingerprint = "1"

    def __init__(self):
        self.seen = []
        self._mixing = np.random.default_rng(0).normal(0, 0.002, (8 * 8 * 3, 768))

    def embed_images(self, images):
        probe = load_heads().probes[0]
        if images[0].tobytes() == probe_picture().tobytes():
            return [probe]
        self.seen += images
        return [probe + (np.asarray(image.resize((8, 8))).ravel() / 255 - 0.5) @ self._mixing for image in images]

    def embed_text(self, text):
        return load_heads().probes[1]


def scored(asset, model=None, metrics=FOUR, **settings):
    return judge3d.score(asset, "a thing", metrics=metrics, head_model=model or Recorder(), up="z", **settings)


def lopsided(colour=RED):
    """Return a mesh that looks different from every side."""
    body = trimesh.creation.box((2, 0.8, 0.6))
    head = trimesh.creation.icosphere(2, 0.5).apply_translation((0.9, 0.3, 0.6))
    mesh = trimesh.util.concatenate([body, head])
    mesh.visual.vertex_colors = colour
    return mesh


def test_the_cameras_see_every_side():
    directions = np.array([camera.position for camera in surround_cameras(1)])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    normals = trimesh.creation.icosphere(3).vertices
    assert (normals @ directions.T).max(axis=1).min() > np.cos(np.radians(56))


def test_turning_scaling_and_subdividing_change_no_score():
    expected = scored(lopsided())["scores"]
    changed = lopsided().subdivide().apply_scale(37).apply_translation((5, -9, 2))
    changed.visual.vertex_colors = RED
    changed.apply_transform(trimesh.transformations.rotation_matrix(2.1, (0, 0, 1)))
    assert scored(changed)["scores"] == pytest.approx(expected, abs=0.3)
    tipped = lopsided().apply_transform(trimesh.transformations.rotation_matrix(1.5, (0, 1, 0)))
    assert scored(tipped)["scores"] != pytest.approx(expected, abs=0.3)


def test_no_colour_reaches_shape():
    red, blue = (scored(lopsided(colour))["scores"] for colour in (RED, BLUE))
    assert red["shape"] == blue["shape"]
    assert red["appearance"] != pytest.approx(blue["appearance"], abs=0.1)


def test_the_four_share_32_frames_which_no_other_look_changes():
    model = Recorder()
    first = scored(lopsided(), model)
    second = scored(lopsided(), model, look="normal")
    assert len(model.seen) == 32
    assert (second["scores"], second["signatures"]) == (first["scores"], first["signatures"])
    assert f"heads:{load_heads().label}" in first["signatures"]["overall"]


def test_an_assets_value_does_not_depend_on_its_run():
    saved("assets/a/A toy.ply", lopsided())
    ball("assets/b/A toy.ply", BLUE)
    ball("assets/b/A ball.ply", RED)
    settings = {"metrics": FOUR, "head_model": Recorder(), "up": "z", "pictures": False}
    judge3d.evaluate(write("two.txt", "A toy\nA ball"), "assets", "all", **settings)
    judge3d.evaluate(write("one.txt", "A toy"), "assets", "alone", method="a", cache="other", **settings)
    among_others = [row for row in rows("all") if row["method"] == "a"]
    assert [row["score"] for row in among_others if row["prompt"] == "A toy"] == [row["score"] for row in rows("alone")]
    assert {(row["status"], float(row["score"])) for row in among_others if row["prompt"] == "A ball"} == {
        ("missing", 0)
    }


@pytest.mark.parametrize("kind", ["points", "picture"])
def test_without_a_surface_there_is_no_shape_and_overall_uses_an_estimate(kind):
    points = trimesh.PointCloud(lopsided().vertices, lopsided().visual.vertex_colors)
    result = scored(points if kind == "points" else Image.radial_gradient("L").convert("RGB"))
    scores = result["scores"]
    assert scores.get("shape") is None
    estimate = result["details"]["overall"]["shape_from_colour"]
    assert scores["overall"] == pytest.approx(formulas.overall_of(estimate, scores["appearance"], scores["match"]))


def test_fewer_views_are_some_of_the_sixteen_and_keep_their_places():
    model = Recorder()
    all_views = scored(lopsided(), metrics="shape")["details"]["shape"]["by_view"]
    fewer = scored(lopsided(), model, metrics="shape", surround_views=6)
    kept = {view: points for view, points in enumerate(fewer["details"]["shape"]["by_view"]) if points is not None}
    assert kept == pytest.approx({view: all_views[view] for view in kept})
    assert len(kept) == len(model.seen) == 6
    heights = np.array([surround_cameras(1)[view].position[2] for view in kept])
    assert len(set(heights.round(3))) == 3
    assert "surround/6" in json.dumps(fewer)


def test_an_asset_that_shows_nothing_gets_nothing():
    invisible = gltf_square(material={"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 0]}})
    for asset in (invisible, Image.new("RGB", (64, 64), "white")):
        result = scored(asset)
        assert [result["scores"][name] for name in ("appearance", "match", "overall")] == [0, 0, 0]
        assert "nothing_visible" in result["details"]["overall"]["flags"]


def test_another_model_and_another_protocol_are_refused(fakes):
    class OtherModel(Recorder):
        def embed_images(self, images):
            return np.ones((len(images), 768))

    for model in (fakes, OtherModel()):
        with pytest.raises(RunError, match="were fitted on google/siglip-base"):
            scored(lopsided(), model)
    with pytest.raises(RunError, match="--protocol standard"):
        scored(lopsided(), protocol="t3bench")


def test_doctor_refuses_the_head_model_that_a_run_would(cli, fakes):
    def head_check(model):
        checks = cli("doctor", "--metrics", "shape", "--head-model", model, "--json").json["checks"]
        return next(check for check in checks if check["name"] == "head_model")

    assert head_check("fake-heads")["ok"]
    assert "were fitted on google/siglip-base" in head_check("fake")["detail"]


def test_a_bad_side_costs_more_than_its_share():
    one_bad_side = np.array([2.0] * 12 + [-2.0] * 4)
    assert formulas.with_worst_side(one_bad_side) < one_bad_side.mean() - 1
    assert formulas.with_worst_side(np.array([1.3])) == 1.3


def test_a_clean_mesh_of_the_wrong_thing_scores_low():
    assert formulas.overall_of(100, 100, 100) == pytest.approx(100)
    assert formulas.overall_of(95, 95, 12) < 30 < formulas.overall_of(50, 50, 60)


@pytest.mark.parametrize("background", ["white", "black", "grey"])
def test_the_size_and_place_of_a_subject_do_not_matter(background):
    crops = []
    for size, corner in (((300, 200), (10, 30)), ((200, 380), (90, 300))):
        picture = Image.new("RGB", size, background)
        picture.paste(Image.new("RGB", (100, 50), RED), corner)
        crops.append(cropped_to_subject(picture))
    assert crops[0].size == (112, 112)
    assert crops[0].tobytes() == crops[1].tobytes()


def test_a_picture_with_no_plain_background_stays_whole():
    photograph = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8))
    assert cropped_to_subject(photograph).crop((0, 10, 60, 50)).tobytes() == photograph.tobytes()


def test_the_heads_record_fits_the_code():
    record = json.loads(PATH.with_suffix(".json").read_text())
    assert record["looks_version"] == LOOKS_VERSION
    assert load_heads().label.startswith(f"{record['version']}@")
    assert not set(record["damage"]) & set(NEVER_FITTED)


@pytest.mark.models
def test_siglip_gives_scales_that_can_be_read(data):
    path = data / "assets/reference/khronos/CesiumMilkTruck/CesiumMilkTruck.glb"
    crumpled = trimesh.load_scene(path).to_mesh().subdivide_to_size(0.12)
    crumpled.vertices += 0.06 * np.sin(crumpled.vertices @ np.random.default_rng(0).normal(0, 30, (3, 3)))
    crumpled.update_faces(np.sin(crumpled.triangles_center * 5).prod(axis=1) < 0.2)
    crumpled.visual = trimesh.visual.ColorVisuals(crumpled, vertex_colors=(200, 200, 200))
    with judge3d.Evaluator(metrics=FOUR, up="y") as evaluator:
        right = evaluator.score(path, "a milk truck")["scores"]
        wrong = evaluator.score(path, "a bowl of noodles")["scores"]
        wreck = evaluator.score(crumpled, "a milk truck")["scores"]
        plain_ball = evaluator.score(ball("ball.ply", RED), "a milk truck")["scores"]
    assert min(right.values()) > 75
    assert (wrong["shape"], wrong["appearance"]) == (right["shape"], right["appearance"])
    assert max(wrong["match"], wrong["overall"], wreck["shape"], wreck["overall"]) < 30
    assert max(plain_ball["shape"], plain_ball["appearance"]) < 60
