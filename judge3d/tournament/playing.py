"""Playing a tournament's games within its budget, or counting what they would cost."""

from collections import Counter
from itertools import combinations
from statistics import fmean
from typing import TypedDict

from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.tournament.elo import Rules, Vote, ratings_of
from judge3d.tournament.field import Field
from judge3d.tournament.files import StoredRatings
from judge3d.tournament.referee import Referee, Result
from judge3d.tournament.schedule import Schedule

MAX_METHODS = 100


class GameCounts(TypedDict):
    """The numbers of games that need the judge, that the cache can answer, and that are won by forfeit."""

    to_ask: int
    cached: int
    forfeit: int


class TournamentPlan(TypedDict):
    """What a dry run of `compare` returns.

    `all_played` says whether the budget covers every game. `estimate` holds the `requests`, `input_tokens` and
    `output_tokens` that the games would take.
    """

    methods: list[str]
    games: GameCounts
    all_played: bool
    estimate: dict[str, int]


def make_schedule(
    field: Field, stored: StoredRatings | None, rules: Rules, budget: int, test_requests: int, seed: int
) -> Schedule:
    """Return the schedule. Raise RunError, before anything is spent, if the votes could not give ratings.

    Args:
        stored: Earlier ratings that stay frozen, if there are any.
        test_requests: How many requests of the budget go on testing the judge.
    """
    methods = sorted(field.entries)
    if not 2 <= len(methods) <= MAX_METHODS:
        raise RunError(f"a tournament takes from 2 to {MAX_METHODS} methods, and there are {len(methods)}.")
    frozen = _frozen_ratings(field, stored) if stored else {}
    if stored and len(frozen) in (0, len(methods)):
        raise RunError(f"of {', '.join(methods)}, some must have a rating in {stored.source}, and some must be new.")
    # Fitting a tie between every two methods that share a prompt shows whether they can all be linked.
    possible_meetings = [
        Vote(first, second, 0.5)
        for first, second in combinations(methods, 2)
        if not field.entries[first].keys().isdisjoint(field.entries[second])
    ]
    ratings_of(possible_meetings, rules, frozen, methods)
    schedule = Schedule(field, frozen, budget - test_requests, seed)
    smallest_budget = schedule.min_requests + test_requests
    if budget < smallest_budget:
        raise RunError(f"--budget must be at least {smallest_budget}, to link the methods in both orders.")
    return schedule


def _frozen_ratings(field: Field, stored: StoredRatings) -> dict[str, float]:
    """Return the mean rating of each method that has a stored rating on every criterion."""
    tables = [stored.for_criterion(criterion, index) for index, criterion in enumerate(field.criteria)]
    rated = [method for method in sorted(field.entries) if all(method in table for table in tables)]
    return {method: fmean(table[method] for table in tables) for method in rated}


def play(schedule: Schedule, referee: Referee, progress: Progress) -> list[Result]:
    """Play round after round, until every game is played or the budget is spent."""
    results = []
    advance = progress("Playing games", schedule.most_games)
    while games := schedule.next_round():
        for result in referee.play(games):
            results.append(result)
            if not result.game.is_forfeit:
                advance(1)
            shares = _all_shares(result)
            if shares:
                schedule.record(result.game, shares)
    return results


def plan(schedule: Schedule, referee: Referee, field: Field) -> TournamentPlan:
    """Count the games and the requests. Cached results steer the schedule, and any other game is taken for a tie."""
    estimate: Counter[str] = Counter()
    counts: GameCounts = {"to_ask": 0, "cached": 0, "forfeit": 0}
    while games := schedule.next_round():
        for game in games:
            workload = referee.workload(game)
            estimate += workload
            if workload:
                counts["to_ask"] += 1
                schedule.record(game, [0.5])
            else:
                counts["forfeit" if game.is_forfeit else "cached"] += 1
                schedule.record(game, _all_shares(next(referee.play([game]))))
    return {
        "methods": sorted(field.entries),
        "games": counts,
        "all_played": schedule.is_complete,
        "estimate": Meter.as_dict(estimate),
    }


def _all_shares(result: Result) -> list[float]:
    return [share for both_orders in result.shares().values() for share in both_orders]
