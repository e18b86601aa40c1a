"""The records of a run folder: one for each metric, and one for each sample."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from judge3d.core.columns import Column
from judge3d.core.records import Evidence, Pictures, Prompt, Row, Sample
from judge3d.core.signatures import Signature
from judge3d.metrics import average


@dataclass(frozen=True)
class MetricRecord:
    """What a run folder knows of a metric, which is enough to report on it without the metric's code."""

    name: str
    signature: Signature
    columns: tuple[Column, ...]
    sentence: str = ""
    section: str = ""

    @property
    def main_column(self) -> str:
        """The column that holds the metric's evidence: the one with the metric's own name, or else the first."""
        names = [column.name for column in self.columns]
        return self.name if self.name in names else names[0]


@dataclass(frozen=True)
class SampleRecord:
    """One sample with all its results, which is a line of samples.jsonl.

    Attributes:
        rows: The result in each column, by the column's name.
        digest: A digest of the asset as it was scored, if it could be read.
        contents: A digest of the asset's files alone. Run folders of the first release have none.
        facts: What reading the asset showed, such as its `representation`.
        input_picture: The name of the attachment that shows the prompt's picture, if it has one.
        memberships: For each metric for sets, a row without a score, whose status says if the asset is in its set.
    """

    sample: Sample
    rows: Mapping[str, Row]
    digest: str | None = None
    contents: str | None = None
    facts: Mapping[str, str | float] = field(default_factory=dict)
    pictures: Pictures | None = None
    input_picture: str | None = None
    memberships: Mapping[str, Row] = field(default_factory=dict)

    @property
    def rows_and_memberships(self) -> list[Row]:
        """Everything that has a say in the sample's status and flags."""
        return [*self.rows.values(), *self.memberships.values()]

    @property
    def representation(self) -> str | None:
        """Whether the asset is a mesh, points, splats, a grid or views."""
        return str(self.facts["representation"]) if "representation" in self.facts else None

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for row in self.rows_and_memberships for flag in row.flags))

    def evidence_of(self, metric: MetricRecord) -> Evidence:
        return self.rows[metric.main_column].evidence


def rows_of(records: Iterable[SampleRecord]) -> list[Row]:
    return [row for record in records for row in record.rows.values()]


def have_prompts(records: Iterable[SampleRecord]) -> bool:
    """Return whether the samples are of a suite's prompts, and not of a data set."""
    return any(record.sample.prompt.kind != "none" for record in records)


def are_paired(records: Iterable[SampleRecord]) -> bool:
    """Return whether every method has a sample, if only a missing one, for the same prompts or names."""
    by_method: dict[str, set[Prompt]] = defaultdict(set)
    for record in records:
        by_method[record.sample.method].add(record.sample.prompt)
    return len(set(map(frozenset, by_method.values()))) <= 1


def columns_of(metrics: Iterable[MetricRecord]) -> dict[str, Column]:
    return {column.name: column for metric in metrics for column in metric.columns}


def signatures_of(metrics: Iterable[MetricRecord]) -> dict[str, str]:
    """Return the signature of each column, as the text that users quote."""
    return {column.name: str(metric.signature) for metric in metrics for column in metric.columns}


def has_average(metrics: Iterable[MetricRecord]) -> bool:
    return average.can_average({metric.name: metric.columns for metric in metrics})


def with_average(metrics: Sequence[MetricRecord]) -> list[MetricRecord]:
    """Return the metrics, and after them the average, if both of its inputs are among them."""
    signatures = {metric.name: metric.signature for metric in metrics}
    if not has_average(metrics):
        return list(metrics)
    first, second = (signatures[name] for name in average.AVERAGED)
    return [*metrics, MetricRecord(average.AVERAGE.name, first + second, (average.AVERAGE,), average.SENTENCE)]


def metrics_to_json(metrics: Sequence[MetricRecord]) -> list[dict[str, Any]]:
    return list(_adapter().dump_python(list(metrics), mode="json"))


def metrics_from_json(written: object) -> list[MetricRecord]:
    """Return the records that `metrics_to_json` wrote. Raise ValueError if they are damaged."""
    return _adapter().validate_python(written)


@cache
def _adapter() -> TypeAdapter[list[MetricRecord]]:
    return TypeAdapter(list[MetricRecord])


def group_by_prompt(records: Iterable[SampleRecord]) -> dict[Prompt, list[SampleRecord]]:
    """Return each prompt's samples, in the order in which they were given."""
    by_prompt = defaultdict(list)
    for record in records:
        by_prompt[record.sample.prompt].append(record)
    return dict(by_prompt)
