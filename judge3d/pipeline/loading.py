"""The second step of a run: reading each asset once, and deciding whose fault it is if that fails."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from judge3d.assets import AnyAsset, asset_of
from judge3d.assets.asset import READER_VERSION
from judge3d.assets.images import PromptImage
from judge3d.core.arguments import ALL_METHODS, BY_FORMAT
from judge3d.core.contracts import Progress, Subject
from judge3d.core.errors import Failure, RunError, SampleError, unknown
from judge3d.core.geometry import description
from judge3d.core.records import Outcome, Pictures, Sample, Status
from judge3d.core.text import name_key
from judge3d.inputs.references import ReferenceSet
from judge3d.inputs.sources import SourceSet
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.metrics.base import Metric
from judge3d.pipeline.input_pictures import store_input_pictures
from judge3d.pipeline.job import Job
from judge3d.pipeline.toolkit import Toolkit


@dataclass(frozen=True)
class Case:
    """One sample on its way through a run. Each step returns it with more filled in.

    Attributes:
        asset: The asset, if the status is `ok`. Otherwise `reason` says why there is none.
        contents: A digest of the asset's files alone.
        facts: What reading the asset showed, such as its `representation`.
        colour_failure: Why the asset could be read only without its materials, if that is so.
        up_is_settled: Whether the user or its picture says which way is up, or the user leaves that to the format.
        unturned: The sample as it was before the up-axis check turned it.
        outcomes: The outcome of each metric that has run, by the metric's name.
        input_picture: The name in the cache of a copy of the prompt's picture, if it has one.
    """

    sample: Sample
    asset: AnyAsset | None
    status: Status = Status.OK
    reason: str = ""
    contents: str | None = None
    facts: Mapping[str, str | float] = field(default_factory=dict)
    colour_failure: Failure | None = None
    up_is_settled: bool = False
    unturned: Sample | None = None
    flags: tuple[str, ...] = ()
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    pictures: Pictures | None = None
    input_picture: str | None = None

    @property
    def subject(self) -> Subject:
        has_surface = self.facts.get("representation") in ("mesh", "grid")
        picture = PromptImage(self.sample.prompt.picture) if self.sample.prompt.picture else None
        return Subject(self.unturned or self.sample, self.asset, self.outcomes, has_surface, picture)

    @property
    def default_up(self) -> str:
        """The axis that is up unless the user, the format or the up-axis check says otherwise."""
        return str(self.facts.get("declared_up", "+z"))

    @property
    def in_colour(self) -> "Case":
        """The case for whatever needs its colours, to which an asset with a lost texture is unscored."""
        return self.failed(self.colour_failure) if self.colour_failure else self

    def for_metric(self, metric: Metric) -> "Case":
        return self.in_colour if metric.needs.colour else self

    def failed(self, failure: Failure) -> "Case":
        status = Status.INVALID if failure.asset_is_invalid else Status.UNSCORED
        return replace(self, asset=None, status=status, reason=failure.reason)

    def turned(self, up: str) -> "Case":
        """Return the case with another axis as its up axis."""
        assert self.asset
        asset = self.asset.with_up(up)
        turned = replace(self, sample=replace(self.sample, up=up), asset=asset, unturned=self.unturned or self.sample)
        try:
            _ = asset.digest
        except SampleError as error:  # the file has changed since it was read
            return turned.failed(Failure.of(error))
        return turned


def load(job: Job, progress: Progress) -> list[Case]:
    """Return a case for each sample. Materials are read only if something needs them."""
    # The up-axis check sees the colours, and so does a command that has no metrics and only draws.
    reads_materials = job.checks_up or not job.metrics or any(metric.needs.colour for metric in job.metrics)
    axes = _given_axes(job)
    input_pictures = store_input_pictures((sample.prompt for sample in job.samples), job.toolkit.cache, progress)
    samples = [
        sample if sample.up or axis == BY_FORMAT else replace(sample, up=axis)
        for sample, axis in zip(job.samples, axes, strict=True)
    ]
    cases = _read_cases(samples, job.root, job.toolkit, progress, bare=not reads_materials)
    if reads_materials and any(not metric.needs.colour for metric in job.metrics):
        cases = _with_shapes_alone(cases, job, progress)
    cases = [
        replace(case, up_is_settled=axis is not None, input_picture=input_pictures.get(case.sample.prompt.picture))
        for case, axis in zip(cases, axes, strict=True)
    ]
    return list(map(_as_checked_before, cases)) if job.checks_up and job.toolkit.protocol.checks_up else cases


def _as_checked_before(case: Case) -> Case:
    """Turn a selected asset as the run that it was selected from did. A check of other examples might differ."""
    axis = case.sample.checked_up
    if not axis or not case.asset or case.sample.up or case.up_is_settled:
        return case
    turned = case if axis == (case.asset.axis or case.default_up) else case.turned(axis)
    return replace(turned, up_is_settled=True)


def load_references(references: ReferenceSet | SourceSet, toolkit: Toolkit, progress: Progress) -> list[Case]:
    """Return a case for each reference or source whose up axis the user did not give."""
    samples = references.without_an_axis()
    return _read_cases(samples, references.root, toolkit, progress, bare=False) if samples else []


def _read_cases(
    samples: Sequence[Sample], root: Path | None, toolkit: Toolkit, progress: Progress, *, bare: bool
) -> list[Case]:
    """Return a case for each sample, after parsing each asset that the cache does not know to be sound."""
    advance = progress("Checking files", len(samples))
    cases = []
    for sample in samples:
        cases.append(_opened(sample, root, toolkit, bare))
        advance(1)
    assets = {index: case.asset for index, case in enumerate(cases) if case.asset}
    reading = Pass("Reading assets", toolkit.cache, progress, lambda: toolkit.settings.workers or 1)
    results = reading.cached(
        list(assets),
        key=lambda index: Key.of("assets", READER_VERSION, asset=assets[index].digest),
        compute=lambda index: description(assets[index].load()),
        read=lambda _, facts: facts,
    )
    for index, facts in zip(assets, results, strict=True):
        if isinstance(facts, Failure):
            cases[index] = cases[index].failed(facts)
        else:
            cases[index] = replace(cases[index], facts=facts)
    return cases


def _given_axes(job: Job) -> list[str | None]:
    """Return what --up says for each sample, if anything. Raise RunError for a method that the run lacks."""
    rules = job.toolkit.settings.up_rules
    known = {name_key(method) for method in job.methods}
    for method in rules:
        if method != ALL_METHODS and name_key(method) not in known:
            raise RunError(f"--up: {unknown('method', method, job.methods)}")
    by_method = {name_key(method): axis for method, axis in rules.items()}
    return [by_method.get(name_key(sample.method), by_method.get(ALL_METHODS)) for sample in job.samples]


def _opened(sample: Sample, root: Path | None, toolkit: Toolkit, bare: bool) -> Case:
    if sample.path is None and sample.in_memory is None:
        return Case(sample, None, Status.MISSING, "no asset was found")
    if sample.path and not os.path.lexists(sample.path):
        return Case(sample, None, Status.MISSING, f"there is no file {sample.path}")
    try:
        asset = asset_of(sample, root, toolkit.settings.grid_level, toolkit.cache, bare=bare)
        _ = asset.digest
    except SampleError as error:
        return Case(sample, None).failed(Failure.of(error))
    return Case(sample, asset, contents=asset.contents_digest)


def _with_shapes_alone(cases: Sequence[Case], job: Job, progress: Progress) -> list[Case]:
    """Read the unscored assets again without their materials, for the metrics that need only the shape."""
    cases = list(cases)
    unscored = [index for index, case in enumerate(cases) if case.status == Status.UNSCORED]
    if not unscored:
        return cases
    retried = _read_cases([cases[index].sample for index in unscored], job.root, job.toolkit, progress, bare=True)
    for index, bare_case in zip(unscored, retried, strict=True):
        if bare_case.asset:
            cases[index] = replace(bare_case, colour_failure=Failure(cases[index].reason))
    return cases
