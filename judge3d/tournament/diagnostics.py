"""Whether a judge's answers depend on the assets, or only on which side they are on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binom

from judge3d.stats.significance import ALPHA
from judge3d.tournament.referee import Result


def diagnose(results: Sequence[Result], criterion: str) -> dict[str, Any]:
    """`consistency` is the share of games in which both orders name one winner, of those in which both name any.

    `chance` is what a judge with the same liking for one side would reach by guessing.
    """
    played = [result for result in results if criterion in result.leans]
    leans = np.array([result.leans[criterion] for result in played]).reshape(-1, 2)
    sides = np.sign(leans - 0.5)
    left = float((sides > 0).sum() / np.abs(sides).sum()) if sides.any() else None
    if any(result.has_probabilities for result in played):  # its votes are taken against its usual lean, so this is too
        sides = np.sign(leans - np.median(leans))
    decided = sides[sides.all(axis=1)]
    agreed, share = int((decided[:, 0] != decided[:, 1]).sum()), float((decided > 0).mean()) if len(decided) else 0
    chance = 2 * share * (1 - share)
    return {
        "games": len(played),
        "left_share": left,
        "position_bias": None if left is None else 2 * left - 1,
        "consistency": agreed / len(decided) if len(decided) else None,
        "chance": chance if len(decided) else None,
        "beats_chance": bool(agreed and binom.sf(agreed - 1, len(decided), chance) < ALPHA),
    }
