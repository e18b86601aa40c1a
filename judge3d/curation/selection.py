"""Choosing among prompts by ROUGE-L: dropping near-duplicates, and picking the most varied.

In this module, a prompt is its index among the texts that the `Rouge` was made from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from judge3d.core.errors import RunError
from judge3d.core.geometry import Floats, Indices
from judge3d.curation.rouge import Rouge

THRESHOLD = 0.7
_BLOCK = 256
_COLUMNS_AT_ONCE = 2048


@dataclass(frozen=True)
class Match:
    """A prompt and the `other` prompt that it resembles, with their ROUGE-L F1 as `value`."""

    prompt: int
    other: int
    value: float


def check_threshold(threshold: float) -> None:
    """Raise RunError unless `threshold` is above 0 and at most 1."""
    if not 0 < threshold <= 1:
        raise RunError("--threshold must be a ROUGE-L value above 0 and at most 1, such as 0.7.")


def first_of_each(
    rouge: Rouge,
    candidates: Sequence[int],
    against: Sequence[int],
    threshold: float,
    advance: Callable[[int], None] = lambda steps: None,
) -> tuple[list[int], list[Match], Match | None]:
    """Keep the first of any near-duplicates among the candidates.

    A candidate is kept if its ROUGE-L is below `threshold` with every prompt in `against`, and with every candidate
    that was kept before it. `advance` is called with the number of candidates that have just been decided.

    Returns:
        The kept candidates, each dropped candidate with its nearest match, and the closest pair that is left, if any.
    """
    kept: list[int] = []
    dropped = []
    closest = None
    for start in range(0, len(candidates), _BLOCK):
        block = np.array(candidates[start : start + _BLOCK])
        nearest, similarity = _nearest(rouge, block, np.array([*against, *kept], dtype=int))
        within_block = rouge.between(block, block)
        for row, prompt in enumerate(block.tolist()):
            match = Match(prompt, int(nearest[row]), float(similarity[row]))
            if match.value >= threshold:
                dropped.append(match)
                continue
            kept.append(prompt)
            if match.value > (closest.value if closest else -1):
                closest = match
            # The prompt that was just kept may be the nearest one for later prompts in this block.
            nearer = within_block[row] > similarity
            nearest[nearer] = prompt
            similarity[nearer] = within_block[row, nearer]
        advance(len(block))
    return kept, dropped, closest


def _nearest(rouge: Rouge, rows: Indices, columns: Indices) -> tuple[Indices, Floats]:
    """Return the most similar prompt in `columns` for each prompt in `rows`, and their ROUGE-L.

    Both arrays have shape (len(rows),), and hold -1 if `columns` is empty. Ties go to the earliest column.
    """
    nearest = np.full(len(rows), -1)
    similarity = np.full(len(rows), -1.0)
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        table = rouge.between(rows, columns[start : start + _COLUMNS_AT_ONCE])
        best_columns = table.argmax(axis=1)
        best_values = table[np.arange(len(rows)), best_columns]
        nearer = best_values > similarity
        nearest[nearer] = columns[start + best_columns[nearer]]
        similarity[nearer] = best_values[nearer]
    return nearest, similarity


def most_varied(rouge: Rouge, groups: Sequence[Sequence[int]], count: int) -> tuple[list[int], list[Match]]:
    """Pick `count` prompts from the groups in turn, each time taking the one that is least like its nearest pick.

    Returns:
        The picks in ascending order, and each prompt that was not picked with its nearest pick.
    """
    prompts = np.concatenate(groups)
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    # The mean similarity to an evenly spaced sample of the prompts decides the first pick, and breaks all ties.
    sample = prompts[:: 1 + len(prompts) // _BLOCK]
    mean_similarity = sum(rouge.between(sample[row : row + 1], prompts)[0] for row in range(len(sample))) / len(sample)
    nearest = np.full(len(prompts), -1)
    similarity = np.full(len(prompts), -1.0)
    unpicked = np.ones(len(prompts), dtype=bool)
    group = -1
    for _ in range(min(count, len(prompts))):
        later_groups = group_of[unpicked & (group_of > group)]
        group = later_groups[0] if len(later_groups) else group_of[unpicked][0]
        pick = np.where(unpicked & (group_of == group), similarity + 1e-9 * mean_similarity, np.inf).argmin()
        unpicked[pick] = False
        rest = np.flatnonzero(unpicked)
        similarity_to_pick = rouge.between(prompts[pick : pick + 1], prompts[rest])[0]
        nearer = similarity_to_pick > similarity[rest]
        nearest[rest[nearer]] = prompts[pick]
        similarity[rest[nearer]] = similarity_to_pick[nearer]
    left_out = zip(prompts[unpicked].tolist(), nearest[unpicked].tolist(), similarity[unpicked].tolist(), strict=True)
    return sorted(prompts[~unpicked].tolist()), [Match(prompt, other, value) for prompt, other, value in left_out]
