"""Bradley-Terry strengths, as natural log odds: i beats j with probability expit(s[i] - s[j])."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from judge3d.core.geometry import Floats, Indices

PRIOR_DEVIATION = 4.0
"""About 700 Elo, around the mean strength: it keeps an unbeaten method finite, and hardly moves any other."""


@dataclass(frozen=True)
class Games:
    """`won` and `lost` are what each game adds to the wins of `first` and of `second`."""

    first: Indices
    second: Indices
    won: Floats
    lost: Floats

    def wins(self, methods: int) -> Floats:
        """(methods, methods): how often each row beat each column."""
        wins = np.zeros((methods, methods))
        np.add.at(wins, (self.first, self.second), self.won)
        np.add.at(wins, (self.second, self.first), self.lost)
        return wins


@dataclass(frozen=True)
class Fit:
    """`fitness` is the log of the likelihood times the prior, which `strengths` maximise."""

    strengths: Floats
    covariance: Floats
    fitness: Callable[[Floats], float]


def fit(wins: Floats, frozen: Floats, prior: bool) -> Fit:
    """`frozen` has the strengths that are given, and NaN elsewhere. With none given, the mean strength is 0."""
    free, precision = np.isnan(frozen), prior / PRIOR_DEVIATION**2
    centre = 0.0 if free.all() else frozen[~free].mean()
    strengths, played = np.where(free, centre, frozen), wins + wins.T

    winners, losers = np.nonzero(wins)

    def fitness(trial: Floats) -> float:
        likelihood = wins[winners, losers] @ special.log_expit(trial[winners] - trial[losers])
        return float(likelihood - precision / 2 * ((trial - centre) ** 2).sum())

    covariance = np.zeros_like(wins)
    for _ in range(200):
        chances = special.expit(strengths[:, None] - strengths)
        slope = (wins - played * chances).sum(axis=1) - precision * (strengths - centre)
        weights = played * chances * chances.T
        curvature = np.diag(weights.sum(axis=1) + precision) - weights
        covariance[np.ix_(free, free)] = np.linalg.pinv(curvature[np.ix_(free, free)], rtol=1e-12, hermitian=True)
        step = covariance @ slope
        while np.abs(step).max() > 1e-10 and fitness(strengths + step) < fitness(strengths):  # Newton may overshoot
            step /= 2
        strengths = strengths + step
        if np.abs(step).max() <= 1e-10:
            break
    return Fit(strengths, covariance, fitness)


def margins(fitted: Fit, games: Games, prompts: Indices | None, origin: Floats) -> Floats:
    """(methods, 2): how far below and above each strength, minus `origin @ strengths`, its 95% interval reaches.

    Votes on one prompt are alike, so with `prompts` the wider of the likelihood's and a sandwich estimate's is taken.
    """
    contrasts = (np.eye(len(origin)) - origin) @ fitted.covariance
    variances = np.einsum("ij,ij->i", contrasts, np.eye(len(origin)) - origin)
    widths = np.zeros((len(origin), 2))
    for method in np.flatnonzero(variances > 1e-14):
        widths[method] = [_reach(fitted, side * contrasts[method] / variances[method]) for side in (-1, 1)]
    count = 0 if prompts is None else int(prompts.max()) + 1
    if prompts is None or count < 2:
        return widths
    chances = special.expit(fitted.strengths[games.first] - fitted.strengths[games.second])
    surprise = games.won - (games.won + games.lost) * chances
    slopes = np.zeros((count, len(origin)))
    np.add.at(slopes, (prompts, games.first), surprise)
    np.add.at(slopes, (prompts, games.second), -surprise)
    spread = (((slopes - slopes.mean(axis=0)) @ contrasts.T) ** 2).sum(axis=0) * count / (count - 1)
    return np.asarray(np.maximum(widths, special.stdtrit(count - 1, 0.975) * np.sqrt(spread)[:, None]))


def _reach(fitted: Fit, direction: Floats) -> float:
    """Where the fit has become significantly worse. For an unbeaten method that is far above, but not far below."""
    least = fitted.fitness(fitted.strengths) - special.ndtri(0.975) ** 2 / 2
    return float(optimize.brentq(lambda step: fitted.fitness(fitted.strengths + step * direction) - least, 0, 1000))
