"""Metrics of `run` that set assets against references, other prompts, each other and 2D images."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, QUICK_RUN, RED, ball, painted_ball, png, results, rows, samples_of, saved, write

import judge3d
from judge3d.models.lpips import LpipsNetwork
from judge3d.stats.manifolds import overlap

RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN, "--json")
GEOMETRY = (*RUN, "--metrics", "geometry", "--emd-points", "64", "--points", "1000")
BALLS = {"A red ball": RED, "A green ball": GREEN, "A blue ball": BLUE}


def egg(stretch, colour=RED):
    mesh = trimesh.creation.icosphere(1).apply_scale((1, 1, stretch))
    mesh.visual.vertex_colors = colour
    return mesh


def by_status(metric):
    return [(row["status"], row["score"] != "") for row in rows("out") if row["metric"] == metric]


@pytest.fixture(autouse=True)
def study(workplace, fakes):
    write("suite.txt", "\n".join(BALLS))
    for prompt, colour in BALLS.items():
        saved(f"truth/{prompt.lower().replace(' ', '_')}.ply", egg(1, colour))
        saved(f"assets/near/{prompt}.ply", egg(1.02, colour))
        saved(f"assets/far/{prompt}.ply", egg(1.3, RED))


def test_a_lower_distance_ranks_first_and_no_model_is_asked(cli, fakes):
    result = cli(*GEOMETRY, "--references", "truth")
    chamfer = results(result.json, "chamfer_l1")
    assert chamfer["near", "all"]["mean"] < chamfer["far", "all"]["mean"]
    assert [results(result.json, name)["near", "all"]["higher_is_better"] for name in ("emd", "fscore@0.01")] == [
        False,
        True,
    ]
    assert "<b>near leads far on Chamfer-L1 distance" in Path("out/report.html").read_text()
    assert (result.status, fakes.calls) == (0, {})
    alone = judge3d.geometry("assets/far/A red ball.ply", "truth/a_red_ball.ply", emd_points=64, points=1000, cache="c")
    first = samples_of("out")[0]["metrics"]
    assert alone["scores"] == {name: own["score"] for name, own in first.items()}
    assert len(trimesh.load(f"out/attachments/{first['chamfer_l1']['files']['accuracy']}").vertices) == 1000


def test_what_is_absent_gets_a_status_and_no_number(cli):
    Path("truth/a_green_ball.ply").unlink()
    write("truth/a_blue_ball.ply", "junk")
    Path("assets/far/A red ball.ply").unlink()
    result = cli(*GEOMETRY, "--references", "truth")
    unscored = [("unscored", False)] * 2
    assert by_status("chamfer_l1") == [("missing", False), *unscored, ("ok", True), *unscored]
    assert (result.status, results(result.json, "emd")["far", "all"]["left_out"]) == (1, 1)
    assert "it has no reference" in result.err
    assert "the reference truth/a_blue_ball.ply" in result.err


def test_a_changed_reference_changes_the_signature_and_the_score(cli):
    first = cli(*GEOMETRY, "--references", "truth").json
    saved("truth/a_red_ball.ply", egg(1.3))
    second = cli(*GEOMETRY, "--references", "truth").json
    assert first["signatures"]["emd"] != second["signatures"]["emd"]
    assert samples_of("out")[0]["metrics"]["chamfer_l1"]["score"] == 0


def test_a_manifest_names_references(cli):
    expected = cli(*GEOMETRY, "--references", "truth", "--method", "near").json
    shutil.move("truth", "assets/truth")
    lines = [f"near;{p};near/{p}.ply;truth\\{p.lower().replace(' ', '_')}.ply\n" for p in BALLS]
    write("assets/manifest.csv", "Method;Prompt;Path;Ground truth\n" + "".join(lines))
    found = cli(*GEOMETRY).json
    assert {result["method"] for result in found["results"]} == {"near", "far"}
    assert results(found, "emd")["near", "all"] == results(expected, "emd")["near", "all"]


def test_several_references_pair_by_name_or_not_at_all(cli):
    shutil.rmtree("truth")
    for seed, stretch in (("seed0", 1.3), ("seed1", 2)):
        for place in ("truth/A red ball", "assets/seeds/A red ball", "truth/A blue ball"):
            saved(f"{place}/{seed}.ply", egg(stretch))
    saved("assets/seeds/A blue ball.ply", egg(1))
    cli(*GEOMETRY, "--references", "truth", "--method", "seeds")
    first, second, _, blue, _ = (row for row in rows("out") if row["metric"] == "chamfer_l1")
    assert (float(first["score"]), float(second["score"]), blue["status"]) == (0, 0, "unscored")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--metrics", "psnr"), "--references"),
        (("--references", "truth"), "Add one to --metrics"),
        (("--metrics", "geometry", "--references", "nowhere"), "no references folder"),
        (("--metrics", "guidance"), "--guidance"),
        (("--guidance", "truth"), "found no image"),
    ],
)
def test_a_metric_without_its_material_stops_the_run(cli, options, message):
    result = cli(*RUN, *options)
    assert (result.status, message in result.err) == (2, True)


def test_renders_are_compared_from_the_references_cameras():
    def against(shape):
        return judge3d.score(saved("a.ply", shape), "A ball", reference="truth/a_red_ball.ply", metrics="images")[
            "scores"
        ]

    assert against(egg(1)) == {"psnr": 100, "ssim": pytest.approx(1)}
    assert against(egg(1).apply_scale(0.8))["psnr"] < 20  # framed on its own, it would look the same


def test_psnr_of_a_known_difference():
    ours, theirs = (egg(1, (level,) * 3) for level in (210, 200))
    options = {"reference": saved("b.ply", theirs), "metrics": "images", "protocol": "t3bench"}
    found = judge3d.score(saved("a.ply", ours), "A ball", **options)["scores"]["psnr"]
    covered = np.pi / 4 * (np.tan(np.arcsin(0.97 / 2.2)) / np.tan(np.pi / 6)) ** 2
    assert found == pytest.approx(10 * np.log10(255**2 / (100 * covered)), abs=0.2)


def test_lpips_is_the_mean_of_its_networks_values(monkeypatch):
    monkeypatch.setattr(LpipsNetwork, "prepare", lambda self: None)
    monkeypatch.setattr(LpipsNetwork, "distances", lambda self, ours, theirs: [n / 11 for n in range(len(theirs))])
    found = judge3d.score("assets/far/A red ball.ply", "A ball", reference="truth/a_red_ball.ply", metrics="lpips")
    assert (found["scores"], "lpips-alex" in found["signatures"]["lpips"]) == ({"lpips": pytest.approx(0.5)}, True)


def test_lpips_without_its_library_stops_the_run(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchmetrics.image.lpip", None)
    result = cli(*RUN, "--metrics", "lpips", "--references", "truth")
    assert (result.status, ".[lpips]" in result.err, Path("out/scores.csv").exists()) == (2, True, False)


def test_clip_score_and_r_precision_among_the_whole_suite(cli, fakes):
    summary = cli(*RUN, "--metrics", "clip").json
    assert [results(summary, "r_precision")[method, "all"]["mean"] for method in ("near", "far")] == [
        1,
        pytest.approx(1 / 3),
    ]
    assert results(summary, "clip_score")["near", "all"]["mean"] == pytest.approx(99.7, abs=0.3)
    assert results(summary, "view_consistency")["far", "all"]["mean"] == pytest.approx(1, abs=1e-3)
    fakes.taken()
    limited = cli(*RUN, "--metrics", "clip,diversity", "--limit", "1").json
    assert (limited["signatures"]["r_precision"], fakes.taken()) == (summary["signatures"]["r_precision"], {})
    assert by_status("spread") == [("unscored", False)] * 2


def test_overlap_on_a_line():
    found = overlap(np.array([[0.4], [1.4], [9.0]]), np.array([[0.0], [1.0], [2.0], [-4.0]]), 1)
    assert {name: values.tolist() for name, values in found.items()} == {
        **{"precision": [1, 1, 0], "density": [2, 2, 0]},
        **{"recall": [1, 1, 1, 0], "coverage": [1, 1, 1, 0]},
    }


def test_collapsing_samples_to_one_lowers_recall_coverage_and_spread(cli):
    shutil.rmtree("assets"), shutil.rmtree("truth")
    for prompt, colour in BALLS.items():
        for seed in range(2):
            for place, tint in (("truth", 40 * seed), ("assets/varied", 40 * seed + 10)):
                ball(f"{place}/{prompt}/{seed}.ply", np.maximum(colour, np.roll(colour, 1) // 255 * tint))
            ball(f"assets/collapsed/{prompt}/{seed}.ply", RED)
    summary = cli(*RUN, "--metrics", "diversity", "--references", "truth").json
    for metric in ("recall", "coverage", "spread"):
        assert results(summary, metric)["collapsed", "all"]["mean"] < results(summary, metric)["varied", "all"]["mean"]
    assert results(summary, "precision")["collapsed", "all"]["mean"] == 1

    few = cli(*RUN, "--metrics", "diversity", "--references", "truth", "--limit", "1")
    assert (set(by_status("coverage")), set(by_status("spread"))) == ({("unscored", False)}, {("ok", True)})
    assert "at least 4 samples" in few.err


def test_2d_scores_are_correlated_with_each_methods_quality_by_group(cli):
    write("suite.csv", "group,prompt\n" + "".join(f"{'ab'[n // 3]},A red ball {n}\n" for n in range(6)))
    for number in range(6):
        ball(f"assets/follows/A red ball {number}.ply", (100 + 30 * number, 0, 0))
        ball(f"assets/opposes/A red ball {number}.ply", (250 - 30 * number, 0, 0))
        write(f"flat/a_red_ball_{number}" + ("_0.png", "/7.PNG")[number % 2], png((100 + 30 * number, 0, 0)))
    Path("assets/opposes/A red ball 0.ply").unlink()
    summary = cli(*RUN, "--prompts", "suite.csv", "--metrics", "quality", "--guidance", "flat").json
    found = {(own["method"], own["group"]): (own["n"], own["spearman"]) for own in summary["guidance"]}
    assert found == {
        **{("follows", group): (n, pytest.approx(1)) for group, n in (("a", 3), ("b", 3), ("all", 6))},
        **{
            ("opposes", "a"): (2, None),
            ("opposes", "b"): (3, pytest.approx(-1)),
            ("opposes", "all"): (5, pytest.approx(-1)),
        },
    }
    assert float(rows("out")[1]["score"]) == pytest.approx(100 * (100 - 100 / 3) / 255 + 10)


def test_validate_knows_that_a_lower_distance_is_better(cli):
    cli(*GEOMETRY, "--references", "truth")
    lines = [f"{method},{prompt},{grade}\n" for method, grade in (("near", 5), ("far", 1)) for prompt in BALLS]
    write("people.csv", "method,prompt,overall\n" + "".join(lines))
    found = cli("validate", "out", "--human", "people.csv", "--metrics", "chamfer_l1", "--json").json
    assert (found["lower_is_better"], found["correlations"][0]["spearman"] > 0.8) == (["chamfer_l1"], True)


def test_references_stand_up_as_the_samples_do(fakes):
    fakes.embed_text = lambda text: [1, 0, 0, 0] if "front" in text else [0, 0, 0, 1]
    fakes.embed_images = lambda images: [[*np.asarray(image)[150, 256], 0] for image in images]
    for seed in range(4):
        for place in ("lying/ours", "lying/truth"):
            painted_ball(f"{place}/A red ball/{seed}.ply", (255, 10 * seed, 0), towards=(0, 1, 0))
    summary = judge3d.evaluate(
        "suite.txt",
        "lying",
        limit=1,
        metrics="diversity",
        references="lying/truth",
        pictures=False,
        **fakes.in_every_role,
    )
    assert {found["method"]: found["up"] for found in summary["orientations"]} == {"ours": "+y", "the references": "+y"}
    assert {key: result["mean"] for key, result in results(summary, "coverage").items()} == {("ours", "all"): 1}


def test_copies_lie_in_each_others_balls():
    assert all(values.min() >= 1 for values in overlap(np.ones((5, 2)), np.ones((5, 2))).values())


def test_a_method_that_gains_by_failing_is_not_called_the_better(cli):
    Path("assets/far/A blue ball.ply").unlink()
    saved("assets/near/A blue ball.ply", egg(4))
    cli(*GEOMETRY, "--references", "truth")
    assert (
        "near leads far on Chamfer-L1 distance, because a missing or invalid asset counts as worse"
        in Path("out/report.html").read_text()
    )
    assert "| far | **" not in Path("out/paper/leaderboard.md").read_text().split("\n\n")[0]


def test_a_reference_without_colour_gives_no_psnr():
    plain = saved("plain.stl", egg(1))
    found = judge3d.score("assets/near/A red ball.ply", "A ball", reference=plain, metrics="images")
    assert (found["scores"]["psnr"], "no colour" in found["details"]["psnr"]["reason"]) == (None, True)
