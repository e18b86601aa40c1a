"""The collected vectors, and the points that each of them should get."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.shared_assets import agiqa_ratings
from judge3d.core.geometry import Floats
from training import plain_balls
from training.sources import GENERATED, stable_number

FOLDS = 5
_LABELLED = GENERATED | {plain_balls.NAME: plain_balls.POINTS}
_ARTISTS_POINTS = 88
_THROUGH_GRID_POINTS = 66
_USUAL_SEVERITY = 0.9
_SEVERITY = {
    "blob": 1.0,
    "melting": 0.85,
    "flattening": 0.8,
    "squashing": 0.8,
    "blank_back": 0.8,
    "blur": 0.8,
    "coarse_texture": 0.7,
    "doubling": 0.7,
    "floaters": 0.7,
    "sagging": 0.7,
    "second_face": 0.7,
    "dark_side": 0.6,
    "mirrored_half": 0.5,
}
"""At full strength, a kind of damage costs this share of the points. The shares are model-labelled from pictures."""
_PLAIN_CHANGE = 0.2
"""Damage counts in full once it changes this share of the subject's pixels."""


@dataclass(frozen=True)
class Collected:
    """What `training.collect` saved.

    Attributes:
        frames: A row for each drawn frame. `intact_row` is the row of the same view of the intact asset.
        pictures: A row for each of AGIQA's pictures, with its ratings.
        texts: The vector of each text.
        details: The vectors of frames and of prompts that they fulfil in whole or in part.
    """

    frames: pd.DataFrame
    frame_vectors: Floats
    pictures: pd.DataFrame
    picture_vectors: Floats
    texts: dict[str, Floats]
    probe: Floats
    details: dict[str, np.ndarray]

    def vectors_of(self, prompts) -> Floats:
        return np.array([self.texts[prompt] for prompt in prompts])


def read_collected(folder: Path) -> Collected:
    tables = []
    vectors = []
    row_count = 0
    for path in sorted(folder.glob("*-*.npz")):
        stored = dict(np.load(path))
        vectors.append(stored.pop("vectors"))
        table = pd.DataFrame({name: values.tolist() for name, values in stored.items()})
        # Each file starts with the intact asset as clay, and then in colour.
        tables.append(table.assign(intact_row=row_count + (table.look == "lit")))
        row_count += len(table)
    frames = _labelled(pd.concat(tables, ignore_index=True))
    pictures = agiqa_ratings()
    pictures["fold"] = [stable_number(prompt) % FOLDS for prompt in pictures.prompt]
    texts = np.load(folder / "texts.npz")
    return Collected(
        frames,
        np.concatenate(vectors).astype(float),
        pictures,
        np.load(folder / "agiqa.npy").astype(float),
        dict(zip(texts["texts"].tolist(), texts["vectors"].astype(float), strict=True)),
        np.load(folder / "probe.npy"),
        dict(np.load(folder / "details.npz")),
    )


def _labelled(frames: pd.DataFrame) -> pd.DataFrame:
    """Add the points for `shape` and `appearance`, and the fold, which all assets of one kind share."""
    frames["is_damaged"] = frames.damage != ""
    frames["is_restyled"] = frames["style"] != ""
    frames["is_artists"] = ~frames.asset.isin(_LABELLED) & ~frames.through_grid
    frames["fold"] = [stable_number(f"kind {prompt.split()[-1]}") % FOLDS for prompt in frames.prompt]

    strength = frames.strength.where(frames.damage != "blob", 1.0)
    visibility = np.sqrt((frames.change / _PLAIN_CHANGE).clip(upper=1))
    frames["loss"] = frames.damage.map(_SEVERITY).fillna(_USUAL_SEVERITY) * (0.3 + 0.7 * strength) * visibility
    frames["form_loss"] = frames.loss.where(frames.damage.isin(frames.damage[frames.look == "clay"]), 0)
    unlabelled = np.where(frames.through_grid, _THROUGH_GRID_POINTS, _ARTISTS_POINTS)
    for index, (score, loss) in enumerate([("shape", frames.form_loss), ("appearance", frames.loss)]):
        labelled = frames.asset.map({name: points[index] for name, points in _LABELLED.items()})
        frames[f"{score}_points"] = labelled.where(labelled.notna(), unlabelled) * (1 - loss)
    return frames
