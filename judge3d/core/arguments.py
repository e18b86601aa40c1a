"""Arguments as people type them and as Python callers pass them: lists of names, and axes."""

import os
from collections.abc import Mapping, Sequence

from judge3d.core.errors import unknown

DEFAULT_ASSETS = "outputs_mesh_t3"
AXES = ("+x", "-x", "+y", "-y", "+z", "-z")
BY_FORMAT = "format"
"""Given in place of an up axis, this means that each file's format decides, and that nothing is checked."""
ALL_METHODS = ""
"""The key of the up axis that holds for every method that has none of its own."""

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
"""A repeatable option as Python callers give it: one value, several or none."""


def as_list(names: Names) -> list[str]:
    if names is None:
        return []
    if isinstance(names, str | os.PathLike):
        return [os.fspath(names)]
    return [os.fspath(name) for name in names]


def split_list(names: Names) -> list[str]:
    """Return the names as `as_list` does, and also split each value at its commas."""
    pieces = ",".join(as_list(names)).split(",")
    return [piece.strip() for piece in pieces if piece.strip()]


def parse_axis(word: str) -> str:
    """Return an axis such as `Y` as `+y`. Raise ValueError if it is none."""
    axis = word.strip().lower()
    if not axis.startswith(("+", "-")):
        axis = f"+{axis}"
    if axis not in AXES:
        raise ValueError(unknown("axis", word, AXES))
    return axis


def parse_axis_or_format(word: str) -> str:
    return BY_FORMAT if word.strip().lower() == BY_FORMAT else parse_axis(word)


def parse_up_rules(rules: Names | Mapping[str, str]) -> dict[str, str]:
    """Return the up axis of each method, from rules such as `y` for all methods and `ours=-z` for one."""
    if isinstance(rules, Mapping):
        rules = [f"{method}={axis}" for method, axis in rules.items()]
    axes = {}
    for text in as_list(rules):
        for rule in text.split(","):
            method, _, axis = rule.rpartition("=")
            axes[method.strip()] = parse_axis_or_format(axis.strip())
    return axes
