"""The port of ImageReward, against the `image-reward` package and against the published scores."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from builders import write
from PIL import Image

from judge3d.core.errors import ModelUnavailable, RunError
from judge3d.core.settings import Settings
from judge3d.pipeline.toolkit import Toolkit
from tests.models.reference.imagereward_inputs import CASES, RECORDING, image, recorded_shapes, weight

pytestmark = pytest.mark.models
REFERENCE = Path(__file__).parent / "reference"


def cpu_scorer(name):
    return Toolkit(Settings(scorer=str(name), device="cpu", dtype="float32")).scorer


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    yield tmp_path / "model"
    shutil.rmtree(tmp_path / "model")  # It holds 1.8 GB, which pytest would keep.


def test_scores_equal_those_recorded_from_the_package(folder):
    recorded_scores = json.loads(RECORDING.read_text())["scores"]
    weights = {name: torch.from_numpy(weight(name, shape)) for name, shape in recorded_shapes().items()}
    torch.save(weights, folder / "ImageReward.pt")
    del weights  # The scorer loads a second copy.
    port = cpu_scorer(folder)
    scores = [port.score(prompt, [image(*size)])[0] for prompt, size in CASES]
    assert scores == pytest.approx(recorded_scores, abs=1e-4)
    first_prompt, first_size = CASES[0]
    _, second_size = CASES[1]
    batch = port.score(first_prompt, [image(*second_size), image(*first_size)])
    assert batch[1] == pytest.approx(recorded_scores[0], abs=1e-4)
    assert batch[0] != pytest.approx(batch[1], abs=1e-3)
    assert [port.prompt_flags(prompt) for prompt, _ in CASES] == [(), (), ("prompt_cut",)]
    assert port.scale == (20, 50)


def test_scores_equal_the_packages_on_a_checkpoint_that_it_saved(folder):
    python = os.environ.get("JUDGE3D_REFERENCE_PYTHON")
    if not python:
        pytest.skip("needs the image-reward environment: run `make parity`")
    subprocess.run([python, REFERENCE / "save_imagereward.py", folder], check=True)
    expected = json.loads((folder / "scores.json").read_text())["scores"]
    port = cpu_scorer(folder)
    scores = [port.score(prompt, [image(*size)])[0] for prompt, size in CASES]
    print(f"largest difference {max(abs(a - b) for a, b in zip(scores, expected, strict=True)):.1e}")
    assert scores == pytest.approx(expected, abs=1e-4)


def test_the_published_scores(data):
    port = cpu_scorer(os.environ.get("JUDGE3D_IMAGEREWARD", "imagereward"))
    try:
        port._checkpoint.file("ImageReward.pt")
    except ModelUnavailable:
        pytest.skip("ImageReward's weights cannot be downloaded; JUDGE3D_IMAGEREWARD may name a folder that has them")
    images = [Image.open(data / f"imagereward/{number}.webp") for number in range(1, 5)]
    scores = port.score("a painting of an ocean with clouds and birds, day time, low depth field effect", images)
    assert scores == pytest.approx([0.58116, 0.27453, -1.41318, -2.02957], abs=5e-3)


def test_an_incomplete_checkpoint_is_refused(folder):
    torch.save({"mlp.layers.7.bias": torch.zeros(1)}, folder / "ImageReward.pt")
    with pytest.raises(RunError, match="--scorer siglip"):
        cpu_scorer(folder).prepare()
    write(folder / "ImageReward.pt", "junk")
    with pytest.raises(RunError, match="--scorer siglip"):
        cpu_scorer(folder).prepare()
