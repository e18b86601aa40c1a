"""The metric diversity, which compares a method's samples with each other and with a set of references."""

import shutil

import numpy as np
import pytest
from builders import RED, ball, painted_ball, results

import judge3d
from judge3d.stats.manifolds import overlap
from tests.metrics.eggs import BALLS, RUN, statuses


def tinted(colour, tint):
    """Return a pure red, green or blue with its next channel raised to `tint`."""
    return np.maximum(colour, np.roll(colour, 1) // 255 * tint)


def test_overlap_on_a_line():
    scores = overlap(np.array([[0.4], [1.4], [9.0]]), np.array([[0.0], [1.0], [2.0], [-4.0]]), 1)
    assert {name: values.tolist() for name, values in scores.items()} == {
        "precision": [1, 1, 0],
        "density": [2, 2, 0],
        "recall": [1, 1, 1, 0],
        "coverage": [1, 1, 1, 0],
    }


def test_copies_lie_in_each_others_balls():
    assert all(values.min() >= 1 for values in overlap(np.ones((5, 2)), np.ones((5, 2))).values())


@pytest.mark.usefixtures("study")
def test_collapsing_samples_to_one_lowers_recall_coverage_and_spread(cli):
    shutil.rmtree("assets")
    shutil.rmtree("truth")
    for prompt, colour in BALLS.items():
        for seed in range(2):
            ball(f"truth/{prompt}/{seed}.ply", tinted(colour, 40 * seed))
            ball(f"assets/varied/{prompt}/{seed}.ply", tinted(colour, 40 * seed + 10))
            ball(f"assets/collapsed/{prompt}/{seed}.ply", RED)
    summary = cli(*RUN, "--metrics", "diversity", "--references", "truth").json
    for metric in ("recall", "coverage", "spread"):
        assert results(summary, metric)["collapsed", "all"]["mean"] < results(summary, metric)["varied", "all"]["mean"]
    assert results(summary, "precision")["collapsed", "all"]["mean"] == 1

    few = cli(*RUN, "--metrics", "diversity", "--references", "truth", "--limit", "1")
    assert set(statuses("coverage")) == {("unscored", False)}
    assert set(statuses("spread")) == {("ok", True)}
    assert "at least 4 samples" in few.err


@pytest.mark.usefixtures("study")
def test_references_stand_up_as_the_samples_do(fakes):
    # To this embedder, a view looks like a front view if it is red near the top.
    fakes.embed_text = lambda text: [1, 0, 0, 0] if "front" in text else [0, 0, 0, 1]
    fakes.embed_images = lambda images: [[*np.asarray(image)[150, 256], 0] for image in images]
    for seed in range(4):
        for folder in ("lying/ours", "lying/truth"):
            painted_ball(f"{folder}/A red ball/{seed}.ply", (255, 10 * seed, 0), towards=(0, 1, 0))
    options = {"metrics": "diversity", "references": "lying/truth", "pictures": False}
    summary = judge3d.evaluate("suite.txt", "lying", limit=1, **options, **fakes.in_every_role)
    up_axes = {orientation["method"]: orientation["up"] for orientation in summary["orientations"]}
    assert up_axes == {"ours": "+y", "the references": "+y"}
    assert {key: result["mean"] for key, result in results(summary, "coverage").items()} == {("ours", "all"): 1}
