"""Tables of text that the terminal and the pages both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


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


def figure(value: float | None, bounds: Sequence[float | None] | None = None) -> str:
    if value is None:
        return "n/a"
    return f"{value:z.2f}" + (f" [{bounds[0]:z.2f}, {bounds[1]:z.2f}]" if bounds and bounds[0] is not None else "")


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def comparisons_table(pairs: Sequence[dict[str, Any]], keys: Sequence[str]) -> Table:
    rows = [
        [
            *(pair[key] for key in keys),
            f"{pair['method']} - {pair['other']}",
            f"{pair['prompts']:,}",
            figure(pair["difference"], (pair["low"], pair["high"])),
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
