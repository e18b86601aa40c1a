"""Which looks a vision judge is shown, and that signatures and the cache keep them apart."""

from dataclasses import replace
from pathlib import Path

import pytest
from builders import BLUE, RED, ball, png, write
from fakes import completion, picture_in

import judge3d
from judge3d.assets import AssetFile
from judge3d.core.errors import RunError
from judge3d.core.geometry import Finish, Material
from judge3d.judging.criteria import load_criteria_rubric
from judge3d.judging.looks import looks_phrase

OWN_RUBRIC = """id: mine
version: 1
task: criteria
template: '{{ prompt }} {{ criteria }}'
criteria: {a: b, c: d, e: f, g: h, i: j}
answer: {type: scale, low: 1, high: 5}
"""


@pytest.fixture
def options(endpoint):
    return {"judge": "openai:m", "base_url": endpoint.url, "up": "z"}


def two_coloured_ball(path):
    """Return a ball that is not quite of one red, so that the unlit look does not shade it."""
    return ball(path, [(250, 0, 0)] + 41 * [RED])


def looks_in(picture, band_height, tile):
    """Name the look of each band of a picture of a red ball, from the middle of its first tile."""
    looks = []
    for top in range(0, len(picture), band_height):
        red, green, blue = picture[top + tile // 2, tile // 2]
        if blue > 230 > red:
            looks.append("normal")
        elif green > 100:
            looks.append("clay")
        else:
            looks.append("unlit" if green < 4 else "lit")
    return "+".join(looks)


@pytest.mark.parametrize(
    ("metric", "reply", "cases"),
    [
        (
            "criteria",
            "1 2 3 4 5",
            [
                (None, "lit+clay"),
                ("criteria-grades.v1", "unlit+normal"),
                ("mine.yaml", "unlit+normal"),
                ("clay.yaml", "clay"),
            ],
        ),
        ("vqa", "Yes", [(None, "lit"), ("vqa-shows.v1", "unlit")]),
    ],
)
def test_a_rubric_gets_its_own_looks(endpoint, options, metric, reply, cases):
    endpoint.respond = lambda body: completion(reply)
    write("mine.yaml", OWN_RUBRIC)
    write("clay.yaml", OWN_RUBRIC + "looks: [Clay]\n")
    for rubric, looks in cases:
        # Some of these rubrics ask in the same words, so only the picture keeps their cached answers apart.
        endpoint.requests.clear()
        result = judge3d.score(
            two_coloured_ball("a.ply"), "A ball", metrics=metric, **{f"{metric}_rubric": rubric}, **options
        )
        assert looks_in(picture_in(endpoint.requests[-1]), 512, 256) == looks
        assert f"x256,{looks}|" in result["signatures"][metric]
        assert (f"look={looks}/" in result["signatures"][metric]) == (looks != "unlit")


def test_the_t3bench_protocol_keeps_its_unlit_frames(endpoint, options):
    endpoint.respond = lambda body: completion("Yes")
    result = judge3d.score(ball("a.ply", RED), "A ball", metrics="vqa", protocol="t3bench", **options)
    assert looks_in(picture_in(endpoint.requests[-1]), 512, 256) == "unlit"
    assert "vqa-shows/1@" in result["signatures"]["vqa"]


def test_ratings_from_other_pictures_are_not_reused_unnoticed(endpoint, options):
    endpoint.respond = lambda body: completion("1 1 1 1 1 1")
    write("suite.txt", "A ball\n")
    for method in "ab":
        two_coloured_ball(f"assets/{method}/A ball.ply")
    ball("assets/c/A ball.ply", RED)
    before = judge3d.compare(
        "suite.txt", "assets", "before", method=["a", "b"], views=1, rubric="compare-reasoned.v1", **options
    )
    assert looks_in(picture_in(endpoint.requests[-1]), 512, 512) == "unlit+normal"
    after = judge3d.compare("suite.txt", "assets", "after", views=1, frozen=before["out"], **options)
    assert looks_in(picture_in(endpoint.requests[-1]), 512, 512) == "lit+clay+normal"
    assert "look=lit+clay+normal/" in after["signature"]
    assert "another judge, rubric or kind of picture" in after["notes"][0]


def test_a_lost_finish_or_a_lack_of_geometry_is_never_graded(endpoint, options, monkeypatch):
    endpoint.respond = lambda body: completion("Yes")
    write("views/0.png", png(RED))
    write("views/1.png", png(BLUE))
    scores = judge3d.score("views", "A ball", metrics="vqa,criteria", criteria_rubric="criteria-yes-no", **options)[
        "scores"
    ]
    assert (scores["vqa"], scores["criteria"]) == (100, None)

    mesh = AssetFile(ball("a.ply", RED)).load()
    lost = replace(mesh, parts=[replace(mesh.parts[0], material=Material(finish=Finish(lost="a map is missing")))])
    monkeypatch.setattr(AssetFile, "load", lambda _: lost)
    assert judge3d.score(Path("a.ply"), "A ball", metrics="vqa", **options)["scores"] == {"vqa": None}


@pytest.mark.parametrize(
    ("looks", "message"),
    [("[lit, cley]", "Did you mean 'clay'"), ("[]", "at least one"), ("[lit, lit]", "twice"), ("lit", "a list")],
)
def test_a_rubrics_looks_are_checked(looks, message):
    with pytest.raises(RunError, match=f"line 7: .*{message}"):
        load_criteria_rubric(str(write("mine.yaml", f"{OWN_RUBRIC}looks: {looks}\n")), "criteria")


def test_the_methods_paragraph_has_words_for_new_and_stored_layouts():
    assert looks_phrase("4x256,lit+clay+normal") == "lit by a fixed studio, as lit clay and as normal maps"
    assert looks_phrase("6x256,rgb+normal") == "unlit and as normal maps"
