"""judge3d from Python. Each function returns what its command prints with `--json`.

Keyword arguments are the command's options: `scorer="siglip"`, `metrics=["quality"]`, `base_url=...`.
Bad input or settings raise RunError. Warnings go to the `judge3d` logger.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from judge3d.core.contracts import Progress, no_progress
from judge3d.core.digests import signature
from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.core.records import Prompt, Sample, Status
from judge3d.core.settings import DEFAULT_ASSETS, Names, Settings
from judge3d.core.text import one_line, text_key
from judge3d.io.parallel import in_order
from judge3d.pipeline.metric_table import make_metrics
from judge3d.pipeline.run import Evaluation
from judge3d.pipeline.toolkit import Toolkit
from judge3d.pipeline.writing import execute, material_of, run_folder, set_up, signatures_of, warn_of_faults
from judge3d.results import folder, t3bench_files
from judge3d.results.summary import with_answering_models


def evaluate(
    prompts: str | Path,
    assets: str | Path = DEFAULT_ASSETS,
    out: str | Path | None = None,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> dict[str, Any]:
    """Score every method in `assets` on a suite, write the run folder, and return its summary."""
    return execute(set_up(prompts, assets, method, group, limit, settings), out, progress)


def assist(
    prompts: str | Path,
    assets: str | Path = DEFAULT_ASSETS,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    **settings: Any,
) -> None:
    """Do a share of `evaluate`'s work for another process, which finds it in the cache and writes the run folder."""
    run = set_up(prompts, assets, method, group, limit, settings)
    run.evaluation(run.metrics(), no_progress).rows(pictures=run.toolkit.settings.pictures)


def plan(
    prompts: str | Path,
    assets: str | Path = DEFAULT_ASSETS,
    out: str | Path | None = None,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> dict[str, Any]:
    """What `evaluate` would match, and how much of it is cached. Loads no model and writes no run folder.

    Raises RunError where `evaluate` would stop before its work.
    """
    run = set_up(prompts, assets, method, group, limit, settings)
    metrics = run.metrics()
    run_folder(run, metrics, out)
    evaluation = run.evaluation(metrics, progress)
    evaluation.orient(cached_only=True)
    evaluation.check_tools()
    samples = []
    for case in evaluation.cases:
        sample = case.sample
        samples.append(
            {
                "method": sample.method,
                "group": sample.prompt.group,
                "prompt": sample.prompt.text,
                "sample": sample.name,
                "path": str(sample.path) if sample.path else None,
                "representation": case.facts.get("representation"),
                "status": case.status.value,
                "reason": case.reason,
                "cached": [metric.name for metric in metrics if case.asset and metric.is_cached(case.subject)],
            }
        )
    return {
        "suite": run.suite.label,
        "metrics": run.toolkit.settings.measured,
        "estimate": Meter.spelled_out(
            sum((m.workload(c.subject) for c in evaluation.cases for m in metrics), Counter())
        ),
        "samples": samples,
        "unmatched": run.found.unmatched,
        "passed_over": run.found.passed_over,
    }


def score(
    asset: str | Path,
    prompt: str,
    *,
    reference: str | Path | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> dict[str, Any]:
    """Score one file. A metric that could not score it gives None, with its reason under `details`."""
    if not text_key(prompt):
        raise RunError("the prompt is empty.")
    toolkit = Toolkit(Settings.parse(settings))
    truth = Path(reference).expanduser() if reference else None
    sample = Sample("", Prompt(one_line(prompt)), path=Path(asset).expanduser(), reference=truth)
    metrics = make_metrics(toolkit, material_of([sample], [sample.prompt], toolkit))
    evaluation = Evaluation([sample], None, [], toolkit, progress, metrics)
    (case,) = evaluation.cases
    if case.status in (Status.MISSING, Status.INVALID):  # only within a method's mean does such a file have a score
        raise RunError(f"cannot score {asset}: {case.reason}.")
    rows = evaluation.rows()
    warn_of_faults(rows)
    return {
        "scores": {row.metric: row.score for row in rows},
        "signatures": signatures_of(toolkit, metrics, rows),
        "details": folder.sample_records(rows)[0]["metrics"],
        "representation": None,
        **case.facts,
        "orientation": next(iter(evaluation.orientations), None),
        "usage": toolkit.usage(),
    }


def grade(captions: str | Path, *, progress: Progress = no_progress, **settings: Any) -> dict[str, Any]:
    """Grade a file of `prompt:caption` lines. `score` runs from 0 to 100, and `grade` is on the rubric's scale."""
    pairs = t3bench_files.read_captions(Path(captions).expanduser())
    grader = Toolkit(Settings.parse(settings)).grader()
    if not all(grader.cached(*pair) for pair in pairs):
        grader.judge.prepare()
    pending = [not grader.cached(*pair) for pair in pairs]
    advance = progress("Grading captions", sum(pending))
    outcomes = []
    graded = in_order(lambda pair: grader.grade(*pair), pairs, grader.judge.concurrency)
    for outcome, asked in zip(graded, pending, strict=True):
        outcomes.append(outcome)
        advance(asked)
    grader.judge.release()
    items = [
        {
            "prompt": prompt,
            "caption": caption,
            "score": outcome.score,
            "grade": outcome.evidence.get("grade"),
            "status": (Status.UNSCORED if outcome.score is None else Status.OK).value,
            "reason": outcome.reason,
            "flags": list(outcome.flags),
        }
        for (prompt, caption), outcome in zip(pairs, outcomes, strict=True)
    ]
    signed = with_answering_models(signature(grader.signature_fields), (outcome.evidence for outcome in outcomes))
    return {"items": items, "signature": signed}
