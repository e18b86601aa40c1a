"""The first step of a run: finding its samples, and setting up its metrics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge3d.core import registry
from judge3d.core.arguments import Names, as_list
from judge3d.core.contracts import Tool
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.records import Prompt, Sample
from judge3d.core.settings import Settings, given_only
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words
from judge3d.inputs.data_sets import find_data_set
from judge3d.inputs.discovery import Found, find_samples
from judge3d.inputs.guidance import find_images
from judge3d.inputs.manifest import has_sources, manifest_at
from judge3d.inputs.manifest_pictures import suite_of_manifest, with_manifest_pictures
from judge3d.inputs.real_sets import find_real_set
from judge3d.inputs.references import ReferenceSet, find_references, find_references_as_set
from judge3d.inputs.selection_marks import with_marks
from judge3d.inputs.sources import SourceSet, with_sources
from judge3d.inputs.suites import Suite, load_suite
from judge3d.io.cache import Cache
from judge3d.metrics.base import Metric
from judge3d.metrics.context import Context
from judge3d.metrics.selection import built_in_class, names_without_text, refuse_shared_columns, with_edit_defaults
from judge3d.metrics.sets import SetMetric
from judge3d.pipeline.toolkit import Toolkit
from judge3d.results.selections import selections_among


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that the steps of a run work on.

    Attributes:
        metrics: The metrics, set up for this run. There are none where a command only wants the assets.
        root: The assets folder, outside which no texture is read.
        methods: The names of all the methods in that folder, even those that --method leaves out.
        checks_up: Whether the up axis is checked where nothing gives it.
        pictures: Whether pictures are drawn for a report.
        dry_run: Whether to load no model and compute nothing, and only check that the run could start.
        later_tools: Tools that the command uses after these steps. They are tried before any time is spent.
        reports_inapplicable: Whether an optional column is kept even if it is meant for none of the assets.
    """

    toolkit: Toolkit
    samples: Sequence[Sample]
    metrics: Sequence[Metric] = ()
    references: ReferenceSet | None = None
    sources: SourceSet | None = None
    root: Path | None = None
    methods: Sequence[str] = ()
    checks_up: bool = True
    pictures: bool = False
    dry_run: bool = False
    later_tools: Sequence[Tool] = ()
    reports_inapplicable: bool = False


@dataclass(frozen=True)
class SuiteInputs:
    """A suite, and the assets that were found for it. `all_prompts` also holds those that --limit leaves out.

    In a run without prompts, the suite is made of the assets' names, and its prompts have no text.
    """

    suite: Suite
    all_prompts: list[Prompt]
    found: Found
    toolkit: Toolkit


def find_inputs(
    prompts: str | Path | None,
    assets: str | Path,
    method: Names,
    group: Names,
    limit: int | None,
    given: Mapping[str, Any],
) -> SuiteInputs:
    """Read a suite and find its assets. The `given` settings override those of the suite."""
    assets = Path(assets).expanduser()
    whole_suite = _suite(prompts, assets, as_list(group), Cache(Settings.parse(given).cache))
    if whole_suite is None:
        return _data_set_inputs(assets, method, group, limit, Settings.parse(given))
    settings = Settings.parse(whole_suite.settings | given_only(given))
    is_editing = bool(whole_suite.sources) or _names_sources(settings, assets)
    if is_editing:
        whole_suite, settings = whole_suite.as_edits(), with_edit_defaults(settings)
    # Unless methods are named, a folder of references, sources or images among the assets must not be taken for one.
    named_folders = (settings.references, settings.real_pictures, settings.sources, settings.guidance)
    other_folders = [folder.expanduser() for folder in named_folders if folder]
    not_methods = [] if method else other_folders
    # Nor may the prompts' own sources and pictures be scored as a method's.
    not_methods += whole_suite.sources.values()
    not_methods += [prompt.picture.path for prompt in whole_suite.prompts if prompt.picture and prompt.picture.path]
    # Files are matched against the whole suite, so that assets past the limit are not reported as strays.
    found = with_marks(find_samples(assets, whole_suite.prompts, as_list(method), not_methods, settings.files))
    suite = whole_suite.limited(limit)
    found = found.only(suite.prompts)
    if is_editing:
        found = with_sources(found, whole_suite.prompts, whole_suite.sources, settings.sources)
    warn_of("Files that match no prompt", found.unmatched)
    _warn_of_choices(found, "prompt")
    return SuiteInputs(suite, whole_suite.prompts, found, Toolkit(settings, prompts=suite.prompts[0].kind))


def _suite(prompts: str | Path | None, assets: Path, groups: Sequence[str], cache: Cache) -> Suite | None:
    """Return the run's prompts, of which a manifest may give the pictures, or None if it has no prompts."""
    manifest = manifest_at(assets)
    if prompts is None:
        return suite_of_manifest(manifest, groups) if manifest else None
    suite = load_suite(prompts, cache, groups)
    return with_manifest_pictures(suite, manifest) if manifest else suite


def _names_sources(settings: Settings, assets: Path) -> bool:
    manifest = manifest_at(assets)
    return settings.sources is not None or (manifest is not None and has_sources(manifest))


def _data_set_inputs(assets: Path, method: Names, group: Names, limit: int | None, settings: Settings) -> SuiteInputs:
    is_editing = _names_sources(settings, assets)
    toolkit = Toolkit(with_edit_defaults(settings) if is_editing else settings, prompts="none")
    refuse_prompt_readers(toolkit.metrics, "a file's name is never taken for a prompt", "Give --prompts")
    if as_list(group):
        raise RunError("--group chooses among a suite's prompts, and this run has none. --method chooses folders.")
    named_folders = (settings.references, settings.real_pictures, settings.sources, settings.cache)
    other_folders = [folder.expanduser() for folder in named_folders if folder]
    suite, found = find_data_set(assets, as_list(method), other_folders, settings.files, limit)
    found = with_marks(found)
    if is_editing:
        found = with_sources(found, suite.prompts, {}, settings.sources)
    warn_of("Not scored", found.unmatched)
    _warn_of_choices(found, "asset")
    return SuiteInputs(suite, suite.prompts, found, toolkit)


def refuse_prompt_readers(metrics: Sequence[Metric], problem: str, remedy: str) -> None:
    """Raise RunError if one of the metrics needs a prompt. `problem` says why there is none."""
    metric = _first_unmet(metrics, Prompt(""))
    if metric:
        free = names_without_text(registry.BUILT_IN_METRICS, "none")
        raise RunError(
            f"{problem}, and the metric {metric.name} needs one. {remedy}, or choose --metrics that need none: "
            f"{', '.join(free)}."
        )


def _refuse_other_kind_of_prompt(metrics: Sequence[Metric], prompts: Sequence[Prompt]) -> None:
    """Raise RunError if a metric needs text and a prompt is only a picture, or the reverse."""
    examples = {bool(prompt.text): prompt for prompt in reversed(prompts) if prompt.kind != "none"}
    for prompt in examples.values():
        metric = _first_unmet(metrics, prompt)
        if metric and prompt.picture:
            free = names_without_text(registry.BUILT_IN_METRICS, "pictures")
            raise RunError(
                f"the metric {metric.name} needs text, and the prompt {prompt.name!r} is only a picture. Give each "
                f"`image` a `prompt` in a suite, or choose --metrics that need no text: {', '.join(free)}."
            )
        if metric:
            raise RunError(f"the metric {metric.name} needs pictures. Give --prompts a folder of them.")


def _first_unmet(metrics: Sequence[Metric], prompt: Prompt) -> Metric | None:
    """Return a metric for which a prompt is not enough, and prefer one that the user asked for to one of its parts."""
    has = {"text": bool(prompt.text), "picture": bool(prompt.picture)}
    unmet = [metric for metric in metrics if not metric.needs.are_met_by(**has)]
    parts = {name for metric in unmet for name in metric.needs.metrics}
    return next((metric for metric in unmet if metric.name not in parts), None)


def _warn_of_choices(found: Found, unit: str) -> None:
    warn_of("Files passed over for a later stage, another format, --files or the manifest", found.passed_over)
    samples_per_prompt = Counter((sample.method, sample.prompt) for sample in found.samples)
    seeds = [sample.label for sample in found.samples if samples_per_prompt[sample.method, sample.prompt] > 1]
    warn_of(f"Averaged as samples of one method and {unit}", seeds, shown=4)
    selections = selections_among(found.samples)
    warn_of("Selected by a score, which inflates it", [f"{method}: {rule}" for method, rule in selections.items()])


def scoring_job(
    toolkit: Toolkit,
    samples: Sequence[Sample],
    prompts: Sequence[Prompt],
    references: Sequence[Sample] = (),
    metrics: Sequence[Metric] = (),
) -> Job:
    """Return the job that scores samples on the toolkit's metrics.

    Args:
        prompts: All the prompts of the suite.
        references: References that the caller has, beside those of the settings and of the samples themselves.
        metrics: Those of the toolkit's metrics to use. The default is all of them.
    """
    metrics = metrics or toolkit.metrics
    settings = toolkit.settings
    _refuse_other_kind_of_prompt(metrics, [sample.prompt for sample in samples])
    reference_set = _reference_set(toolkit, samples, prompts, references)
    images = find_images(settings.guidance.expanduser(), prompts) if settings.guidance else {}
    sources = _source_set(toolkit, samples, metrics)
    signatures: dict[str, Signature] = {}
    has_set_metric = any(isinstance(metric, SetMetric) for metric in metrics)
    real_set = find_real_set(settings.real_pictures, reference_set, samples) if has_set_metric else None
    texts = [prompt.text for prompt in prompts]
    context = Context(toolkit, texts, reference_set, images, signatures, samples, real_set, sources)
    for metric in metrics:
        metric.set_up(context)
        signatures[metric.name] = metric.signature
    refuse_shared_columns(metrics)
    if toolkit.preset:
        toolkit.preset.warn_of_overrides({metric.name: metric.shaped_by for metric in metrics}, settings)
    return Job(
        toolkit=toolkit,
        samples=samples,
        metrics=metrics,
        references=reference_set,
        sources=sources,
        checks_up=any(metric.needs.upright for metric in metrics),
    )


def _source_set(toolkit: Toolkit, samples: Sequence[Sample], metrics: Sequence[Metric]) -> SourceSet | None:
    """Return the sources if a metric uses them, and warn of the metrics that know nothing of them."""
    if not any(sample.source for sample in samples):
        return None
    warn_of(
        "These metrics read a prompt as a description of the whole asset, so they mean nothing for an instruction or "
        "a style",
        [metric.name for metric in metrics if metric.needs.prompt or metric.needs.picture],
    )
    if not any(metric.needs.source for metric in metrics):
        warn_of("The sources are not used, since --metrics lacks", ["edit"])
        return None
    return SourceSet(samples, toolkit.settings, toolkit.cache)


def _reference_set(
    toolkit: Toolkit, samples: Sequence[Sample], prompts: Sequence[Prompt], given: Sequence[Sample]
) -> ReferenceSet | None:
    folder = toolkit.settings.references and toolkit.settings.references.expanduser()
    found = list(given)
    unpaired: list[Sample] = []
    users = [metric for metric in toolkit.metrics if _uses_references(metric)]
    set_metrics = [metric for metric in users if isinstance(metric, SetMetric)]
    if folder and set_metrics == users and toolkit.settings.real_pictures:
        raise RunError("--references and --real-pictures each name a real set for the distances. Give one of them.")
    if folder and set_metrics and not toolkit.settings.real_pictures:
        named, unpaired = find_references_as_set(folder, prompts, samples)
        # The other metrics go by name, so for them it is an error if no name matches.
        found += named if named or set_metrics == users else find_references(folder, prompts, samples)
    elif folder:
        found += find_references(folder, prompts, samples)
        if not users:
            names = [name for name in registry.BUILT_IN_METRICS if _uses_references(built_in_class(name))]
            raise RunError(
                f"--references is for the metrics {in_words(names)}, and for plug-ins that "
                "declare Needs(references=True). Add one to --metrics."
            )
    if not found and not unpaired and not any(sample.reference for sample in samples):
        return None
    return ReferenceSet(samples, found, folder, toolkit.settings, toolkit.cache, unpaired)


def _uses_references(metric: Metric | type[Metric]) -> bool:
    return metric.needs.references or metric.needs.reference_set or metric.takes_references
