"""Tables of text that both the terminal and the HTML pages show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypedDict

from judge3d.core.columns import Column
from judge3d.results.comparisons import Comparison
from judge3d.results.guidance import Correlation

if TYPE_CHECKING:  # Importing this module would load SciPy's tests, which is slow.
    from judge3d.stats.significance import MethodComparison


class Explained(TypedDict):
    """A record of figures whose `reason` says why they are missing. The reason is empty if they are not."""

    reason: str


@dataclass(frozen=True)
class Table:
    """A table holds rows of formatted text, with a title above them and a note below.

    The first `label_columns` columns name a row, and the others hold its figures.
    """

    title: str
    columns: Sequence[str]
    label_columns: int
    rows: list[list[str]]
    note: str = ""

    @property
    def numeric(self) -> Sequence[str]:
        """Return the titles of the columns that hold figures."""
        return self.columns[self.label_columns :]


def _two_decimals(value: float) -> str:
    return f"{value:z.2f}"


def format_figure(
    value: float | None,
    bounds: Sequence[float | None] | None = None,
    format_number: Callable[[float], str] = _two_decimals,
) -> str:
    """Return a value with its interval, as in "0.52 [0.41, 0.63]". Return "n/a" if there is no value."""
    if value is None:
        return "n/a"
    if not bounds or bounds[0] is None or bounds[1] is None:
        return format_number(value)
    return f"{format_number(value)} [{format_number(bounds[0])}, {format_number(bounds[1])}]"


def format_p_value(p: float | None) -> str:
    """Return a p-value to three decimals, or "n/a" if there is none."""
    if p is None:
        return "n/a"
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}"


def with_reasons(note: str, entries: Sequence[Explained]) -> str:
    """Return a table's note, followed by the reasons why any of its entries have no figure."""
    reasons = list(dict.fromkeys(entry["reason"] for entry in entries if entry["reason"]))
    if not reasons:
        return note
    return f"{note} Why figures are n/a: {'; '.join(reasons)}."


def difference_format(column: Column) -> Callable[[float], str]:
    """Return a column's number format, with at least two decimals if it has any, since differences can be small."""
    if column.decimals:
        column = replace(column, decimals=max(2, column.decimals))
    return column.format


def comparisons_table(
    pairs: Sequence[Comparison],
    keys: Sequence[Literal["group", "metric"]],
    columns: Mapping[str, Column],
    unit: str = "prompt",
) -> Table:
    """Return the table of significance tests between the methods of a run.

    `keys` are the fields that label each row, and `columns` say how the run's scores are formatted.
    """
    rows = []
    for pair in pairs:
        column = columns[pair["metric"]]
        labels = [column.heading if key == "metric" else pair[key] for key in keys]
        rows.append([*labels, *comparison_cells(pair, difference_format(column))])
    return significance_table(pairs, keys, rows, unit)


def comparison_cells(pair: "MethodComparison", format_number: Callable[[float], str] = _two_decimals) -> list[str]:
    """Return the cells that follow the labels in one row of a `significance_table`."""
    return [
        f"{pair['method']} - {pair['other']}",
        f"{pair['prompts']:,}",
        format_figure(pair["difference"], (pair["low"], pair["high"]), format_number),
        format_p_value(pair["p_holm"]),
        format_figure(pair["cliffs_delta"]),
        "yes" if pair["distinct"] else "no",
    ]


def significance_table(
    pairs: Sequence["MethodComparison"], keys: Sequence[str], rows: list[list[str]], unit: str = "prompt"
) -> Table:
    """Return a table of tests between methods. Each pair's row has a label for each of `keys`, and then its cells."""
    tests = " or ".join(sorted({pair["test"].title() for pair in pairs}))
    return Table(
        title="Each pair of methods",
        columns=[*keys, "methods", f"{unit}s", "difference", "p", "Cliff's delta", "told apart"],
        label_columns=len(keys) + 1,
        rows=rows,
        note=f"The p-value comes from the {tests} test, with Holm's correction. Two methods are told apart if p is "
        "below 0.05 and the 95% interval of their difference excludes 0.",
    )


def guidance_table(entries: Sequence[Correlation]) -> Table:
    """Return the table of correlations between the scores of 2D guidance images and each method's 3D quality."""
    rows = [
        [
            entry["group"],
            entry["method"],
            f"{entry['n']:,}",
            format_figure(entry["spearman"], (entry["low"], entry["high"])),
            format_figure(entry["kendall"]),
            format_figure(entry["pearson"]),
        ]
        for entry in sorted(entries, key=lambda entry: entry["group"])
    ]
    note = (
        "Each row correlates the score of the 2D images with one method's 3D quality, over the prompts for which "
        "that method made an asset."
    )
    return Table(
        title="2D guidance",
        columns=["group", "method", "prompts", "Spearman", "Kendall", "Pearson"],
        label_columns=2,
        rows=rows,
        note=with_reasons(note, entries),
    )
