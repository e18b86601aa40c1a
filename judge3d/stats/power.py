"""How many prompts or votes it takes to detect an effect, with a two-sided test."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NotRequired, TypedDict

from scipy.stats import binom
from statsmodels.stats.power import NormalIndPower, TTestIndPower, TTestPower
from statsmodels.stats.proportion import proportion_effectsize

from judge3d.core.errors import RunError

_MAX_SIZE = 10**9
_WILCOXON_EFFICIENCY = 3 / math.pi
"""This is the efficiency of Wilcoxon's test relative to the t-test, when the differences are normal."""


class SampleSize(TypedDict):
    """What `sample_size` returns. Its docstring describes each key.

    Only the result for a win rate has `win_rate` and `votes`. Any other result has the last four keys instead.
    """

    alpha: float
    power: float
    comparisons: int
    win_rate: NotRequired[float]
    votes: NotRequired[int]
    effect: NotRequired[float]
    paired: NotRequired[int]
    wilcoxon: NotRequired[int]
    independent: NotRequired[int | None]


def sample_size(
    effect: float | None = None,
    *,
    difference: float | None = None,
    deviation: float | None = None,
    win_rate: float | None = None,
    alpha: float = 0.05,
    power: float = 0.8,
    comparisons: int = 1,
) -> SampleSize:
    """Return how many prompts or votes a two-sided test needs to detect a difference between two methods.

    Give the size of the effect in exactly one way: as `effect`, as `difference` with `deviation`, or as `win_rate`.

    Args:
        effect: Cohen's d, which is the mean difference divided by its standard deviation. Its sign is ignored.
        difference: The mean difference to detect, in points. Its sign is ignored.
        deviation: The standard deviation, over prompts, of the difference between the two methods' scores.
        win_rate: The share of decided votes that one method wins, such as 0.6. Ties are left out.
        alpha: The accepted probability of reporting a difference where there is none.
        power: The wanted probability of detecting the effect.
        comparisons: The number of pairs of methods that will be tested. `alpha` is divided by it.

    Returns:
        A dictionary that repeats `alpha`, `power` and `comparisons`. For a win rate, it also has `win_rate`, and
        `votes`, the number of decided votes that an exact binomial test needs. Otherwise it also has these keys:

        - `effect` is the absolute value of Cohen's d.
        - `paired` is the number of prompts, shared by both methods, that a paired t-test needs.
        - `wilcoxon` is that number for Wilcoxon's signed-rank test, which judge3d's comparisons use.
        - `independent` is the number of prompts for each method, if the methods have different prompts. It is None
          when the effect was given as `difference` and `deviation`.

    Raises:
        RunError: If the effect is not given in exactly one way, if an argument is out of range, or if the effect is
            so small that it would take more than a billion prompts or votes.

    Example:
        >>> import judge3d
        >>> judge3d.sample_size(difference=3, deviation=6)["wilcoxon"]
        36
        >>> judge3d.sample_size(win_rate=0.6)["votes"]
        199
    """
    in_points = difference is not None or deviation is not None
    ways_given = [effect is not None, in_points, win_rate is not None]
    if ways_given.count(True) != 1:
        raise RunError(
            "give the size of the effect in exactly one way, such as --effect 0.5, "
            "or --difference 3 with --deviation 10, or --win-rate 0.6."
        )
    if not 0 < alpha < power < 1:
        raise RunError(
            "--alpha and --power must lie between 0 and 1, and --power must be the larger, "
            "as in --alpha 0.05 --power 0.8."
        )
    if comparisons < 1:
        raise RunError("--comparisons must be at least 1.")
    level = alpha / comparisons  # This is the strictest step of Holm's correction.
    settings: SampleSize = {"alpha": alpha, "power": power, "comparisons": comparisons}

    if win_rate is not None:
        return {**settings, "win_rate": win_rate, "votes": _votes_needed(win_rate, level, power)}

    cohens_d = _absolute_effect(effect, difference, deviation)
    paired = _smallest_size(lambda size: TTestPower().power(cohens_d, size, level), power)
    wilcoxon = max(math.ceil(paired / _WILCOXON_EFFICIENCY), _fewest_prompts_for_wilcoxon(level))
    if in_points:
        # The deviation of paired differences says nothing of how the scores themselves vary.
        independent = None
    else:
        independent = _smallest_size(lambda size: TTestIndPower().power(cohens_d, size, level), power)
    return {**settings, "effect": cohens_d, "paired": paired, "wilcoxon": wilcoxon, "independent": independent}


def _absolute_effect(effect: float | None, difference: float | None, deviation: float | None) -> float:
    """Return the absolute value of Cohen's d, from `effect` or else from `difference` and `deviation`."""
    if effect is None:
        if difference is None or deviation is None or not deviation > 0:
            raise RunError(
                "give both --difference and --deviation, with a deviation above 0. "
                "A run's summary.json lists the deviation for each pair of methods."
            )
        effect = difference / deviation
    if not 0 < abs(effect) < math.inf:
        raise RunError("the effect must be a finite number other than 0.")
    return abs(effect)


def _votes_needed(win_rate: float, level: float, power: float) -> int:
    """Return how many decided votes the exact binomial test needs at the significance `level`."""
    if not 0 < win_rate < 1 or win_rate == 0.5:
        raise RunError("--win-rate must lie between 0 and 1, and must not be 0.5. For 60%, give 0.6.")
    effect = proportion_effectsize(win_rate, 0.5)
    winners_rate = max(win_rate, 1 - win_rate)
    # The normal approximation asks for too few votes, so it is only the starting point for the exact test.
    votes = _smallest_size(lambda size: NormalIndPower().power(effect, size, level, ratio=0), power)
    while True:
        critical_wins = binom.isf(level / 2, votes, 0.5)
        if binom.sf(critical_wins, votes, winners_rate) >= power:
            return votes
        votes += 1


def _smallest_size(power_at: Callable[[int], float], power: float) -> int:
    """Return the smallest sample size, from 2 upward, at which `power_at` reaches `power`."""

    def is_enough(size: int) -> bool:
        # NaN must count as enough: SciPy's noncentral t gives NaN far in its tail, where the power is 1.
        return not power_at(size) < power

    size = bisect_left(range(_MAX_SIZE), True, lo=2, key=is_enough)
    if size == _MAX_SIZE:
        raise RunError(f"detecting so small an effect would take more than {_MAX_SIZE:,} prompts or votes.")
    return size


def _fewest_prompts_for_wilcoxon(level: float) -> int:
    """Return the number of prompts below which even winning every prompt is not significant."""
    return math.floor(math.log2(2 / level)) + 1
