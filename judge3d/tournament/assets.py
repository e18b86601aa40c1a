"""A tournament between the methods in an assets folder, whose views are drawn here."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

from judge3d.assets import AssetFile
from judge3d.core.notices import warn_of
from judge3d.core.records import Status
from judge3d.inputs.suites import Suite
from judge3d.judging.criteria import CriteriaRubric
from judge3d.judging.questions import Picture
from judge3d.judging.view_grids import Layout, ViewGrids
from judge3d.pipeline.loading import Case
from judge3d.tournament.field import Ensemble, Entry, Field, square_layout


@dataclass(frozen=True)
class _Drawn:
    asset: AssetFile
    sheets: ViewGrids

    def picture(self, layout: Layout) -> Picture:
        return self.sheets.picture(self.asset, layout)

    def draw(self, layout: Layout) -> tuple[Image, tuple[str, ...]]:
        return self.sheets.draw(self.asset, layout)


def cannot_play(case: Case) -> str:
    """Why, through no fault of its method, an asset takes no part."""
    if case.asset and case.asset.pre_rendered:
        return "pre-rendered views have no surface normals; lay them out as a --tournament folder"
    return case.reason if case.status == Status.UNSCORED else ""


def field_of(suite: Suite, cases: Sequence[Case], sheets: ViewGrids, rubric: CriteriaRubric, views: int) -> Field:
    number = {prompt: place for place, prompt in enumerate(suite.prompts)}
    entries: dict[str, dict[int, list[Entry | None]]] = {}
    for case in cases:
        own = entries.setdefault(case.sample.method, {})
        if not cannot_play(case):
            own.setdefault(number[case.sample.prompt], []).append(_Drawn(case.asset, sheets) if case.asset else None)
    failed = (case for case in cases if case.status in (Status.MISSING, Status.INVALID))
    warn_of(
        "Missing or invalid, and so lost",
        (f"{c.sample.method} / {c.sample.prompt.text}: {c.reason}" for c in failed),
        3,
    )
    layout = square_layout(views, ("rgb", "normal"))
    return Field(
        suite.name,
        [prompt.text for prompt in suite.prompts],
        {method: dict(own) for method, own in entries.items()},
        list(rubric.criteria),
        [Ensemble(layout, list(rubric.criteria), rubric, rubric.questions)],
        {"render": sheets.fingerprint, "views": layout.label, "rubric": rubric.label},
    )
