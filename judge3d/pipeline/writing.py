"""A run from its arguments to its folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from judge3d import __version__
from judge3d.core.contracts import Metric, Progress
from judge3d.core.digests import digest_bytes, digest_json
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import FLAGS, Prompt, Row, Sample, Status
from judge3d.core.settings import Names, Settings, as_list
from judge3d.core.text import file_name
from judge3d.inputs.discovery import Found, find_samples
from judge3d.inputs.guidance import find_images, guidance_correlations
from judge3d.inputs.references import ReferenceSet, find_references
from judge3d.inputs.suites import Suite, load_suite
from judge3d.io.cache import Cache
from judge3d.io.locks import locked
from judge3d.io.outputs import OutputFolder
from judge3d.pipeline.metric_table import Material, make_combinations, make_metrics
from judge3d.pipeline.run import Evaluation
from judge3d.pipeline.toolkit import Toolkit
from judge3d.report import Contents, report_file_names, report_files
from judge3d.results import folder, t3bench_files
from judge3d.results.attachments import attachments_of, replacing_attachments
from judge3d.results.stored import validations_in
from judge3d.results.summary import summarise, with_answering_models


@dataclass(frozen=True)
class Run:
    """`all_prompts` are the suite's before --limit."""

    suite: Suite
    all_prompts: list[Prompt]
    toolkit: Toolkit
    found: Found

    @cached_property
    def _material(self) -> Material:
        return material_of(self.found.samples, self.all_prompts, self.toolkit)

    def metrics(self) -> list[Metric]:
        return make_metrics(self.toolkit, self._material)

    def evaluation(self, metrics: Sequence[Metric], progress: Progress) -> Evaluation:
        found, references = self.found, self._material.references if metrics else None
        return Evaluation(found.samples, found.root, found.methods, self.toolkit, progress, metrics, references)


def set_up(
    prompts: str | Path, assets: str | Path, method: Names, group: Names, limit: int | None, given: dict[str, Any]
) -> Run:
    whole = load_suite(prompts, Cache(Settings.parse(given).cache), as_list(group))
    settings = Settings.parse(whole.settings | {key: value for key, value in given.items() if value is not None})
    # Matched against the whole suite, so that assets past the limit are not reported as strays.
    apart = [] if method else [own.expanduser() for own in (settings.references, settings.guidance) if own]
    found = find_samples(Path(assets).expanduser(), whole.prompts, as_list(method), apart, settings.files)
    suite = whole.limited(limit)
    found = found.only(suite.prompts)
    warn_of("Files that match no prompt", found.unmatched)
    warn_of("Files passed over for a later stage, another format, --files or the manifest", found.passed_over)
    several = Counter((sample.method, sample.prompt) for sample in found.samples)
    seeds = [sample.label for sample in found.samples if several[sample.method, sample.prompt] > 1]
    warn_of("Averaged as samples of one method and prompt", seeds, shown=4)
    return Run(suite, whole.prompts, Toolkit(settings), found)


def material_of(samples: Sequence[Sample], prompts: Sequence[Prompt], toolkit: Toolkit) -> Material:
    settings = toolkit.settings
    root = settings.references and settings.references.expanduser()
    found = find_references(root, prompts) if root else []
    listed = any(sample.reference for sample in samples)
    references = ReferenceSet(samples, found, root, settings, toolkit.cache) if found or listed else None
    if root and not {"geometry", "images", "lpips", "diversity"} & set(settings.measured):
        raise RunError("--references is for the metrics geometry, images, lpips and diversity. Add one to --metrics.")
    images = find_images(settings.guidance.expanduser(), prompts) if settings.guidance else {}
    return Material([prompt.text for prompt in prompts], references, images)


def run_folder(run: Run, metrics: Sequence[Metric], out: str | Path | None) -> OutputFolder:
    """Return the folder that the run will write. Raise RunError if a model cannot be had, or a file is in the way."""
    planned = {metric.name: metric.signature for metric in metrics}
    output = OutputFolder(Path(out).expanduser() if out else _default_out(run, planned), "run")
    expected = {name for s in run.found.samples for metric in planned for name in t3bench_files.file_names(s, metric)}
    columns = [name for metric in metrics for name in metric.columns]
    output.check([*folder.FILES, *report_file_names(columns), *sorted(expected)])
    return output


def execute(run: Run, out: str | Path | None, progress: Progress) -> dict[str, Any]:
    """Scores the run, writes its folder, and returns its summary."""
    toolkit, found, metrics = run.toolkit, run.found, run.metrics()
    output = run_folder(run, metrics, out)
    root = output.root
    evaluation = run.evaluation(metrics, progress)
    rows = evaluation.rows(pictures=toolkit.settings.pictures)
    signatures = signatures_of(toolkit, metrics, rows)
    summary = {
        "format": folder.FORMAT,
        "judge3d": __version__,
        "suite": run.suite.label,
        "assets": str(found.root.absolute()),
        "settings": toolkit.settings.model_dump(mode="json"),
        "signatures": signatures,
        **summarise(rows, signatures, run.suite.label),
        **({"guidance": guidance_correlations(rows)} if "guidance" in signatures else {}),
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
        **t3bench_files.t3bench_files(rows),
        "summary.json": folder.summary_json(summary),
    }
    scored = digest_bytes(texts["scores.csv"].encode(errors="replace"))
    attached = {name: toolkit.cache.file(name) for name in attachments_of(records)}
    report = report_files(
        Contents(run.suite.name, summary, records, attached, validations=validations_in(root, scored))
    )
    files = report | {name: text.encode(errors="replace") for name, text in texts.items()}
    # Locked, because independent processes may finish the same run together.
    with locked(root / ".judge3d.lock"), replacing_attachments(root, attached):
        removed = output.write(files, last="summary.json")
    warn_of(f"An earlier run's files, removed from {root} (their scores are still cached)", removed)
    warn_of_faults(rows)
    return summary | {"out": str(root)}


def _default_out(run: Run, signatures: dict[str, str]) -> Path:
    """Another suite, folder, choice of methods or signature gets another run folder, and replaces nothing."""
    methods = sorted({sample.method for sample in run.found.samples})
    identity = [run.suite.label, str(run.found.root.resolve()), methods, signatures, *run.toolkit.settings.files]
    return Path("runs") / f"{file_name(run.suite.name)}-{digest_json(identity)[:8]}"


def _representations(evaluation: Evaluation) -> dict[str, dict[str, int]]:
    """For each method, how many of its assets were meshes, points, splats, grids or views."""
    counts: dict[str, Counter[str]] = {}
    for case in evaluation.cases:
        counts.setdefault(case.sample.method, Counter()).update(filter(None, [case.facts.get("representation")]))
    return {method: dict(own) for method, own in counts.items()}


def signatures_of(toolkit: Toolkit, metrics: Sequence[Metric], rows: Sequence[Row]) -> dict[str, str]:
    """By column."""

    def signed(signature: str, *names: str) -> str:
        return with_answering_models(signature, (row.evidence for row in rows if row.metric in names), len(names))

    own = {metric.name: signed(metric.signature, metric.name) for metric in metrics}
    reported = {row.metric for row in rows}
    return {
        **{name: own[metric.name] for metric in metrics for name in metric.columns if name in reported},
        **{made.name: signed(made.signature, *made.inputs) for made in make_combinations(toolkit, metrics)},
    }


def warn_of_faults(rows: Sequence[Row]) -> None:
    for status, title in ((Status.INVALID, "Invalid"), (Status.UNSCORED, "Unscored")):
        faulty = [row for row in rows if row.status == status]
        counted = ", counted against the method" * any(row.score is not None for row in faulty)
        warn_of(title + counted, [f"{row.sample.label}: {row.reason}" for row in faulty])
    warn_of("Missing", [row.reason for row in rows if row.status == Status.MISSING and row.sample.path])
    flagged = [row for row in rows if row.flags]
    for flag, meaning in FLAGS.items():
        warn_of(f"{flag} ({meaning})", [row.sample.label for row in flagged if flag in row.flags])
