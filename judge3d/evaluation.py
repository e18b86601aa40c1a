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
from judge3d.engine import Case, open_case, prove, read_cases, run_metrics, tools_needed
from judge3d.orienting import Orienter, spelled, stood_upright, witnesses
from judge3d.toolkit import Toolkit

log = logging.getLogger(__name__)


class Evaluation:
    """Opens and reads the assets at once. `cases` then says what became of each."""

    def __init__(
        self, samples: Sequence[Sample], root: Path | None, methods: Sequence[str], toolkit: Toolkit, progress: Progress
    ) -> None:
        self._toolkit, self._progress = toolkit, progress
        self._proven: list[Tool] = []
        self.orientations: list[dict[str, Any]] = []
        orienter = Orienter(toolkit.settings.up_rules, methods)
        advance = progress("Checking files", len(samples))
        opened = []
        for sample in samples:
            opened.append(open_case(orienter.told(sample), root, toolkit.settings.grid_level, toolkit.cache))
            advance(1)
        self.cases: list[Case] = read_cases(opened, toolkit.cache, progress, toolkit.settings.workers or 1)
        self._doubtful = orienter.doubtful(self.cases) if toolkit.protocol.checks_up else {}

    def orient(self, metrics: Sequence[Metric] = (), first: Sequence[Tool] = (), *, cached_only: bool = False) -> None:
        """Checks the up axis. Before it draws, `first` and the tools that `metrics` need must prove that they work."""
        if not self._doubtful:
            return
        try:
            check = self._toolkit.upright_check()
            known = {
                family: places
                for family, places in self._doubtful.items()
                if check.is_cached(witnesses(self.cases, places), family[1])
            }
            if len(known) < len(self._doubtful) and not cached_only:
                prove([*first, *tools_needed(self.cases, metrics)], self._proven, self._toolkit.cache)
                check.scorer.prepare()
        except ModelUnavailable as error:
            if "quality" in [metric.name for metric in metrics] and not cached_only:
                raise
            log.warning("The up axis is not checked: %s", error)
            for place in (place for places in self._doubtful.values() for place in places):
                self.cases[place] = replace(self.cases[place], flags=("up_unchecked",))
            return
        self.cases, self.orientations = stood_upright(
            self.cases, known if cached_only else self._doubtful, check, self._progress
        )
        (check.scorer.set_aside if "quality" in [metric.name for metric in metrics] else check.scorer.release)()
        warn_of("Up axis, as the scorer found it (--up sets it)", map(spelled, self.orientations), shown=50)

    def rows(self, metrics: Sequence[Metric]) -> list[Row]:
        try:
            self.orient(metrics)
            needs = {metric: tools_needed(self.cases, [metric]) for metric in metrics}
            prove((tool for tools in reversed(needs.values()) for tool in tools), self._proven, self._toolkit.cache)
            return run_metrics(self.cases, needs, self._toolkit.combinations(metrics), self._progress)
        finally:
            self._toolkit.renderer.release()
