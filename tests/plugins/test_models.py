"""Models that users bring as functions and objects."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from builders import BLUE, GREEN, RED, ball, painted_ball, results, write

import judge3d
from judge3d.plugins import Unscorable

QUICK = {"level": 0, "fov": 60, "up": "z", "caption_views": 2}


def score_with(**options):
    return judge3d.score(ball("a.ply", RED), "A red ball", **{"metrics": "quality", **QUICK, **options})


def cached_stages():
    return {path.parent.parent.name for path in Path("cache").rglob("*.json")} - {"assets", "stamps"}


@pytest.fixture
def two_methods():
    write("suite.txt", "A red ball")
    ball("assets/red/A red ball.ply", RED)
    ball("assets/green/A red ball.ply", GREEN)


def test_a_function_is_a_scorer_that_is_never_cached():
    for value in (0.25, 0.75):
        result = score_with(scorer=lambda prompt, images, value=value: [value] * len(images))
        assert result["scores"]["quality"] == pytest.approx(value)
    assert "|scorer:model=<lambda>,fingerprint=none,cache=never|scale:1x+0|" in result["signatures"]["quality"]
    assert cached_stages() == set()


def test_a_fingerprint_turns_the_cache_on_and_a_new_one_is_heeded_at_once(fakes):
    evaluator = judge3d.Evaluator(metrics="quality", scorer=fakes, **QUICK)
    frames = []
    for step in (1, 1, 2):
        fakes.fingerprint = {"checkpoint": "reward", "step": step}
        result = evaluator.score(ball("a.ply", RED), "A red ball")
        frames.append(fakes.taken().get("frames", 0))
    assert frames == [12, 0, 12]
    assert (
        "scorer:model=Fakes,fingerprint=checkpoint=reward;step=2,slope=100|scale:100x+10"
        in result["signatures"]["quality"]
    )


def test_a_scorer_without_a_scale_sees_every_frame():
    frames = []

    def faint(prompt, images):
        frames.extend(images)
        return [np.asarray(image)[..., 0].mean() / 1e4 for image in images]

    options = QUICK | {"metrics": "quality", "scorer": faint, "level": 1, "fov": "60,45"}
    result = judge3d.score(painted_ball("a.ply", RED), "A red ball", **options)
    assert (len(frames), "search" in result["signatures"]["quality"]) == (84, False)


def test_a_torch_module_is_a_scorer_without_dropout_and_stays_in_training(caplog):
    import torch

    class Reward(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = torch.nn.Parameter(torch.tensor(3.0))
            self.dropout = torch.nn.Dropout(0.9)

        def forward(self, prompt, images):
            return self.scale * self.dropout(torch.ones(len(images), 1))

    reward = Reward()
    assert score_with(scorer=reward)["scores"]["quality"] == pytest.approx(3)
    assert reward.dropout.training
    assert "is not a pair (slope, offset)" in caplog.text


def test_signed_scores_are_ranked_by_their_mean_and_a_missing_asset_gains_nothing(fakes):
    rewards = {"steady": [-0.2, -0.2, -0.2], "lucky": [0.3, -2, -2], "lazy": [-0.1]}
    write("suite.txt", "A\nB\nC")
    for (method, values), colour in zip(rewards.items(), (RED, GREEN, BLUE), strict=True):
        for prompt in "ABC"[: len(values)]:
            ball(f"assets/{method}/{prompt}.ply", colour)

    def signed(prompt, images):
        method = list(rewards)[np.argmax(images[0].getpixel((256, 256)))]
        return [rewards[method]["ABC".index(prompt)]] * len(images)

    options = QUICK | fakes.in_every_role | {"scorer": signed, "pictures": False}
    summary = judge3d.evaluate("suite.txt", "assets", **options)
    quality = {method: result for (method, _), result in results(summary, "quality").items()}
    assert {method: result["rank"] for method, result in quality.items()} == {"steady": 1, "lucky": 2, "lazy": 3}
    assert (quality["lazy"]["mean"], quality["lazy"]["left_out"]) == (pytest.approx(-0.1), 2)
    assert results(summary, "average") == {}
    assert "**-0.200**" in Path(summary["out"], "paper/leaderboard.md").read_text()
    with pytest.raises(judge3d.RunError, match="must state its `scale`"):
        judge3d.evaluate("suite.txt", "assets", **options, metrics="consensus")


def test_a_scale_that_gives_negative_points_is_flagged(fakes):
    fakes.scale = (1, -5)
    assert score_with(scorer=fakes)["details"]["quality"]["flags"] == ["below_zero"]


def test_a_scale_that_is_set_in_prepare_is_refused(fakes):
    fakes.prepare = lambda device: setattr(fakes, "scale", (100, 50))
    with pytest.raises(judge3d.RunError, match="sets its fingerprint or its scale in `prepare`"):
        score_with(scorer=fakes)


def test_what_a_model_prints_stays_out_of_the_json(cli, fakes):
    fakes.prepare = lambda device: print("loading weights")
    result = cli("score", ball("a.ply", RED), "A ball", "--metrics", "quality", "--level", 0, "--up", "z", "--json")
    assert (list(result.json["scores"]), "loading weights" in result.err) == (["quality"], True)


def test_a_wrapper_does_not_inherit_the_cache_of_the_function_that_it_wraps():
    def reward(prompt, images):
        return [2.0] * len(images)

    reward.fingerprint = "v1"

    @functools.wraps(reward)
    def halved(prompt, images):
        return [value / 2 for value in reward(prompt, images)]

    assert [score_with(scorer=scorer)["scores"]["quality"] for scorer in (reward, halved)] == pytest.approx([2, 1])


def test_tiny_scores_keep_their_digits():
    assert score_with(scorer=lambda _, images: [3e-7] * len(images))["scores"]["quality"] == pytest.approx(
        3e-7, abs=1e-14
    )


def test_a_method_has_the_scale_and_the_fingerprint_of_its_object(fakes):
    fakes.scale = np.array([100, 10])
    as_method, as_object = score_with(scorer=fakes.score), score_with(scorer=fakes)
    assert as_method["scores"] == as_object["scores"]
    assert "scorer:model=Fakes.score,fingerprint=1" in as_method["signatures"]["quality"]


def test_a_search_is_not_reused_under_another_scale(fakes):
    options = QUICK | {"metrics": "quality", "scorer": fakes, "level": 1, "fov": "60,45"}
    path = painted_ball("a.ply", RED)
    fakes.scale = (1, 0)
    judge3d.score(path, "A red ball", **options)
    fakes.scale = (1000, 0)
    assert judge3d.score(path, "A red ball", **options) == judge3d.score(path, "A red ball", **options, cache="fresh")


def test_a_model_is_released_after_an_error(fakes):
    released = []
    fakes.score = fails
    fakes.release = lambda: released.append(True)
    with pytest.raises(judge3d.RunError):
        score_with(scorer=fakes)
    assert released == [True]


def test_functions_are_a_captioner_and_a_judge():
    def judge(question, image):
        return "yes" if "yes or no" in question.lower() else "a crimson ball"

    result = score_with(metrics="alignment", captioner=lambda images: ["a ball"] * len(images), judge=judge)
    assert (result["scores"], result["details"]["alignment"]["caption"]) == ({"alignment": 100}, "a crimson ball")
    assert result["signatures"]["alignment"].count("cache=never") == 2
    assert cached_stages() == set()


def test_a_function_judges_a_tournament(two_methods):
    def prefers_red(question, image):
        left, right = np.hsplit(np.asarray(image, float)[: image.height // 2, :, 0], 2)
        return "left" if left.mean() > right.mean() else "right"

    ratings = judge3d.compare("suite.txt", "assets", judge=prefers_red, views=1, up="z")["ratings"]
    assert all(by_method["red"]["elo"] > by_method["green"]["elo"] for by_method in ratings.values())
    assert cached_stages() == set()


def fails(prompt, images):
    raise KeyError("weights")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": fails}, r"the scorer fails failed \(KeyError: 'weights'\)"),
        ({"scorer": lambda prompt, images: 0.5}, "one score for each image. It was given 12"),
        ({"scorer": lambda prompt, images: np.ones((1, 12, 2))}, "one score for each image"),
        ({"scorer": lambda prompt, images: ["good"] * 12}, "could not convert"),
        ({"scorer": lambda images: []}, "takes 1 positional argument"),
        ({"scorer": object()}, r"needs the method score\(prompt, images\)"),
        ({"scorer": 3}, "expected the name of a model"),
        ({"metrics": "clip", "embedder": fails}, "needs the method embed_text"),
        ({"metrics": "alignment", "captioner": lambda images: "a ball", "judge": fails}, "must return a list of texts"),
    ],
)
def test_a_broken_model_stops_the_run_by_name(options, message):
    with pytest.raises(judge3d.RunError, match=message):
        score_with(**options)


@pytest.mark.parametrize(("attribute", "value"), [("scale", (-1, 0)), ("fingerprint", {"weights": np.ones(3)})])
def test_an_unusable_scale_or_fingerprint_is_refused(fakes, attribute, value):
    setattr(fakes, attribute, value)
    with pytest.raises(judge3d.RunError, match=f"the {attribute} of the scorer Fakes must be"):
        score_with(scorer=fakes)


def declines(prompt, images):
    raise Unscorable("too dark")


@pytest.mark.parametrize(
    ("scorer", "reason"), [(declines, "too dark"), (lambda prompt, images: [None] * len(images), "NaN")]
)
def test_a_model_may_leave_a_sample_unscored(scorer, reason):
    details = score_with(scorer=scorer)["details"]["quality"]
    assert (details["score"], details["status"]) == (None, "unscored")
    assert reason in details["reason"]


def test_runs_without_a_fingerprint_are_neither_replaced_nor_pooled(two_methods):
    def run(value, **options):
        options |= QUICK | {"metrics": "quality", "pictures": False}
        return judge3d.evaluate("suite.txt", "assets", scorer=lambda _, images: [value] * len(images), **options)

    first, second = run(1.0), run(2.0)
    assert first["out"] != second["out"]
    assert json.loads(json.dumps(first)) == first
    assert results(judge3d.make_report(first["out"]), "quality")["red", "all"]["mean"] == pytest.approx(1)
    assert "which states no fingerprint" in Path(first["out"], "paper/methods.txt").read_text()
    with pytest.raises(judge3d.RunError, match="states no fingerprint"):
        judge3d.make_report([run(1.0, method="red")["out"], run(2.0, method="green")["out"]])
