"""The looks of the report's pictures, and the views that explain a score."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from builders import BLUE, GREEN, QUICK, RED, ball, painted_ball, png, samples_of, write
from PIL import Image

from judge3d.assets import AssetFile
from judge3d.core.cameras import surround_cameras
from judge3d.core.geometry import Finish, Material, Views, moved
from judge3d.core.protocols import PROTOCOLS
from judge3d.metrics.base import ScoredViews
from judge3d.metrics.quality import Quality
from judge3d.metrics.scored_views import points_of_views, worst_and_best_views
from judge3d.metrics.surround.views import surround_views
from judge3d.pipeline.pictures import TILE
from judge3d.pipeline.portraits import draw_portraits
from judge3d.render.renderer import DirectRenderer
from judge3d.shapes.heading import squared_up, turn_about_up
from judge3d.validation import pictures as validation_pictures

RUN = ("run", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", "--metrics", "quality", *QUICK)


@pytest.fixture
def renderer():
    renderer = DirectRenderer(PROTOCOLS["standard"])
    yield renderer
    renderer.release()


def centre_of(pictures, tile):
    row, column = divmod(tile, pictures["columns"])
    sheet = Image.open(Path("out/attachments", pictures["sheet"]))
    return sheet.getpixel((column * TILE + TILE // 2, row * TILE + TILE // 2))


def is_clay(colour):
    red, green, blue = colour
    return red > green > blue > 0.7 * red


def first_assets_page(new_page, folder):
    page = new_page(Path(folder, "report.html").absolute().as_uri())
    page.locator(".card").first.click()
    return page


def shown_tile(page):
    across, down = page.locator(".turntable .tile").evaluate(
        """tile => {
            const sizes = tile.style.backgroundSize.split(" ").map(size => parseFloat(size) / 100);
            const places = tile.style.backgroundPosition.split(" ").map(parseFloat);
            return places.map((place, axis) => Math.round(place / 100 * (sizes[axis] - 1)));
        }"""
    )
    return 8 * down + across


def test_the_page_switches_to_clay_and_below_and_keeps_what_the_scorer_saw(cli, fakes, new_page):
    write("suite.txt", "A red ball\n")
    painted_ball("assets/ours/A red ball.ply", BLUE, towards=(0, 0, -1))
    cli(*RUN)
    unlit = samples_of("out")[0]["pictures"]
    assert not any(is_clay(centre_of(unlit, tile)) for tile in unlit["tiles"]["captioned"] + unlit["tiles"]["extremes"])
    cli(*RUN, "--look", "clay")
    pictures = samples_of("out")[0]["pictures"]
    for name in ("captioned", "extremes"):
        assert all(is_clay(centre_of(pictures, tile)) for tile in pictures["tiles"][name])
    assert pictures["thumbnail"] == unlit["thumbnail"]

    page = first_assets_page(new_page, "out")
    title = page.locator(".turntable h3")
    page.locator("[type=range]").fill("3")
    assert (title.text_content(), shown_tile(page)) == ("Turntable, lit", pictures["tiles"]["turntable"][3])
    page.get_by_label("Clay").check()
    assert (title.text_content(), shown_tile(page)) == ("Turntable, clay", pictures["tiles"]["clay_turntable"][3])
    assert is_clay(centre_of(pictures, shown_tile(page)))
    page.get_by_label("From below").check()
    page.get_by_label("Clay").uncheck()
    red, _, blue = centre_of(pictures, shown_tile(page))
    assert (title.text_content(), blue > 2 * red) == ("From below, lit", True)
    assert page.errors == []


def test_an_older_runs_page_has_its_unlit_turntable(cli, new_page):
    shutil.copytree(Path(__file__).parents[1] / "e2e/first_release/pictured", "old")
    assert cli("report", "old").status == 0
    page = first_assets_page(new_page, "old")
    page.locator("[type=range]").fill("13")
    assert (page.locator(".turntable h3").text_content(), shown_tile(page)) == ("Turntable, unlit", 13)
    assert (page.locator(".choices").count(), page.errors) == (0, [])


def test_an_asset_whose_finish_is_lost_is_drawn_unlit_and_says_so(cli, fakes, new_page, monkeypatch):
    write("suite.txt", "A red ball\n")
    asset = AssetFile(ball("assets/ours/A red ball.ply", RED))
    mesh = asset.load()
    lost = replace(mesh, parts=[replace(mesh.parts[0], material=Material(finish=Finish(lost="a map is missing")))])
    monkeypatch.setattr(AssetFile, "load", lambda _: lost)
    cli(*RUN, "--look", "lit", "--workers", "1")
    page = first_assets_page(new_page, "out")
    assert page.locator(".turntable h3").text_content() == "Turntable, unlit"
    assert page.locator(".turntable .note").text_content() == "The asset is drawn unlit, because a map is missing."

    disagreement = Image.open(write("a.jpg", validation_pictures._render(asset, "standard")))
    assert disagreement.getpixel((288, 96))[1] < 8
    assert is_clay(disagreement.getpixel((288, 288)))


def test_scored_views_are_the_frames_that_the_metric_saw(renderer):
    shape = moved(AssetFile(painted_ball("a.ply", GREEN)).load(), up=turn_about_up(0.4) @ np.diag([1, 0.5, 1]))
    scored = {"shape": ScoredViews("clay", 13, 2), "match": ScoredViews("lit", 5, 9)}
    frames = draw_portraits(renderer, shape, scored).frames
    for metric, views in scored.items():
        with renderer.open(squared_up(shape), look=views.look, antialias=False) as scene:
            cameras = surround_cameras(scene.radius)
            assert frames[f"{metric}_views"] == list(scene.draw([cameras[views.worst], cameras[views.best]]))

    own = Views([Image.open(write("a.png", png(colour))).convert("RGBA") for colour in (RED, GREEN, BLUE)])
    frames = draw_portraits(renderer, own, {"match": ScoredViews("lit", 2, 1)}).frames
    assert [frame.getpixel((256, 256)) for frame in frames["match_views"]] == [BLUE, GREEN]
    assert "clay_turntable" not in frames
    many = Views([Image.new("RGBA", (8, 8), (level, 0, 0)) for level in range(40)])
    shown = draw_portraits(renderer, many, {"match": ScoredViews("lit", 15, 3)}).frames["match_views"]
    scored_pictures = surround_views("lit").draw(renderer, many, "lit").images
    assert [frame.getpixel((0, 0)) for frame in shown] == [scored_pictures[view].getpixel((0, 0)) for view in (15, 3)]


def test_the_page_gives_a_metrics_worst_and_best_view_with_their_points(cli, fakes, new_page, monkeypatch):
    evidence = {"by_view": [50.0] * 11 + [91.26, 12.5] + [50.0] * 3}
    monkeypatch.setattr(Quality, "extra_pictures", lambda *_: worst_and_best_views(evidence, "clay"))
    monkeypatch.setattr(Quality, "page_details", lambda *_: points_of_views("quality", evidence))
    write("suite.txt", "A red ball\n")
    ball("assets/ours/A red ball.ply", RED)
    cli(*RUN)
    pictures = samples_of("out")[0]["pictures"]
    assert pictures["scored_views"] == {"quality": [12, 11]}
    assert all(is_clay(centre_of(pictures, tile)) for tile in pictures["tiles"]["quality_views"])
    page = first_assets_page(new_page, "out")
    assert page.locator(".by-view figcaption").all_text_contents() == ["Worst: 12.5 points", "Best: 91.3 points"]
    assert page.errors == []
