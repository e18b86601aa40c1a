"""Measuring a metric against votes between two assets."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.correlation import MIN_ITEMS
from judge3d.stats.reliability import krippendorff_alpha
from judge3d.stats.significance import cliffs_delta, paired_differences
from judge3d.validation.panel import Measure, Panel


class VotePanel(Panel):
    AXES = ("lead in {metric} over the rival", "share of the votes on {rating}")

    @cached_property
    def votes(self) -> pd.DataFrame:
        """A row a vote, between the items `a` and `b`, whichever side each was on. `share` is a's share of the win."""
        sides = self.answers.assign(method=self.method_of[self.answers["item"]])
        sides = sides.sort_values(["vote", "method", "item"])
        first, second = sides[::2], sides[1::2]
        columns = {"a": first["item"], "b": second["item"], "share": first["value"], "rater": first["rater"]}
        return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})

    def _scored(self, metric: Floats) -> pd.DataFrame:
        """`lead` is by how much the metric prefers a."""
        return self.votes.assign(lead=metric[self.votes["a"]] - metric[self.votes["b"]]).dropna(subset="lead")

    def _pairs(self, metric: Floats) -> pd.DataFrame:
        by_pair = self._scored(metric).groupby(["a", "b"])
        return by_pair.agg(share=("share", "mean"), votes=("share", "size"), lead=("lead", "first"))

    def points(self, metric: Floats) -> tuple[Floats, Floats, Indices]:
        pairs = self._pairs(metric).reset_index()
        return pairs["lead"].to_numpy(), pairs["share"].to_numpy(), pairs["a"].to_numpy()

    def _measure(self, metric: Floats) -> dict[str, Measure]:
        votes = self._scored(metric)
        people, verdict = 2 * votes["share"].to_numpy() - 1, np.sign(votes["lead"].to_numpy())
        counted, items = np.abs(people), np.concatenate([votes["a"], votes["b"]])
        nothing = "no vote between two scored assets has a winner"
        if counted.any() and not np.ptp(metric[items]):
            counted, nothing = counted * 0, "the metric is constant over the assets"
        credit = (counted + people * verdict) / 2
        return {
            "pairwise": self._share(credit, counted, self.prompts[votes["a"]], nothing, ties=int((people == 0).sum())),
            # Win rates on the very same pairs, so that a method's easy rivals flatter it with both alike.
            "method": self._between_methods(np.append(verdict, -verdict), np.append(people, -people), items),
        }

    def ceiling(self) -> dict[str, Measure]:
        # A rater who saw a pair twice is still one rater.
        votes = self.votes[self.votes["rater"] != ""].groupby(["a", "b", "rater"], as_index=False)["share"].mean()
        votes = votes[votes.duplicated(["a", "b"], keep=False)]
        if votes.empty:
            return {}
        of_pair = votes.groupby(["a", "b"])
        lean, prompts = 2 * votes["share"].to_numpy() - 1, self.prompts[votes["a"]]
        # Against each other rater's vote in turn, as a metric is: a majority would be an easier mark.
        others = np.sign(lean), np.abs(np.sign(lean))
        net, counted = (pd.Series(own).groupby(of_pair.ngroup().to_numpy()).transform("sum") - own for own in others)
        credit, counted = ((counted + np.sign(lean) * net) / 2).to_numpy(), counted.to_numpy()
        count, details = of_pair.ngroups, {"raters": votes["rater"].nunique()}
        alpha = Measure(("ordinal",), count, reason="too few pairs, or all votes are the same", details=details)
        if count >= MIN_ITEMS and np.ptp(lean):
            draws = krippendorff_alpha(lean, of_pair.ngroup().to_numpy(), prompts, self._resampler, ordinal=True)
            alpha = Measure(("ordinal",), count, len(np.unique(prompts)), draws[None], details=details)
        return {"alpha": alpha, "one_against_rest": self._share(credit, counted, prompts, "every vote is a tie")}

    def disagreements(self, metric: Floats, count: int) -> list[dict[str, Any]]:
        pairs = self._pairs(rankdata(metric, nan_policy="omit"))
        pairs["clash"] = (0.5 - pairs["share"]) * pairs["lead"]
        return [
            {
                "items": [int(item) for item in (both if pair["share"] > 0.5 else both[::-1])],
                "votes": int(pair["votes"]),
                "share": float(max(pair["share"], 1 - pair["share"])),
            }
            for both, pair in pairs[pairs["clash"] > 0].nlargest(count, "clash").iterrows()
        ]

    def method_statistics(self) -> dict[str, Any]:
        votes = self.votes.assign(
            prompt=self.prompts[self.votes["a"]],
            method=self.method_of[self.votes["a"]],
            other=self.method_of[self.votes["b"]],
        )
        methods = [
            {"method": self.methods[method], "votes": len(shares), "win_rate": float(shares.mean())}
            for method, shares in self.answers.groupby(self.method_of[self.answers["item"]])["value"]
        ]
        votes = votes[votes["method"] != votes["other"]]
        if votes.empty:
            return {"methods": methods, "comparisons": []}
        shares = votes.groupby(["prompt", "method", "other"])["share"].mean().unstack(["method", "other"])
        shares = shares.sort_index(axis=1)
        comparisons = []
        for (method, other), result in zip(shares, paired_differences([2 * shares.to_numpy() - 1]), strict=True):
            own = shares[method, other].dropna().to_numpy()
            pair = {"method": self.methods[method], "other": self.methods[other]}
            comparisons.append(pair | result | {"cliffs_delta": cliffs_delta(own.round(12), (1 - own).round(12))})
        return {"methods": methods, "comparisons": comparisons}
