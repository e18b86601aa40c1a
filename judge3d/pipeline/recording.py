"""Turning the outcomes of a run into the records that its command writes or returns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judge3d.core.columns import Column
from judge3d.core.notices import warn_of
from judge3d.core.records import FLAGS, GENERATOR_FAILURES, Orientation, Outcome, Row, Status, meaning_of
from judge3d.judging.answering import with_answering_models
from judge3d.metrics.base import Metric
from judge3d.metrics.sets import SetMetric
from judge3d.pipeline.job import Job
from judge3d.pipeline.loading import Case
from judge3d.results.means import is_inapplicable
from judge3d.results.records import MetricRecord, SampleRecord, rows_of
from judge3d.results.selections import selections_among, with_selections
from judge3d.results.sets import SetRecord


@dataclass(frozen=True)
class Evaluation:
    """What the steps of a run leave for its command to write."""

    job: Job
    cases: Sequence[Case]
    orientations: list[Orientation]

    @cached_property
    def metrics(self) -> list[MetricRecord]:
        """The metrics that have a column of per-asset scores in this run."""
        per_asset = [metric for metric in self.job.metrics if not isinstance(metric, SetMetric)]
        return [record for record in map(self._metric_record, per_asset) if record.columns]

    @cached_property
    def sets(self) -> list[SetRecord]:
        """The metrics whose figures are for a method's whole set, with those figures."""
        return [SetRecord(self._metric_record(metric), metric.measurements) for metric in self._set_metrics]

    @property
    def _set_metrics(self) -> list[SetMetric]:
        return [metric for metric in self.job.metrics if isinstance(metric, SetMetric)]

    @cached_property
    def inapplicable(self) -> dict[str, str]:
        """The columns that are left out since they are meant for none of the assets, each with the reason."""
        if self.job.reports_inapplicable:
            return {}
        reasons: dict[str, str] = {}
        for metric in self.job.metrics:
            # An asset that judge3d could not read counts too, since the metric may be meant for it.
            not_failed = [case for case in self.cases if case.for_metric(metric).status not in GENERATOR_FAILURES]
            outcomes = [case.outcomes[metric.name] for case in not_failed]
            if outcomes and not any(outcome.applies for outcome in outcomes):
                reasons |= {column.name: outcomes[0].reason for column in metric.columns if column.optional}
        leaves_nothing = all(column.name in reasons for metric in self.job.metrics for column in metric.columns)
        return {} if leaves_nothing else reasons

    @cached_property
    def samples(self) -> list[SampleRecord]:
        return _without_idle_penalties([self._sample_record(case) for case in self.cases])

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.samples)

    @cached_property
    def _rows_and_memberships(self) -> list[Row]:
        return [row for record in self.samples for row in record.rows_and_memberships]

    @property
    def unscored(self) -> int:
        """The number of rows that judge3d could not score."""
        return sum(row.status == Status.UNSCORED for row in self._rows_and_memberships)

    def warn_of_faults(self) -> None:
        """Log which samples are invalid, unscored, missing or flagged."""
        rows = self._rows_and_memberships
        for status, title in ((Status.INVALID, "Invalid"), (Status.UNSCORED, "Unscored")):
            faulty = [row for row in rows if row.status == status]
            if any(row.score is not None for row in faulty):
                title += ", counted against the method"
            warn_of(title, [f"{row.sample.label}: {row.reason}" for row in faulty])
        warn_of("Missing", [row.reason for row in rows if row.status == Status.MISSING and row.sample.path])
        warn_of(
            "Left out, since they are meant for no asset of this run",
            [f"{name}: {reason}" for name, reason in self.inapplicable.items()],
        )
        flagged = [row for row in rows if row.flags]
        for flag in dict.fromkeys([*FLAGS, *(flag for row in flagged for flag in row.flags)]):
            warn_of(f"{flag} ({meaning_of(flag)})", [row.sample.label for row in flagged if flag in row.flags])

    def _metric_record(self, metric: Metric) -> MetricRecord:
        judged = metric.needs.metrics if metric.combines else (metric.name,)
        evidence = [case.outcomes[name].evidence for case in self.cases for name in judged]
        signature = with_answering_models(metric.signature, evidence, most_models=len(judged))
        toolkit = self.job.toolkit
        if toolkit.preset:
            signature += toolkit.preset.signature_for(metric.name, metric.shaped_by, toolkit.settings)
        signature = with_selections(signature, selections_among(self.job.samples))
        columns = _columns_that_apply(metric, [case.outcomes[metric.name] for case in self.cases])
        columns = tuple(column for column in columns if column.name not in self.inapplicable)
        return MetricRecord(metric.name, signature, columns, metric.sentence, metric.section)

    def _sample_record(self, case: Case) -> SampleRecord:
        rows = {}
        metrics = {metric.name: metric for metric in self.job.metrics}
        for record in self.metrics:
            for name, outcome in _by_column(record, case.outcomes[record.name]).items():
                rows[name] = _row(case.for_metric(metrics[record.name]), name, outcome)
        asset = case.in_colour.asset
        # A run folder knows an asset by the same digest, whether or not its materials were read.
        whole_asset = replace(asset, bare=False) if asset and asset.bare else asset
        digest = whole_asset.recorded_digest if whole_asset else None
        memberships = {metric.name: _membership(case.for_metric(metric), metric) for metric in self._set_metrics}
        return SampleRecord(
            case.sample, rows, digest, case.contents, case.facts, case.pictures, case.input_picture, memberships
        )


def _columns_that_apply(metric: Metric, outcomes: Sequence[Outcome]) -> tuple[Column, ...]:
    measured = {name for outcome in outcomes if outcome.applies for name in outcome.parts}
    unused = [column for column in metric.columns if column.optional and measured and column.name not in measured]
    warn_of("Left out, since no asset of this run can have them", [column.name for column in unused])
    return tuple(column for column in metric.columns if column not in unused)


def _without_idle_penalties(records: Sequence[SampleRecord]) -> list[SampleRecord]:
    """Take a method's penalties out of each column that is meant for none of the assets that it delivered."""
    by_column: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows_of(records):
        by_column[row.sample.method, row.column].append(row)
    idle = {key for key, rows in by_column.items() if is_inapplicable(rows)}

    def cleared(row: Row) -> Row:
        return replace(row, score=None) if (row.sample.method, row.column) in idle else row

    return [replace(record, rows={name: cleared(row) for name, row in record.rows.items()}) for record in records]


def _by_column(metric: MetricRecord, outcome: Outcome) -> dict[str, Outcome]:
    """Split a metric's outcome into one for each column.

    The evidence is kept once, with the metric's main column. Each of its `floors` goes to the column that it is for.
    """
    evidence = dict(outcome.evidence)
    floors = evidence.pop("floors", {})
    by_column = {}
    for column in metric.columns:
        score = outcome.score if column.name == metric.name else outcome.parts.get(column.name)
        column_evidence = dict(evidence) if column.name == metric.main_column else {}
        if column.name in floors:
            column_evidence["floor"] = floors[column.name]
        by_column[column.name] = Outcome(score, outcome.reason, outcome.flags, column_evidence, applies=outcome.applies)
    return by_column


def _membership(case: Case, metric: SetMetric) -> Row:
    outcome = case.outcomes[metric.name]
    status = case.status
    if outcome.reason:
        status = Status.UNSCORED if outcome.applies else Status.INAPPLICABLE
    return Row(case.sample, metric.name, None, status, outcome.reason or case.reason, case.flags + outcome.flags)


def _row(case: Case, column: str, outcome: Outcome) -> Row:
    status, reason = case.status, case.reason
    if outcome.score is None and outcome.reason:
        status = Status.UNSCORED if outcome.applies else Status.INAPPLICABLE
        reason = outcome.reason
    assert outcome.score is not None or status != Status.OK, f"{column} has neither a score nor a reason"
    return Row(case.sample, column, outcome.score, status, reason, case.flags + outcome.flags, outcome.evidence)
