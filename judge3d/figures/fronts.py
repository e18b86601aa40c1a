"""Finding each method's front, in a run whose prompts are pictures."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from judge3d.results.records import SampleRecord

_MIN_AGREEMENT = 0.5
"""A method has a front if the mean of its unit vectors towards the pictures' cameras is this long, seen from above."""


def turns_towards_pictures(records: Iterable[SampleRecord]) -> dict[str, float]:
    """Return the quarter turn, in degrees, that brings the side that a method's pictures show to the front.

    A generator faces all its assets one way, so one turn serves a method, and no asset is shown at its own best. A
    method is left out if it needs no turn, or if its assets disagree.
    """
    sides = defaultdict(list)
    for record in records:
        for row in record.rows.values():
            if "pictured_side" in row.evidence:
                sides[record.sample.method].append(row.evidence["pictured_side"])
    turns: dict[str, float] = {}
    for method, vectors in sides.items():
        x, y, _ = np.mean(vectors, axis=0)
        quarters = round(math.atan2(-x, -y) / (math.pi / 2)) % 4
        if quarters and math.hypot(x, y) >= _MIN_AGREEMENT:
            turns[method] = 90 * quarters
    return turns
