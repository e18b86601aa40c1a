"""Figures that belong to a method's whole set of assets: their records, their ranks and the tests between them.

They are kept apart from the rows, so that nothing that reads per-asset scores can take one for such a score.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import combinations
from typing import Any, TypedDict

from pydantic import TypeAdapter

from judge3d.core.columns import Column
from judge3d.core.records import DESCRIPTIVE_FLAGS, GENERATOR_FAILURES, Prompt, Row, Status
from judge3d.metrics.sets import Figure, MeasuredSet, SetMeasurements, SetSize
from judge3d.results.records import MetricRecord, SampleRecord
from judge3d.results.selections import signature_for
from judge3d.stats.jackknife import Estimate

_NOT_MEASURED = "none of these runs measured it on all of these prompts"


@dataclass(frozen=True)
class SetRecord:
    """What a run folder knows of a metric for sets, which is enough to rank and test its methods again."""

    metric: MetricRecord
    measurements: SetMeasurements


class SetResult(TypedDict):
    """One method's figure in one column, which `metric` names. docs/distances.md describes each key."""

    method: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    reason: str
    rank: int | None
    over_all_pairs: float | None
    size: dict[str, int]
    real_size: dict[str, int]
    left_out: dict[str, int]
    flags: dict[str, int]
    higher_is_better: bool
    signature: str


class SetComparison(TypedDict):
    """The test between two methods in one column. `difference` is `method` minus `other`."""

    metric: str
    method: str
    other: str
    difference: float
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    distinct: bool
    reason: str


@dataclass(frozen=True)
class _Entrant:
    """One method's set, with a row for each of its samples that says whether it is in the set."""

    measured: MeasuredSet
    rows: Sequence[Row]

    @property
    def failure_share(self) -> float:
        return sum(row.status in GENERATOR_FAILURES for row in self.rows) / max(1, len(self.rows))

    @property
    def lacking(self) -> Counter[Prompt]:
        return Counter(row.sample.prompt for row in self.rows if row.status != Status.OK)

    @property
    def unscored(self) -> set[Prompt]:
        """The prompts of the assets that were delivered, and are not in the set."""
        return {row.sample.prompt for row in self.rows if row.status in (Status.UNSCORED, Status.INAPPLICABLE)}


def summarise_sets(
    sets: Sequence[SetRecord], records: Sequence[SampleRecord], *, paired: bool
) -> tuple[list[SetResult], list[SetComparison]]:
    """Return each method's figure in each column, and a test for every pair of methods where one holds."""
    results: list[SetResult] = []
    comparisons: list[SetComparison] = []
    for record in sets:
        entrants = _entrants(record, records)
        for column in record.metric.columns:
            figures = {method: entrant.measured.figures[column.name] for method, entrant in entrants.items()}
            estimates = {method: figure.estimate for method, figure in figures.items() if figure.estimate}
            ranks = _ranks(estimates, entrants, column, paired)
            results += [_result(record, column, method, entrants[method], ranks.get(method)) for method in entrants]
            if not column.biased_by_size:  # That bias differs between methods even at one size, so no test holds.
                comparisons += _comparisons(estimates, entrants, column, paired)
    return results, comparisons


def _entrants(record: SetRecord, records: Sequence[SampleRecord]) -> dict[str, _Entrant]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for sample in records:
        membership = sample.memberships.get(record.metric.name)
        rows[sample.sample.method] += [membership] if membership else []
    no_figures = {column.name: Figure(reason=_NOT_MEASURED) for column in record.metric.columns}
    absent = MeasuredSet(SetSize(0, 0, 0), no_figures)
    return {method: _Entrant(record.measurements.methods.get(method, absent), rows[method]) for method in rows}


def _result(record: SetRecord, column: Column, method: str, entrant: _Entrant, rank: int | None) -> SetResult:
    figure = entrant.measured.figures[column.name]
    interval = figure.estimate.interval_of_distance if figure.estimate else None
    doubts = Counter(flag for row in entrant.rows for flag in set(row.flags) - DESCRIPTIVE_FLAGS)
    return {
        "method": method,
        "metric": column.name,
        "value": figure.estimate.value if figure.estimate else None,
        "low": column.within_bounds(interval[0]) if interval else None,
        "high": column.within_bounds(interval[1]) if interval else None,
        "reason": figure.reason,
        "rank": rank,
        "over_all_pairs": figure.over_all_pairs,
        "size": asdict(entrant.measured.size),
        "real_size": asdict(record.measurements.real_size),
        "left_out": dict(Counter(row.status.value for row in entrant.rows if row.status != Status.OK)),
        "flags": dict(sorted(doubts.items())),
        "higher_is_better": column.higher_is_better,
        "signature": str(signature_for(method, record.metric.signature)),
    }


def _ranks(
    estimates: Mapping[str, Estimate], entrants: Mapping[str, _Entrant], column: Column, paired: bool
) -> dict[str, int]:
    """Rank the methods so that none gains by leaving an asset out, and none loses by a failure of judge3d's.

    Fewer missing and invalid assets come first. A method with an unscored asset has no rank, unless that prompt is
    unscored for all. A figure that is biased by size ranks only where it would order sets of one size.
    """
    methods = list(estimates)
    if paired and methods:
        unscored = {method: entrants[method].unscored for method in methods}
        for_all = set.intersection(*unscored.values())
        methods = [method for method in methods if unscored[method] == for_all]
    failures = {method: entrants[method].failure_share for method in methods}
    sizes = {(failures[method], entrants[method].measured.size) for method in methods}
    if column.biased_by_size and len(sizes) > len(set(failures.values())):
        return {}
    merits = {method: (-failures[method], column.sign * round(estimates[method].value, 9)) for method in methods}
    return {method: 1 + sum(other > merit for other in merits.values()) for method, merit in merits.items()}


def _comparisons(
    estimates: Mapping[str, Estimate], entrants: Mapping[str, _Entrant], column: Column, paired: bool
) -> list[SetComparison]:
    if len(estimates) < 2:
        return []
    from judge3d.stats.significance import ALPHA, holm  # SciPy's tests are slow to import.

    differences = {pair: estimates[pair[0]] - estimates[pair[1]] for pair in combinations(sorted(estimates), 2)}
    p_values = {pair: p for pair, difference in differences.items() if (p := difference.p_value) is not None}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    comparisons: list[SetComparison] = []
    for (method, other), difference in differences.items():
        ahead, behind = (method, other) if column.sign * difference.value > 0 else (other, method)
        if paired:
            lacks_more = bool(entrants[ahead].lacking - entrants[behind].lacking)
        else:
            lacks_more = entrants[ahead].failure_share > entrants[behind].failure_share
        low, high = difference.interval or (None, None)
        comparisons.append(
            {
                "metric": column.name,
                "method": method,
                "other": other,
                "difference": difference.value,
                "low": low,
                "high": high,
                "p": p_values.get((method, other)),
                "p_holm": adjusted.get((method, other)),
                "distinct": adjusted.get((method, other), 1) < ALPHA and not lacks_more,
                "reason": f"{ahead} is nearer than {behind}, but may owe that to the assets that it lacks"
                if lacks_more
                else "",
            }
        )
    return comparisons


def sets_to_json(sets: Sequence[SetRecord]) -> list[dict[str, Any]]:
    return list(_adapter().dump_python(list(sets), mode="json"))


def sets_from_json(written: object) -> list[SetRecord]:
    """Return the records that `sets_to_json` wrote. Raise ValueError if they are damaged."""
    sets = _adapter().validate_python(written)
    for record in sets:
        names = {column.name for column in record.metric.columns}
        if any(measured.figures.keys() != names for measured in record.measurements.methods.values()):
            raise ValueError(f"the figures of {record.metric.name} are not those that it lists")
    return sets


@cache
def _adapter() -> TypeAdapter[list[SetRecord]]:
    return TypeAdapter(list[SetRecord])
