"""Checking what the user asks of a figure, before anything is drawn."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from judge3d.core.arguments import ALL_METHODS, Names, as_list, parse_up_rules, split_list
from judge3d.core.columns import Column
from judge3d.core.errors import RunError, choose, unknown
from judge3d.core.protocols import LOOKS, Look
from judge3d.core.text import one_line
from judge3d.figures.drawing import Viewpoint
from judge3d.report.leaderboard import deciding_column
from judge3d.results.records import SampleRecord, are_paired, columns_of, with_average
from judge3d.results.stored import StoredRun
from judge3d.results.summary import summarise

Angles = float | str | Sequence[float | str]
_SUFFIXES = (".pdf", ".png")
_UNSAFE_IN_LATEX = re.compile(r'[\\{}%#^~"\x00-\x1f]')


def target_of(out: str | Path | None, run: Path) -> Path:
    target = Path(out).expanduser() if out else run / "paper" / "figure.pdf"
    if target.suffix.lower() not in _SUFFIXES:
        raise RunError(f"--out: {target} must end in .pdf or .png.")
    if unsafe := _UNSAFE_IN_LATEX.search(target.name):
        raise RunError(f"--out: LaTeX cannot include a file with {unsafe[0]!r} in its name. Choose another name.")
    return target


def caption_files(target: Path) -> tuple[Path, Path]:
    """Return where the plain and the LaTeX caption go. TeX would take a file NAME.pdf.tex for NAME.pdf itself."""
    name = f"{target.stem}-{target.suffix[1:]}"
    return target.with_name(f"{name}.txt"), target.with_name(f"{name}.tex")


def methods_of(run: StoredRun, names: Names, option: str = "method") -> list[str]:
    """Return the named methods in the order of the names, or else all the methods of the run."""
    present = list(dict.fromkeys(record.sample.method for record in run.samples))
    listed = [part for name in as_list(names) for part in ([name] if name in present else split_list(name))]
    chosen = [method for name in listed for method in sorted(choose(option, [name], present))]
    return list(dict.fromkeys(chosen)) or present


def records_of(run: StoredRun, methods: Sequence[str], groups: Names) -> list[SampleRecord]:
    wanted = choose("group", as_list(groups), [record.sample.prompt.group for record in run.samples])
    records = [record for record in run.samples if record.sample.method in methods]
    if not are_paired(records):
        raise RunError("these methods hold different assets, so they have no rows in common. Name one with --method.")
    return [record for record in records if record.sample.prompt.group in wanted]


def column_of(run: StoredRun, name: str | None) -> Column | None:
    """Return the named column, or else the one by which the leaderboard is sorted, if the run has any."""
    columns = columns_of(with_average(run.metrics))
    if name is None:
        if not columns:
            return None
        return deciding_column(summarise(run.samples, run.metrics, run.suite))
    if name.lower() not in columns:
        raise RunError(f"--by: {unknown('score', name, columns)}")
    return columns[name.lower()]


def looks_of(names: Names) -> list[Look]:
    known = {str(look): look for look in LOOKS}
    for name in split_list(names):
        if name.lower() not in known:
            raise RunError(f"--look: {unknown('look', name, LOOKS)}")
    return [known[name.lower()] for name in split_list(names)] or ["lit", "clay"]


def viewpoints_of(azimuths: Angles, elevation: float) -> list[Viewpoint]:
    require_within("elevation", elevation, -80, 80)
    listed = [azimuths] if isinstance(azimuths, int | float | str) else azimuths
    texts = split_list([str(azimuth) for azimuth in listed])
    if not texts:
        raise RunError("--azimuth: give at least one angle in degrees.")
    return [Viewpoint(_degrees("azimuth", text), elevation) for text in texts]


def turns_of(run: StoredRun, rules: Names | Mapping[str, float]) -> dict[str, float]:
    """Return the degrees by which to turn each method, from rules such as `ours=90`."""
    if isinstance(rules, Mapping):
        rules = [f"{method}={degrees}" for method, degrees in rules.items()]
    turns: dict[str, float] = {}
    for rule in as_list(rules):
        for part in re.split(r"(?<=\d),(?=[^,]*=)", rule):
            name, _, degrees = part.rpartition("=")
            if not name.strip():
                raise RunError(f"--turn: {part!r} names no method. Write it as METHOD=DEGREES, such as ours=90.")
            turns |= dict.fromkeys(methods_of(run, name.strip(), "turn"), _degrees("turn", degrees))
    return turns


def labels_of(run: StoredRun, methods: Sequence[str], rules: Names | Mapping[str, str]) -> dict[str, str]:
    """Return what the figure calls each of the methods, given rules such as `ours_v2=Ours`."""
    if isinstance(rules, Mapping):
        rules = [f"{method}={label}" for method, label in rules.items()]
    given: dict[str, str] = {}
    for rule in as_list(rules):
        # A checkpoint's name, such as lr=0.1, may hold the sign itself.
        named = [method for method in methods if rule.startswith(f"{method}=")]
        name = max(named, key=len, default=rule.partition("=")[0])
        label = one_line(rule[len(name) + 1 :])
        if not name or not label:
            raise RunError(f"--label: write {rule!r} as METHOD=TEXT, such as ours_v2=Ours.")
        given |= dict.fromkeys(methods_of(run, name, "label"), label)
    return {method: given.get(method, method) for method in methods}


def up_axes_of(run: StoredRun, rules: Names | Mapping[str, str]) -> dict[str, str]:
    """Return the up axis of each method for which rules such as `z` or `ours=-z` give one."""
    try:
        parsed = parse_up_rules(rules)
    except ValueError as error:
        raise RunError(f"--up: {error}") from error
    axes: dict[str, str] = {}
    for name in sorted(parsed, key=lambda name: name != ALL_METHODS):
        axes |= dict.fromkeys(methods_of(run, name or None, "up"), parsed[name])
    return axes


def require_within(option: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise RunError(f"--{option} must be from {lowest:g} to {highest:g}, and it is {value:g}.")


def _degrees(option: str, text: str) -> float:
    try:
        degrees = float(text.removesuffix("°"))
    except ValueError:
        degrees = math.nan
    if not math.isfinite(degrees):
        raise RunError(f"--{option}: {text!r} is not a number of degrees.")
    return degrees
