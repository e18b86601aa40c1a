"""Testing which methods of a run can be told apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from judge3d.core.columns import Column
from judge3d.core.records import OVERALL, Prompt, Row
from judge3d.results.means import is_inapplicable, prompt_means


class Comparison(TypedDict):
    """The test between two methods in one group and one column. `difference` is `method` minus `other`."""

    group: str
    metric: str
    method: str
    other: str
    test: str
    prompts: int
    difference: float | None
    low: float | None
    high: float | None
    deviation: float | None
    p: float | None
    p_holm: float | None
    distinct: bool
    cliffs_delta: float | None


def compare_methods(rows: Sequence[Row], columns: Mapping[str, Column], *, paired: bool) -> list[Comparison]:
    """Return a test for every pair of methods and every column, in each group and over the groups.

    Methods that are not `paired` hold different assets, and have no groups.
    """
    if len({row.sample.method for row in rows}) < 2:
        return []
    by_column: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if not columns[row.column].correlated_with:  # such a column is the same for every method
            by_column[row.column][row.sample.method].append(row)
    # The prompts are sorted, so that their order in the suite does not move the intervals.
    prompts = sorted({row.sample.prompt for row in rows}, key=repr)
    comparisons = []
    for name, by_method in by_column.items():
        scores = {method: prompt_means(ours) for method, ours in by_method.items() if not is_inapplicable(ours)}
        if len(scores) < 2:
            continue
        if paired:
            comparisons += _compare_on(columns[name], prompts, scores)
        else:
            comparisons += _compare_data_sets(columns[name], scores)
    return comparisons


def _compare_data_sets(column: Column, scores: Mapping[str, Mapping[Prompt, float]]) -> list[Comparison]:
    from judge3d.results.unpaired import compare_unpaired  # This too imports SciPy's tests.

    pairs = compare_unpaired({method: by_asset.values() for method, by_asset in scores.items()})
    return [{"group": OVERALL, "metric": column.name, **pair} for pair in pairs]


def _compare_on(
    column: Column, prompts: Sequence[Prompt], scores: Mapping[str, Mapping[Prompt, float]]
) -> list[Comparison]:
    # SciPy's tests take a third of a cached run's time to import, and a run of one method needs none.
    from judge3d.stats.significance import compare_paired

    methods = sorted(scores)
    tables = defaultdict(list)
    for prompt in prompts:
        tables[prompt.group].append([scores[method].get(prompt, np.nan) for method in methods])
    strata = {group: [np.array(table)] for group, table in tables.items()}
    if len(tables) > 1:
        strata[OVERALL] = [np.array(table) for table in tables.values()]
    comparisons = []
    for group, arrays in strata.items():
        for pair in compare_paired(arrays, methods):
            comparison: Comparison = {"group": group, "metric": column.name, **pair}
            if column.of_set:  # its prompts are not independent, so neither an interval nor a test holds
                comparison.update({"low": None, "high": None, "p": None, "p_holm": None, "distinct": False})
            comparisons.append(comparison)
    return comparisons
