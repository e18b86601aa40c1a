"""One object gets one score against its reference, however it is saved, meshed or placed."""

import numpy as np
import pytest
import trimesh
from builders import results, saved, write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import judge3d
from judge3d.core.geometry import UPRIGHT, Part
from judge3d.shapes.surfaces import to_surface

QUICK = {"emd_points": 32, "points": 2048}


def box(extents, at):
    return trimesh.creation.box(extents).apply_translation(at)


def chair():
    legs = [box((0.06, 0.06, 0.5), (x, y, 0.25)) for x in (-0.22, 0.22) for y in (-0.22, 0.22)]
    return trimesh.util.concatenate([*legs, box((0.5, 0.5, 0.06), (0, 0, 0.5)), box((0.5, 0.06, 0.5), (0, 0.22, 0.78))])


def mug():
    return trimesh.creation.cylinder(0.4, 0.7) + box((0.3, 0.08, 0.4), (0.55, 0, 0.05))


def die():
    return box((1, 1, 1), (0, 0, 0)) + box((0.3, 0.3, 0.3), (0.6, 0.3, 0.1))


def measured(predicted, reference, suffix="ply", **options):
    return judge3d.geometry(saved(f"a.{suffix}", predicted), saved("b.ply", reference), **QUICK | options)["items"][0]


@pytest.mark.parametrize("shape", [chair, mug, die])
@settings(max_examples=4)
@given(st.integers(0, 999), st.floats(-6, 6), st.tuples(*[st.floats(-20, 20)] * 3))
def test_a_copy_in_any_pose_and_size_aligns(shape, seed, log_scale, shift):
    copy = shape().subdivide()
    copy.vertices = (Rotation.random(rng=seed).apply(copy.vertices) + shift) * np.exp(log_scale)
    item = measured(copy, shape(), normalize="separate", icp=True)
    assert item["scores"]["fscore@0.02"] > 0.97
    assert item["flags"] == []


def test_a_real_mesh_aligns_when_it_is_turned_and_scaled(data):
    shark = trimesh.load_mesh(data / "assets/generated/trellis-devsci/shark.glb")
    shark = trimesh.Trimesh(shark.vertices, shark.faces)
    copy = trimesh.Trimesh(3 * Rotation.from_euler("z", 40, degrees=True).apply(shark.vertices), shark.faces)
    assert measured(copy, shark, normalize="separate", icp=True)["scores"]["fscore@0.01"] > 0.99


@pytest.mark.parametrize("normalize", ["reference", "separate"])
def test_a_floater_does_not_pull_the_rest_away(normalize):
    cluttered = chair() + box((0.08, 0.08, 0.08), (2, 1, 1))
    assert measured(cluttered, chair(), normalize=normalize, icp=True)["scores"]["fscore@0.01"] > 0.98


def test_icp_alone_keeps_the_size():
    assert measured(chair().apply_scale(2), chair(), icp=True)["scores"]["fscore@0.02"] < 0.5


def test_a_subdivided_mesh_is_perfect_and_scores_of_samples_stand_beside_their_floors(cli):
    item = measured(mug().subdivide(), mug())
    assert (item["scores"]["fscore@0.01"], item["scores"]["chamfer_l1"]) == (1, pytest.approx(0, abs=1e-5))
    assert item["scores"]["dcd"] == pytest.approx(item["floors"]["dcd"], rel=0.05)
    assert "floor" in cli("geometry", "a.ply", "b.ply", "--emd-points", "32").out


def test_a_perfect_point_cloud_stands_beside_its_floor():
    item = measured(np.array(trimesh.sample.sample_surface(mug(), 1000, seed=0)[0]), mug())
    assert item["scores"]["fscore@0.01"] == pytest.approx(item["floors"]["fscore@0.01"], rel=0.15)


def test_distances_to_a_surface_are_those_of_brute_force():
    shape = chair() + trimesh.creation.icosphere(2, 0.2)
    points = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    expected = trimesh.proximity.closest_point_naive(shape, points)[1]
    assert to_surface(points, Part(shape.vertices, shape.faces))[0] == pytest.approx(expected, rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("normalize", ["reference", "separate"])
@pytest.mark.parametrize(("suffix", "up"), [("glb", "+y"), ("glb", "+z"), ("obj", "+y")])
def test_another_formats_axes_cost_nothing(suffix, up, normalize):
    copy = chair().apply_scale(1 if normalize == "reference" else 7)
    copy.vertices = copy.vertices @ np.array(UPRIGHT[up])
    item = measured(copy, chair(), suffix, normalize=normalize)
    assert item["scores"]["fscore@0.01"] == 1
    assert item["flags"] == (["axes_converted"] if up == "+y" else [])


def test_an_exact_y_up_copy_beats_an_inflated_one():
    copy = chair()
    copy.vertices = copy.vertices @ np.array(UPRIGHT["+y"])
    saved("truth/A chair.ply", chair())
    saved("assets/exact/A chair.glb", copy)
    saved("assets/inflated/A chair.ply", chair().apply_scale(1.15))
    options = {"references": "truth", "metrics": "geometry", "pictures": False, **QUICK}
    summary = judge3d.evaluate(write("p.txt", "A chair"), "assets", **options)
    assert results(summary, "chamfer_l1")["exact", "all"]["rank"] == 1
