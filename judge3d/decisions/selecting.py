"""Selecting a run's best assets, and writing them as a manifest or as links, as `judge3d select` does."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from judge3d.core.arguments import Names, as_list
from judge3d.core.columns import Column
from judge3d.core.errors import RunError, choose
from judge3d.core.notices import warn_of
from judge3d.core.records import Status, unit_of
from judge3d.decisions.choosing import Choice, best_seeds, reaching
from judge3d.decisions.pairing import methods_of
from judge3d.decisions.scores import columns_named, metrics_of
from judge3d.decisions.selection_folder import SelectionFolder
from judge3d.report.leaderboard import deciding_column
from judge3d.results.averaging import with_average_rows
from judge3d.results.records import are_paired, columns_of, have_prompts, with_average
from judge3d.results.stored import StoredRun, read_run
from judge3d.results.summary import summarise


class SelectedMethod(TypedDict):
    """What was kept of one method, which has the `name` in the selection. `empty` counts prompts left with no asset."""

    method: str
    name: str
    rule: str
    samples: int
    kept: int
    empty: int
    unscored: int


class SelectedAsset(TypedDict):
    """One asset that was kept. `path` is the file that was scored."""

    method: str
    group: str
    prompt: str
    sample: str
    score: float | None
    path: str


class SelectResult(TypedDict):
    """What `select` returns. `assets` is what to give `judge3d run` as --assets."""

    assets: str
    manifest: str
    by: str
    threshold: float | None
    unit: str
    methods: list[SelectedMethod]
    selected: list[SelectedAsset]
    unscored: int


def select(
    run: str | Path,
    out: str | Path | None = None,
    *,
    by: str | None = None,
    threshold: float | None = None,
    links: bool = False,
    method: Names = None,
    assets: str | Path | None = None,
) -> SelectResult:
    """Keep the best seed for each prompt of a run, or every asset that reaches a threshold. No model is loaded.

    Args:
        run: The folder of a run.
        out: A folder, or a manifest's name that ends in .csv. The default is the folder `selected` in the run's folder.
        by: The score to choose by. The default is the one by which the leaderboard is sorted.
        threshold: Keep every asset whose score is at least this good, and not only the best seed.
        links: Also make a folder for each method, with links to its assets and their side files.
        method: One or several methods to select from, and no others.
        assets: Where the run's assets are now, if they have moved since the run.

    Returns:
        The `assets` to give to `evaluate`, what was kept of each of the `methods`, and the `selected` assets.

    Raises:
        RunError: There is nothing to choose from, an asset has changed since the run, or a user's file is in the way.

    Example:
        >>> best = judge3d.select("results", "best")
        >>> summary = judge3d.evaluate("prompts.txt", best["assets"], "results-best")
    """
    stored = read_run(Path(run).expanduser(), Path(assets).expanduser().absolute() if assets else None)
    column = _column(stored, by)
    unit = unit_of(have_prompts(stored.samples))
    choices = _choices(stored, as_list(method), column, threshold, unit)
    folder = SelectionFolder(stored, Path(out).expanduser() if out else stored.root / "selected", links=links)
    # Where the methods are compared name by name, one that loses an asset to the threshold must be seen to lack it.
    lists_gaps = have_prompts(stored.samples) or (len(choices) > 1 and are_paired(stored.samples))
    rules = {
        one.method: ", and of those ".join(filter(None, (stored.selections.get(one.method), one.rule)))
        for one in choices
    }
    for choice in choices:
        folder.add(choice, rules[choice.method], lists_gaps=lists_gaps or threshold is None)
    folder.write()

    unjudged = [record for choice in choices for record in choice.unjudged]
    warn_of(
        f"Passed over, since they have no score on {column.title}",
        [f"{record.sample.label}: {record.rows[column.name].reason}" for record in unjudged],
    )
    methods = [_method_entry(choice, rules[choice.method], column) for choice in choices]
    return {
        "assets": str(folder.root if links else folder.manifest),
        "manifest": str(folder.manifest),
        "by": column.name,
        "threshold": threshold,
        "unit": unit,
        "methods": methods,
        "selected": [entry for choice in choices for entry in _asset_entries(choice, column, stored)],
        "unscored": sum(entry["unscored"] for entry in methods),
    }


def _column(run: StoredRun, name: str | None) -> Column:
    """Return the score to choose by, which must be one that each asset has by itself."""
    columns = columns_of(with_average(run.metrics)).values()
    usable = [column for column in columns if not (column.of_set or column.correlated_with)]
    if name:
        named = columns_named(name, metrics_of(run), "--by")
        if len(named) > 1:
            raise RunError(f"--by: {name} has several scores. Name one of {', '.join(one.name for one in named)}.")
        if named[0] not in usable:
            raise RunError(f"--by: {name} says nothing of one asset by itself, so it cannot choose among them.")
        return named[0]
    scores = [column for column in usable if not column.is_cost]
    if not scores:
        raise RunError(f"{run.root} has no score for single assets. Run again with such a metric, as `overall` is.")
    deciding = deciding_column(summarise(run.samples, run.metrics, run.suite))
    return deciding if deciding in scores else scores[0]


def _choices(run: StoredRun, wanted: Sequence[str], column: Column, threshold: float | None, unit: str) -> list[Choice]:
    if threshold is not None and not math.isfinite(threshold):
        raise RunError(f"--threshold takes a number, not {threshold}.")
    chosen = choose("method", wanted, methods_of(run))
    records = with_average_rows(run.samples, run.metrics)
    choices = []
    for method in filter(chosen.__contains__, methods_of(run)):
        of_method = [record for record in records if record.sample.method == method]
        choice = best_seeds(of_method, column, unit) if threshold is None else reaching(of_method, column, threshold)
        if choice.unjudged and all(record.rows[column.name].status != Status.OK for record in of_method):
            raise RunError(
                f"no asset of {method} has a score on {column.title} ({choice.unjudged[0].rows[column.name].reason}). "
                "Choose --by another score, or name the other methods with --method."
            )
        choices.append(choice)
    if not any(choice.label for choice in choices):
        raise RunError(
            f"{run.root} has one sample for each method and {unit}, so there is no best seed to choose. To keep the "
            "assets that score well, give --threshold."
        )
    if not any(kept for choice in choices for kept in choice.kept.values()):
        scores = [record.rows[column.name] for record in records if record.sample.method in chosen]
        merits = [column.sign * (row.score or 0) for row in scores if row.status == Status.OK]
        best = f" The best has {column.format(column.sign * max(merits))}." if merits else ""
        raise RunError(f"no asset in {run.root} scores well enough on {column.title} to be kept.{best}")
    return choices


def _method_entry(choice: Choice, rule: str, column: Column) -> SelectedMethod:
    return {
        "method": choice.method,
        "name": choice.name,
        "rule": rule,
        "samples": sum(map(len, choice.candidates.values())),
        "kept": sum(map(len, choice.kept.values())),
        "empty": sum(not kept for kept in choice.kept.values()),
        "unscored": sum(record.rows[column.name].status == Status.UNSCORED for record in choice.unjudged),
    }


def _asset_entries(choice: Choice, column: Column, run: StoredRun) -> list[SelectedAsset]:
    return [
        {
            "method": choice.method,
            "group": prompt.group,
            "prompt": prompt.name,
            "sample": record.sample.name,
            "score": record.rows[column.name].score,
            "path": str(run.where_now(record.sample.path)),
        }
        for prompt, kept in choice.kept.items()
        for record in kept
        if record.sample.path
    ]
