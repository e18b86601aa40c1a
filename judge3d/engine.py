"""Samples to rows: sort out whose fault each failure is, prove the models work, then run the metrics."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judge3d.assets import AssetFile
from judge3d.cache import Cache
from judge3d.core.contracts import Metric, Progress, Subject, Tool
from judge3d.core.errors import InvalidAsset, SampleError
from judge3d.core.records import Outcome, Row, Sample, Status


@dataclass(frozen=True)
class Case:
    """A sample with what is known of its asset before any metric sees it."""

    sample: Sample
    asset: AssetFile | None
    status: Status = Status.OK
    reason: str = ""

    @property
    def subject(self) -> Subject:
        return Subject(self.sample.prompt.text, self.asset)

    def failed(self, error: SampleError) -> "Case":
        status = Status.INVALID if isinstance(error, InvalidAsset) else Status.UNSCORED
        return replace(self, asset=None, status=status, reason=str(error))

    def tools_needed(self, metrics: Sequence[Metric]) -> list[Tool]:
        if self.status == Status.UNSCORED:
            return []
        return [tool for metric in metrics for tool in metric.tools_needed(self.subject)]


def open_case(sample: Sample, root: Path | None, up: str | None) -> Case:
    if sample.path is None or not os.path.lexists(sample.path):
        reason = f"there is no file {sample.path}" if sample.path else "no asset was found"
        return Case(sample, None, Status.MISSING, reason)
    asset = AssetFile(sample.path, sample.up or up, root)
    sample = replace(sample, up=sample.up or up)
    try:
        _ = asset.digest
    except SampleError as error:
        return Case(sample, asset).failed(error)
    return Case(sample, asset)


def read_case(case: Case) -> Case:
    """Parse the asset, to learn of its faults before any work is spent on it."""
    try:
        if case.asset:
            case.asset.load()
    except SampleError as error:
        return case.failed(error)
    return case


def preflight(cases: Sequence[Case], metrics: Sequence[Metric], cache: Cache, progress: Progress) -> list[Case]:
    """Read the assets and try the tools that uncached work needs, and only those."""
    pending = [bool(case.asset and case.tools_needed(metrics)) for case in cases]
    advance = progress("Reading assets", sum(pending))
    proven: list[Tool] = []
    checked = []
    for case, needs_work in zip(cases, pending, strict=True):
        checked.append(read_case(case) if needs_work else case)
        # The judge first: a wrong key should not wait for the other models' downloads.
        for tool in reversed(checked[-1].tools_needed(metrics) if needs_work or not case.asset else []):
            if tool not in proven:
                cache.check_writable()
                tool.prepare()
                tool.release()
                proven.append(tool)
        advance(needs_work)
    return checked


def run_metrics(cases: Sequence[Case], metrics: Sequence[Metric], progress: Progress) -> list[Row]:
    """One row a case and metric, case by case."""
    subjects = [case.subject for case in cases if case.status != Status.UNSCORED]
    outcomes = {metric.name: iter(metric.evaluate(subjects, progress)) for metric in metrics}
    return [
        _row(case, name, Outcome(None, case.reason) if case.status == Status.UNSCORED else next(outcomes[name]))
        for case in cases
        for name in outcomes
    ]


def _row(case: Case, metric: str, outcome: Outcome) -> Row:
    status, reason = (Status.UNSCORED, outcome.reason) if outcome.score is None else (case.status, case.reason)
    digest = case.asset.digest if case.asset else None
    return Row(case.sample, metric, outcome.score, status, reason, outcome.flags, outcome.evidence, digest)
