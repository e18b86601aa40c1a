"""How the points of single views become an asset's scores, and how those become `overall`."""

import math

import numpy as np

from judge3d.core.geometry import Floats

_WORST_VIEWS_WEIGHT = 0.4
_SOFT_END = 15.0
MATCH_EXPONENT = 0.6
QUALITY_EXPONENT = 0.3


def with_worst_side(view_points: Floats) -> float:
    """Return the mean of the views, with more weight on the worst quarter, so that one bad side costs points."""
    worst = np.sort(view_points)[: math.ceil(len(view_points) / 4)]
    return float((1 - _WORST_VIEWS_WEIGHT) * view_points.mean() + _WORST_VIEWS_WEIGHT * worst.mean())


def best_half(view_points: Floats) -> float:
    """Return the mean of the better half of the views. Many things cannot be recognised from behind or below."""
    return float(np.sort(view_points)[len(view_points) // 2 :].mean())


def within_scale(raw: float) -> float:
    """Return points between 0 and 100. Those near an end are squeezed and not clipped, which keeps their order."""
    if raw < _SOFT_END:
        return _SOFT_END * math.exp(raw / _SOFT_END - 1)
    if raw > 100 - _SOFT_END:
        return 100 - within_scale(100 - raw)
    return raw


def overall_of(shape: float, appearance: float, match: float) -> float:
    """Return a product of the three scores, so that no two of them can make up for a very low third."""
    return float(100 * (match / 100) ** MATCH_EXPONENT * (shape / 100 * appearance / 100) ** QUALITY_EXPONENT)
