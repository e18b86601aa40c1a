"""Samples to rows: sort out whose fault each failure is, prove the models work, then run the metrics."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judge3d.assets import AssetFile
from judge3d.assets.asset import READER_VERSION
from judge3d.cache import Cache, Key
from judge3d.core.contracts import Combination, Metric, Progress, Subject, Tool
from judge3d.core.errors import InvalidAsset, SampleError
from judge3d.core.geometry import description
from judge3d.core.records import Outcome, Row, Sample, Status
from judge3d.sharing import share_out


@dataclass(frozen=True)
class Case:
    """A sample with what is known of its asset before any metric sees it. It has `facts` once it is known to parse."""

    sample: Sample
    asset: AssetFile | None
    status: Status = Status.OK
    reason: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    flags: tuple[str, ...] = ()

    @property
    def subject(self) -> Subject:
        return Subject(self.sample.prompt.text, self.asset)

    def failed(self, error: SampleError) -> "Case":
        status = Status.INVALID if isinstance(error, InvalidAsset) else Status.UNSCORED
        return replace(self, asset=None, status=status, reason=str(error))

    def turned(self, up: str) -> "Case":
        assert self.asset
        return _digested(replace(self, sample=replace(self.sample, up=up), asset=replace(self.asset, up=up)))

    def tools_needed(self, metrics: Sequence[Metric]) -> list[Tool]:
        if self.status == Status.UNSCORED:
            return []
        return [tool for metric in metrics for tool in metric.tools_needed(self.subject)]


def open_case(sample: Sample, root: Path | None, grid_level: float | None, cache: Cache) -> Case:
    if sample.path is None or not os.path.lexists(sample.path):
        reason = f"there is no file {sample.path}" if sample.path else "no asset was found"
        return Case(sample, None, Status.MISSING, reason)
    return _digested(Case(sample, AssetFile(sample.path, sample.up, root, grid_level, cache)))


def _digested(case: Case) -> Case:
    try:
        _ = case.asset and case.asset.digest
    except SampleError as error:
        return case.failed(error)
    return case


def read_cases(cases: Sequence[Case], cache: Cache, progress: Progress, readers: int = 1) -> list[Case]:
    """Parse each asset that is new, to learn of its faults before any work is spent on it."""
    keys = [Key.of("assets", READER_VERSION, asset=case.asset.digest) if case.asset else None for case in cases]
    claims = [key if key and cache.get(key) is None else None for key in keys]

    def read(job: tuple[Case, Key | None]) -> Case:
        case, key = job
        if (asset := case.asset) is None or key is None:
            return case
        try:
            return replace(case, facts=cache.remember(key, lambda: description(asset.load())))
        except SampleError as error:
            return case.failed(error)

    advance = progress("Reading assets", sum(map(bool, claims)))
    return share_out(cache, read, list(zip(cases, keys, strict=True)), claims, lambda: readers, advance=advance)


def prove(tools: Iterable[Tool], proven: list[Tool], cache: Cache) -> None:
    """Try each tool that is not yet `proven`, one at a time."""
    for tool in tools:
        if tool not in proven:
            cache.check_writable()
            tool.prepare()
            tool.set_aside()
            proven.append(tool)


def tools_needed(cases: Sequence[Case], metrics: Sequence[Metric]) -> list[Tool]:
    """For uncached work. The judge comes first: a wrong key should not wait for the other models' downloads."""
    return list(dict.fromkeys(tool for case in cases for tool in reversed(case.tools_needed(metrics))))


def run_metrics(
    cases: Sequence[Case], needs: Mapping[Metric, list[Tool]], combinations: Sequence[Combination], progress: Progress
) -> list[Row]:
    """One row a case and column, case by case. `needs` has the metrics, each with its tools."""
    subjects = [case.subject for case in cases if case.status != Status.UNSCORED]
    metrics, evaluated = list(needs), {}
    for place, metric in enumerate(metrics):
        evaluated[metric] = iter(metric.evaluate(subjects, progress))
        for tool in needs[metric]:
            (tool.set_aside if any(tool in needs[later] for later in metrics[place + 1 :]) else tool.release)()
    rows = []
    for case in cases:
        outcomes: dict[str, Outcome] = {}
        for metric in metrics:
            whole = Outcome(None, case.reason) if case.status == Status.UNSCORED else next(evaluated[metric])
            outcomes |= {part: Outcome(whole.parts.get(part), whole.reason, whole.flags) for part in metric.columns}
            outcomes[metric.name] = whole
        for combination in combinations:
            outcomes[combination.name] = combination.combine([outcomes[name] for name in combination.inputs])
        rows += [_row(case, name, outcome) for name, outcome in outcomes.items()]
    return rows


def _row(case: Case, metric: str, outcome: Outcome) -> Row:
    status, reason = (Status.UNSCORED, outcome.reason) if outcome.score is None else (case.status, case.reason)
    digest = case.asset.digest if case.asset else None
    return Row(
        case.sample,
        metric,
        outcome.score,
        status,
        reason,
        (*case.flags, *outcome.flags),
        outcome.evidence,
        digest,
        case.facts,
    )
