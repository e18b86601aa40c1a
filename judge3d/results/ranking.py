"""The order of the methods on one score: on the same prompts, and with nothing to gain from leaving an asset out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES, Prompt, Row, Status
from judge3d.results.means import is_inapplicable, unscored_groups

_ByPrompt = dict[Prompt, list[Row]]
_Value = Callable[[Row], float | None]


@dataclass(frozen=True)
class Place:
    """A method's place in the order. The best `rank` is 1, and equal methods share a rank.

    `mean` is the mean by which it was ranked, over the number of `prompts` that could be scored for all methods.
    """

    rank: int | None = None
    mean: float | None = None
    prompts: int = 0


def places(rows_by_method: Mapping[str, Sequence[Row]], column: Column, *, paired: bool) -> dict[str, Place]:
    """Rank the methods by their scores on the prompts that judge3d could score for every one of them.

    A missing or invalid asset counts on any prompt. A method of which nothing could be scored has no rank, and takes
    no prompts away from the others. Methods that are not `paired` hold different assets, and each is ranked on its own.
    """
    ranked = {method: _by_prompt(rows) for method, rows in rows_by_method.items() if not unscored_groups(rows)}
    if paired and not column.is_cost:  # One unknown time must not cost the fastest method its rank.
        ranked = _without_partly_inapplicable(ranked)
    ranked_on = {method: _scored_prompts(prompts) for method, prompts in ranked.items()}
    if paired and ranked:
        ranked_on = dict.fromkeys(ranked, set.intersection(*ranked_on.values()))
    merits = {method: _merit(ranked[method], prompts, column) for method, prompts in ranked_on.items() if prompts}
    standings = dict.fromkeys(rows_by_method, Place())
    for method, merit in merits.items():
        rank = 1 + sum(other > merit for other in merits.values())
        mean = _fair_mean(ranked[method], ranked_on[method], lambda row: row.score)
        standings[method] = Place(rank, mean, len(ranked_on[method]))
    return standings


def _without_partly_inapplicable(methods: Mapping[str, _ByPrompt]) -> dict[str, _ByPrompt]:
    """Leave out each method to which the score does not apply on a prompt on which a rival has it.

    Otherwise a method with one mesh among its splats would have all the others ranked on that one prompt.
    """
    measured = set()
    for prompts in methods.values():
        measured |= {prompt for prompt, rows in prompts.items() if any(row.status == Status.OK for row in rows)}
    return {
        method: prompts
        for method, prompts in methods.items()
        if not any(is_inapplicable(prompts[prompt]) for prompt in measured)
    }


def _scored_prompts(prompts: _ByPrompt) -> set[Prompt]:
    return {prompt for prompt, rows in prompts.items() if not unscored_groups(rows)}


def _by_prompt(rows: Sequence[Row]) -> _ByPrompt:
    by_prompt: _ByPrompt = defaultdict(list)
    for row in rows:
        by_prompt[row.sample.prompt].append(row)
    return by_prompt


def _merit(prompts: _ByPrompt, shared: Collection[Prompt], column: Column) -> tuple[float, ...]:
    """Return what orders the methods, most important first. More is better.

    A penalty must not depend on the data: with the worst observed value, a method would gain by dropping that one.
    """
    failures = _overall(_group_means(prompts, lambda row: row.status in GENERATOR_FAILURES)) or 0.0
    mean = column.sign * (_fair_mean(prompts, shared, lambda row: row.score) or 0.0)
    if not column.penalises_failures:  # no distance or count is bad enough, so fewer failures come first
        return _rounded(-failures, mean)
    # A failure scores 0, so a delivered asset must not count for less.
    floored = _fair_mean(prompts, shared, lambda row: None if row.score is None else max(row.score, 0.0)) or 0.0
    return _rounded(floored, -failures, mean)


def _rounded(*values: float) -> tuple[float, ...]:
    """Return the values with ten significant digits, because equal means can differ in their last digits."""
    return tuple(float(f"{value:.10g}") for value in values)


def _fair_mean(prompts: _ByPrompt, shared: Collection[Prompt], value: _Value) -> float | None:
    """Return the mean on the shared prompts, lowered by the method's failures on the others.

    On those other prompts, a delivered asset counts as that mean. Dropping them whole would hide a method's failures
    wherever a rival had lost a texture.
    """
    on_shared = _group_means({prompt: prompts[prompt] for prompt in shared}, value)
    overall = _overall(on_shared)

    def fair_value(row: Row) -> float | None:
        if row.sample.prompt in shared or row.status in GENERATOR_FAILURES:
            return value(row)
        return on_shared.get(row.sample.prompt.group, overall)

    return overall if len(shared) == len(prompts) else _overall(_group_means(prompts, fair_value))


def _group_means(prompts: _ByPrompt, value: _Value) -> dict[str, float]:
    """Average over each prompt's samples, and then over each group's prompts."""
    groups = defaultdict(list)
    for prompt, rows in prompts.items():
        values = [number for number in map(value, rows) if number is not None]
        if values:
            groups[prompt.group].append(fmean(values))
    return {group: fmean(means) for group, means in groups.items()}


def _overall(group_means: Mapping[str, float]) -> float | None:
    return fmean(group_means.values()) if group_means else None
