"""The four metrics. Each value depends only on its asset and its prompt, and never on the others in a run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from judge3d.core.columns import points_column
from judge3d.core.contracts import Progress, Subject, Tool
from judge3d.core.errors import Failure, RunError
from judge3d.core.geometry import Floats
from judge3d.core.protocols import Look
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.metrics.base import AddressOf, ExtraPictures, Metric, Needs, as_outcome, outcomes_of
from judge3d.metrics.context import Context
from judge3d.metrics.embeddings import Embedded, Embeddings
from judge3d.metrics.picture_match.scores import PictureMatch
from judge3d.metrics.scored_views import points_of_views, worst_and_best_views
from judge3d.metrics.surround import formulas
from judge3d.metrics.surround.heads import chance, linear, load_heads
from judge3d.metrics.surround.views import NOTHING_VISIBLE, by_camera, surround_views
from judge3d.metrics.wording import model_phrase

_BARE_PROMPT = "{}"
_ABSENT = Outcome(0.0)
_NO_SURFACE = "shape applies only to meshes, since points, splats and pictures have no surface to draw as clay"


class _SurroundMetric(Metric):
    """Applies a head to SigLIP's vectors of an asset's views in one look."""

    version = 1
    look: Look = "lit"

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        tools = context.tools
        if self.name not in tools.protocol.metrics:
            raise RunError(
                f"the metric {self.name} was fitted on frames of the standard protocol, and this run's is "
                f"{tools.protocol.name}. Pass --protocol standard, or choose other --metrics."
            )
        self._heads = load_heads()
        views = surround_views(self.look, tools.settings.surround_views)
        self._embeddings = Embeddings(tools, tools.head_model, views, self._heads.require_fitted_for)

    @property
    def signature(self) -> Signature:
        return Signature.of({self.name: self.version, **self._embeddings.signature_fields, "heads": self._heads.label})

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return self._embeddings.tools_needed([subject.asset]) if subject.asset else []

    def extra_pictures(self, evidence: Evidence) -> ExtraPictures:
        return worst_and_best_views(evidence, self.look)

    @classmethod
    def page_details(cls, signature: Signature, evidence: Evidence, address_of: AddressOf) -> dict[str, Any]:
        return points_of_views(cls.name, evidence)

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        return cls.sentence.format(
            views=signature["views"].partition("/")[2], model=model_phrase(signature, "model"), heads=signature["heads"]
        )


def _from_log_odds(log_odds: Floats, flags: Sequence[str], **evidence: float) -> Outcome:
    score = 100 * float(chance(formulas.with_worst_side(log_odds)))
    return _outcome(score, 100 * chance(log_odds), flags, **evidence)


def _outcome(score: float, view_points: Floats, flags: Sequence[str], **evidence: float) -> Outcome:
    if NOTHING_VISIBLE in flags:  # The heads would give an empty frame some number, which means nothing.
        return Outcome(0.0, flags=tuple(flags), evidence=evidence)
    points = view_points.round(2).tolist()
    by_view = points if "pre_rendered" in flags else by_camera(points)
    return Outcome(score, flags=tuple(flags), evidence={"by_view": by_view, **evidence})


class Shape(_SurroundMetric):
    """Says whether the surface is well formed. It sees clay, so that no texture can hide a fault."""

    name = "shape"
    look = "clay"
    # It needs the materials only for what their textures cut out, such as leaves.
    needs = Needs(prompt=False, views=True, models=("head_model",))
    columns = (
        replace(
            points_column(
                name,
                meaning="Is the surface well formed? An artist's model gets about 80, and a broken one under 30.",
                ranking_priority=1,
            ),
            optional=True,
        ),
    )
    sentence = (
        "Shape scores {views} untextured views from all sides, by a linear head (version {heads}) on {model} that was "
        "fitted to tell intact meshes from damaged ones."
    )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return super().tools_needed(subject) if subject.has_surface else []

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        def scored(index: int, views: Embedded) -> Outcome:
            flags = [flag for flag in views.flags if flag != "no_colour"]
            return _from_log_odds(self._heads.shape_of(views.vectors), flags)

        meshes = [subject.asset for subject in subjects if subject.asset and subject.has_surface]
        results = iter(self._embeddings.of_assets(meshes, scored, progress))
        outcomes = []
        for subject in subjects:
            if subject.asset is None:
                outcomes.append(_ABSENT)
            elif subject.has_surface:
                outcomes.append(as_outcome(next(results)))
            else:
                outcomes.append(Outcome(reason=_NO_SURFACE, applies=False))
        return outcomes


class Appearance(_SurroundMetric):
    """Says whether the asset looks clean and finished from all sides."""

    name = "appearance"
    needs = Needs(prompt=False, views=True, models=("head_model",))
    columns = (
        points_column(
            name,
            ranking_priority=1,
            meaning="Does it look clean and finished from all sides? An artist's model gets about 80 or more, and a "
            "broken one under 30.",
        ),
    )
    sentence = (
        "Appearance scores {views} lit views from all sides, by linear heads (version {heads}) on {model} that were "
        "fitted on damaged meshes and on people's ratings of generated pictures (AGIQA-3K)."
    )

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        present = [subject for subject in subjects if subject.asset]

        def scored(index: int, views: Embedded) -> Outcome:
            evidence = {}
            if not present[index].has_surface:
                estimate = formulas.with_worst_side(linear(self._heads.shape_from_colour, views.vectors))
                evidence["shape_from_colour"] = 100 * float(chance(estimate))
            return _from_log_odds(self._heads.appearance_of(views.vectors), views.flags, **evidence)

        assets = [subject.asset for subject in present if subject.asset]
        return outcomes_of(subjects, self._embeddings.of_assets(assets, scored, progress), _ABSENT)


class Match(_SurroundMetric):
    """Says whether the views show what the prompt says."""

    name = "match"
    needs = Needs(views=True, models=("head_model",))
    columns = (
        points_column(
            name,
            meaning="Does it show what the prompt says? The right thing gets about 80 or more, and another thing "
            "under 30.",
        ),
    )
    sentence = (
        "Match compares the prompt with the better half of {views} lit views, by {model} and linear heads (version "
        "{heads}) that were fitted on named meshes and on AGIQA-3K's alignment ratings."
    )

    @classmethod
    def for_pictures(cls) -> type[Metric]:
        return PictureMatch

    def tools_needed(self, subject: Subject) -> list[Tool]:
        for_views = super().tools_needed(subject)
        if for_views or subject.asset is None or self._embeddings.has_text(_BARE_PROMPT.format(subject.prompt)):
            return for_views
        return [self._embeddings.embedder]

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        prompts = [subject.prompt for subject in subjects if subject.asset]
        distinct = list(dict.fromkeys(prompts))
        texts = dict(zip(distinct, self._embeddings.of_prompts(distinct, _BARE_PROMPT, progress), strict=True))

        def scored(index: int, views: Embedded) -> Outcome:
            text = texts[prompts[index]]
            if isinstance(text, Failure):
                return as_outcome(text)
            view_points = self._heads.match_of(views.vectors, text.vectors[0])
            return _outcome(formulas.better_half(view_points), view_points, views.flags + text.flags)

        assets = [subject.asset for subject in subjects if subject.asset]
        return outcomes_of(subjects, self._embeddings.of_assets(assets, scored, progress), _ABSENT)


class Overall(Metric):
    """Combines shape, appearance and match. An asset with no surface has its shape estimated from its colour views."""

    name = "overall"
    version = 1
    needs = Needs(picture=True, metrics=("shape", "appearance", "match"))
    combines = True
    columns = (
        points_column(
            name,
            "the overall score",
            ranking_priority=3,
            meaning="Is it a good asset of the right thing? An artist's correct model gets about 80 or more, and a "
            "wrong or broken one under 30.",
        ),
    )
    sentence = (
        "The overall score is match, multiplied by the product of shape / 100 and appearance / 100 to the power "
        f"{formulas.QUALITY_EXPONENT}."
    )

    @property
    def signature(self) -> Signature:
        signature = Signature.of({self.name: self.version})
        for name in self.needs.metrics:
            signature += self.context.signatures[name].without_fields_of(signature)
        return signature

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        return [_combined(*(subject.earlier[name] for name in self.needs.metrics)) for subject in subjects]

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        if any("shape_from_colour" in item for item in evidence):
            return f"{cls.sentence} For assets that are not meshes, the shape in it is estimated from the colour views."
        return cls.sentence


def _combined(shape: Outcome, appearance: Outcome, match: Outcome) -> Outcome:
    flags = tuple(dict.fromkeys([*shape.flags, *appearance.flags, *match.flags]))
    evidence = {}
    if not shape.applies:
        estimate = appearance.evidence.get("shape_from_colour")
        shape = Outcome(estimate, appearance.reason)
        evidence["shape_from_colour"] = estimate
    if shape.score is None or appearance.score is None or match.score is None:
        return Outcome(reason=shape.reason or appearance.reason or match.reason, flags=flags)
    return Outcome(formulas.overall_of(shape.score, appearance.score, match.score), flags=flags, evidence=evidence)
