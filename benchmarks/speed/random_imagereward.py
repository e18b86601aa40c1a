"""The full-size ImageReward network with random weights, which take as long to run as the real ones."""

from pathlib import Path

import torch

from tests.models.reference.imagereward_inputs import recorded_shapes, weight


def save_checkpoint(folder: Path) -> Path:
    """Create a model folder that can be passed as --scorer, and return it."""
    weights = {name: torch.from_numpy(weight(name, shape)) for name, shape in recorded_shapes().items()}
    folder.mkdir()
    torch.save(weights, folder / "ImageReward.pt")
    return folder
