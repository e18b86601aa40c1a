"""How far metrics agree with people, as the tables that a validation and a run's report both show."""

from collections.abc import Sequence
from typing import Any

from judge3d.report.tables import Table, figure, reasons

Entry = dict[str, Any]
LEVELS = {"item": "asset", "within_method": "within method", "method": "method", "pairwise": "pairs"}
TITLES = ["Spearman", "Kendall", "Pearson"]


def estimate(entry: Entry, name: str) -> str:
    return figure(entry.get(name), entry["intervals"].get(name))


def correlations_table(entries: Sequence[Entry], kind: str, by: Sequence[str] = ()) -> Table:
    keys = ["rating", "metric", *by]
    rows = [
        [*(e[key] for key in keys), LEVELS[e["level"]], f"{e['n']:,}", *(estimate(e, t.lower()) for t in TITLES)]
        for e in entries
    ]
    note = "Brackets hold 95% intervals from resampling prompts. " + (
        "Each method's win rate under the metric is set against its win rate with people, on the same pairs."
        if kind == "votes"
        else '"asset" pools all assets, so it partly measures which method made them. "within method" is the mean '
        "of each method's own correlation. \"method\" correlates the methods' means."
    )
    title = "Correlation with people" + " by group" * bool(by)
    return Table(title, [*keys, "level", "n", *TITLES], len(keys) + 1, rows, note + reasons(entries))


def pairwise_table(entries: Sequence[Entry], by: Sequence[str] = ()) -> Table:
    keys = ["rating", "metric", *by]
    rows = [[*(e[key] for key in keys), f"{e['n']:,}", f"{e['ties']:,}", estimate(e, "agreement")] for e in entries]
    note = "The share of pairs that the metric orders as people do; 0.5 is chance. People's ties are left out."
    title = "Agreement on pairs within a prompt" + " by group" * bool(by)
    return Table(title, [*keys, "pairs", "ties", "agreement"], len(keys), rows, note + reasons(entries))
