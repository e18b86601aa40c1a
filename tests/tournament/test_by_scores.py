"""`compare` without a judge, where the scores that each asset gets alone decide the games."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from builders import pillar, png, textured_square, write
from fakes import Fakes

import judge3d
from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.metrics.surround.heads import load_heads, probe_picture
from judge3d.tournament.deciding import ScoredAsset, decided

REDNESS = {"best": 250, "middling": 190, "worst": 130}
JUDGED = ["text-asset alignment", "3D plausibility", "texture details", "overall"]


class PrefersRed:
    """Passes for SigLIP. The redder the middle of a view is, the higher the heads put its appearance."""

    fingerprint = "1"

    def __init__(self):
        self.views = 0

    def embed_text(self, text):
        return load_heads().probes[1]

    def embed_images(self, images):
        return [self._vector(image) for image in images]

    def _vector(self, image):
        heads = load_heads()
        if image == probe_picture():
            return heads.probes[0]
        self.views += 1
        red, green, _ = image.getpixel((image.width // 2, image.height // 2))
        better = heads.object_appearance[:-1] + heads.scene_appearance[:-1]
        return heads.probes[0] + (red - green) / 2000 * better / np.linalg.norm(better)


@pytest.fixture
def model():
    return PrefersRed()


def games_in(folder):
    return [json.loads(line) for line in Path(folder, "games.jsonl").read_text().splitlines()]


def test_the_higher_score_wins_and_the_results_say_what_judged(model):
    write("suite.yaml", "protocol: t3bench\nprompts: [A red pillar, A red post]")
    for method, red in REDNESS.items():
        for prompt in ("A red pillar", "A red post"):
            pillar(f"assets/{method}/{prompt}.ply", (red, 100, 100))
    Path("assets/best/A red post.ply").unlink()
    Path("assets/worst/A red post.ply").unlink()
    textured_square("assets/worst/A red post/a.obj", (200, 0, 0)).with_name("texture.png").unlink()

    def compare(out, **options):
        return judge3d.compare("suite.yaml", "assets", out, head_model=model, up="z", **options)

    assert (compare("out", dry_run=True)["games"], model.views) == ({"to_ask": 3, "cached": 0, "forfeit": 1}, 0)
    result = compare("out")
    assert (result["games"], result["forfeits"], result["usage"]["requests"]) == (3, 1, 0)
    assert "texture.png" in result["unscored"][0]
    assert (list(result["ratings"]), result["unrated"]) == (JUDGED, {})
    assert result["not_judged"] == ["texture-geometry coherence", "geometry details"]
    assert result["wins"]["texture details"]["best"] == {
        "middling": {"wins": 1, "ties": 0, "losses": 1},
        "worst": {"wins": 1, "ties": 0, "losses": 0},
    }
    # The shapes are the same, and colour must not decide between them.
    assert result["wins"]["3D plausibility"]["best"]["worst"] == {"wins": 0, "ties": 1, "losses": 0}

    alone = judge3d.score("assets/best/A red pillar.ply", "A red pillar", metrics="overall", head_model=model, up="z")
    points = {result["decided_by"][criterion]: both[0] for criterion, both in games_in("out")[0]["scores"].items()}
    assert points == pytest.approx(alone["scores"], abs=0.01)

    paragraph = Path("out/paper/methods.txt").read_text()
    assert 'the score appearance decided "texture details"' in paragraph
    assert ("both orders" in paragraph, "lit or as clay" in paragraph) == (False, True)
    assert "No score can decide texture-geometry coherence or geometry details" in Path("out/report.html").read_text()
    # GPTEval3D's files know each criterion by its number among all six.
    assert judge3d.rank("out/comparisons.json", "ranked")["ratings"] == result["ratings"]
    for folder in ("out", "ranked"):
        assert list(json.loads(Path(folder, "scores.json").read_text())) == ["0", "1", "3", "5"]

    model.views = 0
    earlier = compare("earlier", method=["best", "worst"])["ratings"]["overall"]
    for frozen in ("earlier", "earlier/scores.json"):
        joined = compare("joined", frozen=frozen)
        assert (joined["ratings"]["overall"]["best"]["elo"], joined["games"]) == (earlier["best"]["elo"], 2)
    assert (compare("out", dry_run=True)["games"]["cached"], model.views) == (3, 0)


@pytest.mark.parametrize(("points", "share"), [(64.09, 0.5), (64.1, 1), (62.1, 0)])
def test_only_scores_that_are_less_than_a_point_apart_tie(points, share):
    first, second = ScoredAsset({"overall": points}, []), ScoredAsset({"overall": 63.1}, [])
    assert decided(("a", "b"), Prompt("A cat"), first, second, {"overall": "overall"})["shares"] == {"overall": [share]}


def test_pictures_as_prompts_are_matched_by_likeness(model):
    write("inputs/pillar.png", png((250, 20, 20), (230, 20, 20)))
    pillar("assets/red/pillar.ply", (250, 20, 20))
    pillar("assets/blue/pillar.ply", (20, 20, 250))
    result = judge3d.compare("inputs", "assets", "out", head_model=model, picture_model=Fakes(), up="z")
    assert result["decided_by"]["picture-asset alignment"] == "match"
    assert result["wins"]["picture-asset alignment"]["red"]["blue"] == {"wins": 1, "ties": 0, "losses": 0}
    assert "likeness to the input picture" in result["judged_by"]


def write_folder(criteria):
    write("t/config.json", json.dumps({"criteria": criteria}))
    write("t/prompts.json", json.dumps(["A red wall", "A red door"]))
    for method, red in REDNESS.items():
        for prompt, view in np.ndindex(2, 3):
            write(f"t/methods/{method}/{prompt}/0/rgb_{view}.png", png((red + prompt, 100, 100), (red, 100, 30)))
            write(f"t/methods/{method}/{prompt}/0/normal_{view}.png", png((380 - red, 0, 0)))


def test_a_gpteval3d_folder_is_scored_from_its_colour_renders(model):
    write_folder([["[0] Text-Geometry Alignment", ""], ["[1] Texture Details", ""], ["[2] 3D Plausibility", ""]])
    result = judge3d.compare(tournament="t", out="out", head_model=model)
    assert result["decided_by"] == {"[1] Texture Details": "appearance", "[2] 3D Plausibility": "shape"}
    assert list(result["ratings"]["[1] Texture Details"]) == list(REDNESS)
    assert (result["games"], model.views) == (6, 18)
    paragraph = Path("out/paper/methods.txt").read_text()
    assert ("shape is estimated from the colour views" in paragraph, "rendered" in paragraph) == (True, False)

    write_folder(["beauty"])
    with pytest.raises(RunError, match=r"no score can decide the criteria beauty.*--judge"):
        judge3d.compare(tournament="t", head_model=model)


def test_too_many_games_are_refused_before_any_asset_is_scored(model, monkeypatch):
    monkeypatch.setattr("judge3d.tournament.by_scores.MAX_GAMES", 5)
    write_folder(["overall"])
    with pytest.raises(RunError, match="6 games, and the limit is 5"):
        judge3d.compare(tournament="t", head_model=model)
    assert model.views == 0


@pytest.mark.models
def test_by_default_an_intact_mesh_beats_a_crumpled_one(cli):
    write("suite.txt", "A ring")
    ring = trimesh.creation.torus(1, 0.3)
    ring.visual.vertex_colors = (220, 170, 40)
    write("assets/intact/A ring.ply", ring.export(file_type="ply"))
    ring.vertices += np.random.default_rng(0).normal(0, 0.08, ring.vertices.shape)
    write("assets/crumpled/A ring.ply", ring.export(file_type="ply"))
    result = cli("compare", "--prompts", "suite.txt", "--assets", "assets", "--out", "out", "--up", "z")
    assert (result.status, "none: it needs --judge" in result.out) == (0, True)
    (game,) = games_in("out")
    assert game["methods"] == ["crumpled", "intact"]
    assert game["shares"]["3D plausibility"] == game["shares"]["overall"] == [0]
