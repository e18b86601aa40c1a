"""judge3d from Python. Each function returns what its command prints with `--json`.

Keyword arguments are the command's options: `scorer="siglip"`, `metrics=["quality"]`, `base_url=...`.
Bad input or settings raise RunError. Warnings go to the `judge3d` logger.
"""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

from judge3d import __version__
from judge3d.cache import Cache
from judge3d.core.contracts import Metric, Progress, no_progress
from judge3d.core.digests import digest_json, signature
from judge3d.core.errors import ModelUnavailable, RunError
from judge3d.core.meter import Meter
from judge3d.core.notices import warn_of
from judge3d.core.parallel import in_order
from judge3d.core.records import FLAGS, Prompt, Row, Sample, Status
from judge3d.core.settings import Names, Settings, as_list
from judge3d.core.text import file_name, one_line, text_key
from judge3d.evaluation import Evaluation
from judge3d.outputs import OutputFolder
from judge3d.report import report_html
from judge3d.runs import folder, t3bench_files
from judge3d.runs.discovery import Found, find_samples
from judge3d.runs.summary import summarise, with_answering_models
from judge3d.suites import Suite, load_suite
from judge3d.toolkit import Toolkit

DEFAULT_ASSETS = "outputs_mesh_t3"
log = logging.getLogger(__name__)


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
    suite, toolkit, found = set_up(prompts, assets, method, group, limit, settings)
    metrics = toolkit.metrics()
    planned = {metric.name: metric.signature for metric in metrics}
    root = Path(out).expanduser() if out else _default_out(suite, found, planned)
    output = OutputFolder(root, "run")
    expected = {name for s in found.samples for metric in planned for name in t3bench_files.file_names(s, metric)}
    output.check([*folder.FILES, *sorted(expected)])

    evaluation = Evaluation(found.samples, found.root, found.methods, toolkit, progress)
    rows = evaluation.rows(metrics)
    signatures = _signatures(toolkit, metrics, rows)
    summary = {
        "format": folder.FORMAT,
        "judge3d": __version__,
        "suite": suite.label,
        "assets": str(found.root.absolute()),
        "settings": toolkit.settings.model_dump(mode="json"),
        "signatures": signatures,
        **summarise(rows, signatures, suite.label),
        "orientations": evaluation.orientations,
        "representations": _representations(evaluation),
        "flags": dict(Counter(flag for _, flag in dict.fromkeys((r.sample, f) for r in rows for f in r.flags))),
        "unscored": sum(row.status == Status.UNSCORED for row in rows),
        "usage": toolkit.usage(),
        "unmatched": found.unmatched,
        "passed_over": found.passed_over,
    }
    records = folder.sample_records(rows)
    texts = {
        "scores.csv": folder.scores_csv(rows),
        "samples.jsonl": folder.samples_jsonl(records),
        "report.html": report_html(summary, records),
        **t3bench_files.t3bench_files(rows),
        "summary.json": folder.summary_json(summary),
    }
    removed = output.write({name: text.encode(errors="replace") for name, text in texts.items()})
    warn_of(f"An earlier run's files, removed from {root} (their scores are still cached)", removed)
    _warn_of_faults(rows)
    return summary | {"out": str(root)}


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
    _, toolkit, found = set_up(prompts, assets, method, group, limit, settings)
    Evaluation(found.samples, found.root, found.methods, toolkit, no_progress).rows(toolkit.metrics())


def plan(
    prompts: str | Path,
    assets: str | Path = DEFAULT_ASSETS,
    *,
    method: Names = None,
    group: Names = None,
    limit: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> dict[str, Any]:
    """What `evaluate` would match, and how much of it is cached. Loads no model and writes no run folder."""
    suite, toolkit, found = set_up(prompts, assets, method, group, limit, settings)
    usable = []
    for metric in toolkit.metrics():
        try:
            _ = metric.signature
            usable.append(metric)
        except ModelUnavailable as error:
            log.warning("The run would stop: %s", error)
    evaluation = Evaluation(found.samples, found.root, found.methods, toolkit, progress)
    evaluation.orient(cached_only=True)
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
                "cached": [metric.name for metric in usable if case.asset and not case.tools_needed([metric])],
            }
        )
    return {
        "suite": suite.label,
        "metrics": toolkit.metric_names,
        "estimate": Meter.spelled_out(
            sum((m.workload(c.subject) for c in evaluation.cases for m in usable), Counter())
        ),
        "samples": samples,
        "unmatched": found.unmatched,
        "passed_over": found.passed_over,
    }


def score(asset: str | Path, prompt: str, *, progress: Progress = no_progress, **settings: Any) -> dict[str, Any]:
    """Score one file. A metric that could not score it gives None, with its reason under `details`."""
    if not text_key(prompt):
        raise RunError("the prompt is empty.")
    toolkit = Toolkit(Settings.parse(settings))
    metrics = toolkit.metrics()
    sample = Sample("", Prompt(one_line(prompt)), path=Path(asset).expanduser())
    evaluation = Evaluation([sample], None, [], toolkit, progress)
    (case,) = evaluation.cases
    if case.status in (Status.MISSING, Status.INVALID):  # only within a method's mean does such a file have a score
        raise RunError(f"cannot score {asset}: {case.reason}.")
    rows = evaluation.rows(metrics)
    _warn_of_faults(rows)
    return {
        "scores": {row.metric: row.score for row in rows},
        "signatures": _signatures(toolkit, metrics, rows),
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
    if not all(grader.is_cached(*pair) for pair in pairs):
        grader.judge.prepare()
    pending = [not grader.is_cached(*pair) for pair in pairs]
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


def set_up(
    prompts: str | Path, assets: str | Path, method: Names, group: Names, limit: int | None, given: dict[str, Any]
) -> tuple[Suite, Toolkit, Found]:
    suite = load_suite(prompts, Cache(Settings.parse(given).cache), as_list(group))
    toolkit = Toolkit(
        Settings.parse(suite.settings | {key: value for key, value in given.items() if value is not None})
    )
    # Matched against the whole suite, so that assets past the limit are not reported as strays.
    found = find_samples(Path(assets).expanduser(), suite.prompts, as_list(method))
    suite = suite.limited(limit)
    found = found.only(suite.prompts)
    warn_of("Files that match no prompt", found.unmatched)
    warn_of("Files passed over for a newer export, another format or the manifest", found.passed_over)
    several = Counter((sample.method, sample.prompt) for sample in found.samples)
    seeds = [f"{s.method} / {s.prompt.text} / {s.name}" for s in found.samples if several[s.method, s.prompt] > 1]
    warn_of("Averaged as samples of one method and prompt", seeds, shown=4)
    return suite, toolkit, found


def _default_out(suite: Suite, found: Found, signatures: dict[str, str]) -> Path:
    """Another suite, folder, choice of methods or signature gets another run folder, and replaces nothing."""
    identity = [suite.label, str(found.root.resolve()), sorted({s.method for s in found.samples}), signatures]
    return Path("runs") / f"{file_name(suite.name)}-{digest_json(identity)[:8]}"


def _representations(evaluation: Evaluation) -> dict[str, dict[str, int]]:
    """For each method, how many of its assets were meshes, points, splats, grids or views."""
    counts: dict[str, Counter[str]] = {}
    for case in evaluation.cases:
        counts.setdefault(case.sample.method, Counter()).update(filter(None, [case.facts.get("representation")]))
    return {method: dict(own) for method, own in counts.items()}


def _signatures(toolkit: Toolkit, metrics: list[Metric], rows: list[Row]) -> dict[str, str]:
    def signed(signature: str, *names: str) -> str:
        return with_answering_models(signature, (row.evidence for row in rows if row.metric in names), len(names))

    own = {metric.name: signed(metric.signature, metric.name) for metric in metrics}
    return {
        **{name: own[metric.name] for metric in metrics for name in metric.columns},
        **{made.name: signed(made.signature, *made.inputs) for made in toolkit.combinations(metrics)},
    }


def _warn_of_faults(rows: list[Row]) -> None:
    def name(row: Row) -> str:
        return " / ".join(filter(None, (row.sample.method, row.sample.prompt.text, row.sample.name)))

    for status, title in ((Status.INVALID, "Invalid, counted against the method"), (Status.UNSCORED, "Unscored")):
        warn_of(title, [f"{name(row)}: {row.reason}" for row in rows if row.status == status])
    warn_of(
        "Missing, counted against the method", [r.reason for r in rows if r.status == Status.MISSING and r.sample.path]
    )
    for flag, meaning in FLAGS.items():
        warn_of(f"{flag} ({meaning})", [name(row) for row in rows if flag in row.flags])
