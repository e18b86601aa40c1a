"""The full-size ImageReward network with random weights, which cost the same time as the real ones."""

import json
import sys
from pathlib import Path

import torch

REFERENCE = Path(__file__).resolve().parents[2] / "tests/models/reference"
sys.path.insert(0, str(REFERENCE))

from imagereward_inputs import weight  # noqa: E402


def save_checkpoint(folder):
    layout = json.loads((REFERENCE / "imagereward_recorded.json").read_text())["weights"]
    shapes = {name.format(layer): shape for name, (layers, shape) in layout.items() for layer in range(layers)}
    weights = {name: torch.from_numpy(weight(name, shape)) for name, shape in shapes.items()}
    folder.mkdir()
    torch.save(weights, folder / "ImageReward.pt")
    return folder
