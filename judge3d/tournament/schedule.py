"""The games of a tournament, round by round, within a budget."""

import random
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, combinations, islice
from statistics import fmean

import numpy as np

from judge3d.tournament.elo import ANCHOR_ELO, ELO_A_LOG_ODDS
from judge3d.tournament.field import Ensemble, Field, Game
from judge3d.tournament.pairing import Pair, least_certain, opening


class Schedule:
    """It depends only on the seed and on the results so far, so a rerun goes the same way, through the cache."""

    def __init__(self, field: Field, frozen: Mapping[str, float], requests: int, seed: int) -> None:
        self._field, self._left, self._seed = field, requests, seed
        self._methods = sorted(field.entries)
        self._frozen = np.array([(frozen.get(m, np.nan) - ANCHOR_ELO) / ELO_A_LOG_ODDS for m in self._methods])
        pairs = [
            pair for pair in combinations(range(len(self._methods)), 2) if np.isnan(self._frozen[list(pair)]).any()
        ]
        self._pairs = random.Random(seed).sample(pairs, len(pairs))
        self._queues: dict[tuple[Pair, Ensemble], list[Game]] = {}
        self._played: Counter[Ensemble] = Counter()
        self._wins = np.zeros((len(self._methods),) * 2)
        self._cost = {ensemble: 2 * len(ensemble.questions("")) for ensemble in field.ensembles}
        self._opened = False

    @property
    def cheapest_start(self) -> int:
        """The requests that it takes to link all methods."""
        return int(min(np.isnan(self._frozen).sum(), len(self._methods) - 1)) * min(self._cost.values())

    @property
    def most_games(self) -> int:
        """How many more the judge can be asked about."""
        waiting = (
            min(own.quota, sum(not game.is_forfeit for pair in self._pairs for game in self._queue(pair, own)))
            for own in self._field.ensembles
        )
        return int(min(sum(waiting), self._left // min(self._cost.values())))

    @property
    def is_complete(self) -> bool:
        """Whether every game was played, as against the budget's having run out."""
        return not any(self._ensembles(pair) for pair in self._pairs)

    def next_round(self) -> list[Game]:
        def is_open(pair: Pair) -> bool:
            return bool(ensembles := self._ensembles(pair)) and self._cost[ensembles[0]] <= self._left

        if not (playable := list(filter(is_open, self._pairs))):
            return []
        start = [] if self._opened else opening(playable, self._frozen)
        self._opened = True
        pairs = filter(
            is_open, chain(start, () if start else least_certain(self._wins, self._frozen, self._pairs, is_open))
        )
        # Rounds grow, since later results change little, and an endpoint waits at the end of each.
        return [self._take(pair) for pair in islice(pairs, max(len(self._methods), 8, self._played.total() // 8))]

    def record(self, game: Game, shares: Collection[float]) -> None:
        first, second = map(self._methods.index, game.methods)
        self._wins[first, second] += fmean(shares)
        self._wins[second, first] += 1 - fmean(shares)

    def _ensembles(self, pair: Pair) -> list[Ensemble]:
        """Those in which the pair has games left, the one that is furthest behind its quota first."""
        left = [own for own in self._field.ensembles if self._played[own] < own.quota and self._queue(pair, own)]
        return sorted(left, key=lambda own: (self._played[own] / min(own.quota, 1e9), -len(own.criteria)))

    def _take(self, pair: Pair) -> Game:
        ensemble = self._ensembles(pair)[0]
        game = self._queue(pair, ensemble).pop()
        self._played[ensemble] += 1
        self._left -= 0 if game.is_forfeit else self._cost[ensemble]
        return game

    def _queue(self, pair: Pair, ensemble: Ensemble) -> list[Game]:
        if (pair, ensemble) not in self._queues:
            methods = self._methods[pair[0]], self._methods[pair[1]]
            ours, theirs = (self._field.entries[method] for method in methods)
            games = [
                Game(methods, entries, self._field.prompts[prompt], ensemble)
                for prompt in sorted(ours.keys() & theirs.keys())
                for turn in range(max(len(ours[prompt]), len(theirs[prompt])))
                if any(entries := (ours[prompt][turn % len(ours[prompt])], theirs[prompt][turn % len(theirs[prompt])]))
            ]
            random.Random(repr((self._seed, methods, self._field.ensembles.index(ensemble)))).shuffle(games)
            self._queues[pair, ensemble] = games
        return self._queues[pair, ensemble]
