"""Summarising a run: each method's means, intervals and ranks, its counts of samples, and the tests between methods."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NotRequired, Self, TypedDict

from judge3d import __version__
from judge3d.core.columns import Column
from judge3d.core.digests import Fingerprint
from judge3d.core.records import (
    DESCRIPTIVE_FLAGS,
    GENERATOR_FAILURES,
    OVERALL,
    SAMPLE_STATUSES,
    Orientation,
    Row,
    Status,
    sample_status,
    unit_of,
)
from judge3d.core.signatures import Signature
from judge3d.results.averaging import average_rows
from judge3d.results.comparisons import Comparison, compare_methods
from judge3d.results.guidance import Correlation, guidance_correlations
from judge3d.results.means import prompt_means
from judge3d.results.ranking import places
from judge3d.results.records import (
    MetricRecord,
    SampleRecord,
    are_paired,
    columns_of,
    have_prompts,
    metrics_from_json,
    metrics_to_json,
    rows_of,
    signatures_of,
    with_average,
)
from judge3d.results.selections import selections_of, signature_for
from judge3d.results.sets import SetComparison, SetRecord, SetResult, sets_from_json, sets_to_json, summarise_sets
from judge3d.stats.resampling import RESAMPLES, SEED, mean_interval


class _Estimate(TypedDict):
    mean: float | None
    low: float | None
    high: float | None
    prompts: int
    mean_found: float | None
    left_out: int
    counts: dict[str, int]
    floor: float | None
    flagged: int
    flags: dict[str, int]
    inapplicable: dict[str, int]


class Result(_Estimate):
    """One method's result in one group and one column, which `metric` names. docs/outputs.md describes each key."""

    method: str
    group: str
    metric: str
    higher_is_better: bool
    signature: str
    rank: int | None
    ranked_mean: float | None
    ranked_on: int


class Counts(TypedDict):
    """How many of a method's samples in one group have each status."""

    method: str
    group: str
    ok: int
    missing: int
    invalid: int
    unscored: int


class SummaryJson(TypedDict):
    """A summary as it is written and returned."""

    suite: str
    has_prompts: bool
    paired: bool
    signatures: dict[str, str]
    metrics: list[dict[str, Any]]
    results: list[Result]
    comparisons: list[Comparison]
    counts: list[Counts]
    guidance: NotRequired[list[Correlation]]
    set_results: NotRequired[list[SetResult]]
    set_comparisons: NotRequired[list[SetComparison]]
    sets: NotRequired[list[dict[str, Any]]]


@dataclass(frozen=True)
class Summary:
    """The figures of a run, or of several that were joined.

    Attributes:
        suite: The suite's name, size and digest, such as `t3bench/300@4f2a9c01b7de`.
        version: The version of judge3d that computed the scores.
        has_prompts: Whether the assets are of a suite's prompts. If not, `suite` describes a data set.
        paired: Whether all methods are scored on the same prompts, or on assets of the same names.
        sets: The metrics whose figures are for a method's whole set. They are in neither `metrics` nor `results`.
    """

    suite: str
    metrics: list[MetricRecord]
    results: list[Result]
    comparisons: list[Comparison]
    counts: list[Counts]
    guidance: list[Correlation] = field(default_factory=list)
    orientations: Sequence[Orientation] = ()
    version: str = __version__
    has_prompts: bool = True
    paired: bool = True
    sets: Sequence[SetRecord] = ()
    set_results: list[SetResult] = field(default_factory=list)
    set_comparisons: list[SetComparison] = field(default_factory=list)

    @property
    def all_metrics(self) -> list[MetricRecord]:
        """The metrics that score each asset, and then those for sets."""
        return [*self.metrics, *(record.metric for record in self.sets)]

    @property
    def selections(self) -> dict[str, str]:
        """The rule by which each method's assets were chosen from among others, for the methods that have one."""
        return selections_of(self.all_metrics)

    @property
    def unit(self) -> str:
        return unit_of(self.has_prompts)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column that has results, with the average."""
        return columns_of(with_average(self.metrics))

    @property
    def suite_name(self) -> str:
        return suite_name(self.suite)

    def to_json(self) -> SummaryJson:
        written: SummaryJson = {
            "suite": self.suite,
            "has_prompts": self.has_prompts,
            "paired": self.paired,
            "signatures": signatures_of(self.all_metrics),
            "metrics": metrics_to_json(self.metrics),
            "results": self.results,
            "comparisons": self.comparisons,
            "counts": self.counts,
        }
        if self.guidance:
            written["guidance"] = self.guidance
        if self.sets:
            written["set_results"] = self.set_results
            written["set_comparisons"] = self.set_comparisons
            written["sets"] = sets_to_json(self.sets)
        return written

    @classmethod
    def from_json(cls, written: SummaryJson) -> Self:
        metrics = metrics_from_json(written["metrics"])
        figures = written["results"], written["comparisons"], written["counts"], written.get("guidance", [])
        return cls(
            written["suite"],
            metrics,
            *figures,
            has_prompts=written["has_prompts"],
            paired=written["paired"],
            sets=sets_from_json(written.get("sets", [])),
            set_results=written.get("set_results", []),
            set_comparisons=written.get("set_comparisons", []),
        )


def suite_name(label: str) -> str:
    """Return the name in a suite's label, which ends with its size and its digest."""
    return label.rpartition("/")[0]


def summarise(
    records: Sequence[SampleRecord], metrics: Sequence[MetricRecord], suite: str, sets: Sequence[SetRecord] = ()
) -> Summary:
    """Return the figures for the samples of a run."""
    rows = rows_of(records) + average_rows(records, metrics)
    all_metrics = with_average(metrics)
    columns = columns_of(all_metrics)
    guidance = []
    for column in columns.values():
        if column.correlated_with:
            guidance += guidance_correlations(rows, column.name, column.correlated_with)
    paired = are_paired(records)
    set_results, set_comparisons = summarise_sets(sets, records, paired=paired)
    return Summary(
        suite,
        list(metrics),
        _results(rows, all_metrics, suite, paired),
        compare_methods(rows, columns, paired=paired),
        _counts(records),
        guidance,
        has_prompts=have_prompts(records),
        paired=paired,
        sets=sets,
        set_results=set_results,
        set_comparisons=set_comparisons,
    )


def _counts(records: Sequence[SampleRecord]) -> list[Counts]:
    """Count each method's samples by their one status, in each group and over the groups."""
    tallies: dict[tuple[str, str], Counter[Status]] = defaultdict(Counter)
    for record in records:
        status = sample_status(row.status for row in record.rows_and_memberships)
        for group in dict.fromkeys((record.sample.prompt.group, OVERALL)):
            tallies[record.sample.method, group][status] += 1
    return [
        Counts(
            method=method,
            group=group,
            ok=tally[Status.OK],
            missing=tally[Status.MISSING],
            invalid=tally[Status.INVALID],
            unscored=tally[Status.UNSCORED],
        )
        for (method, group), tally in tallies.items()
    ]


def _results(rows: Sequence[Row], metrics: Sequence[MetricRecord], suite: str, paired: bool) -> list[Result]:
    """Return a result for each method, column and group, and one over the groups where there are several."""
    columns = columns_of(metrics)
    interval: Fingerprint = {"bootstrap": RESAMPLES, "kind": "studentised", "seed": SEED}
    of_a_mean = Signature.of({"suite": suite, "interval": interval})
    signatures = {column.name: metric.signature for metric in metrics for column in metric.columns}

    cells = _cells(rows)
    rivals: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(dict)
    for (method, column, group), strata in cells.items():
        rivals[column, group][method] = [row for stratum in strata for row in stratum]
    standings = {
        (column, group): places(by_method, columns[column], paired=paired)
        for (column, group), by_method in rivals.items()
    }

    results: list[Result] = []
    for (method, column, group), strata in cells.items():
        place = standings[column, group][method]
        results.append(
            {
                "method": method,
                "group": group,
                "metric": column,
                **_estimate(strata, columns[column]),
                "higher_is_better": columns[column].higher_is_better,
                "signature": str(signature_for(method, signatures[column]) + of_a_mean),
                "rank": place.rank,
                "ranked_mean": place.mean,
                "ranked_on": place.prompts,
            }
        )
    return results


def _cells(rows: Sequence[Row]) -> Mapping[tuple[str, str, str], list[list[Row]]]:
    """Return the rows for each method, column and group, as one list for each group that the result covers."""
    by_group: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        by_group[row.sample.method, row.column][row.sample.prompt.group].append(row)
    cells = {}
    for (method, column), groups in by_group.items():
        for group, members in groups.items():
            cells[method, column, group] = [members]
        if len(groups) > 1:
            cells[method, column, OVERALL] = list(groups.values())
    return cells


def _estimate(groups: Sequence[Sequence[Row]], column: Column) -> _Estimate:
    """Return the mean of the groups' means, with its interval and its counts."""
    rows = [row for group in groups for row in group]
    scores = [list(prompt_means(group).values()) for group in groups]
    delivered = [prompt_means(row for row in group if row.status == Status.OK).values() for group in groups]
    statuses = Counter(row.status for row in rows)
    interval = None if column.of_set else mean_interval(scores)
    floors = [row.evidence["floor"] for row in rows if "floor" in row.evidence]
    doubts = [set(row.flags) - DESCRIPTIVE_FLAGS for row in rows if row.score is not None]
    return {
        # A mean that lacks a whole group would not compare with the other methods'.
        "mean": fmean(map(fmean, scores)) if all(scores) else None,
        "low": column.within_bounds(interval[0]) if interval else None,
        "high": column.within_bounds(interval[1]) if interval else None,
        "prompts": sum(map(len, scores)),
        "mean_found": fmean(fmean(values) for values in delivered if values) if any(delivered) else None,
        "left_out": sum(row.score is None and row.status in GENERATOR_FAILURES for row in rows),
        "counts": {status.value: statuses[status] for status in SAMPLE_STATUSES},
        "floor": fmean(floors) if floors else None,
        "flagged": sum(1 for flags in doubts if flags),
        "flags": dict(sorted(Counter(flag for flags in doubts for flag in flags).items())),
        "inapplicable": dict(Counter(row.reason for row in rows if row.status == Status.INAPPLICABLE)),
    }
