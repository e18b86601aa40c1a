"""Measuring a metric against ratings."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.correlation import COEFFICIENTS, MAX_EXACT_ITEMS, MIN_ITEMS, can_correlate, mean_correlation
from judge3d.stats.reliability import intraclass_correlations, krippendorff_alpha
from judge3d.stats.significance import compare_independent, compare_paired
from judge3d.validation.panel import Measure, Panel, why_not


class RatingPanel(Panel):
    AXES = ("{metric}", "people: {rating}")

    @cached_property
    def opinion(self) -> Floats:
        """Each item's mean rating, rounded so that equal means tie whatever the order of their terms."""
        means = self.answers.groupby("item")["value"].mean().reindex(range(len(self.prompts)))
        return np.asarray(means.round(12))

    def points(self, metric: Floats) -> tuple[Floats, Floats, Indices]:
        items = np.flatnonzero(~np.isnan(metric + self.opinion))
        return metric[items], self.opinion[items], items

    def _measure(self, metric: Floats) -> dict[str, Measure]:
        x, y, items = self.points(metric)
        prompts = self.prompts[items]
        reason = why_not(x, y, "assets")
        pooled = Measure(COEFFICIENTS, len(x), reason=reason)
        if not reason:
            draws, _ = mean_correlation(x, y, prompts, [np.arange(len(x))], self._resampler, exact=self._exact)
            pooled = Measure(COEFFICIENTS, len(x), len(np.unique(prompts)), draws)
        measures = {"item": pooled}
        if self.methods != [""]:
            methods = np.array(self.methods, dtype=object)[self.method_of[items]]
            measures["within_method"] = self._within("method", methods, x, y, prompts, exact=self._exact)
            measures["method"] = self._between_methods(x, y, items)
        return measures | {"pairwise": self._pairwise(x, y, prompts)}

    def _within(self, kind: str, names: Any, x: Floats, y: Floats, prompts: Indices, *, exact: bool) -> Measure:
        """The mean of each method's or rater's own correlation."""
        strata = pd.Series(names).groupby(names).indices
        kept = {name: rows for name, rows in strata.items() if can_correlate(x[rows], y[rows])}
        details: dict[str, Any] = {"each": [], "left_out": [name for name in strata if name not in kept]}
        if not kept:
            reason = f"no {kind} has {MIN_ITEMS} assets or more on which both sides vary"
            return Measure(COEFFICIENTS, 0, reason=reason, details=details)
        draws, own = mean_correlation(x, y, prompts, list(kept.values()), self._resampler, exact=exact)
        for (name, rows), values in zip(kept.items(), own.tolist(), strict=True):
            details["each"].append({kind: name, "n": len(rows), **dict(zip(COEFFICIENTS, values, strict=True))})
        used = np.concatenate(list(kept.values()))
        return Measure(COEFFICIENTS, len(used), len(np.unique(prompts[used])), draws, details=details)

    def _pairwise(self, x: Floats, y: Floats, prompts: Indices) -> Measure:
        """Of the pairs within a prompt that people tell apart, the share that the metric orders as they do."""
        order = np.argsort(prompts, kind="stable")
        x, y, prompts = x[order], y[order], prompts[order]
        later = np.searchsorted(prompts, prompts, "right") - np.arange(len(x)) - 1
        credit, counted = np.zeros((2, len(x)))
        first = np.arange(len(x))
        for step in range(1, later.max(initial=0) + 1):
            first = first[later[first] >= step]
            people, metric = np.sign(y[first] - y[first + step]), np.sign(x[first] - x[first + step])
            counted[first] += np.abs(people)
            credit[first] += (np.abs(people) + people * metric) / 2
        nothing = "no prompt has two assets that people tell apart"
        return self._share(credit, counted, prompts, nothing, ties=int(later.sum() - counted.sum()))

    def ceiling(self) -> dict[str, Measure]:
        rows = self.answers[self.answers.duplicated("item", keep=False)].sort_values(["item", "rater"])
        if rows.empty:
            return {}
        values, items = rows["value"].to_numpy(), rows["item"].to_numpy()
        prompts, (raters, names) = self.prompts[items], pd.factorize(rows["rater"])
        count, details = len(np.unique(items)), {"raters": len(names)}
        if count < MIN_ITEMS or not np.ptp(values):
            reason = "the rating is constant" if count >= MIN_ITEMS else f"too few assets have two ratings ({count})"
            return {"alpha": Measure(("interval", "ordinal"), count, reason=reason, details=details)}
        alphas = [krippendorff_alpha(values, items, prompts, self._resampler, ordinal=kind) for kind in (False, True)]
        forms = intraclass_correlations(values, items, raters, prompts, self._resampler)
        of_item = rows.groupby("item")["value"]
        others = np.round(((of_item.transform("sum") - values) / (of_item.transform("size") - 1)).to_numpy(), 12)
        clusters, exact = len(np.unique(prompts)), len(values) <= MAX_EXACT_ITEMS
        return {
            "alpha": Measure(("interval", "ordinal"), count, clusters, np.array(alphas), details=details),
            "icc": Measure(tuple(forms), count, clusters, np.array(list(forms.values()))),
            "one_against_rest": self._within("rater", rows["rater"].to_numpy(), values, others, prompts, exact=exact),
        }

    def disagreements(self, metric: Floats, count: int) -> list[dict[str, Any]]:
        x, y, items = self.points(metric)
        if not can_correlate(x, y):
            return []
        by_metric, by_people = (100 * (rankdata(side) - 1) / (len(items) - 1) for side in (x, y))
        gaps = np.abs(by_metric - by_people)
        return [
            {
                "items": [int(items[row])],
                "mean_rating": float(y[row]),
                "percentiles": {"metric": float(by_metric[row]), "people": float(by_people[row])},
            }
            for row in np.argsort(-gaps, kind="stable")[:count]
            if gaps[row]
        ]

    def method_statistics(self) -> dict[str, Any]:
        by_prompt = pd.Series(self.opinion).groupby([self.prompts, self.method_of]).mean().dropna().unstack()
        of_method = self.answers.groupby(self.method_of[self.answers["item"]])["value"]
        methods = [
            {
                "method": self.methods[method],
                "ratings": len(values),
                "mean": float(by_prompt[method].mean()),
                **dict(zip(("q1", "median", "q3"), values.quantile([0.25, 0.5, 0.75]).tolist(), strict=True)),
            }
            for method, values in of_method
        ]
        if len(methods) < 2:
            return {"methods": methods, "comparisons": []}
        scores, names = by_prompt[sorted(by_prompt)].to_numpy(), [method["method"] for method in methods]
        present = ~np.isnan(scores) * 1.0
        shared = present.T @ present
        if (shared >= np.minimum.outer(shared.diagonal(), shared.diagonal()) / 2).all():
            return {"methods": methods, "comparisons": compare_paired([scores], names)}
        comparisons, overall = compare_independent(scores, names)
        return {"methods": methods, "comparisons": comparisons, "kruskal_wallis_p": overall}
