"""Votes to ratings on the Elo scale."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from judge3d.core.errors import RunError, choose
from judge3d.stats.bradley_terry import Games, fit, margins

ELO_A_LOG_ODDS = 400 / math.log(10)
ANCHOR_ELO = 1000.0
USUAL_ANCHOR = "dreamfusion"
TIE_RULES = {"half": 0.5, "both": 1.0}
"""What a tie adds to each side's wins. `both` is GPTEval3D's."""
MAX_METHODS = 300
_ONLINE_START, _ONLINE_K = 1500.0, 32


@dataclass(frozen=True)
class Vote:
    """`share` is 1 where `first` won, 0 where it lost, and 0.5 for a tie."""

    first: str
    second: str
    share: float
    prompt: str = ""


@dataclass(frozen=True)
class Rules:
    ties: str = "half"
    prior: bool = True
    anchor: str | None = None
    online: bool = False


def ratings_of(
    votes: Sequence[Vote], rules: Rules, frozen: Mapping[str, float], entered: Sequence[str] = ()
) -> dict[str, Any]:
    """Best first. `frozen` ratings stay as they are, and set the scale. `entered` methods must all get a rating."""
    methods = sorted({*entered, *frozen, *(name for vote in votes for name in (vote.first, vote.second))})
    if len(methods) > MAX_METHODS:
        raise RunError(f"the votes name {len(methods):,} methods, and the limit is {MAX_METHODS:,}.")
    number = {method: place for place, method in enumerate(methods)}
    first, second = (np.array([number[getattr(vote, side)] for vote in votes], int) for side in ("first", "second"))
    shares = np.array([vote.share for vote in votes])
    tied = TIE_RULES[rules.ties]
    games = Games(first, second, np.where(shares == 0.5, tied, shares), np.where(shares == 0.5, tied, 1 - shares))
    wins = games.wins(len(methods))
    _check_graph(wins, methods, frozen, needs_losses=not rules.prior and not rules.online)
    anchor = None if frozen else _anchor(rules, methods)
    if rules.online:
        elos, widths = _online(first.tolist(), second.tolist(), shares.tolist(), len(methods)), None
        elos += ANCHOR_ELO - elos[number[anchor]] if anchor and rules.anchor else 0
    else:
        given = np.array([(frozen.get(method, np.nan) - ANCHOR_ELO) / ELO_A_LOG_ODDS for method in methods])
        fitted = fit(wins, given, rules.prior)
        origin = np.eye(len(methods))[number[anchor]] if anchor else np.full(len(methods), (not frozen) / len(methods))
        named = [vote.prompt for vote in votes]
        prompts = np.unique(named, return_inverse=True)[1] if named and all(named) else None
        elos = ANCHOR_ELO + ELO_A_LOG_ODDS * (fitted.strengths - origin @ fitted.strengths)
        widths = ELO_A_LOG_ODDS * margins(fitted, games, prompts, origin)
    played = np.bincount(np.append(first, second), minlength=len(methods))
    ratings = {}
    for place in np.argsort(-elos.round(6), kind="stable").tolist():
        elo = frozen.get(methods[place], round(float(elos[place]), 6))
        low, high = (None, None) if widths is None else (elo + widths[place] * (-1, 1)).round(6).tolist()
        ratings[methods[place]] = {
            "elo": elo,
            "low": low,
            "high": high,
            "votes": int(played[place]),
            "frozen": methods[place] in frozen,
        }
    return ratings


def win_matrix(votes: Sequence[Vote]) -> dict[str, dict[str, dict[str, int]]]:
    """For each method and each rival that it met: its `wins`, `ties` and `losses`."""
    matrix: dict[str, dict[str, dict[str, int]]] = {}
    for vote in votes:
        for own, rival, share in ((vote.first, vote.second, vote.share), (vote.second, vote.first, 1 - vote.share)):
            tally = matrix.setdefault(own, {}).setdefault(rival, {"wins": 0, "ties": 0, "losses": 0})
            tally[{1: "wins", 0.5: "ties", 0: "losses"}[share]] += 1
    return {own: dict(sorted(rivals.items())) for own, rivals in sorted(matrix.items())}


def _anchor(rules: Rules, methods: Sequence[str]) -> str | None:
    if rules.anchor:
        return min(choose("anchor", [rules.anchor], methods))
    return next((method for method in methods if method.casefold() == USUAL_ANCHOR), None)


def _check_graph(wins: np.ndarray, methods: Sequence[str], frozen: Mapping[str, float], needs_losses: bool) -> None:
    beat = nx.DiGraph([(methods[row], methods[column]) for row, column in np.argwhere(wins).tolist()])
    beat.add_nodes_from(methods)
    nx.add_cycle(beat, frozen)  # they are placed among each other already

    def listed(pieces: Any) -> str:
        return "; ".join(sorted(", ".join(sorted(piece)) for piece in pieces))

    if not nx.is_weakly_connected(beat):
        raise RunError(
            f"the votes fall into pieces that were never compared with each other: "
            f"{listed(nx.weakly_connected_components(beat))}. Add votes between them."
        )
    if needs_losses and not nx.is_strongly_connected(beat):
        raise RunError(
            "without the prior there is no finite rating, since of these groups one never lost to another: "
            f"{listed(nx.strongly_connected_components(beat))}. Leave out --no-prior."
        )


def _online(first: Sequence[int], second: Sequence[int], shares: Sequence[float], methods: int) -> np.ndarray:
    elos = [_ONLINE_START] * methods
    for a, b, share in zip(first, second, shares, strict=True):
        change = _ONLINE_K * (share - 1 / (1 + 10 ** ((elos[b] - elos[a]) / 400)))
        elos[a], elos[b] = elos[a] + change, elos[b] - change
    return np.array(elos)
