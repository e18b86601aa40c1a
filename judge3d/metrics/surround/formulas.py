"""How the values of single views become an asset's scores, and how those become `overall`."""

import math

import numpy as np

from judge3d.core.geometry import Floats

QUALITY_EXPONENT = 0.3
_WORST_VIEWS_WEIGHT = 0.5
_USUAL_GAP = 0.6
"""Even a sound asset's views vary, so its worst quarter may lie this far below the mean, in log odds, at no cost."""


def with_worst_side(log_odds: Floats) -> float:
    """Return the mean of the views, less a penalty if the worst quarter is further below it than is usual."""
    mean = float(log_odds.mean())
    worst = float(np.sort(log_odds)[: math.ceil(len(log_odds) / 4)].mean())
    return mean - _WORST_VIEWS_WEIGHT * max(0.0, mean - worst - _USUAL_GAP)


def better_half(view_points: Floats) -> float:
    """Return the mean of the better half of the views. Many things cannot be recognised from behind or below."""
    return float(np.sort(view_points)[len(view_points) // 2 :].mean())


def overall_of(shape: float, appearance: float, match: float) -> float:
    """Return match, discounted for a poor shape or appearance. No two scores can make up for a very low third."""
    return float(match * (shape / 100 * appearance / 100) ** QUALITY_EXPONENT)
