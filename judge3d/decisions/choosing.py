"""The two rules by which samples are selected: the best seed for each prompt, and all that reach a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

from judge3d.core.columns import Column
from judge3d.core.records import Prompt, Status
from judge3d.results.records import SampleRecord, group_by_prompt

_WITHOUT_A_SCORE = (Status.UNSCORED, Status.INAPPLICABLE)


@dataclass(frozen=True)
class Choice:
    """What a rule keeps of one method.

    Attributes:
        candidates, kept: The samples of each prompt, and those of them that are kept, which may be none.
        unjudged: The delivered assets that have no score to choose by.
        label: What is added to the method's name, such as "best of 4". It is empty if there was nothing to choose.
        rule: The same at length, as a phrase for the signature and the methods paragraph.
    """

    method: str
    candidates: dict[Prompt, list[SampleRecord]]
    kept: dict[Prompt, list[SampleRecord]]
    unjudged: list[SampleRecord]
    label: str
    rule: str

    @property
    def name(self) -> str:
        """The method's name in the selection, by which every table and chart shows that it was selected."""
        return f"{self.method} ({self.label})" if self.label else self.method


def best_seeds(records: Sequence[SampleRecord], column: Column, unit: str) -> Choice:
    """Keep the best sample of each of one method's prompts, or the first of equals.

    A prompt of which judge3d could score nothing keeps its first asset, since it would otherwise count as missing.
    """
    candidates = group_by_prompt(records)
    kept = {}
    for prompt, seeds in candidates.items():
        ranked = sorted(_scored(seeds, column), key=lambda record: -_merit(record, column))
        kept[prompt] = (ranked or _unjudged(seeds, column))[:1]
    method = records[0].sample.method
    sizes = {len(seeds) for seeds in candidates.values()}
    if sizes == {1}:
        return Choice(method, candidates, kept, [], "", "")
    count = f"{max(sizes)}" if len(sizes) == 1 else f"up to {max(sizes)}"
    rule = f"the best of {count} samples for each {unit} by {column.title}"
    return Choice(method, candidates, kept, _unjudged(records, column), f"best of {count}", rule)


def reaching(records: Sequence[SampleRecord], column: Column, threshold: float) -> Choice:
    """Keep every sample of one method whose score is at least as good as the threshold."""
    candidates = group_by_prompt(records)
    kept = {
        prompt: [record for record in _scored(seeds, column) if _merit(record, column) >= column.sign * threshold]
        for prompt, seeds in candidates.items()
    }
    unjudged = _unjudged(records, column)
    counts = f"{sum(map(len, kept.values())):,} of {len(records):,}"
    if unjudged:
        counts += f"; {len(unjudged):,} had no such score"
    limit = "at least" if column.higher_is_better else "at most"
    rule = f"the samples that score {limit} {threshold:.10g} on {column.title} ({counts})"
    return Choice(records[0].sample.method, candidates, kept, unjudged, "filtered", rule)


def _scored(records: Sequence[SampleRecord], column: Column) -> list[SampleRecord]:
    """A missing or invalid asset is never chosen, even where its penalty is the best score."""
    return [record for record in records if record.rows[column.name].status == Status.OK]


def _unjudged(records: Sequence[SampleRecord], column: Column) -> list[SampleRecord]:
    return [record for record in records if record.sample.path and record.rows[column.name].status in _WITHOUT_A_SCORE]


def _merit(record: SampleRecord, column: Column) -> float:
    return column.sign * (record.rows[column.name].score or 0.0)
