"""Measuring and testing how one score of one method changed between two runs."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from judge3d.core.columns import Column
from judge3d.core.records import Prompt, Row
from judge3d.decisions.pairing import ByPrompt, Versions
from judge3d.decisions.records import Loss
from judge3d.metrics.sets import Figure
from judge3d.results.means import unscored_groups
from judge3d.results.unpaired import compare_unpaired
from judge3d.stats.jackknife import MIN_OBJECTS
from judge3d.stats.resampling import MIN_PROMPTS, mean_interval
from judge3d.stats.sign_flips import signed_ranks
from judge3d.stats.significance import wilcoxon

_SAME_WITHIN = 1e-9
"""Equal means can differ in their last digits, and a test of signs would count that as a loss."""


@dataclass(frozen=True)
class Evidence:
    """What a test found for one score, before the correction.

    Attributes:
        p: The two-sided p-value, or None if no test holds, as `reason` then says.
        smallest_p: The p-value that the test would give if every prompt had got worse.
        agrees_with_means: Whether the test, which goes by ranks, points the same way as the means.
        differences: What a paired test saw on each prompt.
    """

    prompts: int = 0
    old: float | None = None
    new: float | None = None
    low: float | None = None
    high: float | None = None
    test: str = ""
    p: float | None = None
    smallest_p: float = 1.0
    agrees_with_means: bool = False
    is_unchanged: bool = False
    differences: Mapping[Prompt, float] = field(default_factory=dict)
    reason: str = ""

    @property
    def takes_part(self) -> bool:
        """Whether it joins the family. A test with too few changes to reject would only weaken the others.

        That is known without looking at the signs, so leaving it out keeps the correction valid (Tarone, 1990).
        """
        if self.test == "wilcoxon":
            return sum(map(bool, self.differences.values())) >= MIN_PROMPTS
        return self.p is not None and not self.is_unchanged


def evidence_of_assets(versions: Versions, column: Column) -> Evidence:
    """Test a score that each asset has."""
    old, new = _prompt_means(versions.old, column), _prompt_means(versions.new, column)
    if versions.paired:
        shared = old.keys() & new.keys()
        old, new = ({prompt: means[prompt] for prompt in sorted(shared, key=repr)} for means in (old, new))
    if not old or not new:
        return Evidence(reason="no asset has this score in both runs")
    if column.of_set:
        reason = "its values depend on each other, so no test holds"
        return Evidence(len(new), _mean_over_groups(old), _mean_over_groups(new), reason=reason)
    if versions.paired:
        return _paired(old, new, _differences_of_equal_seeds(versions, column))
    return _unpaired(list(old.values()), list(new.values()))


def _rows(samples: ByPrompt, column: Column) -> dict[Prompt, list[Row]]:
    return {prompt: [record.rows[column.name] for record in records] for prompt, records in samples.items()}


def _prompt_means(samples: ByPrompt, column: Column) -> dict[Prompt, float]:
    """Return each prompt's mean over its seeds. There is none if it would be of penalties beside an unscored asset."""
    means = {}
    for prompt, rows in _rows(samples, column).items():
        scores = [row.score for row in rows if row.score is not None]
        if scores and not unscored_groups(rows):
            means[prompt] = fmean(scores)
    return means


def _by_group(values: Mapping[Prompt, float]) -> list[list[float]]:
    groups = defaultdict(list)
    for prompt, value in values.items():
        groups[prompt.group].append(value)
    return list(groups.values())


def _mean_over_groups(values: Mapping[Prompt, float]) -> float:
    return fmean(map(fmean, _by_group(values)))


def _differences(old: Mapping[Prompt, float], new: Mapping[Prompt, float]) -> dict[Prompt, float]:
    return {
        prompt: 0.0 if math.isclose(new[prompt], old[prompt], rel_tol=_SAME_WITHIN) else new[prompt] - old[prompt]
        for prompt in new
        if prompt in old
    }


def _differences_of_equal_seeds(versions: Versions, column: Column) -> dict[Prompt, float]:
    """Return each prompt's difference on as many seeds as both runs have.

    With skewed noise, one seed is mostly above the mean of four, and a test of ranks would take that for a change.
    """
    seeds = {prompt: min(len(records), len(versions.old[prompt])) for prompt, records in versions.new.items()}
    old, new = (
        {prompt: run[prompt][:count] for prompt, count in seeds.items()} for run in (versions.old, versions.new)
    )
    return _differences(_prompt_means(old, column), _prompt_means(new, column))


def _paired(old: Mapping[Prompt, float], new: Mapping[Prompt, float], tested: Mapping[Prompt, float]) -> Evidence:
    """The interval has no say in the finding, since one very large loss widens it enough to hide a loss everywhere."""
    differences = _differences(old, new)
    low, high = mean_interval(_by_group(differences)) or (None, None)
    values = np.array(list(tested.values()))
    return Evidence(
        prompts=len(differences),
        old=_mean_over_groups(old),
        new=_mean_over_groups(new),
        low=low,
        high=high,
        test="wilcoxon",
        p=wilcoxon(values),
        smallest_p=2.0 ** (1 - len(tested)),
        agrees_with_means=bool(signed_ranks(values).sum() * _mean_over_groups(differences) > 0),
        is_unchanged=not any(differences.values()),
        differences=tested,
    )


def _unpaired(old: Sequence[float], new: Sequence[float]) -> Evidence:
    (test,) = compare_unpaired({"new": new, "old": old})
    return Evidence(
        prompts=min(len(old), len(new)),
        old=fmean(old),
        new=fmean(new),
        low=test["low"],
        high=test["high"],
        test=test["test"],
        p=test["p"],
        smallest_p=1.0 if test["p"] is None else 2 / math.comb(len(old) + len(new), len(old)),
        agrees_with_means=(test["cliffs_delta"] or 0) * (test["difference"] or 0) > 0,
        reason=f"a test takes at least {MIN_PROMPTS} assets in each run" if test["p"] is None else "",
    )


def evidence_of_sets(versions: Versions, column: Column, old: Figure, new: Figure) -> Evidence:
    """Test a figure that belongs to a method's whole set."""
    if old.estimate is None or new.estimate is None:
        return Evidence(reason=old.reason or new.reason)
    difference = new.estimate - old.estimate
    figures = len(versions.new), old.estimate.value, new.estimate.value
    if not versions.is_whole:
        return Evidence(
            *figures, reason="it is for a whole set, and the sets are not just the prompts that are compared"
        )
    if column.biased_by_size:
        return Evidence(*figures, reason="its bias differs from set to set, so no test holds")
    if difference.objects < MIN_OBJECTS:
        return Evidence(*figures, reason=f"a test takes at least {MIN_OBJECTS} objects in each set")
    if math.isclose(new.estimate.value, old.estimate.value, rel_tol=_SAME_WITHIN):
        return Evidence(*figures, test="jackknife", p=1.0, smallest_p=0.0, is_unchanged=True)
    if difference.interval is None:
        return Evidence(*figures, reason="the jackknife finds no spread to test against")
    low, high = difference.interval
    return Evidence(*figures, low, high, "jackknife", difference.p_value, smallest_p=0.0, agrees_with_means=True)


def losses_of(versions: Versions, column: Column) -> list[Loss]:
    """Return the prompts on which a score got worse, with the largest loss first."""
    if not versions.paired or column.of_set:
        return []
    old, new = _prompt_means(versions.old, column), _prompt_means(versions.new, column)
    rows = _rows(versions.new, column)
    losses: list[Loss] = []
    for prompt, difference in _differences(old, new).items():
        if column.sign * difference >= 0:
            continue
        scored = [row for row in rows[prompt] if row.score is not None]
        worst = min(scored, key=lambda row: column.sign * (row.score or 0)).sample
        losses.append(
            {
                "method": versions.method,
                "metric": column.name,
                "group": prompt.group,
                "prompt": prompt.name,
                "old": old[prompt],
                "new": new[prompt],
                "loss": abs(difference),
                "path": str(worst.path) if worst.path else None,
            }
        )
    return sorted(losses, key=lambda loss: -loss["loss"])
