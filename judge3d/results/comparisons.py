"""Which methods of a run can be told apart."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from judge3d.core.records import OVERALL, Prompt
from judge3d.stats.significance import compare_paired


def compare_methods(
    metric: str, prompts: Collection[Prompt], scores: Mapping[str, Mapping[Prompt, float]]
) -> list[dict[str, Any]]:
    """Every pair of methods, in each group and over the groups. `scores` are by method, from one signature."""
    methods = sorted(scores)
    groups = defaultdict(list)
    # Sorted, so that the order of the prompts does not move the intervals.
    for prompt in sorted(prompts, key=repr):
        groups[prompt.group].append([scores[method].get(prompt, np.nan) for method in methods])
    strata = {group: [np.array(rows)] for group, rows in groups.items()}
    if len(groups) > 1:
        strata[OVERALL] = [np.array(rows) for rows in groups.values()]
    return [
        {"group": group, "metric": metric, **pair}
        for group, tables in strata.items()
        for pair in compare_paired(tables, methods)
    ]
