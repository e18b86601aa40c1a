"""The field of a tournament between the methods in an assets folder, whose views judge3d draws itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL.Image import Image

from judge3d.core.contracts import Asset
from judge3d.core.errors import Failure
from judge3d.core.model_choices import is_api
from judge3d.core.notices import warn_of
from judge3d.core.records import GENERATOR_FAILURES, Status
from judge3d.judging import input_band
from judge3d.judging.criteria import rubric_for_run
from judge3d.judging.questions import Picture
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.pipeline.job import Job, SuiteInputs
from judge3d.pipeline.loading import Case
from judge3d.pipeline.recording import Evaluation
from judge3d.pipeline.run import Task
from judge3d.tournament.field import Ensemble, Entry, Field, square_layout
from judge3d.tournament.options import Options

_KEPT_GRIDS = 64


@dataclass(frozen=True)
class Entrants:
    """Who plays, and a line for each asset that cannot play."""

    field: Field
    unplayed: Sequence[str] = ()


@dataclass(frozen=True)
class _DrawnEntry:
    asset: Asset
    grids: ViewGrids
    draw_grid: Callable[[Asset, Layout], tuple[Image, tuple[str, ...]]]

    def picture(self, layout: Layout) -> Picture:
        return self.grids.picture(self.asset, layout)

    def draw(self, layout: Layout) -> tuple[Image, tuple[str, ...]]:
        return self.draw_grid(self.asset, layout)


@dataclass
class EntrantsTask(Task[Entrants]):
    """Loads and orients the assets as a run does. It has no metrics, since the games that follow do the scoring."""

    _inputs: SuiteInputs
    _options: Options

    def set_up(self) -> Job:
        toolkit, found = self._inputs.toolkit, self._inputs.found
        self._rubric = rubric_for_run(
            str(self._options.rubric) if self._options.rubric else None,
            "compare",
            [prompt.text for prompt in self._inputs.suite.prompts],
            has_pictures=toolkit.prompts == "pictures",
            is_api=is_api(toolkit.settings.vision_judge),
            protocol=toolkit.settings.protocol,
        )
        toolkit.vlm.meter.budget = self._options.budget
        return Job(
            toolkit=toolkit,
            samples=found.samples,
            root=found.root,
            methods=found.methods,
            dry_run=self._options.dry_run,
            later_tools=[toolkit.vlm],
        )

    def write(self, evaluation: Evaluation) -> Entrants:
        """Return the field. Files are written only after its games."""
        suite, toolkit = self._inputs.suite, self._inputs.toolkit
        grids = ViewGrids(toolkit.direct_renderer, toolkit.reading)
        # Grids are kept, because an asset plays in many games.
        draw_grid: Callable[..., tuple[Image, tuple[str, ...]]] = lru_cache(_KEPT_GRIDS)(grids.draw)
        prompt_index = {prompt: index for index, prompt in enumerate(suite.prompts)}
        entries: dict[str, dict[int, list[Entry | None]]] = {}
        unplayed = []
        forfeits = []
        for case in evaluation.cases:
            label = f"{case.sample.method} / {case.sample.prompt.name}"
            by_prompt = entries.setdefault(case.sample.method, {})
            obstacle = _obstacle(case)
            if obstacle:
                unplayed.append(f"{label}: {obstacle.reason}")
                continue
            if case.status in GENERATOR_FAILURES:
                forfeits.append(f"{label}: {case.reason}")
            entry = _DrawnEntry(case.asset, grids, draw_grid) if case.asset else None
            by_prompt.setdefault(prompt_index[case.sample.prompt], []).append(entry)
        warn_of("Missing or invalid, and so lost", forfeits, shown=3)
        layout = square_layout(self._options.views or 4, self._rubric.looks)
        criteria = list(self._rubric.criteria)
        shows_input = self._rubric.shows_input
        field = Field(
            suite.name,
            suite.prompts,
            {method: dict(by_prompt) for method, by_prompt in entries.items()},
            criteria,
            [Ensemble(layout, criteria, self._rubric, self._rubric.questions, shows_input=shows_input)],
            {
                "render": grids.fingerprint(layout),
                "views": layout.label,
                "rubric": self._rubric.label,
                **(input_band.SIGNATURE_FIELDS if shows_input else {}),
            },
        )
        return Entrants(field, unplayed)


def _obstacle(case: Case) -> Failure | None:
    """Return why an asset cannot play through no fault of its method, if it cannot."""
    if case.asset and case.asset.pre_rendered:
        return Failure("pre-rendered views have no surface normals; lay them out as a --tournament folder")
    return Failure(case.reason) if case.status == Status.UNSCORED else None
