"""Simpler ways than the regional convolution to turn an asset's views into its quality, from the stored frames."""

import numpy as np
import pandas as pd

from judge3d.core.cameras import caption_cameras, smooth, view_graph
from judge3d.core.geometry import Floats

REFERENCE = "regional convolution"
_VARIANTS = ("one view", "mean of views", "best view", REFERENCE)
# A little above eye level. Every level begins with level 0's views, so its number is the same in all.
_ONE_VIEW = [position for _, position in view_graph(0).nodes(data="position")].index(caption_cameras(1)[0].position)


def view_variants(scores: pd.DataFrame, items: int) -> dict[str, Floats]:
    """Each variant by item, from one metric's observations. Empty unless they are a run's, with all frames."""
    variants = np.full((items, len(_VARIANTS)), np.nan)
    for item, metric, sign, (_, sample) in (
        scores.reindex(columns=["item", "metric", "sign", "stored"]).dropna().to_numpy()
    ):
        evidence = sample.metrics[metric].model_extra if metric in sample.metrics else {}
        if "frame_scores" in evidence:
            views = np.array(evidence["frame_scores"], float).max(axis=1)
            if np.isnan(views).any():  # an adaptive search, which leaves most views unseen
                continue
            smoothed = smooth(views, view_graph(evidence["level"]))
            variants[item] = sign * np.array([views[_ONE_VIEW], views.mean(), views.max(), smoothed.max()])
    return {} if np.isnan(variants).all() else dict(zip(_VARIANTS, variants.T, strict=True))
