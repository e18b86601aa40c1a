"""How many prompts or votes it takes to detect an effect, with a two-sided test."""

import math
from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from typing import Any

from scipy.stats import binom
from statsmodels.stats.power import NormalIndPower, TTestIndPower, TTestPower
from statsmodels.stats.proportion import proportion_effectsize

from judge3d.core.errors import RunError

_MAX_SIZE = 10**9
_WILCOXON_EFFICIENCY = 3 / math.pi  # against the t-test, for normal differences


def sample_size(
    effect: float | None = None,
    *,
    difference: float | None = None,
    deviation: float | None = None,
    win_rate: float | None = None,
    alpha: float = 0.05,
    power: float = 0.8,
    comparisons: int = 1,
) -> dict[str, Any]:
    """For Cohen's d, a difference with its deviation, or the share of decided votes that one method wins."""
    in_points = difference is not None or deviation is not None
    if (effect is not None) + in_points + (win_rate is not None) != 1:
        raise RunError("name one effect: --effect 0.5, or --difference 3 with --deviation 10, or --win-rate 0.6.")
    if not 0 < alpha < power < 1:
        raise RunError("--alpha and --power are shares between 0 and 1, such as 0.05 and 0.8, and the power is larger.")
    if comparisons < 1:
        raise RunError("--comparisons must be at least 1.")
    level = alpha / comparisons  # the strictest of Holm's steps
    asked = {"alpha": alpha, "power": power, "comparisons": comparisons}

    def smallest(power_at: Callable[[int], float]) -> int:
        # SciPy's noncentral t gives NaN far in its tail, where the power is 1.
        size = bisect_left(range(_MAX_SIZE), True, lo=2, key=lambda n: not power_at(n) < power)
        if size == _MAX_SIZE:
            raise RunError(f"an effect so small takes more than {_MAX_SIZE:,} prompts or votes.")
        return size

    if win_rate is not None:
        if not 0 < win_rate < 1 or win_rate == 0.5:
            raise RunError("--win-rate is a share between 0 and 1, other than 0.5: for 60%, give 0.6.")
        gap = proportion_effectsize(win_rate, 0.5)
        # The normal approximation is too hopeful, so the exact binomial test's power is sought from there on.
        sizes = count(smallest(lambda n: NormalIndPower().power(gap, n, level, ratio=0)))
        rate = max(win_rate, 1 - win_rate)
        votes = next(n for n in sizes if binom.sf(binom.isf(level / 2, n, 0.5), n, rate) >= power)
        return asked | {"win_rate": win_rate, "votes": votes}
    if effect is None:
        if difference is None or deviation is None or not deviation > 0:
            raise RunError("--difference needs a --deviation above 0. A run's summary.json has one for each pair.")
        effect = difference / deviation
    if not 0 < (size := abs(effect)) < math.inf:
        raise RunError("the effect must be a number other than 0.")
    paired = smallest(lambda n: TTestPower().power(size, n, level))
    return asked | {
        "effect": size,
        "paired": paired,
        "wilcoxon": max(math.ceil(paired / _WILCOXON_EFFICIENCY), _fewest_signs(level)),
        # The deviation of paired differences says nothing of how the scores themselves vary.
        "independent": None if in_points else smallest(lambda n: TTestIndPower().power(size, n, level)),
    }


def _fewest_signs(level: float) -> int:
    """Below this, even a clean sweep is not significant."""
    return math.floor(math.log2(2 / level)) + 1
