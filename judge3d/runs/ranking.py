"""The order of the methods on one score: on the same prompts, and with nothing to gain from leaving an asset out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from judge3d.core.columns import Column
from judge3d.core.records import Prompt, Row, Status

_FAILED = (Status.MISSING, Status.INVALID)
_ByPrompt = dict[Prompt, list[Row]]


@dataclass(frozen=True)
class Place:
    """`rank` starts at 1, and equals share it. `mean` is over the `prompts` on which all methods are ranked."""

    rank: int | None = None
    mean: float | None = None
    prompts: int = 0


def places(rows_by_method: Mapping[str, Sequence[Row]], column: Column) -> dict[str, Place]:
    """Rank the methods on the prompts that judge3d could score for every one of them.

    A method of which nothing could be scored has no rank, and takes no prompts away from the others.
    """
    scored = {method: _scored_prompts(rows) for method, rows in rows_by_method.items()}
    ranked = {method: prompts for method, prompts in scored.items() if _can_be_ranked(rows_by_method[method])}
    shared = set.intersection(*map(set, ranked.values())) if ranked else set()
    found = dict.fromkeys(rows_by_method, Place())
    if not shared:
        return found
    merits = {method: _merit(prompts, shared, column) for method, prompts in ranked.items()}
    for method, prompts in ranked.items():
        rank = 1 + sum(other > merits[method] for other in merits.values())
        found[method] = Place(rank, _mean(prompts, shared, lambda row: row.score), len(shared))
    return found


def _can_be_ranked(rows: Sequence[Row]) -> bool:
    """In a group where nothing that was delivered could be scored, a method's mean would be of penalties alone."""
    statuses = {(row.sample.prompt.group, row.status) for row in rows}
    return all((group, Status.OK) in statuses for group, status in statuses if status == Status.UNSCORED)


def _scored_prompts(rows: Sequence[Row]) -> _ByPrompt:
    by_prompt: _ByPrompt = defaultdict(list)
    for row in rows:
        by_prompt[row.sample.prompt].append(row)
    return {
        prompt: [row for row in samples if row.status != Status.UNSCORED]
        for prompt, samples in by_prompt.items()
        if _can_be_ranked(samples)
    }


def _merit(prompts: _ByPrompt, shared: Collection[Prompt], column: Column) -> tuple[float, ...]:
    """Return what orders the methods, most important first. More is better.

    A penalty must not depend on the data: with the worst observed value, a method would gain by dropping that one.
    """
    sign = 1 if column.higher_is_better else -1
    failures = _mean(prompts, shared, lambda row: row.status in _FAILED) or 0.0
    mean = sign * (_mean(prompts, shared, lambda row: row.score) or 0.0)
    if not column.penalises_failures:  # no distance or count is bad enough, so fewer failures come first
        return _rounded(-failures, mean)
    # A failure scores 0, so a delivered asset must not count for less.
    floored = _mean(prompts, shared, lambda row: max(row.score or 0.0, 0.0)) or 0.0
    return _rounded(floored, -failures, mean)


def _rounded(*values: float) -> tuple[float, ...]:
    """Equal means can differ in their last digits."""
    return tuple(float(f"{value:.10g}") for value in values)


def _mean(prompts: _ByPrompt, shared: Collection[Prompt], value: Callable[[Row], float | None]) -> float | None:
    """Average over each prompt's samples, then each group's prompts, and then the groups."""
    groups = defaultdict(list)
    for prompt in shared:
        if values := [found for found in map(value, prompts[prompt]) if found is not None]:
            groups[prompt.group].append(fmean(values))
    return fmean(map(fmean, groups.values())) if groups else None
