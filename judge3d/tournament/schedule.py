"""Choosing the games of a tournament, round by round, within a budget of requests."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, islice
from statistics import fmean

import numpy as np

from judge3d.tournament.elo import frozen_strengths
from judge3d.tournament.field import Ensemble, Field, Game, paired_off
from judge3d.tournament.pairing import Pair, least_certain, opening


class Schedule:
    """The order in which a tournament's games are played.

    The order depends only on the seed and on the results so far. So a rerun chooses the same games, and finds their
    answers in the cache.
    """

    def __init__(self, field: Field, frozen: Mapping[str, float], requests: int, seed: int) -> None:
        """Start a schedule that spends at most `requests`. Two methods with `frozen` ratings never play each other."""
        self._field = field
        self._requests_left = requests
        self._seed = seed
        self._methods = sorted(field.entries)
        self._frozen = frozen_strengths(frozen, self._methods)
        is_new = np.isnan(self._frozen)
        all_pairs = combinations(range(len(self._methods)), 2)
        pairs = [(first, second) for first, second in all_pairs if is_new[first] or is_new[second]]
        self._pairs = random.Random(seed).sample(pairs, len(pairs))
        self._queues: dict[tuple[Pair, Ensemble], list[Game]] = {}
        self._played: Counter[Ensemble] = Counter()
        self._wins = np.zeros((len(self._methods), len(self._methods)))
        # A game asks each of its questions in both orders.
        self._requests_per_game = {ensemble: 2 * len(ensemble.questions("")) for ensemble in field.ensembles}
        self._has_started = False

    @property
    def min_requests(self) -> int:
        """Return the fewest requests that can link all methods on every criterion."""
        new_methods = int(np.isnan(self._frozen).sum())
        games = min(new_methods, len(self._methods) - 1)
        return games * sum(self._requests_per_game[ensemble] for ensemble in _covering(self._field.ensembles))

    @property
    def most_games(self) -> int:
        """Return the largest number of further games that the judge can be asked about."""
        waiting = sum(min(ensemble.quota, self._games_to_judge(ensemble)) for ensemble in self._field.ensembles)
        affordable = self._requests_left // min(self._requests_per_game.values())
        return int(min(waiting, affordable))

    @property
    def is_complete(self) -> bool:
        """Return whether every game has been played. This is False if the budget ran out first."""
        return not any(self._open_ensembles(pair) for pair in self._pairs)

    def next_round(self) -> list[Game]:
        """Return the next games to play, and take their cost from the budget. The list is empty when play is over."""
        playable = [pair for pair in self._pairs if self._can_play(pair)]
        if not playable:
            return []
        if not self._has_started:
            self._has_started = True
            if games := self._opening_games(playable):
                return games
        candidates = least_certain(self._wins, self._frozen, self._pairs, self._can_play)
        # Rounds grow, because later results change little, and an endpoint sits idle at the end of each round.
        round_size = max(len(self._methods), 8, self._played.total() // 8)
        # This filter must stay lazy, because each game that is taken changes what can still be played.
        pairs = (pair for pair in candidates if self._can_play(pair))
        return [self._take_game(pair, self._open_ensembles(pair)[0]) for pair in islice(pairs, round_size)]

    def _opening_games(self, playable: Sequence[Pair]) -> list[Game]:
        """Return games that link all methods on each criterion, so that even the smallest budget rates them all."""
        games = []
        for ensemble in _covering(self._field.ensembles):
            for pair in opening(playable, self._frozen):
                if ensemble in self._open_ensembles(pair) and self._requests_per_game[ensemble] <= self._requests_left:
                    games.append(self._take_game(pair, ensemble))
        return games

    def record(self, game: Game, shares: Collection[float]) -> None:
        """Count a game's result as the mean of `shares`, which are its first method's shares of the win."""
        first = self._methods.index(game.methods[0])
        second = self._methods.index(game.methods[1])
        share = fmean(shares)
        self._wins[first, second] += share
        self._wins[second, first] += 1 - share

    def _can_play(self, pair: Pair) -> bool:
        """Return whether a pair has a game left, and the budget covers its next one."""
        ensembles = self._open_ensembles(pair)
        if not ensembles:
            return False
        return self._requests_per_game[ensembles[0]] <= self._requests_left

    def _open_ensembles(self, pair: Pair) -> list[Ensemble]:
        """Return the ensembles in which a pair has games left. The one that is furthest behind its quota is first."""

        def priority(ensemble: Ensemble) -> tuple[float, int]:
            # With an infinite quota the share would always be 0, and such ensembles would not take turns.
            share_played = self._played[ensemble] / min(ensemble.quota, 1e9)
            return share_played, -len(ensemble.criteria)

        ensembles = [
            ensemble
            for ensemble in self._field.ensembles
            if self._played[ensemble] < ensemble.quota and self._queue(pair, ensemble)
        ]
        return sorted(ensembles, key=priority)

    def _games_to_judge(self, ensemble: Ensemble) -> int:
        """Return how many games are waiting in an ensemble, not counting forfeits."""
        count = 0
        for pair in self._pairs:
            count += len([game for game in self._queue(pair, ensemble) if not game.is_forfeit])
        return count

    def _take_game(self, pair: Pair, ensemble: Ensemble) -> Game:
        """Remove a pair's next game from its queue, and take its cost from the budget."""
        game = self._queue(pair, ensemble).pop()
        self._played[ensemble] += 1
        if not game.is_forfeit:
            self._requests_left -= self._requests_per_game[ensemble]
        return game

    def _queue(self, pair: Pair, ensemble: Ensemble) -> list[Game]:
        """Return the games that a pair has yet to play in an ensemble. The next one is at the end."""
        if (pair, ensemble) not in self._queues:
            methods = (self._methods[pair[0]], self._methods[pair[1]])
            games = self._games_between(methods, ensemble)
            shuffle_seed = repr((self._seed, methods, self._field.ensembles.index(ensemble)))
            random.Random(shuffle_seed).shuffle(games)
            self._queues[pair, ensemble] = games
        return self._queues[pair, ensemble]

    def _games_between(self, methods: tuple[str, str], ensemble: Ensemble) -> list[Game]:
        """Return the games on every prompt that both methods have."""
        first_entries = self._field.entries[methods[0]]
        second_entries = self._field.entries[methods[1]]
        games = []
        for prompt_index in sorted(first_entries.keys() & second_entries.keys()):
            for entries in paired_off(first_entries[prompt_index], second_entries[prompt_index]):
                games.append(Game(methods, entries, self._field.prompts[prompt_index], ensemble))
        return games


def _covering(ensembles: Sequence[Ensemble]) -> list[Ensemble]:
    """Return a few ensembles that together ask about every criterion that any of them asks about."""
    playable = [ensemble for ensemble in ensembles if ensemble.quota > 0]
    uncovered = {criterion for ensemble in playable for criterion in ensemble.criteria}
    chosen = []
    while uncovered:
        chosen.append(max(playable, key=lambda ensemble: len(uncovered.intersection(ensemble.criteria))))
        uncovered.difference_update(chosen[-1].criteria)
    return chosen
