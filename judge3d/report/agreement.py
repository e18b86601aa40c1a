"""Tables of how well metrics agree with people. Both a validation's page and a run's report show them."""

from collections.abc import Sequence

from judge3d.report.tables import Entry, Table, format_figure, with_reasons

LEVEL_TITLES = {"item": "asset", "within_method": "within method", "method": "method", "pairwise": "pairs"}
COEFFICIENT_TITLES = {"spearman": "Spearman", "kendall": "Kendall", "pearson": "Pearson"}


def format_statistic(entry: Entry, name: str) -> str:
    """Return one of an entry's statistics, such as "spearman", as text with its interval."""
    return format_figure(entry.get(name), entry["intervals"].get(name))


def correlations_table(entries: Sequence[Entry], kind: str, by: Sequence[str] = ()) -> Table:
    """Return the table of each metric's correlations with people.

    `kind` is "ratings" or "votes". `by` is `["group"]` for entries that are split by prompt group.
    """
    keys = ["rating", "metric", *by]
    rows = []
    for entry in entries:
        labels = [entry[key] for key in keys]
        coefficients = [format_statistic(entry, name) for name in COEFFICIENT_TITLES]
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


def pairwise_table(entries: Sequence[Entry], by: Sequence[str] = ()) -> Table:
    """Return the table of how often each metric orders two assets of one prompt as people do.

    `by` is `["group"]` for entries that are split by prompt group.
    """
    keys = ["rating", "metric", *by]
    rows = []
    for entry in entries:
        labels = [entry[key] for key in keys]
        rows.append([*labels, f"{entry['n']:,}", f"{entry['ties']:,}", format_statistic(entry, "agreement")])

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
