"""The metrics `match` and `clay_match`, where the prompts are pictures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from judge3d.core.columns import points_column
from judge3d.core.contracts import Asset, ImageFile, Progress, Subject, Tool
from judge3d.core.errors import Failure, RunError
from judge3d.core.protocols import Look
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.io.cache_values import Likeness
from judge3d.metrics.base import AddressOf, Metric, Needs, as_outcome
from judge3d.metrics.context import Context
from judge3d.metrics.loaded_asset import asset_as_needed
from judge3d.metrics.picture_match.colours import MAX_COST
from judge3d.metrics.picture_match.likeness import BEST_VIEW_WEIGHT, VERSION, Likenesses
from judge3d.metrics.picture_match.search import DIRECTIONS
from judge3d.metrics.surround.views import NOTHING_VISIBLE
from judge3d.metrics.wording import model_phrase

# The search finds the camera by itself, so the up axis makes no difference to it.
_NEEDS = Needs(prompt=False, picture=True, upright=False, views=True, models=("picture_model",))
_NO_SURFACE = "clay_match applies only to meshes, since points, splats and pictures have no surface to draw as clay"


class _PictureMetric(Metric):
    """Scores the likeness of an asset's views in one look to its picture."""

    version = VERSION
    look: Look

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        protocol = context.tools.protocol
        if "match" not in protocol.metrics:
            raise RunError(
                f"the scale of {self.name} holds for frames of the standard protocol, and this run's is "
                f"{protocol.name}. Pass --protocol standard, or choose other --metrics."
            )
        self._likenesses = Likenesses(context.tools, self.look)

    @property
    def signature(self) -> Signature:
        tools = self.context.tools
        return Signature.of(
            {
                self.name: self.version,
                "prompts": "pictures",
                "render": {**self._likenesses.frames, **tools.unchecked_reading},
                "picture_model": tools.picture_model.fingerprint,
                "scale": str(self._likenesses.scale),
            }
        )

    def tools_needed(self, subject: Subject) -> list[Tool]:
        return self._likenesses.tools_needed(*self._pair(subject)) if self._can_score(subject) else []

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        pairs = [self._pair(subject) for subject in subjects if self._can_score(subject)]
        results = iter(self._likenesses.of_pairs(pairs, progress))
        outcomes = []
        for subject in subjects:
            if subject.asset is None:
                outcomes.append(Outcome(0.0))
            elif self._can_score(subject):
                result = next(results)
                outcomes.append(as_outcome(result) if isinstance(result, Failure) else self._outcome(result))
            else:
                outcomes.append(Outcome(reason=_NO_SURFACE, applies=False))
        return outcomes

    def _can_score(self, subject: Subject) -> bool:
        return subject.asset is not None and (subject.has_surface or self.look != "clay")

    def _pair(self, subject: Subject) -> tuple[Asset, ImageFile]:
        assert subject.picture
        return asset_as_needed(subject, self.needs), subject.picture

    def _outcome(self, likeness: Likeness) -> Outcome:
        flags = tuple(flag for flag in likeness["flags"] if flag != "no_colour" or self.look != "clay")
        if NOTHING_VISIBLE in flags:
            return Outcome(0.0, flags=flags)
        files = {"best_view": likeness["view_file"], "subject": likeness["cutout_file"]}
        evidence: Evidence = {"cosine": likeness["cosine"], "mean_cosine": likeness["mean_cosine"], "files": files}
        if likeness["colour_gap"] is not None:
            evidence["colour_gap"] = likeness["colour_gap"]
        if likeness["side"]:
            evidence["pictured_side"] = likeness["side"]
        return Outcome(self._likenesses.points(likeness), flags=flags, evidence=evidence)

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        unrelated, _, faithful = signature["scale"].partition("-")
        return cls.sentence.format(
            model=model_phrase(signature, "picture_model"),
            best=f"{BEST_VIEW_WEIGHT:g}",
            mean=f"{1 - BEST_VIEW_WEIGHT:g}",
            directions=len(DIRECTIONS),
            unrelated=unrelated,
            faithful=faithful,
            colour_cost=f"{MAX_COST:g}",
        )

    @classmethod
    def note(cls, evidence: Evidence) -> str:
        return f"the best view has a cosine of {evidence['cosine']:.2f}" if "cosine" in evidence else ""


class ClayMatch(_PictureMetric):
    """Says how like the picture the shape alone is. A mesh scores the same with its textures as without them."""

    name = "clay_match"
    look = "clay"
    needs = _NEEDS
    columns = (
        replace(
            points_column(
                name,
                "clay match",
                meaning="Is the shape alone like the picture? It is the fair way to compare untextured meshes.",
            ),
            optional=True,
        ),
    )
    sentence = "Clay match is measured as match is, but on untextured views and without regard to hue."


class PictureMatch(_PictureMetric):
    """Says how like the picture the asset is, above all from the side from which the picture was taken."""

    name = "match"
    look = "lit"
    needs = replace(_NEEDS, metrics=(ClayMatch.name,))
    columns = (
        points_column(
            name,
            ranking_priority=2,
            meaning="Is it like its picture? A faithful asset gets about 80 or more, and an unrelated one under 30.",
        ),
    )
    sentence = (
        "Match compares lit views with the input picture by the cosine of their embeddings by {model}. It takes {best} "
        "of the best view, found by a search over cameras, and {mean} of the mean over {directions} directions, and "
        "maps {unrelated} to 0 and {faithful} to 100. Wrong hues in the best view cost up to {colour_cost} of that."
    )

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        outcomes = []
        for subject, outcome in zip(subjects, super().evaluate(subjects, progress), strict=True):
            clay_files = subject.earlier[ClayMatch.name].evidence.get("files")
            if clay_files and outcome.evidence:
                files = outcome.evidence["files"] | {"best_clay_view": clay_files["best_view"]}
                outcome = replace(outcome, evidence=outcome.evidence | {"files": files})
            outcomes.append(outcome)
        return outcomes

    @classmethod
    def page_details(cls, signature: Signature, evidence: Evidence, address_of: AddressOf) -> dict[str, Any]:
        files = evidence.get("files", {})
        if not files:
            return {}
        captions = {
            "best_view": ("The most similar view", f"cosine {evidence['cosine']:.2f}"),
            "best_clay_view": ("The most similar view as clay", ""),
            "subject": ("What was compared", "the input, cut down to its subject"),
        }
        shown = []
        for name, (title, note) in captions.items():
            if name in files and (address := address_of(files[name])):
                shown.append({"title": title, "src": address, "note": note})
        return {"likeness": shown} if shown else {}
