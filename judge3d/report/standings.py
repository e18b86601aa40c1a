"""A tournament's ratings and wins, as a page shows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rated:
    """`shares` are of its wins against each method of the standing, with a tie as half; None where they never met."""

    method: str
    rating: Mapping[str, Any]
    shares: list[float | None]

    @property
    def elo(self) -> str:
        rating = self.rating
        fixed = " frozen" if rating["frozen"] else "" if rating["low"] is None else " anchor"
        return f"{rating['elo']:.0f}" + (
            fixed if rating["low"] == rating["high"] else f" [{rating['low']:.0f}, {rating['high']:.0f}]"
        )


@dataclass(frozen=True)
class Standing:
    criterion: str
    rated: list[Rated]


def standings(tournament: Mapping[str, Any]) -> list[Standing]:
    def share(criterion: str, method: str, rival: str) -> float | None:
        tally = tournament["wins"][criterion].get(method, {}).get(rival)
        return (tally["wins"] + tally["ties"] / 2) / sum(tally.values()) if tally else None

    return [
        Standing(
            name, [Rated(own, rating, [share(name, own, rival) for rival in rated]) for own, rating in rated.items()]
        )
        for name, rated in tournament["ratings"].items()
    ]
