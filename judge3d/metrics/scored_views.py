"""What the report shows of a metric that gives points to each of an asset's `surround_cameras`, or to each picture.

Such a metric keeps those points in its evidence, under `by_view`, with None for a view that it left out.
"""

from typing import Any

import numpy as np

from judge3d.core.protocols import Look
from judge3d.core.records import Evidence
from judge3d.metrics.base import ExtraPictures, ScoredViews


def worst_and_best_views(evidence: Evidence, look: Look) -> ExtraPictures:
    """Return the result of `extra_pictures` for a metric that scored its views in this look."""
    points = evidence.get("by_view")
    if not points:
        return ExtraPictures()
    values = np.array(points, float)
    return ExtraPictures(scored_views=ScoredViews(look, int(np.nanargmin(values)), int(np.nanargmax(values))))


def points_of_views(metric_name: str, evidence: Evidence) -> dict[str, Any]:
    """Return the result of `page_details` for such a metric."""
    points = evidence.get("by_view")
    if not points:
        return {}
    return {f"{metric_name}_by_view": [None if value is None else round(value, 1) for value in points]}
