"""The adaptive search: on fields with a known answer, and within whole runs."""

import numpy as np
import pytest
from builders import RED, painted_ball

import judge3d
from judge3d.core.cameras import DISTANCE, cameras, smooth, view_graph
from judge3d.core.settings import FOVS
from judge3d.stats import view_search as search

DIRECTIONS = np.array([camera.position for camera in cameras(2, 60.0)]) / DISTANCE
QUICK = {"metrics": "quality", "level": 1, "fov": "60,45,30", "up": "z", "workers": 1}


def field(seed):
    """Two hills of nearly one height, a best focal length, and noise. In points."""
    rng = np.random.default_rng(seed)
    tops = DIRECTIONS[rng.choice(162, 2)]
    hills = (np.exp(2 * (DIRECTIONS @ tops.T - 1)) * (20, 17)).max(axis=1)
    return 40 + hills[:, None] - 3 * np.abs(np.arange(5) - rng.integers(5)) + rng.normal(0, 1, (162, 5))


def searched(table, level=2, fovs=FOVS):
    return search.best_region(lambda frames: table.flat[frames], level, sorted(fovs), 1.0)


def test_a_fraction_of_the_frames_gives_the_score_and_an_honest_uncertainty():
    errors, deviations = [], []
    for table in map(field, range(8)):
        found = searched(table)
        assert len(set(found.frames)) == len(found.frames) < 200
        errors.append(found.value - smooth(table.max(axis=1), view_graph(2)).max())
        deviations.append(found.deviation)
    assert np.abs(errors).max() < 1
    assert 0.3 < np.sqrt(np.mean(np.square(errors)) / np.mean(np.square(deviations))) < 2.5


def test_a_search_repeats_and_follows_a_change_of_scale():
    first, second = searched(field(0)), searched(field(0))
    assert (first.frames.tolist(), first.value) == (second.frames.tolist(), second.value)
    scaled = search.best_region(lambda frames: field(0).flat[frames] / 20 - 3, 2, sorted(FOVS), 1 / 20)
    assert 20 * (scaled.value + 3) == pytest.approx(first.value, abs=1e-3)


def test_equal_frames_end_a_search_soon():
    found = searched(np.full((162, 5), -2.28))
    assert (len(found.frames), found.value) == (48, pytest.approx(-2.28))


def test_few_frames_are_all_scored():
    table = field(0)[:12, :2]
    found = searched(table, 0, (45, 60))
    assert (found.value, found.deviation) == (pytest.approx(smooth(table.max(axis=1), view_graph(0)).max()), 0)


def test_an_exhaustive_run_scores_only_the_rest_and_moves_no_search(fakes, cli):
    asset = painted_ball("a.ply", RED)
    adaptive = judge3d.score(asset, "A red ball", scorer=fakes, **QUICK)
    told, spent = adaptive["details"]["quality"]["search"], fakes.taken()["frames"]
    assert told["frames"] == spent < 126
    assert np.isfinite(np.array(adaptive["details"]["quality"]["frame_scores"], float)).sum() == spent

    exhaustive = judge3d.score(asset, "A red ball", scorer=fakes, search="exhaustive", **QUICK)
    assert fakes.taken()["frames"] == 126 - spent
    assert 0 < told["uncertainty"] <= 0.5
    assert adaptive["scores"]["quality"] == pytest.approx(exhaustive["scores"]["quality"], abs=0.75)
    assert "search:adaptive" in adaptive["signatures"]["quality"] != exhaustive["signatures"]["quality"]

    assert cli("cache", "prune", "--all", "--stage", "searches").status == 0
    assert (judge3d.score(asset, "A red ball", scorer=fakes, **QUICK), fakes.taken()) == (adaptive, {})


def test_the_order_of_the_focal_lengths_does_not_matter(fakes):
    asset = painted_ball("a.ply", RED)
    typed = ("60,45,30", "45,30,60")
    first, second = (
        judge3d.score(asset, "A red ball", scorer=fakes, **QUICK | {"fov": fov}, cache=fov) for fov in typed
    )
    assert (first["scores"], first["signatures"]) == (second["scores"], second["signatures"])
    assert [row[0] for row in first["details"]["quality"]["frame_scores"]] == [
        row[2] for row in second["details"]["quality"]["frame_scores"]
    ]


@pytest.mark.parametrize(("more", "all_scored"), [({}, True), ({"search": "adaptive"}, False)])
def test_t3bench_scores_every_frame_unless_asked(fakes, more, all_scored):
    judge3d.score(painted_ball("a.ply", RED), "A red ball", scorer=fakes, protocol="t3bench", **QUICK, **more)
    assert (fakes.taken()["frames"] == 126) == all_scored
