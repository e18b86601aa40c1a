"""The agreement of a metric with people's votes between two assets."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from judge3d.core.geometry import Floats, Indices
from judge3d.stats.correlation import MIN_ITEMS
from judge3d.stats.reliability import krippendorff_alpha
from judge3d.stats.significance import PairedComparison, cliffs_delta, paired_differences
from judge3d.validation.panel import Disagreement, Measure, MethodStatistics, MethodVotes, Panel, VoteEvidence
from judge3d.validation.records import Ceiling


class VotePanel(Panel):
    """A vote panel measures metrics against the votes on one criterion.

    A vote is between two items, `a` and `b`. Its `share` is a's share of the win: 1, 0, or 0.5 for a tie. Its
    preference is the same on a scale from -1 (b won) to 1 (a won).
    """

    AXIS_TITLES = ("lead in {metric} over the other asset", "share of the votes on {rating}")

    @cached_property
    def votes(self) -> pd.DataFrame:
        """Return a row for each vote, with the columns `a`, `b`, `share` and `rater`.

        The two items are sorted by method, so a pair has the same `a` and `b` whichever side each was shown on.
        """
        sides = self.answers.assign(method=self.method_of[self.answers["item"]])
        sides = sides.sort_values(["vote", "method", "item"])
        side_a = sides[::2]
        side_b = sides[1::2]
        return pd.DataFrame(
            {
                "a": side_a["item"].to_numpy(),
                "b": side_b["item"].to_numpy(),
                "share": side_a["value"].to_numpy(),
                "rater": side_a["rater"].to_numpy(),
            }
        )

    def _scored_votes(self, metric: Floats) -> pd.DataFrame:
        """Return the votes in which both items have a score, with `lead`: the score of a minus that of b."""
        lead = metric[self.votes["a"]] - metric[self.votes["b"]]
        return self.votes.assign(lead=lead).dropna(subset="lead")

    def _scored_pairs(self, metric: Floats) -> pd.DataFrame:
        """Return each scored pair's mean `share`, number of `votes` and `lead`, indexed by (a, b)."""
        by_pair = self._scored_votes(metric).groupby(["a", "b"])
        return by_pair.agg(share=("share", "mean"), votes=("share", "size"), lead=("lead", "first"))

    def points(self, metric: Floats) -> tuple[Floats, Floats, Indices]:
        """Return a's lead in score, a's share of the votes, and the item a, for each scored pair."""
        pairs = self._scored_pairs(metric).reset_index()
        return pairs["lead"].to_numpy(), pairs["share"].to_numpy(), pairs["a"].to_numpy()

    def _measure(self, metric: Floats) -> dict[str, Measure]:
        votes = self._scored_votes(metric)
        people_preference = 2 * votes["share"].to_numpy() - 1
        metric_preference = np.sign(votes["lead"].to_numpy())
        items = np.concatenate([votes["a"], votes["b"]])

        # People's ties are left out, and a tie in the scores counts as half an agreement.
        pair_counts = np.abs(people_preference)
        reason_if_no_pairs = "no vote between two scored assets has a winner"
        if pair_counts.any() and np.ptp(metric[items]) == 0:
            pair_counts = np.zeros_like(pair_counts)
            reason_if_no_pairs = "the metric is constant over the assets"
        agreements = (pair_counts + people_preference * metric_preference) / 2
        ties = np.count_nonzero(people_preference == 0)
        prompts = self.prompt_of[votes["a"]]
        pairwise = self._agreement(agreements, pair_counts, prompts, reason_if_no_pairs, ties=int(ties))

        # Both win rates come from the very same pairs, so easy opponents flatter a method equally in both.
        wins_by_metric = np.append(metric_preference, -metric_preference)
        wins_by_people = np.append(people_preference, -people_preference)
        return {"pairwise": pairwise, "method": self._between_methods(wins_by_metric, wins_by_people, items)}

    def ceiling(self) -> Ceiling | None:
        """Return Krippendorff's alpha, and how often one rater's vote agrees with another's on the same pair."""
        # A rater who saw a pair twice is still one rater, so their votes are averaged.
        votes = self.votes[self.votes["rater"] != ""]
        votes = votes.groupby(["a", "b", "rater"], as_index=False)["share"].mean()
        votes = votes[votes.duplicated(["a", "b"], keep=False)]
        if votes.empty:
            return None
        pairs = votes.groupby(["a", "b"]).ngroup().to_numpy()
        preferences = 2 * votes["share"].to_numpy() - 1
        prompts = self.prompt_of[votes["a"]]
        return {
            "alpha": self._alpha(preferences, pairs, prompts).as_alpha(votes["rater"].nunique()),
            "one_against_rest": self._one_against_rest(preferences, pairs, prompts).as_agreement(),
        }

    def _alpha(self, preferences: Floats, pairs: Indices, prompts: Indices) -> Measure:
        """Return Krippendorff's ordinal alpha. The arrays have shape (votes,), and `pairs` numbers each vote's pair."""
        pair_count = len(np.unique(pairs))
        if pair_count < MIN_ITEMS or np.ptp(preferences) == 0:
            return Measure(("ordinal",), pair_count, reason="too few pairs, or all votes are the same")
        draws = krippendorff_alpha(preferences, pairs, prompts, self._resampler, ordinal=True)
        return Measure(("ordinal",), pair_count, len(np.unique(prompts)), draws[np.newaxis])

    def _one_against_rest(self, preferences: Floats, pairs: Indices, prompts: Indices) -> Measure:
        """Return how often a rater agrees with another rater. The arrays are as for `_alpha`.

        Each vote is compared with every other vote on its pair, as a metric is. A majority would be easier to match.
        """
        directions = np.sign(preferences)
        net_of_others = _sum_of_others(directions, pairs)
        decided_others = _sum_of_others(np.abs(directions), pairs)
        agreements = (decided_others + directions * net_of_others) / 2
        return self._agreement(agreements, decided_others, prompts, "every vote is a tie")

    def disagreements(self, metric: Floats, count: int) -> list[Disagreement]:
        """Return the pairs in which the asset that people clearly prefer ranks furthest behind by the metric."""
        pairs = self._scored_pairs(rankdata(metric, nan_policy="omit"))
        pairs["conflict"] = (0.5 - pairs["share"]) * pairs["lead"]
        worst = pairs[pairs["conflict"] > 0].nlargest(count, "conflict")

        disagreements = []
        for (a, b), pair in worst.iterrows():
            favourite_first = [int(a), int(b)] if pair["share"] > 0.5 else [int(b), int(a)]
            evidence = VoteEvidence(votes=int(pair["votes"]), share=float(max(pair["share"], 1 - pair["share"])))
            disagreements.append(Disagreement(favourite_first, evidence))
        return disagreements

    def method_statistics(self) -> MethodStatistics:
        """Return each method's win rate, and a paired test over prompts for each two methods that met."""
        summaries = [
            MethodVotes(method=self.methods[method], votes=len(shares), win_rate=float(shares.mean()))
            for method, shares in self.answers.groupby(self.method_of[self.answers["item"]])["value"]
        ]
        votes = self.votes.assign(
            prompt=self.prompt_of[self.votes["a"]],
            method=self.method_of[self.votes["a"]],
            other=self.method_of[self.votes["b"]],
        )
        votes = votes[votes["method"] != votes["other"]]
        if votes.empty:
            return MethodStatistics(summaries)

        # This table has a row for each prompt and a column for each pair of methods.
        shares = votes.groupby(["prompt", "method", "other"])["share"].mean().unstack(["method", "other"])
        shares = shares.sort_index(axis=1)
        tests = paired_differences([2 * shares.to_numpy() - 1])
        comparisons: list[PairedComparison] = []
        for (method, other), test in zip(shares.columns, tests, strict=True):
            method_shares = shares[method, other].dropna().to_numpy()
            delta = cliffs_delta(method_shares.round(12), (1 - method_shares).round(12))
            comparisons.append(
                {"method": self.methods[method], "other": self.methods[other], **test, "cliffs_delta": delta}
            )
        return MethodStatistics(summaries, comparisons)


def _sum_of_others(values: Floats, pairs: Indices) -> Floats:
    """Return, for each vote, the sum of `values` over the other votes on its pair. All have shape (votes,)."""
    totals = pd.Series(values).groupby(pairs).transform("sum").to_numpy()
    return np.asarray(totals - values)
