"""How the scores of a prompt's 2D images go with each method's 3D scores for the same prompts."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from judge3d.core.records import OVERALL, Row, Status
from judge3d.results.means import prompt_means


class Correlation(TypedDict):
    """One method's correlation in one group, over `n` prompts. The interval is Spearman's."""

    method: str
    group: str
    n: int
    spearman: float | None
    kendall: float | None
    pearson: float | None
    low: float | None
    high: float | None
    reason: str


def guidance_correlations(rows: Sequence[Row], of_prompts: str, of_methods: str) -> list[Correlation]:
    """Correlate a column that describes the prompts with one that describes the methods, by method and group.

    Only prompts that have both scores take part. A missing asset's penalty is not a score of its own, and is left out.
    """
    prompt_scores = {row.sample.prompt: row.score for row in rows if row.column == of_prompts and row.score is not None}
    delivered = [row for row in rows if row.column == of_methods and row.status == Status.OK]
    groups = list(dict.fromkeys(row.sample.prompt.group for row in rows))
    if len(groups) > 1:
        groups.append(OVERALL)
    correlations = []
    for method in dict.fromkeys(row.sample.method for row in rows):
        method_scores = prompt_means(row for row in delivered if row.sample.method == method)
        for group in groups:
            prompts = [
                prompt for prompt in method_scores if prompt in prompt_scores and group in (prompt.group, OVERALL)
            ]
            pairs = sorted((prompt_scores[prompt], method_scores[prompt]) for prompt in prompts)
            correlations.append(_correlation(method, group, pairs))
    return correlations


def _correlation(method: str, group: str, pairs: Sequence[tuple[float, float]]) -> Correlation:
    # These import SciPy, which a run without 2D images may not need.
    from judge3d.stats.correlation import MAX_EXACT_ITEMS, MIN_ITEMS, can_correlate, mean_correlation
    from judge3d.stats.resampling import MIN_PROMPTS, Resampler, interval

    count = len(pairs)
    x, y = np.array(pairs).reshape(-1, 2).T
    spearman = kendall = pearson = low = high = None
    reason = f"it takes {MIN_ITEMS} prompts with both scores, and scores that vary"
    if can_correlate(x, y):
        reason = ""
        indices = np.arange(count)
        draws, _ = mean_correlation(x, y, indices, [indices], Resampler(count), exact=count <= MAX_EXACT_ITEMS)
        spearman, kendall, pearson = draws[:, 0].tolist()
        if count >= MIN_PROMPTS:
            low, high = interval(draws[0], count) or (None, None)
    return Correlation(
        method=method,
        group=group,
        n=count,
        spearman=spearman,
        kendall=kendall,
        pearson=pearson,
        low=low,
        high=high,
        reason=reason,
    )
