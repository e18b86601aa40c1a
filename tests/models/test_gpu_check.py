"""`make gpu-check`, with the CPU in another precision in place of a GPU."""

import re

import pytest
import torch

from benchmarks.speed import gpu_check
from judge3d.core.cameras import cameras


def sample(score, caption=None):
    outcome = {"status": "unscored" if score is None else "ok", "score": score, "caption": caption}
    return {"metrics": {"alignment": outcome}}


@pytest.mark.parametrize(
    ("checked", "agrees"),
    [
        ([sample(52.9, "a duck"), sample(60, "a hat")], True),
        ([sample(50, "a duck"), sample(56.9, "a hat")], False),
        ([sample(50, "a duck"), sample(None)], False),
        ([sample(50, "a duck"), sample(10, "a cap")], True),
        ([sample(50, "a goose"), sample(60, "a cap")], False),
    ],
)
def test_a_gap_an_unscored_asset_or_too_many_other_captions_fail(checked, agrees, capsys):
    assert gpu_check.compare([sample(50, "a duck"), sample(60, "a hat")], checked) == agrees
    assert ("FAILED" in capsys.readouterr().out) != agrees


def test_without_a_gpu_it_says_so_and_fails(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert gpu_check.main([]) == 2
    assert "there is no GPU to check" in capsys.readouterr().err


@pytest.mark.models
def test_two_precisions_of_the_real_scorer_differ_a_little(monkeypatch, capsys):
    monkeypatch.setattr(gpu_check, "SECONDS", 0)
    monkeypatch.setattr(gpu_check, "cameras", lambda level, fov: cameras(0, fov)[:2])
    status = gpu_check.main(["--device=cpu", "--dtype=int8", "--metrics=match", "--prompts=1"])
    printed = capsys.readouterr().out
    assert status == 0
    assert 0 < float(re.search(r"match +3 of 3 +([\d.]+)", printed)[1]) <= gpu_check.TOLERANCES["match"]
    assert len(re.findall(r": [\d.]+ frames a second", printed)) == 3
