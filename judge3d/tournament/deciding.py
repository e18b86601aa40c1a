"""Deciding games by the scores that each asset got alone."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

from judge3d.core.records import Prompt
from judge3d.core.text import text_key
from judge3d.tournament.field import paired_off
from judge3d.tournament.games import GameRecord, game_record

TIE_MARGIN = 1.0
"""Scores that are closer than this many points tie, since remeshing an asset can move its scores about as far."""
_SCORE_OF_CRITERION = {
    "textassetalignment": "match",
    "pictureassetalignment": "match",
    "3dplausibility": "shape",
    "texturedetails": "appearance",
    "overall": "overall",
}
"""No score sees whether colours follow the shape. `shape` rewards a sound surface, and not a detailed one."""
T = TypeVar("T")


@dataclass(frozen=True)
class ScoredAsset:
    """An asset's points by the name of the score, and the flags that scoring it raised."""

    points: Mapping[str, float]
    flags: Sequence[str]


def deciding_scores(criteria: Iterable[str]) -> dict[str, str]:
    """Return the score that stands in for each criterion that has one. GPTEval3D numbers them, as in "[5] Overall"."""
    keys = {criterion: text_key(re.sub(r"^\[\d+\]", "", criterion)) for criterion in criteria}
    return {criterion: _SCORE_OF_CRITERION[key] for criterion, key in keys.items() if key in _SCORE_OF_CRITERION}


def meetings(
    entries: Mapping[str, Mapping[Prompt, Sequence[T | None]]], frozen: Collection[str]
) -> Iterator[tuple[tuple[str, str], Prompt, T | None, T | None]]:
    """Yield the methods, the prompt and the two entries of every game. An entry is None for an asset that is missing.

    Two methods with `frozen` ratings never meet.
    """
    for first, second in combinations(sorted(entries), 2):
        if first in frozen and second in frozen:
            continue
        for prompt, samples in entries[first].items():
            for one, other in paired_off(samples, entries[second].get(prompt, [])):
                yield (first, second), prompt, one, other


def decided(
    methods: tuple[str, str],
    prompt: Prompt,
    first: ScoredAsset | None,
    second: ScoredAsset | None,
    decided_by: Mapping[str, str],
) -> GameRecord:
    """Return the record of one game, which gives one vote on each criterion of `decided_by`."""
    if first is None or second is None:
        share = 0.0 if first is None else 1.0
        return game_record(methods, prompt, "", "forfeit", {criterion: [share] for criterion in decided_by})
    scores = {criterion: (first.points[score], second.points[score]) for criterion, score in decided_by.items()}
    record = game_record(methods, prompt, "", "ok", {criterion: [_share(*both)] for criterion, both in scores.items()})
    record["scores"] = scores
    record["flags"] = list(dict.fromkeys([*first.flags, *second.flags]))
    return record


def _share(first: float, second: float) -> float:
    if round(abs(first - second), 6) < TIE_MARGIN:  # In binary, 64.1 - 63.1 is just under 1.
        return 0.5
    return 1.0 if first > second else 0.0
