"""The metric geometry, which measures the distances between assets and their references."""

import shutil
from pathlib import Path

import pytest
import trimesh
from builders import results, rows, samples_of, saved, write

import judge3d
from tests.metrics.eggs import BALLS, RUN, egg, statuses

pytestmark = pytest.mark.usefixtures("study")
GEOMETRY = (*RUN, "--metrics", "geometry", "--emd-points", "64", "--points", "1000")


def test_a_lower_distance_ranks_first_and_no_model_is_asked(cli, fakes):
    result = cli(*GEOMETRY, "--references", "truth")
    chamfer = results(result.json, "chamfer_l1")
    assert chamfer["near", "all"]["mean"] < chamfer["far", "all"]["mean"]
    assert results(result.json, "emd")["near", "all"]["higher_is_better"] is False
    assert results(result.json, "fscore@0.01")["near", "all"]["higher_is_better"] is True
    assert "<b>near leads far on Chamfer-L1 distance" in Path("out/report.html").read_text()
    assert (result.status, fakes.calls) == (0, {})
    alone = judge3d.geometry("assets/far/A red ball.ply", "truth/a_red_ball.ply", emd_points=64, points=1000, cache="c")
    first = samples_of("out")[0]["metrics"]
    assert alone["scores"] == {name: details["score"] for name, details in first.items()}
    assert len(trimesh.load(f"out/attachments/{first['chamfer_l1']['files']['accuracy']}").vertices) == 1000


def test_what_is_absent_gets_a_status_and_no_number(cli):
    Path("truth/a_green_ball.ply").unlink()
    write("truth/a_blue_ball.ply", "junk")
    Path("assets/far/A red ball.ply").unlink()
    result = cli(*GEOMETRY, "--references", "truth")
    unscored = [("unscored", False)] * 2
    assert statuses("chamfer_l1") == [("missing", False), *unscored, ("ok", True), *unscored]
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
    lines = [f"near;{prompt};near/{prompt}.ply;truth\\{prompt.lower().replace(' ', '_')}.ply\n" for prompt in BALLS]
    write("assets/manifest.csv", "Method;Prompt;Path;Ground truth\n" + "".join(lines))
    summary = cli(*GEOMETRY).json
    assert {result["method"] for result in summary["results"]} == {"near", "far"}
    assert results(summary, "emd")["near", "all"] == results(expected, "emd")["near", "all"]


def test_several_references_pair_by_name_or_not_at_all(cli):
    shutil.rmtree("truth")
    for seed, stretch in (("seed0", 1.3), ("seed1", 2)):
        for folder in ("truth/A red ball", "assets/seeds/A red ball", "truth/A blue ball"):
            saved(f"{folder}/{seed}.ply", egg(stretch))
    saved("assets/seeds/A blue ball.ply", egg(1))
    cli(*GEOMETRY, "--references", "truth", "--method", "seeds")
    first, second, _, blue, _ = [row for row in rows("out") if row["metric"] == "chamfer_l1"]
    assert (float(first["score"]), float(second["score"]), blue["status"]) == (0, 0, "unscored")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--metrics", "psnr"), "--references"),
        (("--references", "truth"), "Add one to --metrics"),
        (("--metrics", "geometry", "--references", "nowhere"), "no references folder"),
    ],
)
def test_a_metric_without_references_or_references_without_a_metric_stop_the_run(cli, options, message):
    result = cli(*RUN, *options)
    assert result.status == 2
    assert message in result.err


def test_validate_knows_that_a_lower_distance_is_better(cli):
    cli(*GEOMETRY, "--references", "truth")
    lines = [f"{method},{prompt},{grade}\n" for method, grade in (("near", 5), ("far", 1)) for prompt in BALLS]
    write("people.csv", "method,prompt,overall\n" + "".join(lines))
    validation = cli("validate", "out", "--human", "people.csv", "--metrics", "chamfer_l1", "--json").json
    assert validation["lower_is_better"] == ["chamfer_l1"]
    assert validation["correlations"][0]["spearman"] > 0.8


def test_a_method_that_gains_by_failing_is_not_called_the_better(cli):
    Path("assets/far/A blue ball.ply").unlink()
    saved("assets/near/A blue ball.ply", egg(4))
    cli(*GEOMETRY, "--references", "truth")
    report = Path("out/report.html").read_text()
    assert "near leads far on Chamfer-L1 distance, because a missing or invalid asset counts as worse" in report
    first_table = Path("out/paper/leaderboard.md").read_text().split("\n\n")[0]
    assert "| far | **" not in first_table
