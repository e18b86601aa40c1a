"""Standing each method's assets upright: as the user says, as their format says, or as the check finds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from judge3d.core.contracts import Asset, Progress, no_progress
from judge3d.core.errors import RunError, unknown
from judge3d.core.records import Sample
from judge3d.core.settings import BY_FORMAT
from judge3d.core.text import name_key
from judge3d.pipeline.loading import Case
from judge3d.pipeline.up_axis import ASSETS, UprightCheck

Family = tuple[str, str]
"""A method, and the axis that its files have by default."""


class Orienter:
    """`rules` are the user's axes by method, and under "" for all."""

    def __init__(self, rules: Mapping[str, str], methods: Sequence[str]) -> None:
        self._rules = {name_key(method): axis for method, axis in rules.items()}
        for method in rules.keys() - {""}:
            if name_key(method) not in map(name_key, methods):
                raise RunError(f"--up: {unknown('method', method, methods)}")

    def told(self, sample: Sample) -> Sample:
        rule = self._rule(sample)
        return replace(sample, up=sample.up or (None if rule == BY_FORMAT else rule))

    def doubtful(self, cases: Sequence[Case]) -> dict[Family, list[int]]:
        """The places of the cases whose axis nobody gave, and whose file fixes none or only declares a guess."""
        places = defaultdict(list)
        for place, case in enumerate(cases):
            if not case.asset or case.asset.up or self._rule(case.sample):
                continue
            if not case.asset.axis or "declared_up" in case.facts:
                places[case.sample.method, case.facts.get("declared_up", "+z")].append(place)
        return places

    def _rule(self, sample: Sample) -> str | None:
        return self._rules.get(name_key(sample.method), self._rules.get(""))


def witnesses(cases: Sequence[Case], places: Sequence[int]) -> list[Asset]:
    """The method's first assets with a prompt each, so that --limit seldom changes them, as their files have them."""
    by_prompt: dict[str, Case] = {}
    for place in places:
        by_prompt.setdefault(cases[place].sample.prompt.text, cases[place])
    chosen = list(by_prompt.values())[:ASSETS]
    unturned = (case.turned("+z") if "declared_up" in case.facts else case for case in chosen)
    return [case.asset for case in unturned if case.asset]


def stood_upright(
    cases: Sequence[Case], doubtful: Mapping[Family, list[int]], check: UprightCheck, progress: Progress
) -> tuple[list[Case], list[dict[str, Any]]]:
    """The cases with each method's axis, and the verdict on each method."""
    cases, verdicts = list(cases), []
    for (method, default), places in doubtful.items():
        assets = witnesses(cases, places)
        advance = (no_progress if check.is_cached(assets, default) else progress)(
            "Checking which way is up", len(assets)
        )
        found = check.decide(assets, default, advance)
        verdicts += [{"method": method, **found}] if found else []
        for place in places:
            if not found:
                cases[place] = replace(cases[place], flags=("up_unchecked",))
            elif found["up"] != default:
                cases[place] = cases[place].turned(found["up"])
    return cases, verdicts


def spelled(found: Mapping[str, Any]) -> str:
    """Return a verdict as a sentence."""
    name, lead, needed = found["method"] or "The asset", f"{found['margin']:.1f}", f"{found['needed']:.1f}"
    if found["up"] != found["default"]:
        return f"{name}: turned, with {found['up']} up, which led {found['default']} by {lead} points."
    kept = f"{name}: kept, with {found['up']} up. The next best axis, {found['best_other']},"
    if found["margin"] <= 0:
        return f"{kept} looked no more upright."
    if found["margin"] >= found["needed"]:
        return f"{kept} led by {lead} points, but the {found['assets']} assets that were checked disagree."
    return f"{kept} led by {lead} points, and turning needs {needed}."
