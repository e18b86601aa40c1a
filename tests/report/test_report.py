"""The report: its page in a real browser, its files for a paper, joined runs, and the diagnosis."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from builders import BLUE, GREEN, QUICK, QUICK_RUN, RED, ball, painted_ball, results, samples_of, saved, write
from fakes import Fakes

import judge3d

NASTY = r"=a_b & 50% \input{x} </script><img src=x onerror=alert(1)>|*"
SUITE = f'group,prompt\nplain,A red ball\nplain,A green ball\nfancy,A blue ball\nfancy,"{NASTY} red"\n'
RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", *QUICK_RUN, "--json")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Return the folder of a run with every kind of evidence. Its assets and its cache have been deleted."""
    root = tmp_path_factory.mktemp("stored")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        write("suite.csv", SUITE)
        for prompt, colour in {"A red ball": RED, "A green ball": GREEN, "A blue ball": BLUE}.items():
            painted_ball(f"assets/ours/{prompt}.ply", colour)
            ball(f"truth/{prompt}.ply", colour)
        ball("assets/red.ply", RED)
        rival = [f"{NASTY},{prompt},red.ply\n" for prompt in ("A red ball", "A green ball")]
        write("assets/manifest.csv", "method,prompt,path\n" + "".join(rival))
        options = {"fov": "60,45", "up": "z", "emd_points": 64, "points": 2000, "references": "truth"}
        options |= Fakes().in_every_role
        judge3d.evaluate("suite.csv", "assets", "out", metrics="quality,alignment,vqa,geometry,health", **options)
        for folder in ("assets", "truth", "cache"):
            shutil.rmtree(folder)
    return root / "out"


@pytest.fixture
def balls(fakes, shared_cache):
    write("suite.txt", "A red ball\nA green ball\n")
    for method, colours in {"good": (RED, GREEN), "poor": (RED, RED)}.items():
        for prompt, colour in zip(("A red ball", "A green ball"), colours, strict=True):
            ball(f"assets/{method}/{prompt}.ply", colour)


def prompts(page):
    return [text.removeprefix(NASTY) for text in page.locator(".row .prompt > span").all_text_contents()]


def is_drawn(page, selector):
    page.locator(selector).first.scroll_into_view_if_needed()
    return page.locator(selector).first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 256


def requests_outside(page, folder):
    return [url for url in page.requests if not url.startswith(folder.as_uri())]


def test_the_gallery_filters_and_sorts_offline(stored, new_page):
    page = new_page((stored / "report.html").as_uri())
    assert prompts(page) == ["A red ball", "A green ball", "A blue ball", " red"]
    assert is_drawn(page, ".card img")
    page.fill("[name=search]", "BALL gree")
    assert prompts(page) == ["A green ball"]
    page.fill("[name=search]", "")
    page.select_option("[name=group]", label="plain")
    assert prompts(page) == ["A red ball", "A green ball"]
    page.select_option("[name=group]", label="any")
    page.select_option("[name=status]", "missing")
    assert prompts(page) == ["A blue ball", " red"]
    page.select_option("[name=status]", label="any")

    page.select_option("[name=score]", "quality")
    page.select_option("[name=sort]", "worst")
    page.select_option("[name=method]", label=NASTY)
    assert prompts(page) == ["A blue ball", " red", "A green ball", "A red ball"]
    page.select_option("[name=sort]", "gap")
    page.select_option("[name=method]", label="ours")
    assert prompts(page)[2:] == ["A green ball", "A blue ball"]
    assert "ahead by" in page.locator(".row .prompt", has_text="A green ball").text_content()
    assert page.errors == []
    assert requests_outside(page, stored) == []


def test_an_assets_page_shows_its_evidence(stored, new_page):
    page = new_page((stored / "report.html").as_uri())
    page.locator(".row:has-text('A green ball') .card").nth(1).click()
    samples = {(sample["method"], sample["prompt"]): sample for sample in samples_of(stored)}
    sample = samples[NASTY, "A green ball"]
    frame_scores = np.array(sample["metrics"]["quality"]["frame_scores"], float)
    scored_views = np.isfinite(frame_scores).any(axis=1).sum()
    dialog = page.locator("dialog")
    dialog.locator("h2", has_text="A green ball").wait_for()
    assert dialog.locator(".smoothed g").count() == 162
    assert dialog.locator(".raw .scored").count() == scored_views < 162
    assert dialog.locator(".captions figcaption").all_text_contents() == ["a red ball"] * 6
    assert dialog.locator("h3", has_text="The judge's grade").text_content().endswith("on a scale from 1 to 5")
    assert dialog.locator(".reply").text_content() == "no: 90%, yes: 10%"
    assert "Not seen: a green ball (20%)" in dialog.locator(".questions .fault").all_text_contents()
    assert (dialog.locator(".errors .tile").count(), dialog.locator(".pair .tile").count()) == (8, 2)
    assert "watertight1" in dialog.text_content()
    assert (stored / dialog.locator(".errors a").first.get_attribute("href")).is_file()
    turntable = dialog.locator(".turntable .tile")
    positions = set()
    for view in ("3", "9"):
        dialog.locator("[type=range]").fill(view)
        positions.add(turntable.evaluate("tile => tile.style.backgroundPosition"))
    assert len(positions) == 2
    page.keyboard.press("Escape")
    dialog.wait_for(state="hidden")
    assert (stored / "attachments" / sample["pictures"]["sheet"]).as_uri() in page.requests
    assert page.errors == []
    assert requests_outside(page, stored) == []


def test_one_file_holds_its_pictures_and_fits_a_phone(stored, cli, new_page):
    assert cli("report", stored, "--out", "mine.html").status == 0
    page = new_page(Path("mine.html").absolute().as_uri(), width=380)
    assert is_drawn(page, ".card img")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.errors == []
    assert [url for url in page.requests[1:] if not url.startswith("data:")] == []
    write("mine.html", "edited")
    assert cli("report", stored, "--out", "mine.html").status == 2
    assert Path("mine.html").read_text() == "edited"


def test_a_report_is_rebuilt_the_same_from_the_folder_alone(stored, cli):
    shutil.copytree(stored, "moved")
    Path("moved/report.html").unlink()
    shutil.rmtree("moved/paper")
    assert cli("report", "moved").status == 0
    for path in stored.rglob("*"):
        if path.is_file() and not path.name.startswith("."):
            assert path.read_bytes() == Path("moved", path.relative_to(stored)).read_bytes()


def test_the_files_for_a_paper(stored):
    paper = stored / "paper"
    summary = json.loads((stored / "summary.json").read_text())
    ours = results(summary, "average")["ours", "all"]
    latex = (paper / "leaderboard.tex").read_text()
    markdown = (paper / "leaderboard.md").read_text()
    assert r"=a\_b \& 50\% \textbackslash{}input\{x\} \textless{}/script" in latex
    assert rf"\textbf{{{ours['mean']:.1f}}}" in latex
    assert r"=a\_b \& 50% \\input{x} \</script\>\<img src=x onerror=alert(1)\>\|\*" in markdown
    assert ours["low"] is None
    assert "An interval takes at least 6 prompts" in markdown
    table = list(csv.DictReader((paper / "leaderboard.csv").read_text().splitlines()))
    assert {row["method"] for row in table} == {"ours", f"'{NASTY}"}
    assert len(table) == len(summary["results"])
    for name in ("radar", "quality", "chamfer_l1"):
        assert "ours" in ElementTree.parse(paper / f"{name}.svg").getroot().itertext()
    methods = (paper / "methods.txt").read_text()
    for fact in (
        "OpenGL",
        "162 vertices",
        "60, 45 degrees",
        "(rendering, cameras, scorer)",
        "of the 324 frames",
        "grade-yes-no/2@",
        "2,000 points",
    ):
        assert fact in methods


def test_joined_runs_equal_one_run_of_them_all(cli, balls):
    whole = cli(*RUN, "--out", "whole").json
    cli(*RUN, "--out", "a", "--method", "good")
    for metric in ("quality", "alignment"):
        cli(*RUN, "--out", metric, "--method", "poor", "--metrics", metric)
    joined = cli("report", "a", "quality", "alignment", "--json").json
    assert (joined["results"], joined["comparisons"]) == (whole["results"], whole["comparisons"])
    assert Path(joined["report"]).with_name("paper").joinpath("leaderboard.tex").is_file()


def test_the_same_files_join_however_they_were_turned(cli, balls):
    cli(*RUN, "--out", "a", "--up", "y")
    cli(*RUN, "--out", "b", "--metrics", "health")
    assert {result["method"] for result in cli("report", "a", "b", "--json").json["results"]} == {"good", "poor"}


def test_two_versions_of_a_method_stay_apart(cli, balls):
    cli(*RUN, "--out", "before")
    ball("assets/poor/A green ball.ply", GREEN)
    cli(*RUN, "--out", "after")
    joined = cli("report", "before", "after", "--json").json
    assert {result["method"] for result in joined["results"]} == {"good", "poor (before)", "poor (after)"}


@pytest.mark.parametrize(
    ("change", "message"), [(("--fov", "45"), "(fov:60) than in b (fov:45)"), (("--limit", "1"), "not run on 1")]
)
def test_unlike_runs_are_not_joined(cli, balls, change, message):
    cli(*RUN, "--out", "a", "--method", "good")
    cli(*RUN, "--out", "b", "--method", "poor", *change)
    result = cli("report", "a", "b")
    assert result.status == 2
    assert message in result.err


def test_a_report_replaces_no_other_runs_and_leaves_its_own_run_whole(cli, balls):
    for out in ("a", "b"):
        cli(*RUN, "--out", out)
    assert cli("report", "a", "--out", "b").status == 2
    assert cli("report", "a").status == 0
    assert cli(*RUN, "--out", "a", "--limit", "1").status == 0
    assert cli("report", "assets").status == 2
    write("a/samples.jsonl", '{"method": 1}')
    assert "damaged" in cli("report", "a").err


def test_a_validated_run_shows_agreement_until_its_scores_change(cli, balls):
    cli(*RUN, "--out", "out")
    write(
        "people.csv",
        "method,prompt,overall\ngood,A red ball,5\ngood,A green ball,4\npoor,A red ball,5\npoor,A green ball,1\n",
    )
    cli("validate", "out", "--human", "people.csv")
    assert "Agreement with people" in Path("out/report.html").read_text()
    cli(*RUN, "--out", "out")
    assert "Agreement with people" in Path("out/report.html").read_text()
    ball("assets/poor/A green ball.ply", GREEN)
    cli(*RUN, "--out", "out")
    assert "Agreement with people" not in Path("out/report.html").read_text()


def test_a_report_gives_its_validations_answer_and_a_link_that_works_wherever_it_is(cli, balls, new_page):
    cli(*RUN, "--out", "out")
    votes = "prompt,winner,loser\nA green ball,good,poor\nA red ball,good,poor\n"
    cli("validate", "out", "--human", write("my votes.csv", votes))
    cli(*RUN, "--out", "out")
    cli("report", "out", "out/validation-my votes", "--out", "joined")
    cli("report", "out", "--out", "one.html")
    assert "The full validation" not in Path("one.html").read_text()
    for folder in ("out", "joined"):
        page = new_page((Path(folder).rename(f"moved {folder}") / "report.html").absolute().as_uri())
        answer = page.locator("#people .verdict").inner_text()
        assert "comes first, with agreement on pairs 0.75" in answer
        page.get_by_role("link", name="The full validation").click()
        page.wait_for_url("**/validation*.html")
        assert page.locator(".verdict").inner_text() == answer


def test_a_tournament_has_elo_and_wins(cli, balls, new_page):
    write("votes.csv", "method_a,method_b,winner\n" + "good,poor,good\n" * 3 + "poor,good,poor\n")
    elo = cli("rank", "votes.csv", "--out", "ranked", "--json").json["ratings"]
    cli(*RUN, "--out", "out")
    assert cli("rank", "votes.csv", "--out", "out").status == 0
    for report in ("ranked/report.html", cli("report", "out", "--json").json["report"]):
        page = new_page(Path(report).absolute().as_uri())
        rating = next(iter(elo.values()))["good"]
        rating_text = f"{rating['elo']:.0f} [{rating['low']:.0f}, {rating['high']:.0f}]"
        first_row = page.locator(".wins tr").nth(1).locator("td").all_text_contents()
        assert first_row == ["1. good", rating_text, "4", "", "75%"]
        assert page.errors == []


def test_pictures_follow_the_run_and_outlive_a_pruned_cache(cli, balls):
    command = (*RUN, "--out", "out", "--pictures", "--metrics", "health", "--limit", "1")
    cli(*command)
    picture_names = {path.name for path in Path("out/attachments").iterdir()}
    assert picture_names
    users_file = write(f"out/attachments/{'0' * 32}.jpg", "mine")
    cli("cache", "prune", "--all", "--stage", "attachments")
    cli(*command, "--out", "again")
    assert {path.name for path in Path("again/attachments").iterdir()} == picture_names
    cli(*command, "--no-pictures")
    assert list(Path("out/attachments").iterdir()) == [users_file]


def test_diagnosis(cli, fakes):
    write("suite.txt", "A red ball\n")
    speck = trimesh.creation.icosphere(1, 0.1).apply_translation((0, 0, 1.15))
    triangle = trimesh.Trimesh([(-1, 0, -0.2), (1, 0, -0.2), (0, 0, 0.4)], [(0, 1, 2)])
    shapes = {
        "floaters": trimesh.creation.icosphere(1) + speck,
        "blank_view": triangle,
        "clipped_view": trimesh.creation.box(),
    }
    for flag, shape in shapes.items():
        shape.visual.vertex_colors = RED
        saved(f"assets/{flag}/A red ball.ply", shape)
    ball("assets/sound/A red ball.ply", RED)
    cli("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", *QUICK, "--protocol", "t3bench")
    flags = {sample["method"]: sample["metrics"]["quality"]["flags"] for sample in samples_of("out")}
    assert flags == {flag: [flag] for flag in shapes} | {"sound": []}


def test_one_lucky_view_is_flagged(fakes):
    options = {"scorer": fakes, "metrics": "quality", "fov": 60, "protocol": "t3bench", "batch_size": 162}
    for luck, flags in ((0.1, []), (0.5, ["lucky_view"])):
        fakes.score = lambda prompt, images, luck=luck: [luck] + [0.0] * (len(images) - 1)
        assert judge3d.score(ball("a.ply", RED), f"A ball {luck}", **options)["details"]["quality"]["flags"] == flags
