"""Tables of how well metrics agree with people. Both a validation's page and a run's report show them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypedDict

from judge3d.report.best_metrics import answers, ranking_table
from judge3d.report.tables import Explained, Table, format_figure, with_reasons

Coefficient = Literal["spearman", "kendall", "pearson"]
_Label = Literal["rating", "metric", "group"]

LEVEL_TITLES = {"item": "asset", "within_method": "within method", "method": "method", "pairwise": "pairs"}
COEFFICIENT_TITLES: dict[Coefficient, str] = {"spearman": "Spearman", "kendall": "Kendall", "pearson": "Pearson"}
_IF_SIMULATED = {
    "people's": "simulated raters'",
    "People": "Simulated raters",
    "people": "simulated raters",
    "a person": "a simulated rater",
}
_WORDS_FOR_PEOPLE = re.compile("|".join(_IF_SIMULATED))


class Measured(Explained):
    """The keys that come with every set of statistics in validation.json.

    Attributes:
        n: The number of assets, methods or pairs that the statistics were computed from.
        prompts: The number of prompts that those came from.
        intervals: The two ends of each statistic's 95% interval, by its name, or None if it has no sound interval.
    """

    n: int
    prompts: int
    intervals: dict[str, list[float] | None]


class Coefficients(TypedDict):
    """The three correlation coefficients. Each is None if it cannot be computed."""

    spearman: float | None
    kendall: float | None
    pearson: float | None


class PartCorrelation(Coefficients):
    """The correlations over the `n` assets of one `method` or of one `rater`. Exactly one of those keys is present."""

    method: NotRequired[str]
    rater: NotRequired[str]
    n: int


class Breakdown(TypedDict, total=False):
    """The parts of a mean correlation.

    `each` holds the methods or raters that it includes, and `left_out` names those that have no correlation.
    """

    each: list[PartCorrelation]
    left_out: list[str]


class Correlations(Measured, Coefficients, Breakdown):
    """The three correlations with their intervals. Only a mean over methods or raters has `each` and `left_out`."""


class Agreement(Measured):
    """The share of pairs that two sides order alike, with its interval."""

    agreement: float | None


class MetricLabels(TypedDict):
    """The keys that say what an entry measures: a `metric` against people's answers on the criterion `rating`.

    Only the entries that are split by prompt group have a `group`.
    """

    group: NotRequired[str]
    rating: str
    metric: str


class CorrelationEntry(MetricLabels, Correlations):
    """One metric's correlations with people at one `level`, which is "item", "within_method" or "method"."""

    level: str


class PairwiseEntry(MetricLabels, Agreement):
    """How often one metric orders a pair as people do. `ties` counts the pairs that people tied, which are left out."""

    ties: int


def worded(text: str, simulated: bool) -> str:
    """Return one of judge3d's own texts, with no word for people in it if the answers are `simulated`."""
    return _WORDS_FOR_PEOPLE.sub(lambda match: _IF_SIMULATED[match[0]], text) if simulated else text


def credited(tables: Sequence[Table], simulated: bool) -> list[Table]:
    """Return the tables that have rows, with titles and notes that say rightly who gave the answers."""
    return [
        replace(table, title=worded(table.title, simulated), note=worded(table.note, simulated))
        for table in tables
        if table.rows
    ]


def agreement_section(validation: Mapping[str, Any]) -> tuple[str, dict[str, str], list[Table], list[Table]]:
    """Return how a run's report shows the contents of a validation.json.

    That is the heading, the answer for each criterion, the short comparison if there is one, and the full tables.
    """
    simulated = validation.get("simulated", False)
    tables = [
        correlations_table(validation["correlations"], validation["kind"]),
        pairwise_table(validation["pairwise"]),
    ]
    heading = worded("Agreement with people", simulated)
    return heading, answers(validation), credited([ranking_table(validation)], simulated), credited(tables, simulated)


def correlations_table(entries: Sequence[CorrelationEntry], kind: str, by: Sequence[Literal["group"]] = ()) -> Table:
    """Return the table of each metric's correlations with people.

    `kind` is "ratings" or "votes". `by` is `["group"]` for entries that are split by prompt group.
    """
    keys: list[_Label] = ["rating", "metric", *by]
    rows = []
    for entry in entries:
        labels = [entry[key] for key in keys]
        coefficients = [format_figure(entry.get(name), entry["intervals"].get(name)) for name in COEFFICIENT_TITLES]
        rows.append([*labels, LEVEL_TITLES[entry["level"]], f"{entry['n']:,}", *coefficients])

    note = "Brackets hold 95% intervals from resampling prompts. "
    if kind == "votes":
        note += "Each row correlates the methods' win rates under the metric with those from people, on the same pairs."
    else:
        note += (
            'The level "asset" pools all assets, so it partly measures which method made them. The level '
            '"within method" correlates each method\'s assets separately, and takes the mean. The level "method" '
            "correlates the methods' means."
        )
    return Table(
        title="Correlation with people by group" if by else "Correlation with people",
        columns=[*keys, "level", "n", *COEFFICIENT_TITLES.values()],
        label_columns=len(keys) + 1,
        rows=rows,
        note=with_reasons(note, entries),
    )


def pairwise_table(entries: Sequence[PairwiseEntry], by: Sequence[Literal["group"]] = ()) -> Table:
    """Return the table of how often each metric orders two assets of one prompt as people do.

    `by` is `["group"]` for entries that are split by prompt group.
    """
    keys: list[_Label] = ["rating", "metric", *by]
    rows = []
    for entry in entries:
        labels = [entry[key] for key in keys]
        agreement = format_figure(entry.get("agreement"), entry["intervals"].get("agreement"))
        rows.append([*labels, f"{entry['n']:,}", f"{entry['ties']:,}", agreement])

    title = "Agreement on pairs within a prompt"
    if by:
        title += " by group"
    note = (
        "Agreement is the share of pairs that the metric orders as people do, so 0.5 is chance. "
        "Pairs that people called a tie are left out."
    )
    return Table(
        title=title,
        columns=[*keys, "pairs", "ties", "agreement"],
        label_columns=len(keys),
        rows=rows,
        note=with_reasons(note, entries),
    )
