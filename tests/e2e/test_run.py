"""Whole runs, with the real renderer and stand-in models."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builders import BLUE, GREEN, QUICK, QUICK_RUN, RED, ball, png, results, rows, samples_of, textured_square, write

import judge3d
from judge3d.core.bundled import bundled
from judge3d.core.cameras import smooth, view_graph

RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK_RUN)


@pytest.fixture(autouse=True)
def study(workplace, fakes):
    write("suite.txt", "A red ball\nA green ball\nA blue ball\n")
    textured_square("assets/good/A_red_ball/model.obj", RED)
    ball("assets/good/a-green-ball.ply", GREEN)
    ball("assets/good/A blue ball.glb", BLUE)
    ball("assets/poor/A red ball.ply", (160, 90, 90))


def test_a_run_writes_its_folder(cli):
    result = cli(*RUN, "--json")
    assert result.status == 0
    assert result.json == json.loads(Path("out/summary.json").read_text()) | {"out": "out"}
    assert list(rows("out")[0]) == [
        "method",
        "group",
        "prompt",
        "sample",
        "metric",
        "score",
        "status",
        "reason",
        "flags",
    ]
    for metric in ("quality", "alignment"):
        good = results(result.json, metric)["good", "all"]
        scores = [float(row["score"]) for row in rows("out") if (row["method"], row["metric"]) == ("good", metric)]
        assert good["mean"] == pytest.approx(np.mean(scores))
        assert (good["low"], good["rank"]) == (None, 1)
        assert good["signature"].startswith(result.json["signatures"][metric])
    assert Path("out/outputs_caption/poor_all.txt").read_text() == "A red ball:a red ball\n"
    assert Path("out/result/alignment/poor_all.txt").read_text().splitlines()[1] == "1\t\tA green ball"
    assert Path("out/result/quality/poor_all.txt").read_text().splitlines()[1] == "0.0\t\tA green ball"


def test_quality_is_the_best_smoothed_view_of_the_best_focal(cli):
    cli(*RUN, "--fov", "60,30", "--level", "1", "--search", "exhaustive", "--method", "good", "--limit", "1")
    quality = samples_of("out")[0]["metrics"]["quality"]
    frames = np.array(quality["frame_scores"])
    assert frames.shape == (42, 2)
    assert quality["score"] == pytest.approx(100 * smooth(frames.max(axis=1), view_graph(1)).max() + 10)


@pytest.mark.parametrize(("protocol", "penalty", "frames"), [("t3bench", 10, 1), ("standard", 0, 0)])
def test_missing_and_corrupt_assets_count_against_a_method(cli, fakes, protocol, penalty, frames):
    write("assets/poor/A blue ball.glb", "junk")
    result = cli(*RUN, "--method", "poor", "--protocol", protocol, "--json")
    quality = results(result.json, "quality")["poor", "all"]
    assert (result.status, quality["counts"]) == (0, {"ok": 1, "missing": 1, "invalid": 1, "unscored": 0})
    assert quality["mean"] == pytest.approx((quality["mean_found"] + 2 * penalty) / 3)
    assert fakes.taken()["frames"] == 12 + 2 * frames


def test_an_unscored_asset_is_in_no_mean(cli):
    Path("assets/good/A_red_ball/texture.png").unlink()
    result = cli(*RUN, "--json")
    lost, _, second, _, third, *_ = rows("out")
    assert (result.status, lost["score"], lost["status"]) == (1, "", "unscored")
    assert "texture.png" in lost["reason"]
    assert "texture.png" in result.err
    mean = results(result.json, "quality")["good", "all"]["mean"]
    assert mean == pytest.approx((float(second["score"]) + float(third["score"])) / 2)
    assert "red" not in Path("out/result/quality/good_all.txt").read_text()


def test_a_mistyped_manifest_path_is_reported(cli):
    write("assets/manifest.csv", "method,prompt,path\npoor,A blue ball,blu.glb\n")
    assert "blu.glb" in cli(*RUN).err


def test_a_nan_from_the_scorer_is_neither_a_score_nor_cached(cli, fakes, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(fakes, "score", lambda prompt, images: [float("nan")] * len(images))
        result = cli(*RUN, "--json")
    assert (result.status, results(result.json, "quality")["good", "all"]["mean"]) == (1, None)
    assert cli(*RUN).status == 0


def test_each_prompt_and_each_group_weighs_the_same(cli):
    write("suite.csv", "group,prompt\none,A red ball\ntwo,A green ball\ntwo,A blue ball\n")
    Path("assets/good/a-green-ball.ply").unlink()
    ball("assets/good/a-green-ball/0.ply", GREEN)
    ball("assets/good/a-green-ball/1.ply", BLUE)
    summary = cli(*RUN, "--prompts", "suite.csv", "--method", "good", "--metrics", "quality", "--json").json
    red, green, other_green, blue = (float(row["score"]) for row in rows("out"))
    expected = (red + ((green + other_green) / 2 + blue) / 2) / 2
    assert results(summary, "quality")["good", "all"]["mean"] == pytest.approx(expected)


def test_a_change_recomputes_just_what_depends_on_it(cli, fakes):
    first = cli(*RUN, "--json").json
    fakes.taken()
    assert (cli(*RUN, "--json").json, fakes.calls) == (first, {})

    Path("assets/good").rename("assets/renamed")
    cli(*RUN)
    assert fakes.taken() == {}

    write("assets/renamed/A_red_ball/texture.png", png((200, 0, 0)))
    cli(*RUN)
    assert fakes.taken() == {"frames": 12, "captions": 2}

    write("suite.txt", "A red ball\nA green ball!\nA blue ball\n")
    cli(*RUN)
    assert fakes.taken() == {"frames": 12, "grades": 1}

    write("mine.yaml", bundled("rubrics")["grade-yes-no.v1.yaml"].read_text().replace("Going by", "Judging by"))
    assert cli(*RUN, "--grade-rubric", "mine.yaml", "--json").json["signatures"] != first["signatures"]
    assert fakes.taken() == {"grades": 9}

    cli(*RUN, "--fov", "60,45")
    assert fakes.taken() == {"frames": 4 * 12}


@pytest.mark.parametrize(("change", "black_frames"), [(("--protocol", "t3bench"), 2), (("--up", "x"), 0)])
def test_settings_that_change_frames_change_the_signature_and_miss_the_cache(cli, fakes, change, black_frames):
    first = cli(*RUN, "--json").json["signatures"]
    fakes.taken()
    second = cli(*RUN, *change, "--json").json["signatures"]
    assert all(first[metric] != second[metric] for metric in first)
    assert fakes.taken()["frames"] == 4 * 12 + black_frames


def test_a_flag_overrides_the_suite(cli):
    write("suite.yaml", "protocol: t3bench\nmetrics: quality\nprompts: [A red ball]\n")
    settings = cli(*RUN, "--prompts", "suite.yaml", "--protocol", "standard", "--json").json["settings"]
    assert (settings["protocol"], settings["metrics"]) == ("standard", ["quality"])


def test_a_killed_run_goes_on_where_it_was(cli, fakes):
    script = f"""
import os, judge3d.cli
from fakes import default_to_colour_metrics, models, with_fake_models
default_to_colour_metrics()
score = models.score
models.score = lambda *batch: os.kill(os.getpid(), 9) if models.calls["frames"] >= 24 else score(*batch)
judge3d.cli.execute(with_fake_models({RUN}))
"""
    killed = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "support")}
    )
    assert killed.returncode == -9
    cli(*RUN)
    assert fakes.taken()["frames"] == 2 * 12
    cli(*RUN, "--cache", "fresh", "--out", "clean")
    assert rows("out") == rows("clean")


def test_dry_run_shows_matches_and_what_is_cached(cli, fakes):
    cli(*RUN, "--method", "poor", "--metrics", "quality")
    shutil.rmtree("out")
    fakes.taken()
    plan = cli(*RUN, "--dry-run", "--json").json
    assert [(s["status"], s["cached"]) for s in plan["samples"][2:5]] == [
        ("ok", []),
        ("ok", ["quality"]),
        ("missing", []),
    ]
    assert "a-green-ball.ply" in cli(*RUN, "--dry-run").out
    assert (fakes.calls, Path("out").exists()) == ({}, False)


@pytest.mark.parametrize("name", ["scores.csv", "result/quality/good_all.txt"])
def test_the_users_files_stop_a_run_before_any_work(cli, fakes, name):
    mine = write(Path("out") / name, "mine")
    result = cli(*RUN)
    assert (result.status, mine.read_text(), fakes.calls) == (2, "mine", {})
    assert "left alone" in result.err


def test_a_rerun_replaces_only_its_own_unedited_files(cli):
    notes = write("out/result/quality/notes.txt", "mine")
    cli(*RUN)
    edited = write("out/result/alignment/poor_all.txt", "edited")
    assert "result/quality/poor_all.txt" in cli(*RUN, "--method", "good").err
    assert (notes.read_text(), edited.read_text()) == ("mine", "edited")
    assert not Path("out/result/quality/poor_all.txt").exists()
    assert cli(*RUN).status == 2


def test_default_run_folders_do_not_replace_each_other(fakes):
    quick = {"scorer": fakes, "level": 0, "metrics": ["quality"], "pictures": False, "up": "z"}
    folders = [judge3d.evaluate("suite.txt", "assets", fov=fov, **quick)["out"] for fov in (60, 45, 60)]
    assert folders[0] == folders[2] != folders[1]


def test_users_text_stays_text(cli):
    prompt = "=1+1 <script>red</script> [bold]: \x1b[2J"
    write("suite.txt", prompt)
    write("assets/manifest.csv", f"method,prompt,path\n../../[/x]@,{prompt},poor/A red ball.ply\n")
    result = cli(*RUN)
    assert "../../[/x]@" in result.out
    assert "\x1b" not in result.out + result.err
    assert rows("out")[0]["prompt"].startswith("'=1+1")
    assert "<script>red" not in Path("out/report.html").read_text()
    (captions,) = Path("out/outputs_caption").iterdir()
    assert cli("grade", captions, "--json").json["items"][0]["prompt"] == samples_of("out")[0]["prompt"]


def test_scoring_one_file_agrees_with_a_run(cli, fakes):
    summary = cli(*RUN, "--json").json
    alone = cli("score", "assets/good/a-green-ball.ply", "A green ball", *QUICK, "--cache", "other", "--json").json
    assert alone["scores"] == {metric: result["score"] for metric, result in samples_of("out")[1]["metrics"].items()}
    assert alone["signatures"] == summary["signatures"]
    assert alone == judge3d.score(
        "assets/good/a-green-ball.ply",
        "A green ball",
        level=0,
        fov=60,
        caption_views=2,
        up="format",
        **fakes.in_every_role,
    )


def test_one_corrupt_file_gets_an_error_and_no_number(fakes):
    with pytest.raises(judge3d.RunError, match="corrupt"):
        judge3d.score(write("a.glb", "junk"), "A ball", **fakes.in_every_role)
