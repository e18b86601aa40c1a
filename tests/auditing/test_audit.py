"""Whole audits, of metrics whose answers are known."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import ball, saved, write

import judge3d
from judge3d.core.geometry import Mesh
from judge3d.plugins import Column, Needs, PerAssetMetric, RunError, Unscorable
from judge3d.shapes import damage

HOSTILE = '=1+1 <img src=x onerror="document.title=1"></h4> [bold]green[/bold] {{ 7*7 }} crate'
measured = []


class Probe(PerAssetMetric):
    """Its columns see holes, see nothing, see what preparing a mesh changes, and prefer holes."""

    name = "probe"
    version = 1
    needs = Needs(colour=False, upright=False, prompt=False)
    columns = tuple(
        Column(name, better)
        for name, better in (("closed", "higher"), ("blind", "higher"), ("size", "higher"), ("faces", "lower"))
    )

    def measure(self, asset):
        measured.append(self.name)
        mesh = asset.mesh()
        return {"closed": mesh.is_watertight, "blind": 1, "size": np.log(mesh.scale), "faces": len(mesh.faces)}


class NamedColour(PerAssetMetric):
    """The share of the vertices whose strongest channel is the prompt's colour. It cannot score an open mesh."""

    name = "named_colour"
    version = 1
    needs = Needs(upright=False)
    columns = (Column("named_colour", "higher", bounds=(0, 1), penalises_failures=True),)

    def measure(self, asset):
        measured.append(self.name)
        if not asset.mesh().is_watertight:
            raise Unscorable("it is <b>open</b>")
        wanted = 0 if "red" in asset.prompt else 1
        return (asset.shape.parts[0].colours[:, :3].argmax(axis=1) == wanted).mean()


def crate(path, colour, extents=(20, 30, 50)):
    mesh = trimesh.creation.box(extents)
    mesh.visual.vertex_colors = colour
    return saved(path, mesh)


def by_change(result, asset=0):
    return {(copy["change"], copy["strength"]): copy for copy in result["copies"] if copy["asset"] == asset}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    root = tmp_path_factory.mktemp("audit")
    prompts = [{"id": "1", "prompt": "a red ball"}, {"id": "2", "prompt": "dust"}, {"id": "3", "prompt": HOSTILE}]
    ball(root / "assets/ours/1.ply", (255, 0, 0))
    saved(root / "assets/ours/2.ply", np.random.default_rng(0).random((50, 3)))
    crate(root / "assets/ours/3.ply", (0, 255, 0))
    return {
        "prompts": write(root / "prompts.json", json.dumps(prompts)),
        "assets": root / "assets",
        "metrics": [Probe, NamedColour],
        "changes": "holes,blur,another_prompt,harmless",
        "strengths": "strong",
        "cache": root / "cache",
    }


@pytest.fixture(scope="module")
def result(arguments):
    return judge3d.audit(**arguments, out=arguments["assets"].parent / "out")


def test_a_metric_that_must_notice_holes_does_and_a_blind_one_does_not(result):
    closed, blind = result["columns"]["closed"], result["columns"]["blind"]
    assert (closed["damage"]["beyond"], closed["damage"]["scored"], closed["damage"]["mean_drop"]) == (2, 2, 1)
    assert (blind["damage"]["beyond"], blind["damage"]["scored"]) == (0, 2)
    assert (closed["harmless"]["beyond"], closed["harmless"]["scored"]) == (0, 8)
    assert closed["signature"].startswith("probe:1|")


def test_preparing_a_mesh_never_counts_as_noticed(result):
    """Beside its original, a holed copy is much smaller and has far more faces. Neither is due to the holes."""
    copies = by_change(result, asset=1)
    original, holed = copies["original", None]["scores"], copies["holes", "strong"]["scores"]
    assert holed["size"]["score"] < original["size"]["score"] - 2
    assert holed["faces"]["score"] > 10 * original["faces"]["score"]
    assert (holed["size"]["verdict"], holed["faces"]["verdict"]) == ("missed", "rewarded")
    assert copies["prepared", None]["scores"]["faces"]["verdict"] == "moved"


def test_harmless_changes_move_the_scores_that_depend_on_them(result):
    def movers(column):
        changes = result["columns"][column]["changes"]
        return {name for name, found in changes.items() if found["beyond"] and name not in ("prepared", "holes")}

    assert movers("faces") == {"remeshed"}
    assert "scaled" in movers("size") and not movers("size") & {"remeshed", "another_format"}


def test_another_prompt_counts_only_for_a_metric_that_reads_prompts(result):
    copy = by_change(result, asset=1)["another_prompt", None]
    assert copy["prompt"] in ("a red ball", "dust")
    noticed = result["columns"]["named_colour"]["changes"]["another_prompt"]
    assert noticed["meant"] and noticed["scored"] == 2 and noticed["beyond"] >= 1
    assert not result["columns"]["closed"]["changes"]["another_prompt"]["meant"]


def test_what_is_no_fair_test_is_counted_apart(result):
    changes = result["columns"]["named_colour"]["changes"]
    assert (changes["blur"]["left_out"], changes["blur"]["scored"], changes["blur"]["share"]) == (2, 0, None)
    assert (changes["holes"]["unscored"], changes["holes"]["scored"], changes["holes"]["share"]) == (2, 0, None)
    assert result["columns"]["named_colour"]["damage"]["scored"] == result["unscored"] == 2
    assert [(asset["label"], "point cloud" in asset["reason"]) for asset in result["skipped"]] == [
        ("ours / dust", True)
    ]


def test_a_rerun_is_cached_and_a_copy_does_not_depend_on_the_others(arguments, result, monkeypatch):
    measured.clear()
    with monkeypatch.context() as patch:
        patch.setattr(damage, "ready_for_damage", None)
        again = judge3d.audit(**arguments | {"metrics": Probe}, out="again")
    assert not measured and again["columns"]["faces"] == result["columns"]["faces"]

    def faces_left(**options):
        alone = judge3d.audit(**arguments | {"metrics": Probe, "changes": "holes"} | options, limit=1)
        return by_change(alone)["holes", "strong"]["scores"]["faces"]["score"]

    expected = by_change(result)["holes", "strong"]["scores"]["faces"]["score"]
    assert faces_left(cache="new", strengths="weak,strong") == expected
    assert faces_left(seed=1) != expected


def test_the_files_hold_every_score(result):
    out = Path(result["out"])
    assert json.loads((out / "audit.json").read_text()) | {"out": result["out"]} == result
    with (out / "copies.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(result["copies"]) * 5 == 2 * 9 * 5
    holed = next(row for row in rows if row["change"] == "holes" and row["metric"] == "closed")
    assert [holed[key] for key in ("score", "baseline", "drop", "verdict")] == ["0", "1", "1", "noticed"]
    assert f"'{HOSTILE}" in {row["prompt"] for row in rows}


def test_the_page_leads_with_the_answer_and_keeps_text_as_text(result, new_page):
    url = (Path(result["out"]) / "audit.html").as_uri()
    page = new_page(url, width=400)
    answer = page.inner_text("#answer")
    assert answer.startswith("closed notices 2 of 2 damaged copies (100%).")
    assert "not meant to notice blur and another_prompt" in answer and "wrongly move it (remeshed)" in answer
    assert "except twisting, slicing and stripes" in page.inner_text("body")
    assert "it is <b>open</b>" in page.inner_text("#uncounted")
    page.click("#harmless a[href='#turned']")
    assert HOSTILE in page.inner_text("#turned")
    assert page.evaluate(
        "async image => (await image.decode(), image.naturalWidth)", page.query_selector("#turned img")
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.title() == "judge3d: audit" and not page.errors
    assert [request for request in page.requests if not request.startswith(("data:", url))] == []


def test_the_command_audits_a_named_file(cli):
    ball("[red]ball.ply", (255, 0, 0))
    command = ["audit", "[red]ball.ply", "--metrics", "health", "--strengths", "strong"]
    plan = cli(*command, "--dry-run")
    assert "would make 16 copies of 1 asset" in plan.out and "[red]ball.ply" in plan.out and not Path("runs").exists()

    shown = cli(*command, "--changes", "floaters,second_face")
    assert shown.status == 0
    assert "floater_share notices 1 of 1 damaged copies" in shown.out and "watertight notices 0 of 1" in shown.out
    assert "looks the same as the intact asset: 1 second_face" in shown.out and "With one asset" in shown.out
    assert cli(*command, "--changes", "floaters", "--json").json["columns"]["components"]["damage"]["mean_drop"] == 24


def test_copies_are_made_from_the_upright_original():
    class Tall(PerAssetMetric):
        name = "tall"
        needs = Needs(prompt=False)
        columns = (Column("tall", "higher"),)

        def measure(self, asset):
            if not isinstance(asset.shape, Mesh):
                return np.ptp(asset.shape.positions, axis=0)[2]
            return asset.mesh().extents[2]

    crate("crate.ply", (0, 255, 0))
    result = judge3d.audit(meshes="crate.ply", metrics=Tall, up="x", changes="turned,another_format,as_points")
    assert [copy["scores"]["tall"]["score"] for copy in result["copies"]] == pytest.approx([20] * 4)
    assert result["columns"]["tall"]["harmless"]["scored"] == 2


def test_a_scorer_is_audited_with_a_run_s_options_and_its_up_axis_check(fakes):
    write("prompts.txt", "a red ball\ngreen moss")
    ball("assets/ours/a red ball.ply", (255, 0, 0))
    ball("assets/ours/green moss.ply", (0, 255, 0))
    options = {"metrics": "quality", "level": 0, "fov": 60, "renderer": "opengl", **fakes.in_every_role}
    result = judge3d.audit("prompts.txt", "assets", changes="another_prompt", limit=1, **options)
    assert by_change(result)["another_prompt", None]["scores"]["quality"]["verdict"] == "noticed"
    assert [orientation["assets"] for orientation in result["orientations"]] == [2]
    fakes.taken()
    whole_run = judge3d.evaluate("prompts.txt", "assets", limit=1, pictures=False, **options | {"up": "z"})
    assert whole_run["results"][0]["mean"] == pytest.approx(result["copies"][0]["scores"]["quality"]["score"])
    assert not fakes.taken()


@pytest.mark.parametrize("apply", [lambda *_: Mesh([]), lambda *_: [][0]], ids=["empty", "crashes"])
def test_a_copy_that_is_empty_or_cannot_be_made_gets_no_penalty(monkeypatch, apply):
    monkeypatch.setitem(damage.DAMAGE, "holes", damage.Damage("holes", "", apply))
    write("prompts.txt", "a red ball")
    ball("assets/ours/a red ball.ply", (255, 0, 0))
    result = judge3d.audit("prompts.txt", "assets", metrics=NamedColour, changes="holes", strengths="weak")
    found = result["columns"]["named_colour"]["damage"]
    assert (found["scored"], found["left_out"] + found["unscored"]) == (0, 1)


def test_a_data_set_is_audited_without_prompts():
    ball("data/red.ply", (255, 0, 0))
    ball("data/green.ply", (0, 255, 0))
    plan = judge3d.audit(assets="data", metrics="health", dry_run=True)
    assert (len(plan["assets"]), plan["copies"]) == (2, 80) and "another_prompt" not in plan["changes"]


def test_the_limit_spreads_over_prompts_and_methods_and_counts_a_file_once():
    write("prompts.txt", "one\ntwo\nthree")
    for number, (method, prompt) in enumerate((m, p) for m in "ab" for p in ("one", "two", "three")):
        ball(f"assets/{method}/{prompt}.ply", (number % 4, 0, 0))
    plan = judge3d.audit("prompts.txt", "assets", metrics="health", limit=3, dry_run=True)
    assert [asset["label"] for asset in plan["assets"]] == ["a / one", "a / three", "b / one"]
    assert [asset["reason"] for asset in plan["skipped"]] == ["it is the same file as a / one"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "geometry"}, "needs references"),
        ({"metrics": "diversity"}, "does not score each asset by itself"),
        ({"metrics": "quality"}, "needs prompts"),
        ({"changes": "another_prompt"}, "needs prompts"),
        ({"changes": "hole"}, "Did you mean 'holes'"),
        ({"strengths": "0.5"}, "unknown strength"),
        ({"limit": 0}, "at least 1"),
        ({"seed": -1}, "at least 0"),
        ({"meshes": "."}, "goes after --assets"),
        ({"meshes": None}, "name the assets"),
        ({"assets": "."}, "not both"),
        ({"meshes": "empty.ply"}, "needs meshes"),
        ({"out": "."}, "was not written by this command"),
    ],
)
def test_bad_input_is_refused(options, message):
    ball("ball.ply", (255, 0, 0))
    write("empty.ply")
    write("audit.html", "mine")
    with pytest.raises(RunError, match=message):
        judge3d.audit(**{"meshes": "ball.ply", "metrics": "health"} | options)
