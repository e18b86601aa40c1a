"""Every figure of a validation, from the joined scores and answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from judge3d.core.geometry import Floats
from judge3d.stats.correlation import MAX_EXACT_ITEMS
from judge3d.stats.resampling import Resampler
from judge3d.validation.ablation import REFERENCE, view_variants
from judge3d.validation.joining import Joined
from judge3d.validation.panel import Panel
from judge3d.validation.rating_panel import RatingPanel
from judge3d.validation.vote_panel import VotePanel

MAX_GROUPS = 30
DISAGREEMENTS = 6
SECTIONS = (
    *("correlations", "pairwise", "correlations_by_group", "pairwise_by_group", "ceiling", "metric_comparisons"),
    *("ablation", "disagreements", "methods", "method_comparisons", "kruskal_wallis"),
)


class Analysis:
    def __init__(self, joined: Joined) -> None:
        self._joined = joined
        self._scores = dict(list(joined.scores.groupby("criterion")))
        self.metrics: dict[str, Floats] = {
            name: rows.set_index("item")["value"].reindex(joined.items.index).to_numpy(float)
            for name, rows in self._scores.items()
        }
        self.panels = self._panels(joined.items)

    def figures(self) -> dict[str, list[dict[str, Any]]]:
        found: dict[str, list[dict[str, Any]]] = defaultdict(list)
        variants = {name: view_variants(rows, len(self._joined.items)) for name, rows in self._scores.items()}
        for rating, panel in self.panels.items():
            for section, entry in (*_agreement(panel, self.metrics), *self._details(panel, variants)):
                found[section].append({"rating": rating, **entry})
        groups = self._joined.items.groupby("group")
        for group, items in groups if 1 < groups.ngroups <= MAX_GROUPS else ():
            metrics = {name: values[items.index] for name, values in self.metrics.items()}
            for rating, panel in self._panels(items).items():
                for section, entry in _agreement(panel, metrics):
                    found[f"{section}_by_group"].append({"group": group, "rating": rating, **entry})
        return {section: found[section] for section in SECTIONS}

    def _panels(self, items: pd.DataFrame) -> dict[str, Panel]:
        """By criterion, with `items` and their prompts numbered afresh."""
        answers = self._joined.answers
        answers = answers.assign(item=items.index.get_indexer(answers["item"]))
        kind = VotePanel if "vote" in answers else RatingPanel
        if "vote" in answers:
            answers = answers[answers.groupby("vote")["item"].transform("min") >= 0]
        items = items.assign(cluster=pd.factorize(items["cluster"], sort=True)[0])
        resampler, exact = Resampler(items["cluster"].max() + 1), len(self._joined.items) <= MAX_EXACT_ITEMS
        by_criterion = answers[answers["item"] >= 0].groupby("criterion")
        return {criterion: kind(items, rows, resampler, exact=exact) for criterion, rows in by_criterion}

    def _details(self, panel: Panel, variants: dict[str, dict[str, Floats]]) -> Iterator[tuple[str, dict[str, Any]]]:
        if ceiling := panel.ceiling():
            yield "ceiling", {name: measure.reported() for name, measure in ceiling.items()}
        for first, second in combinations(self.metrics, 2):
            for gap in _gaps(panel, self.metrics[first], self.metrics[second]):
                better = None if not gap["distinct"] else first if gap["difference"] > 0 else second
                yield "metric_comparisons", {"metric": first, "other": second, **gap, "better": better}
        for metric, values in self.metrics.items():
            yield from (("ablation", {"metric": metric, **entry}) for entry in _ablation(panel, variants[metric]))
            for case in panel.disagreements(values, DISAGREEMENTS):
                assets = [self._asset(item, values[item]) for item in case.pop("items")]
                yield "disagreements", {"metric": metric, "assets": assets, **case}
        statistics = panel.method_statistics()
        yield from (("methods", method) for method in statistics["methods"])
        yield from (("method_comparisons", pair) for pair in statistics["comparisons"])
        if statistics.get("kruskal_wallis_p") is not None:
            yield "kruskal_wallis", {"p": statistics["kruskal_wallis_p"]}

    def _asset(self, item: int, score: float) -> dict[str, Any]:
        names = self._joined.items.loc[item]
        label = names["prompt"] or names["id"] or names["prompt_id"]
        return {"item": item, "method": names["method"], "prompt": label, "sample": names["sample"], "score": score}


def _agreement(panel: Panel, metrics: Mapping[str, Floats]) -> Iterator[tuple[str, dict[str, Any]]]:
    for metric, values in metrics.items():
        for level, measure in panel.measure(values).items():
            if level == "pairwise":
                yield "pairwise", {"metric": metric, **measure.reported()}
            else:
                yield "correlations", {"metric": metric, "level": level, **measure.reported()}


def _ablation(panel: Panel, variants: Mapping[str, Floats]) -> Iterator[dict[str, Any]]:
    for variant, values in variants.items():
        level, measure = next(iter(panel.measure(values).items()))
        gaps = {gap["level"]: gap for gap in _gaps(panel, values, variants[REFERENCE]) if variant != REFERENCE}
        yield {"variant": variant, "level": level, **measure.reported(), "gap": gaps.get(level)}


def _gaps(panel: Panel, first: Floats, second: Floats) -> Iterator[dict[str, Any]]:
    """By how much `first` agrees better with people, on the assets that both scored and the same resamples."""
    both = ~np.isnan(first + second)
    ours, theirs = (panel.measure(np.where(both, values, np.nan)) for values in (first, second))
    for level, measure in ours.items():
        rival = theirs[level]
        if level != "method" and measure.draws is not None and rival.draws is not None:
            draws = np.round(measure.draws[0] - rival.draws[0], 12)
            low, high = measure.bounds(draws) or (None, None)
            yield {
                "level": level,
                "statistic": measure.names[0],
                "n": measure.n,
                "difference": float(draws[0]),
                "low": low,
                "high": high,
                "distinct": low is not None and high is not None and low * high > 0,
            }
