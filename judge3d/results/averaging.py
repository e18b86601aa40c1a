"""Adding the average of quality and alignment to a sample's results."""

from collections.abc import Sequence
from dataclasses import replace

from judge3d.core.records import Row, Status
from judge3d.metrics.average import AVERAGE, AVERAGED, average_of
from judge3d.results.records import MetricRecord, SampleRecord, has_average


def with_average_rows(records: Sequence[SampleRecord], metrics: Sequence[MetricRecord]) -> list[SampleRecord]:
    """Return the samples, each with a row for the average if the run has both of its inputs."""
    if not has_average(metrics):
        return list(records)
    return [replace(record, rows={**record.rows, AVERAGE.name: _average_row(record)}) for record in records]


def average_rows(records: Sequence[SampleRecord], metrics: Sequence[MetricRecord]) -> list[Row]:
    """Return each sample's row for the average, or none if the run lacks one of its inputs."""
    return [_average_row(record) for record in records] if has_average(metrics) else []


def _average_row(record: SampleRecord) -> Row:
    first, second = (record.rows[name] for name in AVERAGED)
    score = average_of([first.score, second.score])
    if score is None:
        if Status.UNSCORED not in (first.status, second.status):  # one of the two is not meant for this asset or method
            absent = first if first.score is None else second
            return Row(record.sample, AVERAGE.name, None, absent.status, absent.reason, absent.flags)
        return Row(record.sample, AVERAGE.name, None, Status.UNSCORED, flags=first.flags)
    return Row(record.sample, AVERAGE.name, score, first.status, flags=first.flags + second.flags)
