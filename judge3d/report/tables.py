"""Tables of text that the terminal and the pages both show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judge3d.core.columns import column


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name a row, and the others hold its figures."""

    title: str
    columns: Sequence[str]
    labels: int
    rows: list[list[str]]
    note: str = ""

    @property
    def numeric(self) -> Sequence[str]:
        return self.columns[self.labels :]


def figure(
    value: float | None, bounds: Sequence[float | None] | None = None, spelled: Callable[[Any], str] = "{:z.2f}".format
) -> str:
    if value is None:
        return "n/a"
    return spelled(value) + (
        f" [{spelled(bounds[0])}, {spelled(bounds[1])}]" if bounds and bounds[0] is not None else ""
    )


def _spelling(metric: str) -> Callable[[Any], str]:
    """A difference may be far smaller than its scores."""
    own = column(metric)
    return replace(own, decimals=own.decimals and max(2, own.decimals)).spelled


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def reasons(entries: Sequence[dict[str, Any]]) -> str:
    given = list(dict.fromkeys(entry["reason"] for entry in entries if entry["reason"]))
    return f" n/a: {'; '.join(given)}." if given else ""


def comparisons_table(pairs: Sequence[dict[str, Any]], keys: Sequence[str]) -> Table:
    rows = [
        [
            *(pair[key] for key in keys),
            f"{pair['method']} - {pair['other']}",
            f"{pair['prompts']:,}",
            figure(pair["difference"], (pair["low"], pair["high"]), _spelling(pair.get("metric", ""))),
            p_value(pair["p_holm"]),
            figure(pair["cliffs_delta"]),
            "yes" if pair["distinct"] else "no",
        ]
        for pair in pairs
    ]
    tests = " or ".join(sorted({pair["test"].title() for pair in pairs}))
    return Table(
        "Each pair of methods",
        [*keys, "methods", "prompts", "difference", "p", "Cliff's delta", "told apart"],
        len(keys) + 1,
        rows,
        f"p is from the {tests} test, with Holm's correction. Two methods are told apart where it is below 0.05 "
        "and the 95% interval of their difference leaves out 0.",
    )


def guidance_table(entries: Sequence[dict[str, Any]]) -> Table:
    rows = [
        [
            *(entry["group"], entry["method"], f"{entry['n']:,}"),
            figure(entry["spearman"], (entry["low"], entry["high"])),
            *(figure(entry["kendall"]), figure(entry["pearson"])),
        ]
        for entry in sorted(entries, key=lambda entry: entry["group"])
    ]
    note = "Between the 2D images' score and each method's 3D quality, over the prompts for which it made an asset."
    return Table(
        "2D guidance",
        ["group", "method", "prompts", "Spearman", "Kendall", "Pearson"],
        2,
        rows,
        note + reasons(entries),
    )
