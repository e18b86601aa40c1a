"""Finding the scores that a user names among those of a stored run."""

from collections.abc import Sequence

from judge3d.core.columns import Column
from judge3d.core.errors import RunError, unknown
from judge3d.results.records import MetricRecord, columns_of, with_average
from judge3d.results.stored import StoredRun


def metrics_of(run: StoredRun) -> list[MetricRecord]:
    """Return a run's metrics for single assets, then their average if it has one, and then its metrics for sets."""
    return [*with_average(run.metrics), *(record.metric for record in run.sets)]


def columns_named(name: str, metrics: Sequence[MetricRecord], option: str) -> list[Column]:
    """Return the column of this name, or else all the columns of the metric of this name, in any letter case."""
    columns = columns_of(metrics)
    choices = {metric.name: list(metric.columns) for metric in metrics}
    choices |= {column.name: [column] for column in columns.values()}
    folded = {choice.casefold(): named for choice, named in choices.items()}
    named = choices.get(name) or folded.get(name.casefold())
    if not named:
        raise RunError(f"{option}: {unknown('score', name, choices)}")
    return named
