"""The steps of scoring a set of samples, in their order."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge3d.core.contracts import Metric, Progress, Tool
from judge3d.core.errors import ModelUnavailable
from judge3d.core.notices import warn_of
from judge3d.core.records import Row, Sample
from judge3d.inputs.references import ReferenceSet
from judge3d.pipeline.loading import Case, open_case, read_cases
from judge3d.pipeline.metric_table import make_combinations
from judge3d.pipeline.orienting import Orienter, spelled, stood_upright, witnesses
from judge3d.pipeline.pictures import Sitting
from judge3d.pipeline.scoring import Outcomes, prove, rows_of, run_metrics, tools_needed
from judge3d.pipeline.toolkit import Toolkit

log = logging.getLogger(__name__)
_OF_SHAPE_ALONE = {"geometry", "health"}
_ANY_WAY_UP = {*_OF_SHAPE_ALONE, "images", "lpips"}


class Evaluation:
    """Opens and reads the assets at once. `cases` then says what became of each.

    Where `metrics` need no colour, a lost texture is no obstacle; where they need no up axis, it is not checked.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        root: Path | None,
        methods: Sequence[str],
        toolkit: Toolkit,
        progress: Progress,
        metrics: Sequence[Metric] = (),
        references: ReferenceSet | None = None,
    ) -> None:
        self._toolkit, self._progress, self._metrics = toolkit, progress, metrics
        self._proven: list[Tool] = []
        self.orientations: list[dict[str, Any]] = []
        names, settings = {metric.name for metric in metrics}, toolkit.settings
        reading = {"root": root, "grid_level": settings.grid_level, "cache": toolkit.cache}
        orienter = Orienter(settings.up_rules, methods)
        advance = progress("Checking files", len(samples))
        opened = []
        for sample in samples:
            opened.append(open_case(orienter.told(sample), bare=bool(names) and names <= _OF_SHAPE_ALONE, **reading))
            advance(1)
        self.cases: list[Case] = read_cases(opened, toolkit.cache, progress, settings.workers or 1)
        checks_up = toolkit.protocol.checks_up and not (names and names <= _ANY_WAY_UP)
        # As a set, references are seen beside the samples, so they must stand as those do.
        self._references = references if checks_up and "diversity" in names else None
        unknown = self._references.without_an_axis() if self._references else []
        opened = [
            open_case(sample, **reading | {"root": self._references and self._references.root}) for sample in unknown
        ]
        self._reference_cases = read_cases(opened, toolkit.cache, progress, settings.workers or 1)
        self._doubtful = orienter.doubtful([*self.cases, *self._reference_cases]) if checks_up else {}

    def orient(self, first: Sequence[Tool] = (), *, cached_only: bool = False) -> None:
        """Checks the up axis. Before it draws, `first` and the metrics' tools must prove that they work."""
        if not self._doubtful:
            return
        everyone, check = [*self.cases, *self._reference_cases], self._toolkit.upright_check()
        try:
            known = {
                family: places
                for family, places in self._doubtful.items()
                if check.is_cached(witnesses(everyone, places), family[1])
            }
        except ModelUnavailable as error:
            self._leave_unchecked(error)
            return
        must_look = len(known) < len(self._doubtful) and not cached_only
        needed = tools_needed(self.cases, self._metrics) if must_look else []
        if must_look:
            prove([*first, *(tool for tool in needed if tool is not check.model)], self._proven, self._toolkit.cache)
            try:
                prove([check.model], self._proven, self._toolkit.cache)
            except ModelUnavailable as error:
                self._leave_unchecked(error)
                return
        due = known if cached_only else self._doubtful
        everyone, self.orientations = stood_upright(everyone, due, check, self._progress)
        self.cases, references = everyone[: len(self.cases)], everyone[len(self.cases) :]
        if self._references:
            self._references.stand(case.sample for case in references)
        if check.model not in needed:
            check.model.release()
        warn_of("Up axis, as SigLIP found it (--up sets it)", map(spelled, self.orientations), shown=50)

    def _leave_unchecked(self, error: ModelUnavailable) -> None:
        tools_needed(self.cases, self._metrics)  # if a metric needs that model too, this stops the run
        log.warning("The up axis is not checked: %s", error)
        for place in (place for places in self._doubtful.values() for place in places if place < len(self.cases)):
            self.cases[place] = replace(self.cases[place], flags=("up_unchecked",))

    def check_tools(self) -> None:
        """Raise RunError where a run would stop for want of a renderer, a device, a key or an extra. Loads no model."""
        for tool in tools_needed(self.cases, self._metrics):
            self._toolkit.cache.check_writable()
            tool.check()

    def rows(self, *, pictures: bool = False) -> list[Row]:
        """One a case and column, case by case."""
        toolkit = self._toolkit
        try:
            self.orient()
            needs = {metric: tools_needed(self.cases, [metric]) for metric in self._metrics}
            tools = [tool for own in reversed(needs.values()) for tool in own]
            prove([*tools, *([toolkit.renderer] if pictures and tools else [])], self._proven, toolkit.cache)
            combinations = make_combinations(toolkit, self._metrics)
            results = run_metrics(self.cases, needs, self._proven, combinations, self._progress)
            if pictures:
                self._inspect(results)
            return [row for case, outcomes in zip(self.cases, results, strict=True) for row in rows_of(case, outcomes)]
        finally:
            toolkit.renderer.release()

    def _inspect(self, results: Sequence[Outcomes]) -> None:
        sittings = {
            place: Sitting(case.asset, {name: outcome.evidence for name, outcome in results[place].items()}, case.up)
            for place, case in enumerate(self.cases)
            if case.asset
        }
        inspected = self._toolkit.inspector().inspect(list(sittings.values()), self._progress)
        failures = []
        for place, found in zip(sittings, inspected, strict=True):
            case = self.cases[place]
            if isinstance(found, str):
                failures.append(f"{case.sample.label}: {found}")
            else:
                facts = case.facts | {"pictures": found["pictures"]}
                self.cases[place] = replace(case, facts=facts, flags=(*case.flags, *found["flags"]))
        warn_of("No pictures", failures)
