"""Deciding whether a run is worse than an earlier one, as `judge3d diff` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge3d.core.arguments import Names, as_list, split_list
from judge3d.core.columns import Column
from judge3d.core.errors import RunError, choose
from judge3d.core.records import unit_of
from judge3d.core.text import in_words
from judge3d.decisions.deliveries import delivery_of
from judge3d.decisions.evidence import Evidence, evidence_of_assets, evidence_of_sets, losses_of
from judge3d.decisions.findings import changes_of, could_fail, notes_on_power
from judge3d.decisions.margins import Margins, margins_for
from judge3d.decisions.pairing import Versions, methods_of, pair_methods, versions_of
from judge3d.decisions.records import DiffResult
from judge3d.decisions.scores import columns_named, metrics_of
from judge3d.decisions.verdict import blind_spots, notes_on_failures, regressions
from judge3d.metrics.sets import Figure
from judge3d.results.joining import all_have_prompts, require_comparable
from judge3d.results.records import MetricRecord, columns_of, metrics_to_json, signatures_of
from judge3d.results.selections import rule_without_counts
from judge3d.results.stored import StoredRun, read_run


def diff(
    old: str | Path,
    new: str | Path,
    *,
    metrics: Names = None,
    margin: Margins = None,
    method: Names = None,
    pair: Names | Mapping[str, str] = None,
    group: Names = None,
    allow_missing: int | None = None,
    allow_unscored: int = 0,
) -> DiffResult:
    """Compare two run folders prompt by prompt, and say whether the new one is really worse. No model is loaded.

    Args:
        old, new: The folders of the earlier run and of the later one.
        metrics: The scores to compare, by the name of a column or of a metric. The default is all that both runs have.
        margin: How much of a mean may be lost: `2`, `"5%"` of the old mean, or by score, as in `{"overall": 2}`.
        method: One or several methods to compare, and no others.
        pair: Which old method became which new one, as `"old=new"` or `{"old": "new"}`, if their names do not show it.
        group: One or several groups of prompts to compare, and no others.
        allow_missing: How many more of a method's assets may be missing or invalid than in the old run. The default
            is none, unless failures come and go on different prompts, and chance can explain the rise.
        allow_unscored: How many of a method's assets judge3d may have failed to score, in either run.

    Returns:
        The `verdict`, which is "pass", "regression" or "undecided", with its `reasons` and further `notes`; the
        `changes` in each score; and the `losses` on single prompts. A regression raises nothing.

    Raises:
        RunError: A folder holds no run, the runs were measured in different ways, or their methods cannot be paired.

    Example:
        >>> result = judge3d.diff("baseline", "results", metrics="overall", margin=2)
        >>> assert result["verdict"] == "pass", result["reasons"]
    """
    if isinstance(pair, Mapping):
        pair = [f"{old_method}={new_method}" for old_method, new_method in pair.items()]
    guard = Guard(
        split_list(metrics), margin, as_list(method), as_list(pair), as_list(group), allow_missing, allow_unscored
    )
    return diff_runs(read_run(Path(old).expanduser()), read_run(Path(new).expanduser()), guard)


@dataclass(frozen=True)
class Guard:
    """What is compared, and how much is allowed. The fields are the arguments of `diff`."""

    metrics: Sequence[str] = ()
    margin: Margins = None
    methods: Sequence[str] = ()
    pairs: Sequence[str] = ()
    groups: Sequence[str] = ()
    allow_missing: int | None = None
    allow_unscored: int = 0

    def __post_init__(self) -> None:
        if min(self.allow_missing or 0, self.allow_unscored) < 0:
            raise RunError("--allow-missing and --allow-unscored take a number of assets, which is 0 or more.")


def diff_runs(old: StoredRun, new: StoredRun, guard: Guard) -> DiffResult:
    """Return the verdict on two runs that have been read."""
    unit = unit_of(all_have_prompts([old, new]))
    columns = _chosen_columns(old, new, guard.metrics)
    metrics = _comparable_metrics(old, new, columns)
    margins = margins_for(columns, guard.margin, metrics_of(new))
    groups = choose("group", guard.groups, [record.sample.prompt.group for record in new.samples])
    pairs = pair_methods(old, new, guard.methods, guard.pairs)
    _require_same_selection(old, new, pairs)
    methods = [versions_of(old, new, pair, groups) for pair in pairs]

    found = {(one.method, column): _evidence(old, new, one, column) for one in methods for column in columns}
    changes = changes_of(found, margins, unit)
    names = {column.name for column in columns}
    names |= {record.metric.name for record in new.sets if record.metric in metrics}
    deliveries = [delivery_of(versions, names, len(methods)) for versions in methods]
    reasons = regressions(changes, deliveries, guard.allow_missing, columns_of(metrics), unit)
    gaps = blind_spots(changes, deliveries, guard.allow_unscored, guard.metrics) + _dropped(old, new, guard.metrics)
    notes = _notes_on_scope(old, new, methods, guard) + notes_on_failures(deliveries, guard.allow_missing)

    return {
        "old": str(old.root),
        "new": str(new.root),
        # A regression comes first, since it stands whatever else could not be scored.
        "verdict": "regression" if reasons else "undecided" if gaps else "pass",
        "reasons": reasons + gaps,
        "notes": notes + notes_on_power(list(found.values()), unit),
        "enough_prompts": could_fail(list(found.values())),
        "unit": unit,
        "changes": changes,
        "losses": [loss for versions in methods for column in columns for loss in losses_of(versions, column)],
        "methods": deliveries,
        "signatures": signatures_of(metrics),
        "metrics": metrics_to_json(metrics),
    }


def _chosen_columns(old: StoredRun, new: StoredRun, names: Sequence[str]) -> list[Column]:
    old_columns, new_columns = columns_of(metrics_of(old)), columns_of(metrics_of(new))
    shared = [column for name, column in new_columns.items() if name in old_columns]
    guarded = list(filter(_is_guarded_by_default, shared))
    if not guarded and not names:
        raise RunError(
            f"{old.root} has {_metric_names(old)}, and {new.root} has {_metric_names(new)}, so they have no score in "
            "common. Run both with the same --metrics."
        )
    if not names:
        return guarded
    chosen = set()
    for name in names:
        named = {column.name for column in columns_named(name, [*metrics_of(old), *metrics_of(new)], "--metrics")}
        for run, columns in ((old, old_columns), (new, new_columns)):
            if named.isdisjoint(columns):
                raise RunError(f"{run.root} has no score {name}. Run both with the same --metrics.")
        chosen |= named
    return [column for column in shared if column.name in chosen]


def _is_guarded_by_default(column: Column) -> bool:
    """A cost moves with the machine's load, and a column that describes the prompts says nothing of a method."""
    return not (column.is_cost or column.correlated_with)


def _metric_names(run: StoredRun) -> str:
    return in_words(metric.name for metric in metrics_of(run))


def _comparable_metrics(old: StoredRun, new: StoredRun, columns: Sequence[Column]) -> list[MetricRecord]:
    """Return the new run's metrics that have these columns. Raise RunError if the old run measured one otherwise."""
    old_metrics = {column.name: metric for metric in metrics_of(old) for column in metric.columns}
    metrics = []
    for metric in metrics_of(new):
        compared = [column for column in metric.columns if column in columns]
        if compared:
            metrics.append(metric)
        if compared and old.root.resolve() != new.root.resolve():
            require_comparable(old_metrics[compared[0].name], old.root, metric, new.root)
    return metrics


def _require_same_selection(old: StoredRun, new: StoredRun, pairs: Sequence[tuple[str, str]]) -> None:
    for old_method, method in pairs:
        before, after = old.selections.get(old_method, ""), new.selections.get(method, "")
        if rule_without_counts(before) != rule_without_counts(after):
            raise RunError(
                f"{old_method} in {old.root} has {before or 'all its samples'}, and {method} in {new.root} has "
                f"{after or 'all its samples'}. Selecting changes the scores, so select both alike. `judge3d report` "
                "shows such runs side by side."
            )


def _evidence(old: StoredRun, new: StoredRun, versions: Versions, column: Column) -> Evidence:
    if column.name in columns_of(record.metric for record in new.sets):
        figures = _figure(old, versions.old_method, column), _figure(new, versions.method, column)
        return evidence_of_sets(versions, column, *figures)
    return evidence_of_assets(versions, column)


def _figure(run: StoredRun, method: str, column: Column) -> Figure:
    record = next(record for record in run.sets if column.name in columns_of([record.metric]))
    return record.measurements.methods[method].figures[column.name]


def _dropped(old: StoredRun, new: StoredRun, names: Sequence[str]) -> list[str]:
    """Return a sentence if a metric that the user named has lost columns, as `cost` does when the device changes."""
    named = [column.name for name in names for column in columns_named(name, metrics_of(old), "--metrics")]
    dropped = [name for name in dict.fromkeys(named) if name not in columns_of(metrics_of(new))]
    if not dropped:
        return []
    return [
        f"Only {old.root} has {in_words(dropped)}, so a loss there would go unseen. To compare the rest, name their "
        "columns with --metrics."
    ]


def _notes_on_scope(old: StoredRun, new: StoredRun, methods: Sequence[Versions], guard: Guard) -> list[str]:
    """Return sentences on what was paired under another name, and on what only one of the runs has."""
    notes = []
    for versions in methods:
        if versions.old_method != versions.method:
            notes.append(f"{versions.method} is taken for the new version of {versions.old_method}.")
        if versions.paired and not versions.have_equal_seeds:
            notes.append(f"{versions.method} has more seeds in one run. The means use all, and the tests equally many.")
        notes += versions.notes
    added = [name for name in methods_of(new) if name not in {versions.method for versions in methods}]
    if added and not (guard.methods or guard.pairs):
        notes.append(f"Not compared: {in_words(added)}, which only {new.root} has.")
    for run, other in ((old, new), (new, old)):
        guarded = filter(_is_guarded_by_default, columns_of(metrics_of(run)).values())
        alone = [column.name for column in guarded if column.name not in columns_of(metrics_of(other))]
        if alone and not guard.metrics:
            notes.append(f"Not compared: {in_words(alone)}, which only {run.root} has.")
    return list(dict.fromkeys(notes))
