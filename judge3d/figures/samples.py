"""Choosing which of a method's samples a figure shows for each prompt."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from judge3d.core.columns import Column
from judge3d.core.errors import RunError, unknown
from judge3d.core.records import GENERATOR_FAILURES, Prompt, Sample
from judge3d.core.text import id_key
from judge3d.results.averaging import average_rows
from judge3d.results.records import SampleRecord, rows_of
from judge3d.results.stored import StoredRun

FIRST = "first"
RANKS = ("best", "median", "worst")


class Scores:
    """The scores of a run's samples in one column."""

    def __init__(self, run: StoredRun, column: Column | None) -> None:
        self._column = column
        rows = rows_of(run.samples) + average_rows(run.samples, run.metrics)
        self._rows = {row.sample: row for row in rows if column and row.column == column.name}

    @property
    def column(self) -> Column:
        if self._column is None:
            raise RunError("this run has only figures for whole sets, and no score for each asset to rank or show.")
        return self._column

    def text(self, sample: Sample) -> str:
        row = self._rows.get(sample)
        column = self.column
        return "no score" if row is None or row.score is None else column.format(row.score)

    def merit(self, sample: Sample) -> float | None:
        """Return a number of which more is better, or None if the lack of a score is not the generator's fault."""
        sign = self.column.sign
        row = self._rows.get(sample)
        if row is None:
            return None
        if row.score is None:
            return -math.inf if row.status in GENERATOR_FAILURES else None
        return sign * row.score


@dataclass(frozen=True)
class Shown:
    """The sample that stands for a method and a prompt, and the number of samples that it was chosen `among`."""

    record: SampleRecord
    among: int


def choose_samples(records: Sequence[SampleRecord], rule: str, scores: Scores) -> dict[Prompt, dict[str, Shown]]:
    """Return each prompt's sample for each method. `rule` is "first", one of RANKS, or the name of a sample."""
    candidates: dict[tuple[Prompt, str], list[SampleRecord]] = defaultdict(list)
    for record in records:
        candidates[record.sample.prompt, record.sample.method].append(record)
    if rule not in (FIRST, *RANKS) and not any(_is_named(record, rule) for record in records):
        names = list(dict.fromkeys(record.sample.name for record in records if record.sample.name))
        raise RunError(f"--sample: {unknown('sample', rule, [FIRST, *RANKS, *names[:10]])}")
    shown: dict[Prompt, dict[str, Shown]] = defaultdict(dict)
    for (prompt, method), of_cell in candidates.items():
        shown[prompt][method] = Shown(_chosen(sorted(of_cell, key=_in_order_of_names), rule, scores), len(of_cell))
    return shown


def _chosen(records: Sequence[SampleRecord], rule: str, scores: Scores) -> SampleRecord:
    if rule == FIRST or len(records) == 1:
        return records[0]
    if rule in RANKS:
        scored = [record for record in records if scores.merit(record.sample) is not None]
        scored.sort(key=lambda record: -(scores.merit(record.sample) or 0))
        return scored[places(rule, len(scored), 1)[0]] if scored else records[0]
    named = next((record for record in records if _is_named(record, rule)), None)
    # Another of its samples must not stand in for the one that the caption names.
    return named or SampleRecord(Sample(records[0].sample.method, records[0].sample.prompt, rule), {})


def places(rank: str, total: int, count: int) -> range:
    """Return the places of the `count` best, median or worst of `total` things that are sorted best first.

    Of two in the middle, the median is the worse one, so that it never flatters.
    """
    first = {"best": 0, "median": (total - count + 1) // 2, "worst": total - count}[rank]
    return range(first, first + count)


def _in_order_of_names(record: SampleRecord) -> tuple[bool, str]:
    """Return a key that puts seed2 before seed10, and the places that only fill up a method's seeds last."""
    name = record.sample.name
    is_filler = name.startswith("#") and record.sample.path is None
    return is_filler, re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


def _is_named(record: SampleRecord, name: str) -> bool:
    """Return whether a sample has a name, which may leave out its file's suffix or whatever follows its folder."""
    whole = record.sample.name
    return bool(whole) and id_key(name) in map(id_key, (whole, whole.rpartition(".")[0], whole.partition("/")[0]))
