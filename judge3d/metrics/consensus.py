"""The mean of three different opinions of how well an asset matches its prompt."""

from collections.abc import Sequence
from statistics import fmean

from judge3d.core.contracts import Metric
from judge3d.core.records import Outcome
from judge3d.core.settings import CONSENSUS_INPUTS

VERSION = 1


class Consensus:
    """Each input is on its own fixed scale, held within 0 to 100, so that no other asset can move an asset's value."""

    name = "consensus"
    inputs: tuple[str, ...] = CONSENSUS_INPUTS

    def __init__(self, metrics: Sequence[Metric]) -> None:
        signatures = {metric.name: metric.signature for metric in metrics}
        self.signature = "|".join([f"{self.name}:{VERSION}", *(signatures[name] for name in self.inputs)])

    def combine(self, outcomes: Sequence[Outcome]) -> Outcome:
        flags = tuple(dict.fromkeys(flag for outcome in outcomes for flag in outcome.flags))
        scores = [outcome.score for outcome in outcomes if outcome.score is not None]
        if len(scores) < len(outcomes):  # a mean of two would be another metric
            return Outcome(None, next(outcome.reason for outcome in outcomes if outcome.score is None), flags)
        return Outcome(consensus_of(scores), flags=flags)


def consensus_of(scores: Sequence[float]) -> float:
    return fmean(min(100.0, max(0.0, score)) for score in scores)
