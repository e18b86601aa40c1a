"""T3Bench's quality: an image-text model scores views from all round, and the best region of views counts."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image

from judge3d.core.cameras import DISTANCE, SMOOTHING_ROUNDS, cameras, smooth, view_graph
from judge3d.core.columns import Column
from judge3d.core.contracts import Advance, Progress, Subject, Tool, no_progress
from judge3d.core.digests import Fingerprint
from judge3d.core.geometry import Floats, Indices
from judge3d.core.protocols import FRAME_SIZE
from judge3d.core.records import Evidence, Outcome
from judge3d.core.settings import FOVS
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.io.cache_values import Search
from judge3d.io.passes import Pass
from judge3d.metrics import frame_scores
from judge3d.metrics.base import AddressOf, ExtraPictures, Metric, Needs, T3BenchFormat, as_outcome
from judge3d.metrics.context import Context
from judge3d.metrics.frame_scores import FrameScores, scale_label, score_image, table_shape, with_nulls
from judge3d.metrics.wording import counted, model_phrase
from judge3d.stats import view_search

_LUCKY_DROP = 20.0
"""An asset is flagged if its best frame scores this many points above its best region."""
_BLACK_FRAME = Image.new("RGB", (FRAME_SIZE, FRAME_SIZE))


class Quality(Metric):
    """Keeps each view's best frame, averages the views with their neighbours, and reports the best value."""

    name = "quality"
    version = frame_scores.VERSION
    needs = Needs(views=True, models=("scorer",))
    protocol_settings = ("look", "level", "fov")
    columns: Sequence[Column] = (Column(name, "higher", decimals=1, headline=True, penalises_failures=True),)
    t3bench_format = T3BenchFormat("{:.1f}".format)

    def set_up(self, context: Context) -> None:
        super().set_up(context)
        self._tools = context.tools
        self._scorer = context.tools.scorer
        self._adaptive = context.tools.searches_adaptively
        self._level = context.tools.settings.level
        self._fovs = context.tools.settings.fov
        self._missing: str = context.tools.protocol.missing
        self.columns = type(self).columns
        if not self._scorer.states_scale:
            # Raw scores may be of any size, and negative, so 0 would be a reward for a missing asset.
            self.columns = [replace(column, decimals=None, penalises_failures=False) for column in self.columns]
            self._missing = "left-out"

    @property
    def signature(self) -> Signature:
        fields: dict[str, str | int | Fingerprint] = {
            self.name: self.version,
            "render": {**self._tools.drawing, **frame_scores.sampling_fields(self._tools)},
            "views": len(view_graph(self._level)),
            "fov": ",".join(f"{fov:g}" for fov in sorted(self._fovs, reverse=True)),
        }
        if self._adaptive:
            fields["search"] = f"adaptive/{view_search.VERSION}"
        fields["smoothing"] = SMOOTHING_ROUNDS
        fields["scorer"] = self._scorer.fingerprint
        fields["scale"] = scale_label(self._scorer)
        fields["missing"] = self._missing
        return Signature.of(fields)

    def tools_needed(self, subject: Subject) -> list[Tool]:
        if not self._frames_to_score(subject):
            return []
        return [self._tools.renderer, self._scorer] if subject.asset else [self._scorer]

    def claim(self, subject: Subject) -> Key | None:
        return self._key(subject) if self._frames_to_score(subject) else None

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        if not self._adaptive:
            return self._score_all_frames(subjects, progress)
        is_searching = any(self._frames_to_score(subject) for subject in subjects)
        with view_search.without_blas_threads() if is_searching else nullcontext():
            # How many frames a search will take is not known, so its progress counts assets.
            return self._score(subjects, progress, advance_frames=lambda frames: None)

    def _score_all_frames(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]:
        due = sum({self._key(subject): self._frames_to_score(subject) for subject in subjects}.values())
        advance = progress("Scoring frames", due)
        batches = []

        def count(frames: int) -> None:
            batches.append(frames)
            advance(frames)

        outcomes = self._score(subjects, no_progress, advance_frames=count)
        advance(max(0, due - sum(batches)))  # the frames of assets that failed, or that another process scored
        return outcomes

    def _score(self, subjects: Sequence[Subject], progress: Progress, advance_frames: Advance) -> list[Outcome]:
        scoring = Pass("Searching views", self._tools.cache, progress, lambda: self._tools.renderer.concurrency)
        results = scoring.claimed(
            subjects, claim=self.claim, work=lambda subject: self._outcome(subject, advance_frames)
        )
        return [as_outcome(result) for result in results]

    def _key(self, subject: Subject) -> Key:
        """Return the key of an asset's search. Without an asset, it is the key of the black frame's score."""
        if subject.asset is None:
            return Key.of("scores", self.version, frame="black", prompt=subject.prompt, scorer=self._scorer.fingerprint)
        inputs = FrameScores(self._tools, subject.asset, subject.prompt).key_inputs
        return Key.of("searches", view_search.VERSION, views=[self.version, self._level, sorted(self._fovs)], **inputs)

    def _frames_to_score(self, subject: Subject) -> int:
        """Return how many of a subject's frames may still have to be scored."""
        if subject.asset is None:
            is_known = self._missing != "black-frame" or self._tools.cache.get(self._key(subject))
            return 0 if is_known else 1
        if subject.asset.pre_rendered or (self._adaptive and self._tools.cache.has(self._key(subject))):
            return 0
        return int(np.isnan(FrameScores(self._tools, subject.asset, subject.prompt).table).sum())

    def _outcome(self, subject: Subject, advance: Advance) -> Outcome:
        if subject.asset is None:
            if self._missing == "black-frame":
                return self._black_frame(subject, advance)
            return Outcome(0.0) if self._missing == "zero" else Outcome()
        if subject.asset.pre_rendered:
            return Outcome(
                reason="quality does not apply to pre-rendered views, since it needs our own cameras", applies=False
            )
        frames = FrameScores(self._tools, subject.asset, subject.prompt)
        if self._adaptive:
            search = self._tools.cache.remember(self._key(subject), lambda: self._search(frames, advance))
            return self._from_search(search)
        one_fov_after_another = np.arange(frames.table.size).reshape(frames.table.shape).T.ravel()
        with frames.scoring(advance) as scores_of:
            scores_of(one_fov_after_another)
        smoothed = smooth(frames.table.max(axis=1), view_graph(self._level))
        return self._in_points(float(smoothed.max()), frames.table, smoothed, frames.flags)

    def _black_frame(self, subject: Subject, advance: Advance) -> Outcome:
        """Score an absent asset as T3Bench does, which draws nothing and scores that."""

        def scored() -> frame_scores.ImageScore:
            advance(1)
            return score_image(self._scorer, subject.prompt, _BLACK_FRAME)

        entry = self._tools.cache.remember(self._key(subject), scored)
        (raw,) = entry["scores"]
        slope, offset = self._scorer.scale
        return Outcome(slope * raw + offset, flags=tuple(entry["flags"]), evidence={"black_frame_score": raw})

    def _search(self, frames: FrameScores, advance: Advance) -> Search:
        """Search for the best region. The search sees only the frames that it asks for, whatever else is cached."""
        one_point = 1 / self._scorer.scale[0]
        with frames.scoring(advance) as scores_of:
            estimate = view_search.best_region(
                lambda asked: scores_of(self._in_table_order(asked)), self._level, sorted(self._fovs), one_point
            )
        return {
            "frames": estimate.frames.tolist(),
            "scores": estimate.scores.tolist(),
            "smoothed": estimate.smoothed.round(self._scorer.decimals).tolist(),
            "value": round(estimate.value, self._scorer.decimals),
            "deviation": round(estimate.deviation, self._scorer.decimals),
            "flags": frames.flags,
        }

    def _in_table_order(self, frames: Indices) -> Indices:
        """Renumber a search's frames. A search sorts the fields of view, so that their typed order has no effect."""
        shape = table_shape(self._tools)
        views, columns = np.unravel_index(frames, shape)
        return np.asarray(np.ravel_multi_index((views, np.argsort(self._fovs)[columns]), shape))

    def _from_search(self, search: Search) -> Outcome:
        table = np.full(table_shape(self._tools), np.nan)
        table.flat[self._in_table_order(np.array(search["frames"]))] = search["scores"]
        outcome = self._in_points(search["value"], table, np.array(search["smoothed"]), search["flags"])
        uncertainty = view_search.ERROR_FACTOR * self._scorer.scale[0] * search["deviation"]
        outcome.evidence["search"] = {"frames": len(search["frames"]), "uncertainty": uncertainty}
        return outcome

    def _in_points(self, best_region: float, table: Floats, smoothed: Floats, flags: Sequence[str]) -> Outcome:
        slope, offset = self._scorer.scale
        evidence = {
            "level": self._level,
            "fov": list(self._fovs),
            "frame_scores": with_nulls(table),
            "smoothed": smoothed.round(self._scorer.decimals).tolist(),
            "best_view": int(smoothed.argmax()),
        }
        # On a coarser sphere the smoothing reaches all the way round, and every asset would be flagged.
        if self._level >= 2 and slope * (np.nanmax(table) - best_region) > _LUCKY_DROP:
            flags = [*flags, "lucky_view"]
        points = slope * best_region + offset
        if points < 0 and self._scorer.is_users_own and self._scorer.states_scale:
            flags = [*flags, "below_zero"]
        return Outcome(points, flags=tuple(flags), evidence=evidence)

    def extra_pictures(self, evidence: Evidence) -> ExtraPictures:
        """Show the best and the worst of the scored views after smoothing, each at its best field of view."""
        if "frame_scores" not in evidence:
            return ExtraPictures()
        table = np.array(evidence["frame_scores"], float)
        smoothed = np.where(np.isnan(table).all(axis=1), np.nan, evidence["smoothed"])
        views = []
        for view in (int(np.nanargmax(smoothed)), int(np.nanargmin(smoothed))):
            best_fov = evidence["fov"][np.nanargmax(table[view])]
            views.append((view, cameras(evidence["level"], best_fov)[view]))
        return ExtraPictures(views=views)

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        fovs = signature["fov"].split(",")
        missing = {"zero": "0", "black-frame": "the score of a black frame", "left-out": "no score"}[
            signature["missing"]
        ]
        sentences = [
            f"Quality is T3Bench's measure: cameras lie on the {signature['views']} vertices of an icosphere at "
            f"distance {DISTANCE}, with {counted(len(fovs), 'vertical field')} of view ({', '.join(fovs)} degrees), "
            f"and {model_phrase(signature, 'scorer')} scores frames against the prompt. Each view keeps its best "
            f"frame, views are averaged with their neighbours {signature['smoothing']} times, and the best value x is "
            f"reported as {signature['scale']}. A missing asset gets {missing}."
        ]
        departures = _departures_from_t3bench(signature)
        if departures:
            sentences.append(
                f"Quality here departs from T3Bench's set-up ({', '.join(departures)}), so it does not compare "
                "with the published figures."
            )
        if "search" in signature:
            sentences.append(_search_sentence(signature, evidence))
        return " ".join(sentences)

    @classmethod
    def page_details(cls, signature: Signature, evidence: Evidence, address_of: AddressOf) -> dict[str, Any]:
        if "frame_scores" not in evidence:
            return {}
        slope, offset = map(float, signature["scale"].split("x"))
        table = np.array(evidence["frame_scores"], float)
        sphere = {
            "raw": with_nulls((slope * np.fmax.reduce(table, axis=1) + offset).round(1)),
            "smoothed": with_nulls((slope * np.array(evidence["smoothed"]) + offset).round(1)),
            "level": evidence["level"],
            "frames": int((~np.isnan(table)).sum()),
            "of": table.size,
            "best": evidence["best_view"],
            "uncertainty": evidence["search"]["uncertainty"] if "search" in evidence else None,
        }
        return {"sphere": sphere}

    @classmethod
    def note(cls, evidence: Evidence) -> str:
        search = evidence.get("search")
        if search and search["uncertainty"]:
            return f"give or take {search['uncertainty']:.1f}, from {search['frames']} frames"
        return ""


def _departures_from_t3bench(signature: Signature) -> list[str]:
    departures = []
    if not signature.part("render")["protocol"].startswith("t3bench/"):
        departures.append("rendering")
    if signature["views"] != "162" or tuple(map(float, signature["fov"].split(","))) != FOVS:
        departures.append("cameras")
    if not signature.part("scorer").get("adapter", "").startswith("imagereward/"):
        departures.append("scorer")
    return departures


def _search_sentence(signature: Signature, evidence: Sequence[Evidence]) -> str:
    opening = f"The best value was estimated by a Gaussian-process search ({signature['search']})"
    searches = [item["search"] for item in evidence if "search" in item]
    if not searches:
        return f"{opening}."
    all_frames = int(signature["views"]) * len(signature["fov"].split(","))
    mean_frames = fmean(search["frames"] for search in searches)
    if mean_frames == all_frames:
        return f"All {all_frames} frames were scored."
    mean_uncertainty = fmean(search["uncertainty"] for search in searches)
    return (
        f"{opening} from {mean_frames:.0f} of the {all_frames} frames on average, with a mean uncertainty of "
        f"{mean_uncertainty:.2f} points (one standard deviation)."
    )
