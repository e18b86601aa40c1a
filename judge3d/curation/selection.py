"""Choosing among prompts by ROUGE-L: the first of each kind, and the most varied. Prompts are known by number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from judge3d.core.errors import RunError
from judge3d.core.geometry import Indices
from judge3d.curation.rouge import Rouge

THRESHOLD = 0.7
_BLOCK = 256
_COLUMNS_AT_ONCE = 2048


@dataclass(frozen=True)
class Match:
    prompt: int
    other: int
    value: float


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise RunError("--threshold is a ROUGE-L value above 0 and at most 1, such as 0.7.")


def first_of_each(
    rouge: Rouge,
    candidates: Sequence[int],
    against: Sequence[int],
    threshold: float,
    advance: Callable[[int], None] = lambda steps: None,
) -> tuple[list[int], list[Match], Match | None]:
    """The candidates that stay below the threshold against all kept before them, and against `against`.

    Also gives each dropped one's nearest match, and the closest pair that is left.
    """
    kept: list[int] = []
    dropped = []
    closest = None
    for start in range(0, len(candidates), _BLOCK):
        block = np.array(candidates[start : start + _BLOCK])
        nearest, values = _nearest(rouge, block, np.array([*against, *kept], dtype=int))
        among = rouge.between(block, block)
        for row, prompt in enumerate(block.tolist()):
            match = Match(prompt, int(nearest[row]), float(values[row]))
            if match.value >= threshold:
                dropped.append(match)
                continue
            kept.append(prompt)
            if match.value > (closest.value if closest else -1):
                closest = match
            nearer = among[row] > values
            nearest[nearer], values[nearer] = prompt, among[row, nearer]
        advance(len(block))
    return kept, dropped, closest


def _nearest(rouge: Rouge, rows: Indices, columns: Indices) -> tuple[Indices, np.ndarray]:
    """Each row's most similar column, the earliest of equals, and its value; -1 where there are no columns."""
    nearest, values = np.full(len(rows), -1), np.full(len(rows), -1.0)
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        table = rouge.between(rows, columns[start : start + _COLUMNS_AT_ONCE])
        best = table.argmax(axis=1)
        found = table[np.arange(len(rows)), best]
        nearer = found > values
        nearest[nearer], values[nearer] = columns[start + best[nearer]], found[nearer]
    return nearest, values


def most_varied(rouge: Rouge, groups: Sequence[Sequence[int]], count: int) -> tuple[list[int], list[Match]]:
    """Picks `count`, from the groups in turn: each time the prompt that is least like its nearest pick so far.

    Also gives the others, each with its nearest pick.
    """
    prompts = np.concatenate(groups)
    group_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    # Likeness to the whole, from a spread of it, decides the first pick and all ties.
    spread = prompts[:: 1 + len(prompts) // _BLOCK]
    typical = sum(rouge.between(spread[row : row + 1], prompts)[0] for row in range(len(spread))) / len(spread)
    nearest, values = np.full(len(prompts), -1), np.full(len(prompts), -1.0)
    waiting = np.ones(len(prompts), dtype=bool)
    group = -1
    for _ in range(min(count, len(prompts))):
        later = group_of[waiting & (group_of > group)]
        group = later[0] if len(later) else group_of[waiting][0]
        pick = np.where(waiting & (group_of == group), values + 1e-9 * typical, np.inf).argmin()
        waiting[pick] = False
        rest = np.flatnonzero(waiting)
        found = rouge.between(prompts[pick : pick + 1], prompts[rest])[0]
        nearer = found > values[rest]
        nearest[rest[nearer]], values[rest[nearer]] = prompts[pick], found[nearer]
    others = zip(prompts[waiting].tolist(), nearest[waiting].tolist(), values[waiting].tolist(), strict=True)
    return sorted(prompts[~waiting].tolist()), [Match(*other) for other in others]
