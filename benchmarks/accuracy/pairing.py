"""How many votes does adaptive pairing need for the rank accuracy of uniform pairing? 13 simulated methods.

True ratings are drawn with a deviation of 170 Elo. Accuracy is Kendall's tau with them, as a mean over the trials.
"""

from itertools import combinations, islice

import numpy as np
from scipy.special import expit
from scipy.stats import kendalltau

from judge3d.stats.bradley_terry import fit
from judge3d.tournament.pairing import least_certain, opening

METHODS, TRIALS = 13, 200
VOTES = np.arange(50, 1001, 50)
PAIRS, FREE = list(combinations(range(METHODS), 2)), np.full(METHODS, np.nan)


def accuracies(seed, adaptive):
    rng = np.random.default_rng(seed)
    truth, wins, taus, played = rng.normal(0, 170 * np.log(10) / 400, METHODS), np.zeros((METHODS, METHODS)), [], 0
    while played < VOTES[-1]:
        pairs = [PAIRS[place] for place in rng.permutation(len(PAIRS))]
        if adaptive:  # in the rounds that a tournament has
            choice = least_certain(wins, FREE, pairs, lambda pair: True) if played else opening(pairs, FREE)
            pairs = list(islice(choice, max(METHODS, played // 8)))
        for pair in pairs:
            wins[pair if rng.random() < expit(truth[pair[0]] - truth[pair[1]]) else pair[::-1]] += 1
            played += 1
            if played in VOTES:
                taus.append(kendalltau(truth, fit(wins, FREE, prior=True).strengths.round(9)).statistic)
    return taus


def main() -> None:
    uniform, adaptive = (np.mean([accuracies(seed, way) for seed in range(TRIALS)], axis=0) for way in (False, True))
    for votes in (250, 500, 1000):
        target = uniform[votes == VOTES].item()
        needed = np.interp(target, np.maximum.accumulate(adaptive), VOTES)
        print(f"uniform, {votes} votes: tau {target:.3f}; adaptive needs {needed:.0f}, {1 - needed / votes:.0%} fewer")


if __name__ == "__main__":
    main()
