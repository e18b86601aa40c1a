"""Count the votes that adaptive pairing needs to rank 13 simulated methods as accurately as uniform pairing does.

Run from the repository root: python -m benchmarks.accuracy.pairing

The true ratings are drawn with a standard deviation of 170 Elo. Accuracy is Kendall's tau between the fitted and the
true ratings, as a mean over the trials.
"""

from itertools import combinations, islice

import numpy as np
from scipy.special import expit
from scipy.stats import kendalltau

from judge3d.stats.bradley_terry import fit
from judge3d.tournament.pairing import least_certain, opening

METHODS = 13
TRIALS = 200
VOTE_COUNTS = np.arange(50, 1001, 50)
"""Accuracy is measured after each of these numbers of votes."""
PAIRS = list(combinations(range(METHODS), 2))
NONE_FROZEN = np.full(METHODS, np.nan)


def adaptive_round(pairs, wins, played):
    """Return the pairs that a tournament would play in its next round."""
    if played == 0:
        candidates = opening(pairs, NONE_FROZEN)
    else:
        candidates = least_certain(wins, NONE_FROZEN, pairs, lambda pair: True)
    return list(islice(candidates, max(METHODS, played // 8)))


def accuracies(seed, adaptive):
    """Simulate one tournament, and return its accuracy after each of the VOTE_COUNTS."""
    rng = np.random.default_rng(seed)
    true_strengths = rng.normal(0, 170 * np.log(10) / 400, METHODS)
    wins = np.zeros((METHODS, METHODS))
    taus = []
    played = 0
    while played < VOTE_COUNTS[-1]:
        pairs = [PAIRS[index] for index in rng.permutation(len(PAIRS))]
        if adaptive:
            pairs = adaptive_round(pairs, wins, played)
        for first, second in pairs:
            if rng.random() < expit(true_strengths[first] - true_strengths[second]):
                wins[first, second] += 1
            else:
                wins[second, first] += 1
            played += 1
            if played in VOTE_COUNTS:
                fitted_strengths = fit(wins, NONE_FROZEN, prior=True).strengths.round(9)
                taus.append(kendalltau(true_strengths, fitted_strengths).statistic)
    return taus


def mean_accuracies(*, adaptive):
    return np.mean([accuracies(seed, adaptive) for seed in range(TRIALS)], axis=0)


def main() -> None:
    uniform = mean_accuracies(adaptive=False)
    adaptive = mean_accuracies(adaptive=True)
    for votes in (250, 500, 1000):
        target = uniform[votes == VOTE_COUNTS].item()
        needed = np.interp(target, np.maximum.accumulate(adaptive), VOTE_COUNTS)
        print(f"uniform, {votes} votes: tau {target:.3f}; adaptive needs {needed:.0f}, {1 - needed / votes:.0%} fewer")


if __name__ == "__main__":
    main()
