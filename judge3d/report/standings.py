"""A tournament's ratings and wins, arranged for the report and the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rated:
    """One method's row in a standing.

    `rating` is the method's entry in ratings.json. `shares` holds its share of wins against each method of the
    standing, with a tie as half a win. A share is None if the two methods never met.
    """

    method: str
    rating: Mapping[str, Any]
    shares: list[float | None]

    @property
    def elo(self) -> str:
        """Return the rating as text, such as "1040 [990, 1090]", "1000 anchor" or "1200 frozen"."""
        elo = f"{self.rating['elo']:.0f}"
        low, high = self.rating["low"], self.rating["high"]
        if low != high:
            return f"{elo} [{low:.0f}, {high:.0f}]"
        if self.rating["frozen"]:
            return f"{elo} frozen"
        if low is None:  # Online Elo has no intervals.
            return elo
        return f"{elo} anchor"


@dataclass(frozen=True)
class Standing:
    """The methods on one criterion, best first."""

    criterion: str
    rated: list[Rated]


def standings(tournament: Mapping[str, Any]) -> list[Standing]:
    """Return a standing for each criterion, from the contents of a ratings.json."""
    by_criterion = []
    for criterion, ratings in tournament["ratings"].items():
        rows = []
        for method, rating in ratings.items():
            tallies = tournament["wins"][criterion].get(method, {})
            shares = [_share_of_wins(tallies.get(rival)) for rival in ratings]
            rows.append(Rated(method, rating, shares))
        by_criterion.append(Standing(criterion, rows))
    return by_criterion


def _share_of_wins(tally: Mapping[str, int] | None) -> float | None:
    if not tally:
        return None
    return (tally["wins"] + tally["ties"] / 2) / sum(tally.values())
