"""The metrics images and lpips, which compare renders of an asset with renders of its reference."""

import sys
from pathlib import Path

import numpy as np
import pytest
from builders import saved

import judge3d
from judge3d.models.lpips import LpipsNetwork
from tests.metrics.eggs import RUN, egg

pytestmark = pytest.mark.usefixtures("study")


def test_renders_are_compared_from_the_references_cameras():
    def scores_of(shape):
        result = judge3d.score(saved("a.ply", shape), "A ball", reference="truth/a_red_ball.ply", metrics="images")
        return result["scores"]

    assert scores_of(egg(1)) == {"psnr": 100, "ssim": pytest.approx(1)}
    assert scores_of(egg(1).apply_scale(0.8))["psnr"] < 20  # If it were framed by itself, it would look the same.


def test_psnr_of_a_known_difference():
    predicted = saved("a.ply", egg(1, (210, 210, 210)))
    reference = saved("b.ply", egg(1, (200, 200, 200)))
    result = judge3d.score(predicted, "A ball", reference=reference, metrics="images", protocol="t3bench")
    covered_share = np.pi / 4 * (np.tan(np.arcsin(0.97 / 2.2)) / np.tan(np.pi / 6)) ** 2
    assert result["scores"]["psnr"] == pytest.approx(10 * np.log10(255**2 / (100 * covered_share)), abs=0.2)


def test_a_reference_without_colour_gives_no_psnr():
    colourless = saved("plain.stl", egg(1))
    result = judge3d.score("assets/near/A red ball.ply", "A ball", reference=colourless, metrics="images")
    assert result["scores"]["psnr"] is None
    assert "no colour" in result["details"]["psnr"]["reason"]


def test_lpips_is_the_mean_of_its_networks_values(monkeypatch):
    def rising_distances(network, predicted, reference):
        return [view / 11 for view in range(len(reference))]

    monkeypatch.setattr(LpipsNetwork, "prepare", lambda self: None)
    monkeypatch.setattr(LpipsNetwork, "distances", rising_distances)
    result = judge3d.score("assets/far/A red ball.ply", "A ball", reference="truth/a_red_ball.ply", metrics="lpips")
    assert result["scores"] == {"lpips": pytest.approx(0.5)}
    assert "lpips-alex" in result["signatures"]["lpips"]


def test_lpips_without_its_library_stops_the_run(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchmetrics.image.lpip", None)
    result = cli(*RUN, "--metrics", "lpips", "--references", "truth")
    assert result.status == 2
    assert ".[lpips]" in result.err
    assert not Path("out/scores.csv").exists()
