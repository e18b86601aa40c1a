"""Cases to rows: prove that the models work, run the metrics, and give each result its status."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judge3d.core.columns import column
from judge3d.core.contracts import Combination, Metric, Progress, Tool
from judge3d.core.notices import warn_of
from judge3d.core.records import Outcome, Row, Status
from judge3d.io.cache import Cache
from judge3d.pipeline.loading import Case

Outcomes = dict[str, Outcome]
"""One case's, by column."""


def prove(tools: Iterable[Tool], proven: list[Tool], cache: Cache) -> None:
    """Try each tool that is not yet `proven`, one at a time. The last model stays loaded, so it should work first."""
    for tool in tools:
        if tool not in proven:
            cache.check_writable()
            for earlier in proven if "model" in tool.fingerprint else ():
                earlier.set_aside()
            tool.prepare()
            proven.append(tool)


def tools_needed(cases: Sequence[Case], metrics: Sequence[Metric]) -> list[Tool]:
    """For uncached work. The judge comes first: a wrong key should not wait for the other models' downloads."""
    subjects = (case.subject for case in cases if case.status != Status.UNSCORED)
    needed = (tool for one in subjects for metric in reversed(metrics) for tool in reversed(metric.tools_needed(one)))
    return list(dict.fromkeys(needed))


def run_metrics(
    cases: Sequence[Case],
    needs: Mapping[Metric, list[Tool]],
    proven: Sequence[Tool],
    combinations: Sequence[Combination],
    progress: Progress,
) -> list[Outcomes]:
    """`needs` has the metrics, each with its tools. Those that are `proven` may be loaded."""
    subjects = [case.subject for case in cases if case.status != Status.UNSCORED]
    metrics, results = list(needs), [Outcomes() for _ in cases]
    for place, metric in enumerate(metrics):
        for tool in (tool for tool in proven if needs[metric] and tool not in needs[metric]):
            tool.set_aside()
        found = iter(metric.evaluate(subjects, progress))
        wholes = [Outcome(None, case.reason) if case.status == Status.UNSCORED else next(found) for case in cases]
        names = _columns_that_apply(metric, wholes)
        for outcomes, whole in zip(results, wholes, strict=True):
            outcomes |= _by_column(metric.name, names, whole)
        for tool in needs[metric]:
            if not any(tool in needs[later] for later in metrics[place + 1 :]):
                tool.release()
    for outcomes in results:
        for combination in combinations:
            outcomes[combination.name] = combination.combine([outcomes[name] for name in combination.inputs])
    return results


def _columns_that_apply(metric: Metric, outcomes: Sequence[Outcome]) -> list[str]:
    measured = {name for outcome in outcomes for name in outcome.parts}
    idle = [name for name in metric.columns if column(name).optional and measured and name not in measured]
    warn_of("Left out, since no asset of this run can have them", idle)
    return [name for name in metric.columns if name not in idle]


def _by_column(metric: str, names: Sequence[str], whole: Outcome) -> Outcomes:
    """The evidence stands once: with the metric's own score, or else with its first column.

    Each of its `floors` goes to the column that it is the floor of.
    """
    evidence = dict(whole.evidence)
    floors = {name: {"floor": floor} for name, floor in evidence.pop("floors", {}).items()}
    outcomes = {name: Outcome(whole.parts.get(name), whole.reason, whole.flags, floors.get(name, {})) for name in names}
    if metric in names:
        return outcomes | {metric: whole}
    first = outcomes[names[0]]
    return outcomes | {names[0]: replace(first, evidence=evidence | first.evidence)}


def rows_of(case: Case, outcomes: Outcomes) -> list[Row]:
    digest, facts, rows = case.digest, case.facts | {"contents": case.contents}, []
    for name, outcome in outcomes.items():
        failed = outcome.score is None and bool(outcome.reason)
        status, reason = (Status.UNSCORED, outcome.reason) if failed else (case.status, case.reason)
        assert outcome.score is not None or status != Status.OK, f"{name} gave neither a score nor a reason"
        flags = (*case.flags, *outcome.flags)
        rows.append(Row(case.sample, name, outcome.score, status, reason, flags, outcome.evidence, digest, facts))
    return rows
