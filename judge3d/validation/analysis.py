"""The figures of a validation, which are computed from the matched scores and answers."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import TypedDict

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats
from judge3d.report.tables import Entry
from judge3d.stats.correlation import MAX_EXACT_ITEMS
from judge3d.stats.resampling import Resampler
from judge3d.validation.ablation import REFERENCE_VARIANT, view_variants
from judge3d.validation.joining import Joined
from judge3d.validation.panel import Panel
from judge3d.validation.rating_panel import RatingPanel
from judge3d.validation.vote_panel import VotePanel

MAX_GROUPS = 30
MAX_DISAGREEMENTS = 6
"""The report shows up to this many disagreements for each metric and criterion."""
SECTIONS = (
    "correlations",
    "pairwise",
    "correlations_by_group",
    "pairwise_by_group",
    "ceiling",
    "metric_comparisons",
    "ablation",
    "disagreements",
    "methods",
    "method_comparisons",
    "kruskal_wallis",
)
"""These are the keys of validation.json that hold lists of figures."""


class Gap(TypedDict):
    """A gap says how much better one metric agrees with people than another does, at one level.

    `low` and `high` are the 95% interval of the `difference`. The metrics are `distinct` if it excludes 0.
    """

    level: str
    statistic: str
    n: int
    difference: float
    low: float | None
    high: float | None
    distinct: bool


class ScoredAsset(TypedDict):
    """This record names an asset in a disagreement, and gives its score."""

    item: int
    method: str
    prompt: str
    sample: str
    score: float


class Analysis:
    """An analysis measures every metric against people's answers on every criterion.

    Attributes:
        metrics: Each metric's scores, of shape (items,), with NaN where an item has none.
        panels: People's answers on each criterion.
    """

    def __init__(self, joined: Joined) -> None:
        self._joined = joined
        self.metrics: dict[str, Floats] = {}
        self._view_variants: dict[str, dict[str, Floats]] = {}
        for metric, rows in joined.scores.groupby("criterion"):
            self.metrics[metric] = rows.set_index("item")["value"].reindex(joined.items.index).to_numpy(float)
            self._view_variants[metric] = view_variants(rows, len(joined.items))
        self.panels = self._make_panels(joined.items)

    def figures(self) -> dict[str, list[Entry]]:
        """Return the entries of each of `SECTIONS`. Every entry names its criterion under the key "rating"."""
        figures: dict[str, list[Entry]] = {section: [] for section in SECTIONS}
        for criterion, panel in self.panels.items():
            for section, entries in self._sections(panel).items():
                figures[section] += [{"rating": criterion, **entry} for entry in entries]

        groups = self._joined.items.groupby("group")
        if 1 < groups.ngroups <= MAX_GROUPS:
            for group, items in groups:
                self._add_group_figures(figures, group, items)
        return figures

    def _sections(self, panel: Panel) -> dict[str, list[Entry]]:
        """Return one criterion's entries for each section that covers all prompt groups together."""
        return {
            **_agreement_sections(panel, self.metrics),
            "ceiling": _ceiling(panel),
            "metric_comparisons": _metric_comparisons(panel, self.metrics),
            "ablation": self._ablation(panel),
            "disagreements": self._disagreements(panel),
            **_method_sections(panel),
        }

    def _add_group_figures(self, figures: dict[str, list[Entry]], group: str, items: pd.DataFrame) -> None:
        """Add to `figures` the agreement of each metric on the `items` of one prompt group."""
        metrics = {metric: scores[items.index] for metric, scores in self.metrics.items()}
        for criterion, panel in self._make_panels(items).items():
            for section, entries in _agreement_sections(panel, metrics).items():
                figures[f"{section}_by_group"] += [{"group": group, "rating": criterion, **entry} for entry in entries]

    def _make_panels(self, items: pd.DataFrame) -> dict[str, Panel]:
        """Return a panel for each criterion, in which these items and their prompts are numbered again from 0."""
        # An answer about an item that is not among `items` gets the number -1.
        answers = self._joined.answers.assign(item=items.index.get_indexer(self._joined.answers["item"]))
        panel_class: type[RatingPanel | VotePanel]
        if self._joined.holds_votes:
            panel_class = VotePanel
            # A vote counts only if both of its items do.
            answers = answers[answers.groupby("vote")["item"].transform("min") >= 0]
        else:
            panel_class = RatingPanel
            answers = answers[answers["item"] >= 0]

        prompt_numbers, _ = pd.factorize(items["prompt_number"], sort=True)
        items = items.assign(prompt_number=prompt_numbers)
        resampler = Resampler(prompt_numbers.max() + 1)
        exact = len(self._joined.items) <= MAX_EXACT_ITEMS
        return {
            criterion: panel_class(items, rows, resampler, exact=exact)
            for criterion, rows in answers.groupby("criterion")
        }

    def _ablation(self, panel: Panel) -> list[Entry]:
        """Return the agreement of each way to turn views into a score, and its gap from the regional convolution."""
        entries = []
        for metric, variants in self._view_variants.items():
            for variant, scores in variants.items():
                main_level, measure = next(iter(panel.measure(scores).items()))
                gap = None
                if variant != REFERENCE_VARIANT:
                    gaps = _gaps(panel, scores, variants[REFERENCE_VARIANT])
                    gap = next((gap for gap in gaps if gap["level"] == main_level), None)
                entries.append(
                    {"metric": metric, "variant": variant, "level": main_level, **measure.as_entry(), "gap": gap}
                )
        return entries

    def _disagreements(self, panel: Panel) -> list[Entry]:
        entries = []
        for metric, scores in self.metrics.items():
            for disagreement in panel.disagreements(scores, MAX_DISAGREEMENTS):
                assets = [self._scored_asset(item, scores[item]) for item in disagreement.items]
                entries.append({"metric": metric, "assets": assets, **disagreement.evidence})
        return entries

    def _scored_asset(self, item: int, score: float) -> ScoredAsset:
        names = self._joined.items.loc[item]
        prompt = names["prompt"] or names["id"] or names["prompt_id"]
        return ScoredAsset(item=item, method=names["method"], prompt=prompt, sample=names["sample"], score=score)


def _agreement_sections(panel: Panel, metrics: Mapping[str, Floats]) -> dict[str, list[Entry]]:
    """Return each metric's correlations with people, and its agreement with them on pairs."""
    correlations = []
    pairwise = []
    for metric, scores in metrics.items():
        for level, measure in panel.measure(scores).items():
            if level == "pairwise":
                pairwise.append({"metric": metric, **measure.as_entry()})
            else:
                correlations.append({"metric": metric, "level": level, **measure.as_entry()})
    return {"correlations": correlations, "pairwise": pairwise}


def _ceiling(panel: Panel) -> list[Entry]:
    """Return one entry on how well people agree with each other, or none if that cannot be known."""
    measures = panel.ceiling()
    if not measures:
        return []
    return [{name: measure.as_entry() for name, measure in measures.items()}]


def _method_sections(panel: Panel) -> dict[str, list[Entry]]:
    """Return people's verdict on the methods."""
    statistics = panel.method_statistics()
    kruskal_wallis = []
    if statistics.kruskal_wallis_p is not None:
        kruskal_wallis.append({"p": statistics.kruskal_wallis_p})
    return {
        "methods": [dict(summary) for summary in statistics.methods],
        "method_comparisons": list(statistics.comparisons),
        "kruskal_wallis": kruskal_wallis,
    }


def _metric_comparisons(panel: Panel, metrics: Mapping[str, Floats]) -> list[Entry]:
    """Return, for every two metrics, which agrees better with people. `better` is None if that is not clear."""
    entries = []
    for metric, other in combinations(metrics, 2):
        for gap in _gaps(panel, metrics[metric], metrics[other]):
            better = None
            if gap["distinct"]:
                better = metric if gap["difference"] > 0 else other
            entries.append({"metric": metric, "other": other, **gap, "better": better})
    return entries


def _gaps(panel: Panel, scores: Floats, other_scores: Floats) -> Iterator[Gap]:
    """Yield how much better `scores` agree with people than `other_scores` do, at each level but "method".

    Both have shape (items,). They are compared on the items that both scored, and on the same resamples.
    """
    scored_by_both = ~np.isnan(scores + other_scores)
    measures = panel.measure(np.where(scored_by_both, scores, np.nan))
    other_measures = panel.measure(np.where(scored_by_both, other_scores, np.nan))
    for level, measure in measures.items():
        other_measure = other_measures[level]
        if level == "method" or measure.draws is None or other_measure.draws is None:
            continue
        # Only the first statistic is compared: Spearman's correlation, or the agreement on pairs.
        differences = np.round(measure.draws[0] - other_measure.draws[0], 12)
        low, high = measure.bounds(differences) or (None, None)
        yield Gap(
            level=level,
            statistic=measure.names[0],
            n=measure.n,
            difference=float(differences[0]),
            low=low,
            high=high,
            distinct=low is not None and high is not None and low * high > 0,
        )
