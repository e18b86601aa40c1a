"""Correcting many signed-rank tests at once, where they share their prompts and so go up and down together.

This is the step-down method of Westfall and Young (1993). Holm's correction would take twenty distances to one
reference for twenty separate chances of a false alarm, and so could miss a loss in all of them on a small suite.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from judge3d.core.geometry import Floats
from judge3d.stats.resampling import SEED

_MOST_ENUMERATED = 13
_BATCHES = 20
_FLIPS_IN_A_BATCH = 500


def signed_ranks(differences: Floats) -> Floats:
    """Return the ranks of the differences' sizes, with their signs. A difference of 0 takes no rank, and stays 0."""
    ranks = np.zeros(len(differences))
    changed = differences != 0
    if changed.any():
        # Without rounding, 4.1 - 4 and 3.1 - 3 would not tie.
        sizes = [float(f"{size:.9g}") for size in np.abs(differences[changed])]
        ranks[changed] = np.sign(differences[changed]) * stats.rankdata(sizes)
    return ranks


def corrected_p_values(differences: Floats) -> list[float]:
    """Return the two-sided p-value of each column of `differences`, which has a row for each prompt.

    If the two sides differ only by noise, each prompt's row is as likely with all its signs flipped. The chance that
    any p-value is then below a level is at most that level. Every column must have a difference that is not 0.
    """
    ranks = np.column_stack([signed_ranks(column) for column in differences.T])
    ranks = ranks[ranks.any(axis=1)] / np.linalg.norm(ranks, axis=0)
    observed = np.abs(ranks.sum(axis=0))
    weakest_first = np.argsort(observed, kind="stable")
    as_extreme = np.zeros(len(observed))
    flips = 0
    for signs in _flips(len(ranks)):
        # Each test is held against the largest of itself and the weaker ones.
        largest = np.maximum.accumulate(np.abs(signs @ ranks[:, weakest_first]), axis=1)
        as_extreme += (largest >= observed[weakest_first] - 1e-9).sum(axis=0)
        flips += len(signs)
    p_values = np.empty(len(observed))
    p_values[weakest_first[::-1]] = np.maximum.accumulate(as_extreme[::-1] / flips)
    return list(p_values.tolist())


def _flips(prompts: int) -> Iterator[Floats]:
    """Yield batches of signs: every choice for few prompts, or else the data's own and seeded random ones."""
    if prompts <= _MOST_ENUMERATED:
        yield 2.0 * ((np.arange(2**prompts)[:, None] >> np.arange(prompts)) & 1) - 1
        return
    yield np.ones((1, prompts))
    rng = np.random.default_rng(SEED)
    for _ in range(_BATCHES):
        yield 2.0 * rng.integers(0, 2, (_FLIPS_IN_A_BATCH, prompts), dtype=np.int8) - 1
