"""Checks of whether a judge's answers depend on the assets, or only on which side they are shown."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from scipy.stats import binom

from judge3d.stats.significance import ALPHA
from judge3d.tournament.referee import Result


class JudgeCheck(TypedDict):
    """The judge's position bias and consistency on one criterion.

    - `games` is the number of games that were judged on the criterion.
    - `left_share` is the share of answers for the left side, of those that name a side.
    - `position_bias` is the same figure on a scale from -1 (always right) to 1 (always left).
    - `consistency` is the share of games in which both orders name the same winner, of those in which both name one.
    - `chance` is the consistency that a judge with the same preference for one side would reach by guessing.
    - `beats_chance` says whether the consistency is significantly higher than that.

    A figure is None if there are no answers to compute it from.
    """

    games: int
    left_share: float | None
    position_bias: float | None
    consistency: float | None
    chance: float | None
    beats_chance: bool


def diagnose(results: Sequence[Result], criterion: str) -> JudgeCheck:
    """Return the judge's position bias and consistency on one criterion."""
    played = [result for result in results if criterion in result.leans]
    leans = np.array([result.leans[criterion] for result in played]).reshape(-1, 2)  # (games, 2 orders)
    sides = np.sign(leans - 0.5)  # 1 is left, -1 is right and 0 is a tie.

    left_share = position_bias = None
    if sides.any():
        left_share = float((sides > 0).sum() / np.abs(sides).sum())
        position_bias = 2 * left_share - 1

    if any(result.has_probabilities for result in played):
        # Votes from probabilities discount the judge's usual lean, so the consistency must discount it too.
        sides = np.sign(leans - np.median(leans))
    decided = sides[sides.all(axis=1)]

    consistency = chance = None
    beats_chance = False
    if len(decided) > 0:
        # The assets swap places between the orders, so the same winner is on opposite sides.
        consistent_games = int((decided[:, 0] != decided[:, 1]).sum())
        consistency = consistent_games / len(decided)
        decided_left_share = float((decided > 0).mean())
        chance = 2 * decided_left_share * (1 - decided_left_share)
        if consistent_games > 0:
            beats_chance = bool(binom.sf(consistent_games - 1, len(decided), chance) < ALPHA)

    return {
        "games": len(played),
        "left_share": left_share,
        "position_bias": position_bias,
        "consistency": consistency,
        "chance": chance,
        "beats_chance": beats_chance,
    }


def chance_notes(checks: Mapping[str, JudgeCheck]) -> list[str]:
    """Return a list with one warning if the judge does no better than chance on some criteria, or else an empty one."""
    guessed = [criterion for criterion, check in checks.items() if check["games"] and not check["beats_chance"]]
    if not guessed:
        return []
    where = "any criterion" if len(guessed) == len(checks) else ", ".join(guessed)
    return [
        f"The judge does no better than chance on {where}: in these games, its answers in the two orders agree "
        "no more often than guesses could. Do not rely on those ratings."
    ]
