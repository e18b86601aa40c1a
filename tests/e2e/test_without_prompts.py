"""Runs of data sets, and scores that are not meant for every kind of asset."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import RED, png, quadrants, results, rows, saved, textured_square, write
from fakes import head_model
from scipy import stats

import judge3d
from judge3d.plugins import Column, Mesh, Needs, Outcome, PerAssetMetric


class Width(PerAssetMetric):
    """Scores a mesh by its width, and is not meant for anything else."""

    name = "width"
    version = 1
    needs = Needs(colour=False, upright=False, prompt=False)
    columns = (Column("width", "higher", decimals=1, bounds=(0, 100), optional=True, penalises_failures=True),)

    def measure(self, asset):
        if not isinstance(asset.shape, Mesh):
            return Outcome(reason="width is for meshes", applies=False)
        return asset.mesh().extents[0]


class One(Width):
    name = "one"
    columns = (Column("one", "higher"),)

    def measure(self, asset):
        return 1


def lay_out(**methods):
    """Write a box for each width, and a point cloud for each "points". None leaves the asset out."""
    for method, widths in methods.items():
        for name, width in widths.items():
            if width is not None:
                shape = np.eye(4, 3) if width == "points" else trimesh.creation.box((width, 1, 1))
                saved(f"set/{method}/{name}.ply", shape)


def run(out="out", **options):
    return judge3d.evaluate(assets="set", out=out, **{"metrics": [Width, One], "pictures": False} | options)


def text_of(name, folder="out"):
    return (Path(folder) / name).read_text()


def test_methods_with_the_same_names_are_paired_and_the_report_speaks_of_assets(cli):
    lay_out(a=dict(zip("pqrstuv", range(11, 18), strict=True)), b=dict(zip("pqrstu", (1, 3, 2, 6, 5, 4), strict=True)))
    summary = run()
    assert (summary["format"], summary["has_prompts"], summary["paired"]) == (2, False, True)
    assert results(summary, "width")["b", "all"]["mean"] == pytest.approx(21 / 7)
    assert [(row["asset"], row["status"]) for row in rows("out")[-2:]] == [("v", "missing")] * 2
    page = text_of("report.html")
    assert "Over 7 assets, that gap is unlikely to be chance." in page
    assert "evaluate 7 assets for each of 2 methods, without prompts." in page
    rebuilt = cli("report", "out")
    assert text_of("report.html") == page
    for text in (rebuilt.out, text_of("paper/leaderboard.md"), text_of("paper/methods.txt").partition("prompts.")[2]):
        assert "prompt" not in text


def test_unrelated_sets_lack_nothing_and_are_not_paired_by_a_chance_name(new_page):
    beds, mugs = [11, 12, 13, 14, 15, 16, 17], [1, 2, 3, 4, 5, 12]
    lay_out(beds=dict(zip("abcdefg", beds, strict=True)), mugs=dict(zip("ghijkl", mugs, strict=True)))
    summary = run()
    found = [(r["mean"], r["rank"], r["ranked_on"], r["counts"]["missing"]) for r in results(summary, "width").values()]
    assert found == [(14, 1, 7, 0), (4.5, 2, 6, 0)]
    pair = summary["comparisons"][0]
    assert (pair["test"], pair["difference"], pair["distinct"]) == ("mann-whitney", 9.5, True)
    assert pair["p"] == pytest.approx(stats.mannwhitneyu(beds, mugs).pvalue)
    assert "paired" not in text_of("paper/methods.txt")

    page = new_page(Path("out/report.html").absolute().as_uri())
    assert "They hold different assets" in page.inner_text(".verdict")
    assert (page.inner_text("#shown"), page.locator(".cell").count(), page.errors) == ("13 of 13 assets", 13, [])

    for method in ("beds", "mugs"):
        run(method, method=method)
    joined = judge3d.make_report(["beds", "mugs"], "joined")
    assert (joined["results"], joined["comparisons"]) == (summary["results"], summary["comparisons"])


def test_runs_are_not_joined_where_that_would_hide_a_missing_asset():
    lay_out(a={"p": 1, "q": 2, "r": 3}, b={"p": 1, "q": 2})
    for method in "ab":
        run(method, method=method)
    with pytest.raises(judge3d.RunError, match="Score them in one run"):
        judge3d.make_report(["a", "b"])
    judge3d.evaluate(write("p.txt", "p\nq\nr\n"), "set", "c", metrics=[Width, One], pictures=False)
    with pytest.raises(judge3d.RunError, match="c was run on prompts, and a without"):
        judge3d.make_report(["a", "c"])


@pytest.mark.parametrize("command", [("run", "--assets", "set"), ("score", "set/a/A red box.ply")])
def test_a_files_name_is_never_a_prompt(cli, fakes, command):
    lay_out(a={"A red box": 1})
    result = cli(*command, "--metrics", "health,consensus")
    assert (result.status, fakes.calls) == (2, {})
    assert "the metric consensus needs one" in result.err
    assert "health" in result.err


def test_references_go_by_the_assets_names():
    lay_out(a={"p": 1, "q": 2})
    for name, width in (("p/model.obj", 1), ("q.obj", 4)):
        saved(f"truth/{name}", trimesh.creation.box((width, 1, 1)))
    run(metrics="geometry", references="truth", points=200, emd_points=16)
    distances = [float(row["score"]) for row in rows("out") if row["metric"] == "chamfer_l1"]
    assert distances[0] < 1e-6 < 0.01 < distances[1]


def test_a_score_that_is_not_meant_for_an_asset_is_no_failure_and_moves_no_rival(cli):
    lay_out(
        a={"p": 1, "q": 9, "r": 9},
        b={"p": 2, "q": 2, "r": 2},
        clouds={"p": "points", "q": "points", "r": None},
        mixed={"p": 50, "q": "points", "r": "points"},
    )
    summary = run()
    found = {method: (r["mean"], r["rank"], r["ranked_on"]) for (method, _), r in results(summary, "width").items()}
    assert found == {"a": (19 / 3, 1, 3), "b": (2, 2, 3), "clouds": (None, None, 0), "mixed": (50, None, 0)}
    assert summary["unscored"] == 0
    assert [(entry["ok"], entry["missing"]) for entry in summary["counts"]] == [(3, 0), (3, 0), (2, 1), (3, 0)]
    of_clouds = [(row["score"], row["status"]) for row in rows("out") if row["method"] == "clouds"]
    assert of_clouds[::2] == [("", "inapplicable"), ("", "inapplicable"), ("", "missing")]
    board = " ".join(cli("report", "out").out.split())
    assert "clouds \u2013 " in board
    assert "width is for meshes" in board
    gallery = json.loads(text_of("report.html").partition('id="data">')[2].partition("</script>")[0])
    cloud = gallery["samples"][6]
    assert (cloud["status"], cloud["faults"], cloud["texts"][0]) == ("ok", [], "\u2013")


def test_a_column_that_is_meant_for_no_asset_is_left_out_and_comes_back_in_a_joined_report():
    lay_out(a={"p": 1, "q": 2}, clouds={"p": "points"})
    prompts = write("p.txt", "p\nq\n")
    summary = run("clouds", prompts=prompts, method="clouds")
    assert (summary["format"], summary["inapplicable"]) == (1, {"width": "width is for meshes"})
    assert {row["metric"] for row in rows("clouds")} == summary["signatures"].keys() == {"one"}
    run("a", prompts=prompts, method="a")
    joined, together = judge3d.make_report(["a", "clouds"], "joined"), run(prompts=prompts)
    assert (joined["results"], joined["counts"]) == (together["results"], together["counts"])
    assert results(run(metrics=Width, method="clouds"), "width")["clouds", "all"]["mean"] is None


def test_one_asset_is_told_that_a_score_does_not_apply():
    result = judge3d.score(write("a.png", png(RED)), metrics=[Width, One])
    assert (result["scores"], result["representation"]) == ({"width": None, "one": 1}, "views")
    assert result["details"]["width"]["status"] == "inapplicable"


DEFAULTS = ("--head-model", "fake-heads", "--up", "z")


def test_the_default_scores_of_a_data_set_rank_points_and_pictures_too(cli):
    lay_out(boxes={"p": 1}, clouds={"p": "points"})
    write("set/flux/p.png", png(RED))
    result = cli("run", "--assets", "set", "--out", "out", "--no-pictures", *DEFAULTS)
    assert result.status == 0
    statuses = [(row["metric"], row["status"]) for row in rows("out")]
    assert statuses == [("shape", "ok"), ("appearance", "ok"), *[("shape", "inapplicable"), ("appearance", "ok")] * 2]
    assert "shape: Is the surface well formed?" in result.out
    page = text_of("report.html")
    assert "<b>shape</b>: Is the surface well formed?" in page
    assert "is level with clouds on appearance" in page
    assert "rendered lit or as clay on" in page

    with_prompt = cli(
        "run", "--prompts", write("p.txt", "p"), "--assets", "set", "--no-pictures", *DEFAULTS, "--metrics", "overall"
    )
    assert with_prompt.status == 0
    assert with_prompt.out.split()[:6] == ["group", "method", "overall", "shape", "appearance", "match"]


def test_one_asset_without_a_prompt_gets_the_scores_that_need_none(cli):
    result = cli("score", write("a.png", png(RED)), *DEFAULTS)
    assert result.status == 0
    assert result.out.splitlines()[1].split()[:4] == ["shape", "does", "not", "apply"]
    assert "appearance: Does it look clean" in result.out
    with judge3d.Evaluator(head_model=head_model) as evaluator:
        assert evaluator.score("a.png") == judge3d.score("a.png", head_model=head_model)


def test_a_scanned_objects_texture_is_found_in_its_own_folder():
    textured_square("set/mug/meshes/model.obj", RED, stored="../materials/textures/texture.png")
    assert quadrants("set/mug/meshes/model.obj", root=Path("set")) == (RED,) * 4


def test_people_rate_a_data_set_without_being_asked_about_a_prompt(cli, monkeypatch):
    lay_out(a={"p": 1, "q": 2, "x": 9}, b={"r": 3, "s": 4})
    run()
    monkeypatch.setattr("judge3d.rating.turntables.GRID", 1)

    def rated(server):
        page = server.application.test_client()
        rater = {"Rater-Token": page.post("/enter", json={"name": "test", "attempt": 16 * "0"}).json["token"]}
        while trial := (screen := page.get("/trial", headers=rater).json)["trial"]:
            assert (trial["prompt"], list(dict(trial["criteria"]))) == ("Judge what you see.", ["quality"])
            answer = {"index": screen["index"], "token": trial["token"], "choices": {"quality": screen["index"] + 1}}
            assert page.post("/answer", json=answer | {"seconds": 1}, headers=rater).status_code == 200

    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", rated)
    monkeypatch.setattr("waitress.server.proxy_headers_middleware", lambda application, **_: application)
    assert "asks about the prompt" in cli("rate", "out", "--criteria", "alignment").err
    assert "there are no pairs" in cli("rate", "out", "--mode", "pair").err
    assert cli("rate", "out", "--port", "0", "--limit", "2").status == 0
    validated = cli("validate", "out", "--human", "out/ratings.jsonl", "--json")
    assert validated.json["matching"]["assets"] == 4, validated.err
