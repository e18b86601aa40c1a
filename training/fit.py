"""Fit the heads on what `training.collect` saved, print their cross-validated figures, and write them into the package.

Run from the repository root: python -m training.fit FOLDER

The folds keep apart all assets of one kind, and all pictures for one prompt.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from judge3d.core.protocols import LOOKS_VERSION
from judge3d.metrics.surround.heads import FORMAT, PATH, PROBE_TEXT, Heads, linear
from judge3d.shapes.damage import NEVER_FITTED
from training import heads as fitting
from training.figures import print_figures
from training.labels import FOLDS, Collected, read_collected

VERSION = 1
"""Increase this whenever the heads are fitted again."""
ARTISTS_SCORE = 0.88
WRECKS_SCORE = 0.17
_WRECKED = 0.8
"""A frame is of a wreck if its damage should cost at least this share of its points."""


def fit_heads(selection: fitting.Selection) -> Heads:
    recognition = fitting.fit_recognition(selection)
    return Heads(
        label="",
        shape=fitting.fit_shape(selection),
        shape_from_colour=fitting.fit_shape_from_colour(selection),
        object_appearance=fitting.fit_appearance(selection, weight_of_pictures=1),
        scene_appearance=fitting.fit_appearance(selection, weight_of_pictures=400),
        is_scene=fitting.fit_is_scene(selection),
        recognition=recognition,
        object_faithfulness=fitting.fit_object_faithfulness(selection, recognition),
        scene_faithfulness=fitting.fit_scene_faithfulness(selection, recognition),
        probes=np.array([selection.data.probe, selection.data.texts[PROBE_TEXT]]),
    )


def anchors(data: Collected, folds: list[Heads], name: str, look: str, losses: pd.Series) -> tuple[float, float]:
    """Return the slope and the offset that give the median artist's model and the median wreck their scores.

    Each frame is scored by the heads that were not fitted on it, since new assets will be too.
    """
    frames = data.frames
    points = np.choose(frames.fold, [linear(getattr(heads, name), data.frame_vectors) for heads in folds])
    is_anchor = frames.is_artists & ~frames.is_restyled & (frames.look == look)
    artists = np.median(points[is_anchor & ~frames.is_damaged])
    wrecks = np.median(points[is_anchor & (losses >= _WRECKED)])
    slope = (logit(ARTISTS_SCORE) - logit(WRECKS_SCORE)) / (artists - wrecks)
    return slope, logit(ARTISTS_SCORE) - slope * artists


def anchored(heads: Heads, scales: dict[str, tuple[float, float]]) -> Heads:
    changes = {}
    for name, (slope, offset) in scales.items():
        head = slope * getattr(heads, name)
        head[-1] += offset
        changes[name] = head
    return replace(heads, **changes)


def write(heads: Heads, data: Collected) -> None:
    arrays = {name: values.astype("f4") for name, values in vars(heads).items() if name != "label"}
    np.savez(PATH, format=FORMAT, version=VERSION, **arrays)
    frames = data.frames
    record = {
        "format": FORMAT,
        "version": VERSION,
        "model": "google/siglip-base-patch16-224",
        "looks_version": LOOKS_VERSION,
        "frames": len(frames),
        "agiqa_pictures": len(data.pictures),
        "damage": sorted(set(frames.damage) - {""}),
        "damage_never_fitted": NEVER_FITTED,
        "assets": sorted(set(frames.asset)),
    }
    PATH.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n")


def main() -> None:
    data = read_collected(Path(sys.argv[1]))
    frames, pictures = data.frames, data.pictures
    folds = [fit_heads(fitting.Selection(data, frames.fold != fold, pictures.fold != fold)) for fold in range(FOLDS)]
    scales = {
        "shape": anchors(data, folds, "shape", "clay", frames.form_loss),
        "shape_from_colour": anchors(data, folds, "shape_from_colour", "lit", frames.form_loss),
        "object_appearance": anchors(data, folds, "object_appearance", "lit", frames.loss),
    }
    scales["scene_appearance"] = scales["object_appearance"]
    print_figures(data, [anchored(heads, scales) for heads in folds])
    everything = fitting.Selection(data, frames.fold >= 0, pictures.fold >= 0)
    write(anchored(fit_heads(everything), scales), data)


if __name__ == "__main__":
    main()
