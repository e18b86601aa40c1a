"""Scoring a folder of methods on a suite of prompts, or a data set without prompts, as `judge3d run` does."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from judge3d.core.arguments import DEFAULT_ASSETS, Names
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.meter import Meter
from judge3d.inputs.costs.files import with_cost_files
from judge3d.metrics.base import Metric
from judge3d.metrics.selection import with_cost_metric
from judge3d.pipeline.exporting import Export
from judge3d.pipeline.job import Job, find_inputs, scoring_job
from judge3d.pipeline.loading import Case
from judge3d.pipeline.recording import Evaluation
from judge3d.pipeline.run import Task, run
from judge3d.pipeline.writing import reserve_run_folder, write_run_folder
from judge3d.results.folder import RunSummary

Result = TypeVar("Result")


class RunResult(RunSummary):
    """What `evaluate` returns: the contents of summary.json, and the run folder as `out`."""

    out: str


class PlannedSample(TypedDict):
    """One sample of a dry run. `cached` lists the metrics for which it needs no more work.

    In a run without prompts, `prompt` is empty and `id` is the asset's name. `image` is the path of the prompt's
    picture, if it has one.
    """

    method: str
    group: str
    prompt: str
    id: str | None
    image: str | None
    sample: str
    path: str | None
    representation: str | float | None
    status: str
    reason: str
    cached: list[str]


class Plan(TypedDict):
    """What `plan` returns."""

    suite: str
    metrics: list[str]
    estimate: dict[str, int]
    samples: list[PlannedSample]
    unmatched: list[str]
    passed_over: list[str]


def evaluate(
    prompts: str | Path | None = None,
    assets: str | Path = DEFAULT_ASSETS,
    out: str | Path | None = None,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> RunResult:
    """Score every method in a folder on a suite of prompts, and write a run folder with the scores and a report.

    Args:
        prompts: A folder of pictures; a suite, as a YAML, text, JSON or CSV file; or the name of a bundled one such as
            "t3bench.yaml". Without it, the assets are graded as a data set, on metrics that need no prompt.
        assets: A folder with one folder for each method, in which each asset is named after its prompt.
        out: The run folder. The default is a new folder in runs/.
        method: One or several methods to score, and no others.
        group: One or several groups of prompts to score, and no others.
        limit: Score only this many prompts from the start of each group, or this many assets of each method.
        progress: Is called with each task's title and size, and returns a function that is told of each step.
        **settings: Any option of `judge3d run --help`, with underscores for hyphens, such as `metrics="quality"` or
            `base_url=...`. A model or a metric may also be given as an object; see docs/extending.md.

    Returns:
        The contents of summary.json, with each method's means in `results`, and the run folder's path as `out`.
        A sample that could not be scored raises nothing: it is counted in `unscored`, and logged as a warning.

    Raises:
        RunError: The input, a setting or the machine's set-up is wrong. The message gives the remedy.

    Example:
        >>> summary = judge3d.evaluate("prompts.txt", "assets", "results", metrics="quality")
        >>> means = {result["method"]: result["mean"] for result in summary["results"]}
    """
    return run(_Evaluate(prompts, assets, out, method, group, limit, settings), progress)


def plan(
    prompts: str | Path | None = None,
    assets: str | Path = DEFAULT_ASSETS,
    out: str | Path | None = None,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Plan:
    """Say what `evaluate` would match, and how much of it is cached. This loads no model and writes no run folder.

    Args:
        prompts, assets, out, method, group, limit, progress, **settings: The same as for `evaluate`.

    Returns:
        The `samples`, each with its `path`, `status` and `cached` metrics; the `unmatched` files; and an `estimate`
        of the requests and tokens that the judge would be sent.

    Raises:
        RunError: `evaluate` would stop before it began its work.

    Example:
        >>> samples = judge3d.plan("prompts.txt", "assets")["samples"]
        >>> missing = [sample["prompt"] for sample in samples if sample["status"] == "missing"]
    """
    return run(_Plan(prompts, assets, out, method, group, limit, settings), progress)


def assist(
    prompts: str | Path | None, assets: str | Path, *, method: Names, group: Names, limit: int | None, **settings: Any
) -> None:
    """Do a share of the work of another process's `evaluate`, which finds it in the cache and writes the run folder."""
    run(_Assist(prompts, assets, None, method, group, limit, settings), no_progress)


@dataclass
class _SuiteTask(Task[Result]):
    """Takes its samples from a suite and an assets folder."""

    prompts: str | Path | None
    assets: str | Path
    out: str | Path | None
    method: Names
    group: Names
    limit: int | None
    settings: Mapping[str, Any]

    def set_up(self) -> Job:
        self.inputs = find_inputs(self.prompts, self.assets, self.method, self.group, self.limit, self.settings)
        toolkit, found = self.inputs.toolkit, self.inputs.found
        samples = with_cost_files(found.samples, found.root)
        job = scoring_job(toolkit, samples, self.inputs.all_prompts, metrics=with_cost_metric(toolkit.metrics, samples))
        return replace(job, root=found.root, methods=found.methods, pictures=toolkit.settings.pictures)


class _Evaluate(_SuiteTask[RunResult]):
    def set_up(self) -> Job:
        job = super().set_up()
        self.output = reserve_run_folder(self.inputs, job, self.out)
        self.export = Export(job, Path(self.assets).expanduser())
        return job

    def write(self, evaluation: Evaluation) -> RunResult:
        summary = write_run_folder(self.output, self.inputs, evaluation)
        self.export.write(evaluation.cases)
        evaluation.warn_of_faults()
        return {**summary, "out": str(self.output.root)}


class _Assist(_SuiteTask[None]):
    def write(self, evaluation: Evaluation) -> None:
        """The results are in the cache, and the first process writes them."""


class _Plan(_SuiteTask[Plan]):
    def set_up(self) -> Job:
        job = super().set_up()
        reserve_run_folder(self.inputs, job, self.out)
        Export(job, Path(self.assets).expanduser())  # This only checks that the export could be written.
        return replace(job, dry_run=True, pictures=False)

    def write(self, evaluation: Evaluation) -> Plan:
        metrics = [metric for metric in evaluation.job.metrics if not metric.combines]
        workload: Counter[str] = Counter()
        for case in evaluation.cases:
            for metric in metrics:
                workload += metric.workload(case.for_metric(metric).subject)
        return {
            "suite": self.inputs.suite.label,
            "metrics": [metric.name for metric in metrics],
            "estimate": Meter.as_dict(workload),
            "samples": [_planned(case, metrics) for case in evaluation.cases],
            "unmatched": self.inputs.found.unmatched,
            "passed_over": self.inputs.found.passed_over,
        }


def _planned(case: Case, metrics: list[Metric]) -> PlannedSample:
    sample = case.sample
    scorable = [metric for metric in metrics if case.for_metric(metric).asset]
    return {
        "method": sample.method,
        "group": sample.prompt.group,
        "prompt": sample.prompt.text,
        "id": sample.prompt.id,
        "image": str(sample.prompt.picture.path) if sample.prompt.picture else None,
        "sample": sample.name,
        "path": str(sample.path) if sample.path else None,
        "representation": case.facts.get("representation"),
        "status": case.in_colour.status.value,
        "reason": case.in_colour.reason,
        "cached": [metric.name for metric in scorable if metric.is_cached(case.subject)],
    }
