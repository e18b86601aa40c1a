"""Putting any judge's yes-or-no answers on one scale, by its answers to examples whose truth is known.

Judges differ in how sure they sound. Where Flan-T5 gives "yes" 1% for a wrong caption and 97% for a right one, a small
chat model gives 50% and 60%. No fixed thresholds suit both, so each judge is measured on the rubric's anchors.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

# A judge that writes its answer gives 0 or 1, whose log-odds are infinite.
_MIN_PROBABILITY = 0.001
# A gap in log-odds that is smaller than this would magnify rounding errors into grades.
_MIN_GAP = 0.05


@dataclass(frozen=True)
class Anchors:
    """Examples that fix the ends of a question's scale. Each is a prompt or a word, and a caption."""

    covered: tuple[tuple[str, str], ...]
    not_covered: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Calibration:
    """A rubric's anchors for its two questions, and the curve that turns the weighted answers into a score.

    `curve` holds points that are joined by straight lines. Both coordinates run from 0 to 100.
    """

    prompts: Anchors
    words: Anchors | None
    curve: tuple[tuple[float, float], ...]

    def curved(self, share: float) -> float:
        """Return the curve's value at `share`. Both run from 0 to 1."""
        inputs, outputs = zip(*self.curve, strict=True)
        return round(float(np.interp(100 * share, inputs, outputs)) / 100, 9)


def is_rising_curve(points: Sequence[tuple[float, float]]) -> bool:
    """Return whether the points lead from (0, 0) to (100, 100), rising in both coordinates."""
    if not points or points[0] != (0, 0) or points[-1] != (100, 100):
        return False
    return all(left[0] < right[0] and left[1] < right[1] for left, right in pairwise(points))


@dataclass(frozen=True)
class JudgeRange:
    """One judge's median answers to the anchors that are not covered (`no`) and covered (`yes`), from 0 to 1.

    `sorts_anchors` says whether it rated every covered anchor above every other.
    """

    no: float
    yes: float
    sorts_anchors: bool

    @classmethod
    def of(cls, covered: Sequence[float], not_covered: Sequence[float]) -> "JudgeRange":
        """Return the range of a judge that gave these answers to the anchors."""
        no, yes = median(not_covered), median(covered)
        return cls(no, yes, min(covered) > max(not_covered) and _log_odds(yes) - _log_odds(no) >= _MIN_GAP)

    def placed(self, answer: float) -> float:
        """Return where an answer lies between the judge's `no` (0) and its `yes` (1), measured in log-odds.

        Log-odds keep a near miss apart from a wrong object, though both get a "yes" of only a few percent. If the
        judge's `yes` is no higher than its `no`, there is no range, and the answer is returned as it is.
        """
        gap = _log_odds(self.yes) - _log_odds(self.no)
        if gap < _MIN_GAP:
            return answer
        return min(max((_log_odds(answer) - _log_odds(self.no)) / gap, 0.0), 1.0)


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return math.log(bounded / (1 - bounded))
