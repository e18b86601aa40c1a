"""Distances between shapes: closed forms, brute force, properties, and the `geometry` command."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, rows, saved, textured_square, write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import judge3d
from judge3d.core.geometry import Mesh, Part
from judge3d.shapes.distances import distances
from judge3d.shapes.sampling import Cloud, cloud_of
from judge3d.shapes.transport import emd

THRESHOLDS = (0.01, 0.02, 0.05)
# These points lie on a coarse grid, so that equally near neighbours and repeated points are common.
CLOUDS = arrays(np.int8, st.tuples(st.integers(4, 20), st.just(3)), elements=st.integers(0, 5)).map(lambda a: a / 50)


def measured(predicted, reference):
    return distances(Cloud.of(predicted), Cloud.of(reference), THRESHOLDS).scores


def scores(predicted, reference, **options):
    result = judge3d.geometry(saved("ours.ply", predicted), saved("theirs.ply", reference), emd_points=256, **options)
    return result["scores"] | {"flags": result["items"][0]["flags"]}


def on_sphere(count, seed):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def bracket():
    """Return a shape that has no rotational or mirror symmetry."""
    boxes = [((2, 0.3, 0.3), (0, 0, 0)), ((0.3, 1, 0.3), (0.85, 0.6, 0)), ((0.3, 0.3, 0.6), (-0.85, 0, 0.4))]
    return trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for size, at in boxes])


def test_shifted_planes():
    plane = np.mgrid[:16, :16, :1].reshape(3, -1).T / 4
    actual = scores(plane + np.array([0, 0, 1 / 64]), plane, normalize="none")
    lengths = ("chamfer_l1", "accuracy", "completeness", "hausdorff", "emd")
    assert [actual[name] for name in lengths] == pytest.approx([1 / 64] * 5)
    assert (actual["chamfer_l2"], actual["accuracy_l2"]) == pytest.approx((2 / 64**2, 1 / 64**2))
    assert [actual[f"fscore@{threshold}"] for threshold in THRESHOLDS] == [0, 1, 1]
    assert actual["fscore_auc"] == pytest.approx(1 - 1 / 64 / 0.05, abs=0.005)
    assert (actual["dcd"], actual["density_gap"]) == pytest.approx((1 - np.exp(-1000 / 64**2), 0), abs=1e-5)
    assert "normal_consistency" not in actual


def test_concentric_spheres_are_scaled_by_the_references_diagonal():
    inner, outer = (trimesh.creation.icosphere(4, radius) for radius in (5, 6))
    actual = scores(outer, inner)
    assert actual["chamfer_l1"] == pytest.approx(1 / (10 * 3**0.5), rel=0.015)
    assert (actual["fscore@0.05"], actual["normal_consistency"]) == (0, pytest.approx(1, abs=0.002))
    assert scores(outer, inner, normalize="none")["chamfer_l1"] == pytest.approx(1, rel=0.015)
    assert scores(outer, inner, normalize="separate")["fscore@0.02"] == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize(("radius", "floor"), [(0.5, 0.59), (1, 0.79)])
def test_the_floor_of_dcd(radius, floor):
    values = []
    for seed in range(4):
        first = radius * on_sphere(2048, 2 * seed)
        second = radius * on_sphere(2048, 2 * seed + 1)
        values.append(measured(first, second)["dcd"])
    assert np.mean(values) == pytest.approx(floor, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_brute_force_on_unequal_sets(seed):
    rng = np.random.default_rng(seed)
    predicted, reference = rng.random((30, 3)) / 10, rng.random((47, 3)) / 10
    pairwise = cdist(predicted, reference)
    to_reference, to_predicted = pairwise.min(axis=1), pairwise.min(axis=0)

    def dcd(table):
        nearest = table.argmin(axis=1).tolist()
        ratio = table.shape[0] / table.shape[1]
        return np.mean([1 - np.exp(-1000 * row.min() ** 2) * ratio / nearest.count(row.argmin()) for row in table])

    spacing = [np.sort(cdist(points, points))[:, 1:4].mean(axis=1) for points in (predicted, reference)]
    precision, recall = (to_reference < 0.02).mean(), (to_predicted < 0.02).mean()
    expected = {
        "accuracy": to_reference.mean(),
        "completeness": to_predicted.mean(),
        "chamfer_l1": (to_reference.mean() + to_predicted.mean()) / 2,
        "chamfer_l2": (to_reference**2).mean() + (to_predicted**2).mean(),
        "hausdorff": max(to_reference.max(), to_predicted.max()),
        "precision@0.02": precision,
        "recall@0.02": recall,
        "fscore@0.02": 2 / (1 / precision + 1 / recall),
        "dcd": (dcd(pairwise) + dcd(pairwise.T)) / 2,
        "density_gap": np.abs(spacing[0] - spacing[1][pairwise.argmin(axis=1)]).mean(),
    }
    actual = measured(predicted, reference)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_emd_by_brute_force_and_by_sinkhorn():
    rng = np.random.default_rng(0)
    predicted, reference = rng.random((3, 3)), rng.random((6, 3))
    costs = cdist(predicted.repeat(2, axis=0), reference)
    least_cost = min(costs[range(6), order].mean() for order in permutations(range(6)))
    assert emd(predicted, reference, 999, exact=True) == pytest.approx(least_cost)
    predicted, reference = on_sphere(300, 0), 1.3 * on_sphere(200, 1)
    assert 1 < emd(predicted, reference, 999, exact=False) / emd(predicted, reference, 999, exact=True) < 1.05


def test_pooling_large_sets_keeps_their_emd():
    predicted, reference = on_sphere(1500, 0), on_sphere(1200, 1) * (1, 1, 1.4)
    without_pooling = emd(predicted, reference, 1500, exact=True)
    assert emd(predicted, reference, 400, exact=True) == pytest.approx(without_pooling, rel=0.1)
    assert emd(predicted, predicted + np.array([1e-6, 0, 0]), 400, exact=True) < 1e-3


@given(CLOUDS)
def test_a_shape_is_at_no_distance_from_itself(points):
    actual = measured(points, points)
    assert (actual["chamfer_l1"], actual["hausdorff"], actual["fscore@0.01"], actual["fscore_auc"]) == (0, 0, 1, 1)
    assert emd(points, points, 999, exact=True) == pytest.approx(0, abs=1e-12)
    distinct = np.unique(points, axis=0)
    if len(distinct) >= 4:
        assert measured(distinct, distinct)["dcd"] == pytest.approx(0, abs=1e-5)


@given(CLOUDS, CLOUDS)
def test_symmetry(predicted, reference):
    forward, swapped = measured(predicted, reference), measured(reference, predicted)
    for name in ("chamfer_l1", "chamfer_l2", "hausdorff", "dcd", "fscore@0.05", "fscore_auc"):
        assert forward[name] == pytest.approx(swapped[name])
    assert (forward["accuracy"], forward["precision@0.05"]) == (swapped["completeness"], swapped["recall@0.05"])
    assert emd(predicted, reference, 999, exact=True) == pytest.approx(emd(reference, predicted, 999, exact=True))


@given(CLOUDS, CLOUDS, st.integers(0, 99))
def test_the_order_of_the_points_does_not_matter(predicted, reference, seed):
    shuffled = np.random.default_rng(seed).permutation
    assert measured(shuffled(predicted), shuffled(reference)) == measured(predicted, reference)
    assert np.array_equal(Cloud.of(shuffled(predicted)).thinned(4), Cloud.of(predicted).thinned(4))


def test_sampling_is_seeded_and_even_over_unequal_faces():
    corners = np.array([[0, 0, 0], [9, 0, 0], [9, 1, 0], [0, 1, 0], [10, 0, 0], [10, 1, 0.0]])
    strip = Mesh([Part(corners, np.array([[0, 1, 2], [0, 2, 3], [1, 4, 5], [1, 5, 2]]))])
    points = cloud_of(strip, 8192, 0).points
    assert np.histogram(points[:, 0], 10, (0, 10))[0] == pytest.approx([819] * 10, rel=0.1)
    assert np.array_equal(points, cloud_of(strip, 8192, 0).points)
    assert not np.array_equal(points, cloud_of(strip, 8192, 1).points)


def test_keeping_the_references_faces_is_no_advantage():
    truth = bracket()
    nudged = truth.copy().apply_translation((1e-5, 0, 0))
    remeshed = truth.subdivide()
    floor = judge3d.geometry(saved("a.ply", truth), "a.ply", emd_points=64, distances_to="points")["items"][0]["floor"]
    for perfect in (nudged, remeshed):
        assert scores(perfect, truth, distances_to="points")["chamfer_l1"] == pytest.approx(floor, rel=0.05)


@pytest.mark.parametrize(
    ("matrix", "flag", "remedy"),
    [
        (trimesh.transformations.scale_matrix(100), "other_size", {"normalize": "separate"}),
        (trimesh.transformations.translation_matrix((0, 0, 2)), "other_place", {"normalize": "separate"}),
        (trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)), "other_turn", {"reference_up": "y"}),
        (trimesh.transformations.rotation_matrix(np.pi, (0, 0, 1), (0.1, 0.1, 0)), "other_turn", {"icp": True}),
    ],
)
def test_another_frame_is_flagged_and_can_be_mended(matrix, flag, remedy):
    elsewhere = bracket().apply_transform(matrix)
    assert scores(elsewhere, bracket())["flags"] == [flag]
    mended = scores(elsewhere, bracket(), **remedy)
    assert (mended["flags"], mended["fscore@0.02"]) == ([], pytest.approx(1, abs=0.01))


def test_icp_undoes_a_slight_turn():
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec((0.1, 0.2, -0.15)).as_matrix()
    matrix[:3, 3] = (0.1, -0.2, 0.05)
    moved = bracket().apply_transform(matrix)
    assert scores(moved, bracket())["fscore@0.02"] < 0.6
    assert scores(moved, bracket(), icp=True)["fscore@0.02"] > 0.99


def test_files_are_compared_in_their_own_coordinates_whatever_their_format():
    for predicted, reference in (("a.glb", "b.obj"), ("a.obj", "b.glb")):
        result = judge3d.geometry(saved(predicted, bracket()), saved(reference, bracket()), "out", emd_points=64)
        assert result["scores"]["fscore@0.02"] == 1
        assert trimesh.load("out/a-accuracy.ply").bounds == pytest.approx(bracket().bounds, abs=0.01)


def test_up_speaks_of_the_prediction_alone():
    lying = bracket().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    assert scores(lying, bracket(), up="y")["fscore@0.02"] == 1


def test_a_lone_file_with_a_name_of_its_own_pairs_by_that_name():
    for path in ("p/chairs/a", "r/chairs/b", "p/tables/a", "r/tables/a", "r/tables/b"):
        saved(f"{path}.ply", on_sphere(20, 0))
    assert [item["name"] for item in judge3d.geometry("p", "r")["items"] if item["status"] == "ok"] == ["tables/a"]


def test_a_lost_texture_is_no_obstacle():
    path = textured_square("a.obj", RED)
    Path("texture.png").unlink()
    assert judge3d.geometry(path, path, emd_points=64)["scores"]["chamfer_l1"] == 0


def test_a_cut_limb_is_incomplete_and_floaters_are_inaccurate(data):
    corgi = trimesh.load_mesh(data / "assets/generated/point-e/corgi.ply")
    low = np.quantile(corgi.triangles_center[:, 2], 0.25)
    middle = corgi.centroid
    leg = (corgi.triangles_center[:, 2] < low) & (corgi.triangles_center[:, :2] > middle[:2]).all(axis=1)
    positions = middle + 0.55 * corgi.scale * on_sphere(6, 0)
    specks = [trimesh.creation.icosphere(1, 0.02 * corgi.scale).apply_translation(at) for at in positions]
    intact = scores(corgi.subdivide(), corgi, points=30_000)
    cut = scores(corgi.submesh([~leg], append=True), corgi, points=30_000)
    cluttered = scores(trimesh.util.concatenate([corgi, *specks]), corgi, points=30_000)
    assert min(cut["completeness"], cluttered["accuracy"]) > 1e-3
    assert max(intact["chamfer_l1"], cut["accuracy"], cluttered["completeness"]) < 1e-5
    assert cut["flags"] == cluttered["flags"] == []


def test_two_folders(cli):
    points = on_sphere(200, 0)
    for name in ("Chair_01", "lamp", "sofa", "table"):
        saved(f"truth/{name}.ply", points)
    saved("ours/chair-1.ply", points)
    saved("ours/lamp/model.ply", np.vstack([points, [[0, 0, 1.5]]]))
    write("ours/sofa.ply", "")
    saved("ours/stray.ply", points)
    result = cli("geometry", "ours", "truth", "--out", "out", "--json")
    items = {item["name"]: item for item in result.json["items"]}
    assert {name: (item["status"], item["scores"]["emd"] is None) for name, item in items.items()} == {
        "Chair_01": ("ok", False),
        "lamp": ("ok", False),
        "sofa": ("invalid", True),
        "stray": ("unscored", True),
        "table": ("missing", True),
    }
    assert (result.status, result.json["results"][0]["left_out"]) == (1, 2)
    assert result.json["scores"]["hausdorff"] == items["lamp"]["scores"]["hausdorff"] / 2 > 0
    squared = next(row for row in rows("out") if (row["prompt"], row["metric"]) == ("lamp", "chamfer_l2"))
    assert float(squared["score"]) == pytest.approx(items["lamp"]["scores"]["chamfer_l2"], rel=1e-6)
    coloured = trimesh.load("out/lamp-accuracy.ply")
    assert coloured.vertices[coloured.colors[:, 0] > coloured.colors[:, 2]].tolist() == [[0, 0, 1.5]]
    assert "mean of 2 of 5" in cli("geometry", "ours", "truth").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("empty.ply", "a.ply"), "the file is empty"),
        (("a.ply", "empty.ply"), "the reference empty.ply"),
        (("a.ply", "nothing.ply"), "no file or folder"),
        (("a.ply", "one"), "two files, or two folders"),
        (("one", "other"), "has the name of"),
        (("a.ply", "a.ply", "--thresholds", "0"), "--thresholds"),
        (("a.ply", "a.ply", "--emd-points", "50000"), "--emd-points"),
    ],
)
def test_what_cannot_be_measured_gets_an_error(cli, arguments, message):
    for name in ("a.ply", "one/a.ply", "other/b.ply"):
        saved(name, on_sphere(20, 0))
    write("empty.ply")
    result = cli("geometry", *arguments)
    assert result.status == 2
    assert message in result.err
