"""Plain balls and eggs. They have no fault to find, so the heads must be taught that they are not good assets."""

from pathlib import Path

import numpy as np
from trimesh import creation

from benchmarks.shared_assets import RealAsset
from training.sources import Draw

NAME = "plain ball"
POINTS = (25, 30)
"""These are a plain ball's points for shape and for appearance."""


def plain_ball_draws(folder: Path, count: int = 48) -> list[Draw]:
    """Write coarse and fine balls of one colour into the folder, and return a draw for each."""
    random = np.random.default_rng(0)
    draws = []
    for index in range(count):
        if index % 3:
            ball = creation.icosphere(int(random.integers(1, 6)))
        else:
            ball = creation.uv_sphere(count=[int(random.choice([8, 16, 32, 64]))] * 2)
        if random.random() < 0.4:
            ball.apply_scale(random.uniform(0.6, 1, 3))
        ball.visual.vertex_colors = random.choice([0, 40, 130, 220, 255], 3).astype(np.uint8)
        path = folder / f"ball{index}.ply"
        ball.export(path)
        draws.append(Draw(NAME, RealAsset(path, "a ball", "+z"), index, intact_only=True))
    return draws
