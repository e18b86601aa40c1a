"""Playing a tournament's games within its budget, or counting what they would cost."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.tournament.field import Field
from judge3d.tournament.referee import Referee, Result
from judge3d.tournament.schedule import Schedule


class GameCounts(TypedDict):
    """The numbers of games that need the judge, that the cache can answer, and that are won by forfeit."""

    to_ask: int
    cached: int
    forfeit: int


class TournamentPlan(TypedDict):
    """What a dry run of `compare` returns.

    `all_played` says whether the budget covers every game. `estimate` holds the `requests`, `input_tokens` and
    `output_tokens` that the games would take. `decided_by` names the score that would decide each criterion, and is
    empty for a vision judge.
    """

    methods: list[str]
    games: GameCounts
    all_played: bool
    estimate: dict[str, int]
    decided_by: dict[str, str]


def make_schedule(field: Field, frozen: Mapping[str, float], budget: int, test_requests: int, seed: int) -> Schedule:
    """Return the schedule, or raise RunError if the budget is too small. `test_requests` of it test the judge."""
    schedule = Schedule(field, frozen, budget - test_requests, seed)
    smallest_budget = schedule.min_requests + test_requests
    if budget < smallest_budget:
        raise RunError(f"--budget must be at least {smallest_budget}, to link the methods in both orders.")
    return schedule


def play(schedule: Schedule, referee: Referee, progress: Progress) -> list[Result]:
    """Play round after round, until every game is played or the budget is spent."""
    results = []
    advance = progress("Playing games", schedule.most_games)
    while games := schedule.next_round():
        for result in referee.play(games, advance):
            results.append(result)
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
                schedule.record(game, _all_shares(referee.play([game])[0]))
    return {
        "methods": sorted(field.entries),
        "games": counts,
        "all_played": schedule.is_complete,
        "estimate": Meter.as_dict(estimate),
        "decided_by": {},
    }


def _all_shares(result: Result) -> list[float]:
    return [share for both_orders in result.shares().values() for share in both_orders]
