"""T3Bench's headline number: the mean of quality and alignment.

It is not a metric that a user asks for, and is not in scores.csv. Summaries add it wherever a run has both inputs.
"""

from collections.abc import Mapping, Sequence

from judge3d.core.columns import Column

AVERAGED = ("quality", "alignment")
AVERAGE = Column(
    "average",
    "higher",
    title="the average of quality and alignment",
    decimals=1,
    headline=True,
    penalises_failures=True,
    ranking_priority=2,
)
SENTENCE = "The average is the mean of quality and alignment."


def can_average(columns_by_metric: Mapping[str, Sequence[Column]]) -> bool:
    """Return whether a run has both inputs in points. The quality from a scorer that states no scale is not."""
    return all(name in columns_by_metric and columns_by_metric[name][0].penalises_failures for name in AVERAGED)


def average_of(scores: Sequence[float | None]) -> float | None:
    """Return the mean of a sample's scores, or None if it lacks one."""
    present = [score for score in scores if score is not None]
    return sum(present) / len(present) if len(present) == len(scores) else None
