"""Simpler alternatives to the regional convolution, which turns the scores of an asset's views into its quality.

The alternatives are computed from the frame scores that a run stores, so nothing is rendered again.
"""

import numpy as np
import pandas as pd

from judge3d.core.cameras import caption_cameras, smooth, view_graph
from judge3d.core.geometry import Floats

REFERENCE_VARIANT = "regional convolution"
_VARIANTS = ("one view", "mean of views", "best view", REFERENCE_VARIANT)


def _single_view_index() -> int:
    """Return the index of the view that the "one view" variant uses, which is a little above eye level.

    Every level of the view graph begins with the views of level 0, so the index is the same at all levels.
    """
    positions = [position for _, position in view_graph(0).nodes(data="position")]
    return positions.index(caption_cameras(1)[0].position)


_SINGLE_VIEW = _single_view_index()


def view_variants(scores: pd.DataFrame, item_count: int) -> dict[str, Floats]:
    """Return each variant's scores, of shape (items,), from the rows of one metric.

    The result is empty unless the rows come from a run folder that holds a score for every frame.
    """
    variants = np.full((item_count, len(_VARIANTS)), np.nan)
    # Scores that come from a table have no `stored` sample.
    run_rows = scores.reindex(columns=["item", "metric", "sign", "stored"]).dropna()
    for item, metric, sign, (_run, record) in run_rows.to_numpy():
        if metric not in record.rows:
            continue
        evidence = record.rows[metric].evidence
        if "frame_scores" not in evidence:
            continue
        # The frame scores have shape (views, fields of view), and a view scores as its best frame.
        views = np.array(evidence["frame_scores"], float).max(axis=1)
        if np.isnan(views).any():  # An adaptive search leaves most views unscored.
            continue
        smoothed = smooth(views, view_graph(evidence["level"]))
        variants[item] = sign * np.array([views[_SINGLE_VIEW], views.mean(), views.max(), smoothed.max()])
    if np.isnan(variants).all():
        return {}
    return dict(zip(_VARIANTS, variants.T, strict=True))
