"""`judge3d select`, and what a run on its selection says."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, RED, pillar, results, samples_of, saved, textured_square, write
from measured import PROMPTS, Size, run_of
from picture_prompts import photo

import judge3d
from judge3d.core.geometry import UPRIGHT

SEEDS = [[10, 30, 20], [60, 40, 50], [5, "invalid", 7]]
BEST = "ours (best of 3)"
RULE = "the best of 3 samples for each prompt by the height"


def rescored(assets, out="again", prompts="prompts.txt"):
    return judge3d.evaluate(prompts, assets, out, metrics=[Size()], pictures=False)


def heights(folder):
    return [sample["metrics"]["height"]["score"] for sample in samples_of(folder)]


def text_of(path):
    return Path(path).read_text("utf-8")


@pytest.mark.parametrize("links", [False, True])
def test_the_best_seeds_are_kept_and_a_run_on_them_says_so(cli, links):
    run_of("run", ours=SEEDS)
    result = cli("select", "run", *["--links"] * links, "--json").json
    assert result == judge3d.select("run", links=links)
    assert [asset["sample"] for asset in result["selected"]] == ["seed1.ply", "seed0.ply", "seed2.ply"]
    summary = rescored(result["assets"])
    assert heights("again") == [30, 60, 7]
    assert summary["signatures"]["height"].endswith(f"|selected:{BEST}={RULE}")
    assert (summary["unmatched"], summary["passed_over"]) == ([], [])
    for name in ("paper/methods.txt", "paper/leaderboard.tex", "paper/leaderboard.md", "report.html"):
        assert "Choosing by a score inflates that score" in text_of(f"again/{name}")
    assert f"The figures of {BEST} are for a selection: {RULE}." in text_of("again/paper/methods.txt")


def test_a_selection_stands_beside_unselected_methods_in_a_report_but_not_in_a_diff():
    unselected = run_of("run", ours=SEEDS, single=[1, 2, 3])
    rescored(judge3d.select("run", "best.csv", method="ours")["assets"])
    joined = results(judge3d.make_report(["run", "again"], "both"), "height")
    assert {method: result["mean"] for (method, _), result in joined.items()} == pytest.approx(
        {"ours": 74 / 3, "single": 2, BEST: 97 / 3}
    )
    assert RULE in joined[BEST, "all"]["signature"]
    assert joined["ours", "all"]["signature"] == results(unselected, "height")["ours", "all"]["signature"]
    assert f"The figures of {BEST} are for a selection" in text_of("both/paper/methods.txt")
    with pytest.raises(judge3d.RunError, match="select both alike"):
        judge3d.diff("run", "again", pair={"ours": BEST})
    assert [entry["name"] for entry in judge3d.select("run")["methods"]] == [BEST, "single"]


def test_a_folder_of_links_stays_a_selection_when_it_is_moved_and_renamed():
    run_of("run", ours=SEEDS)
    judge3d.select("run", "kept", threshold=20, links=True)
    Path("kept/ours (filtered)").rename("assets-run/picked")
    summary = rescored("assets-run")
    picked = [sample for sample in samples_of("again") if sample["method"] == "picked"]
    assert [sample["metrics"]["height"]["score"] for sample in picked] == [30, 20, 60, 40, 50, 0]
    rule = "the samples that score at least 20 on the height (5 of 9)"
    assert summary["signatures"]["height"].endswith(f"|selected:picked={rule}")
    assert "Any prompt for which nothing was selected counts as missing." in text_of("again/paper/methods.txt")

    write("assets-run/picked/.selected-by-judge3d.json", "{")
    with pytest.raises(judge3d.RunError, match="is damaged"):
        rescored("assets-run")


def test_a_threshold_follows_the_scores_direction_and_a_second_selection_adds_to_the_first(cli):
    run_of("run", ours=SEEDS)
    assert judge3d.select("run", by="width", threshold=1)["methods"][0]["kept"] == 8
    assert "The best has 1.00." in cli("select", "run", "--by", "width", "--threshold", "0.5").err
    rescored(judge3d.select("run", threshold=7)["assets"])
    (entry,) = judge3d.select("again")["methods"]
    assert entry["rule"] == (
        "the samples that score at least 7 on the height (7 of 9), and of those the best of up to 3 samples for each "
        "prompt by the height"
    )


def test_a_filtered_data_set_holds_only_what_was_kept_and_joins_the_whole_one():
    run_of("run", ours=list(range(1, 9)), has_prompts=False)
    selection = judge3d.select("run", "kept", threshold=3, links=True)
    shutil.copytree("kept/ours (filtered)", "beside/ours (filtered)", symlinks=True)
    for assets in (selection["assets"], "kept/ours (filtered)", "beside"):
        assert "selected:" in rescored(assets, prompts=None)["signatures"]["height"]
        assert heights("again") == [3, 4, 5, 6, 7, 8]
    joined = judge3d.make_report(["run", "again"], "both")
    assert [result["mean"] for result in results(joined, "height").values()] == [4.5, 5.5]

    Path("kept").rename("assets-run/kept")
    rescored("assets-run", prompts=None)
    assert heights("again") == heights("run")


def test_a_seed_that_judge3d_could_not_score_is_reported_and_never_becomes_a_missing_asset(cli):
    run_of("run", ours=[["unscored", "unscored"], [3, 4]])
    for links in ([], ["--links"]):
        shown = cli("select", "run", *links)
        assert shown.status == 1
        assert "Passed over, since they have no score on the height" in shown.err
        counts = rescored("run/selected/manifest.csv")["counts"][0]
        assert (counts["ok"], counts["unscored"], counts["missing"]) == (1, 1, 0)


@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("texture", ["texture.png", "maps/t.png", "../textures/t.png", "../../../shared/t.png"])
def test_textures_survive_wherever_they_lie(links, texture):
    write("prompts.txt", "A/B: a card?")
    for seed in ("seed0", "seed1"):
        folder = Path("assets/ours/A_B a card", seed)
        folder.mkdir(parents=True)
        textured_square(folder / "card.obj", RED, GREEN, reference=texture, stored=texture)
    rescored("assets", "run")
    summary = rescored(judge3d.select("run", "elsewhere/best", links=links)["assets"])
    assert summary["unscored"] == 0
    assert [sample["contents"] for sample in samples_of("again")] == [samples_of("run")[0]["contents"]]
    if links:
        Path("elsewhere/best").rename("moved"), Path("moved/manifest.csv").unlink()
        assert rescored("moved")["counts"][0]["ok"] == 1


def test_up_axes_are_kept_whether_they_were_given_or_found(cli, fakes):
    fakes.take_red_for_up()
    buoy = trimesh.creation.icosphere(1)
    buoy.visual.vertex_colors = np.where(buoy.vertices[:, 2:] > 0.1, RED, BLUE)
    buoy.vertices = buoy.vertices @ np.array(UPRIGHT["+y"]) * (1, 2, 1)
    for path in ("assets/found/A buoy.ply", "assets/given/A buoy.ply", "truth/A buoy.ply"):
        saved(path, buoy)
    run = ("run", "--prompts", write("p.txt", "A buoy"), "--level=0", "--fov=60", "--no-pictures", "--json")
    run += ("--metrics=quality,geometry", "--references=truth", "--points=200", "--emd-points=16")
    cli(*run, "--assets=assets", "--out=run", "--up=given=-x")
    assert [sample["up"] for sample in samples_of("run")] == ["+y", "-x"]
    judge3d.select("run", "kept", by="quality", threshold=-100, links=True)
    shutil.copytree("kept", "folders", symlinks=True, ignore=shutil.ignore_patterns("manifest.csv"))

    def scores(folder):
        return [[row["score"] for row in sample["metrics"].values()] for sample in samples_of(folder)]

    for assets in ("kept/manifest.csv", "folders"):
        assert cli(*run, "--assets", assets, "--out=again").json["orientations"] == []
        assert [sample["up"] for sample in samples_of("again")] == ["+y", "-x"]
        assert scores("again") == scores("run")


def test_a_manifest_keeps_pictures_groups_ids_references_and_sizes():
    lines = ["method,group,id,prompt,image,seed,path,reference,size"]
    for number, colour in enumerate((RED, GREEN)):
        photo(f"inputs/{number}.png", colour), pillar(f"truth/{number}.ply", colour)
        for seed in range(2):
            path = pillar(f"files/{number}-{seed}.ply", colour, 5 + seed)
            lines.append(f"=ours,g{number},p{number},A ball,inputs/{number}.png,{seed},{path},truth/{number}.ply,0.2")
    rescored(write("listed.csv", "\n".join(lines)), "run", prompts=None)
    rescored(judge3d.select("run")["assets"], prompts=None)
    keys = ("group", "id", "prompt", "image", "sample", "path", "reference", "size")
    kept, scored = ([[sample[key] for key in keys] for sample in samples_of(name)] for name in ("again", "run"))
    assert kept == scored[1::2]
    with Path("run/selected/manifest.csv").open() as file:
        assert next(csv.DictReader(file))["method"] == "'=ours (best of 2)"


@pytest.mark.parametrize(("options", "seconds"), [({}, 40), ({"links": True}, 40), ({"threshold": 6}, 20 * 4 / 3)])
def test_a_selection_pays_for_the_attempts_that_it_passed_over(options, seconds):
    for prompt in PROMPTS[:2]:
        for seed, cost in enumerate(({"seconds": 30, "memory_gb": 9}, {"seconds": 10, "memory_gb": 2})):
            write(f"assets-run/ours/{prompt}/seed{seed}.json", json.dumps(cost | {"device": "A100"}))
    run_of("run", ours=[[5, 6], [7, 8]])
    summary = rescored(judge3d.select("run", **options)["assets"])
    means = {result["metric"]: result["mean"] for result in summary["results"]}
    assert (means["seconds@a100"], means["memory_gb"]) == pytest.approx((seconds, 9))


def test_selecting_again_replaces_only_what_select_wrote(cli):
    run_of("run", ours=SEEDS)
    originals = {path: path.read_bytes() for path in Path("assets-run").rglob("*.ply")}
    cli("select", "run", "--out", "kept", "--links")
    write("kept/notes.txt", "mine")
    assert cli("select", "run", "--out", "kept", "--links", "--threshold", "50").status == 0
    assert sorted(path.name for path in Path("kept").glob("[!.]*")) == ["manifest.csv", "notes.txt", "ours (filtered)"]

    link = next(Path("kept").rglob("*.ply"))
    link.unlink(), write(link, "mine")
    assert "is left alone" in cli("select", "run", "--out", "kept", "--links", "--threshold", "50").err
    assert text_of(link) == "mine"
    for out in (["--out", "assets-run"], ["--out", "assets-run/best", "--links"]):
        assert "is in the assets folder" in cli("select", "run", *out).err
    assert {path: path.read_bytes() for path in Path("assets-run").rglob("*.ply")} == originals


def test_moved_assets_are_found_and_changed_ones_are_refused(cli):
    run_of("run", ours=SEEDS)
    Path("assets-run").rename("moved")
    assert "name their folder with --assets" in cli("select", "run").err
    rescored(judge3d.select("run", assets="moved")["assets"])
    assert heights("again") == [30, 60, 7]
    pillar(f"moved/ours/{PROMPTS[0]}/seed1.ply", RED)
    assert "has changed since it was scored" in cli("select", "run", "--assets", "moved").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "there is no best seed to choose"),
        (["--by", "size"], "Name one of height, width"),
        (["--by", "heigth"], "Did you mean 'height'?"),
        (["--threshold", "nan"], "takes a number"),
        (["--threshold", "1", "--links", "--out", "a.csv"], "--links needs a folder"),
    ],
)
def test_a_selection_that_means_nothing_is_refused(cli, options, message):
    run_of("run", ours=[1, 2])
    shown = cli("select", "run", *options)
    assert shown.status == 2
    assert message in shown.err


def test_a_run_folder_of_the_first_release_is_selected_from():
    shutil.copytree(Path(__file__).parents[1] / "e2e" / "first_release", "stored")
    result = judge3d.select("stored/run", by="quality", assets="stored/assets")
    seeds = [
        sample for sample in samples_of("stored/run") if (sample["method"], sample["prompt"]) == ("ours", "A red ball")
    ]
    best = max(sample["metrics"]["quality"]["score"] for sample in seeds)
    assert {"method": "ours", "prompt": "A red ball", "score": best}.items() <= next(
        asset for asset in result["selected"] if (asset["method"], asset["prompt"]) == ("ours", "A red ball")
    ).items()
    assert rescored(result["assets"], prompts="stored/suite.yaml")["unmatched"] == []
