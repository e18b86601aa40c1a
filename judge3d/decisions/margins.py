"""Margins: how much of a score a new run may lose before that counts as a regression."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judge3d.core.arguments import as_list
from judge3d.core.columns import FRACTION, PERCENTAGE, Column
from judge3d.core.errors import RunError
from judge3d.decisions.scores import columns_named
from judge3d.results.records import MetricRecord

Margins = float | str | Sequence[str] | Mapping[str, float | str] | None
"""Margins as Python callers give them: 2, "5%", "overall=2,chamfer_l1=5%", or a mapping from names to either."""
_BETWEEN_RULES = re.compile(r",(?!\d+\s*%?\s*(?:,|$))")
"""This matches a comma, unless it is a decimal comma."""


@dataclass(frozen=True)
class Margin:
    """A loss in the score's own units, or a share of the old mean if it `is_relative`."""

    amount: float
    is_relative: bool = False

    def at(self, old_mean: float) -> float:
        return self.amount * abs(old_mean) if self.is_relative else self.amount


def margins_for(columns: Sequence[Column], given: Margins, metrics: Sequence[MetricRecord]) -> dict[str, Margin]:
    """Return the margin of each of the `columns`. A rule that names a score wins over one for all of them."""
    general = None
    margins: dict[str, Margin] = {}
    for rule in _rules(given):
        name, _, amount = (part.strip() for part in rule.rpartition("="))
        margin = _parse(amount)
        if not name:
            general = margin
            continue
        named = [column for column in columns_named(name, metrics, "--margin") if column in columns]
        if not named:
            raise RunError(f"--margin names {name}, which is not compared. Add it to --metrics.")
        _require_one_scale(named, margin)
        margins |= {column.name: margin for column in named}
    others = [column for column in columns if column.name not in margins]
    if general:
        _require_one_scale(others, general)
    return margins | {column.name: general or _rounding_of(column) for column in others}


def _rules(given: Margins) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={amount}" for name, amount in given.items()]
    if isinstance(given, int | float):
        return [str(given)]
    return [rule for text in as_list(given) for rule in _BETWEEN_RULES.split(text) if rule.strip()]


def _parse(text: str) -> Margin:
    try:
        amount = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise RunError(f"--margin takes a loss of 0 or more, such as 2, 5% or overall=2, and not {text!r}.")
    return Margin(amount / 100, is_relative=True) if text.endswith("%") else Margin(amount)


def _rounding_of(column: Column) -> Margin:
    """Another machine can shift all the last digits one way, so a loss that tables would round away never counts."""
    if column.decimals is None:
        return Margin(0.001, is_relative=True)
    return Margin(0.5 * 10**-column.decimals)


def _require_one_scale(columns: Sequence[Column], margin: Margin) -> None:
    """Raise RunError if one number would stand for unlike units. Two points would excuse any loss in a share."""
    if margin.is_relative or not margin.amount:
        return
    examples = list({_scale_of(column): column.name for column in reversed(columns)}.values())
    if len(examples) > 1:
        first, second = examples[-1], examples[-2]
        raise RunError(
            f"--margin {margin.amount:g} would hold for {first} and {second}, which have different units. Name a "
            f"score, as in --margin {first}={margin.amount:g}, or give a share of the old mean, as in --margin 5%."
        )


def _scale_of(column: Column) -> object:
    if column.penalises_failures and column.bounds in (PERCENTAGE, (None, None)):
        return "points"
    return FRACTION if column.bounds == FRACTION else column.name
