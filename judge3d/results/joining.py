"""Joining several runs into one. Scores are pooled only where their signatures and their prompts are the same."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judge3d.core.columns import Column
from judge3d.core.digests import counted_digest
from judge3d.core.errors import RunError
from judge3d.core.records import GENERATOR_FAILURES, Prompt, Row, Status
from judge3d.core.shared_names import hold_the_same_assets
from judge3d.metrics.sets import MeasuredSet
from judge3d.results.records import MetricRecord, SampleRecord, are_paired, columns_of, have_prompts
from judge3d.results.selections import with_selections
from judge3d.results.sets import SetRecord
from judge3d.results.stored import StoredRun
from judge3d.results.summary import Summary, suite_name, summarise

_UNKNOWN_COST = "this cost is not known"


def join_runs(runs: Sequence[StoredRun]) -> tuple[Summary, list[SampleRecord]]:
    """Return the summary and the samples that one run of them all would have had."""
    has_prompts = all_have_prompts(runs)
    metrics = _joined_metrics(runs)
    columns = columns_of(metrics)
    names_by_run = joined_names(runs)
    versions: dict[tuple[str, Prompt, str], list[SampleRecord]] = defaultdict(list)
    for run, joined_name in zip(runs, names_by_run, strict=True):
        for record in run.samples:
            sample = record.sample
            method = joined_name[sample.method]
            versions[method, sample.prompt, sample.name].append(_with_inapplicable_rows(record, run, columns))
    records = [_joined_sample(method, of_sample, columns) for (method, _, _), of_sample in versions.items()]
    sets, records = _joined_sets(runs, names_by_run, records)
    selections = {
        joined_name[method]: rule
        for run, joined_name in zip(runs, names_by_run, strict=True)
        for method, rule in run.selections.items()
    }
    metrics = [_with_selections(metric, selections) for metric in metrics]
    sets = [replace(record, metric=_with_selections(record.metric, selections)) for record in sets]

    names = "+".join(dict.fromkeys(suite_name(run.suite) for run in runs))
    covered = _shared_prompts(records) if has_prompts else _assets_of(records, selections)
    prompts = sorted(prompt.identity for prompt in covered)
    summary = replace(
        summarise(records, metrics, f"{names}/{counted_digest(prompts)}", sets),
        orientations=[orientation for run in runs for orientation in run.orientations],
        version=", ".join(dict.fromkeys(run.version for run in runs)),
    )
    return summary, records


def joined_names(runs: Sequence[StoredRun]) -> list[dict[str, str]]:
    """Return the name that each run's methods have once joined. Versions of one method get their runs' labels."""
    renamed = _methods_that_differ(runs)
    if not all_have_prompts(runs):
        renamed |= _methods_with_other_names(runs)
    return [
        {method: f"{method} ({label})" if method in renamed else method for method in _prompts_by_method(run.samples)}
        for run, label in zip(runs, run_labels([run.root for run in runs]), strict=True)
    ]


def all_have_prompts(runs: Sequence[StoredRun]) -> bool:
    """Return whether the runs have prompts. Raise RunError if only some of them do."""
    examples = {have_prompts(run.samples): run.root for run in runs}
    if len(examples) > 1:
        raise RunError(
            f"{examples[True]} was run on prompts, and {examples[False]} without, so their assets cannot be matched. "
            "Run both with the same --prompts, or both with none."
        )
    return True in examples


def _with_selections(metric: MetricRecord, selections: Mapping[str, str]) -> MetricRecord:
    return replace(metric, signature=with_selections(metric.signature, selections))


def _with_inapplicable_rows(record: SampleRecord, run: StoredRun, columns: Collection[str]) -> SampleRecord:
    """Return a sample with a row for each of the `columns` that its run left out as not meant for its assets."""
    failure = next((row for row in record.rows_and_memberships if row.status in GENERATOR_FAILURES), None)
    rows = dict(record.rows)
    for name in run.inapplicable.keys() & set(columns):
        if failure:
            rows[name] = Row(record.sample, name, None, failure.status, failure.reason)
        else:
            rows[name] = Row(record.sample, name, None, Status.INAPPLICABLE, run.inapplicable[name])
    return replace(record, rows=rows)


def _joined_metrics(runs: Sequence[StoredRun]) -> list[MetricRecord]:
    """Return each metric once, with every column that any of the runs has."""
    metrics: dict[str, MetricRecord] = {}
    first_with_column: dict[str, tuple[Path, MetricRecord]] = {}
    first_with_name: dict[str, tuple[Path, MetricRecord]] = {}
    for run in runs:
        for metric in run.metrics:
            earlier = [first_with_column.setdefault(column.name, (run.root, metric)) for column in metric.columns]
            earlier.append(first_with_name.setdefault(metric.name, (run.root, metric)))
            for root, other in earlier:
                if root != run.root:
                    require_comparable(other, root, metric, run.root)
            known = metrics.get(metric.name, metric)
            metrics[metric.name] = replace(known, columns=tuple(columns_of([known, metric]).values()))
    return list(metrics.values())


def _joined_sets(
    runs: Sequence[StoredRun], names_by_run: Sequence[Mapping[str, str]], records: Sequence[SampleRecord]
) -> tuple[list[SetRecord], list[SampleRecord]]:
    """Return each metric for sets, and the samples with their memberships. `names_by_run` renames each run's methods.

    Figures for parts of a set do not add up, so a method keeps only those of a run that had all of its samples.
    """
    sizes = Counter(record.sample.method for record in records)
    first_seen: dict[str, tuple[Path, SetRecord]] = {}
    measured: dict[str, dict[str, MeasuredSet]] = defaultdict(dict)
    memberships: dict[tuple[str, Prompt, str], dict[str, Row]] = defaultdict(dict)
    for run, names in zip(runs, names_by_run, strict=True):
        for of_run in run.sets:
            metric = of_run.metric.name
            root, first = first_seen.setdefault(metric, (run.root, of_run))
            if root != run.root:
                require_comparable(first.metric, root, of_run.metric, run.root)
            for method, figures in of_run.measurements.methods.items():
                samples = [record for record in run.samples if record.sample.method == method]
                known = measured[metric].get(names[method])
                if len(samples) != sizes[names[method]] or (known and known.size.members >= figures.size.members):
                    continue
                measured[metric][names[method]] = figures
                for record in samples:
                    sample = replace(record.sample, method=names[method])
                    row = replace(record.memberships[metric], sample=sample)
                    memberships[sample.method, sample.prompt, sample.name][metric] = row
    sets = [
        SetRecord(first.metric, replace(first.measurements, methods=measured[metric]))
        for metric, (_, first) in first_seen.items()
    ]
    return sets, [
        replace(record, memberships=memberships[record.sample.method, record.sample.prompt, record.sample.name])
        for record in records
    ]


def require_comparable(first: MetricRecord, first_root: Path, second: MetricRecord, second_root: Path) -> None:
    """Raise RunError unless two runs measured a metric in the same way."""
    # Which assets were selected belongs to a method, and is no part of how they were measured.
    first_way, second_way = with_selections(first.signature, {}), with_selections(second.signature, {})
    if first_way != second_way:
        only_first = str(first_way.without_fields_of(second_way)) or "without that setting"
        only_second = str(second_way.without_fields_of(first_way)) or "without that setting"
        raise RunError(
            f"{second.name} was measured in another way in {first_root} ({only_first}) than in {second_root} "
            f"({only_second}), so their scores do not compare. Run both with the same settings."
        )
    directions = {column.name: column.better for column in first.columns}
    for column in second.columns:
        if directions.get(column.name, column.better) != column.better:
            raise RunError(f"{first_root} and {second_root} disagree on whether higher is better in {column.name}.")
    if not first.signature.is_complete:
        raise RunError(
            f"{second.name} in {first_root} and {second_root} comes from a model or a metric that states no "
            "fingerprint or version, so nothing shows that their scores compare. Give it one, or score all the methods "
            "in one run."
        )


def _joined_sample(method: str, records: Sequence[SampleRecord], columns: Mapping[str, Column]) -> SampleRecord:
    """Return one sample from its records in several runs. In each column, the first run that scored it counts."""
    sample = replace(records[0].sample, method=method)
    rows = {name: Row(sample, name, None, Status.UNSCORED, "none of these runs measured it") for name in columns}
    pictures = None
    for record in records:
        for name, row in record.rows.items():
            if rows[name].status == Status.UNSCORED:
                rows[name] = replace(row, sample=sample)
        # Pictures that include the best and the worst view are preferred.
        if record.pictures and (pictures is None or record.pictures["extremes"]):
            pictures = record.pictures
    failure = next((row for row in rows.values() if row.status in GENERATOR_FAILURES), None)
    for name, column in columns.items():
        if column.is_cost and not any(name in record.rows for record in records):  # no failure of judge3d's
            status, reason = (failure.status, failure.reason) if failure else (Status.INAPPLICABLE, _UNKNOWN_COST)
            rows[name] = Row(sample, name, None, status, reason)
    return replace(records[0], sample=sample, rows=rows, pictures=pictures, memberships={})


def _methods_that_differ(runs: Sequence[StoredRun]) -> set[str]:
    """Return the methods whose assets for a prompt differ between the runs, as two versions of one method do."""
    # A digest also changes with the up axis, which not every run checks. But the first release stored nothing else.
    have_contents = all(record.contents or not record.digest for run in runs for record in run.samples)
    versions: dict[tuple[str, Prompt], set[frozenset[object]]] = defaultdict(set)
    for run in runs:
        assets = defaultdict(set)
        for record in run.samples:
            identity = record.contents if have_contents else record.digest
            assets[record.sample.method, record.sample.prompt].add((record.sample.name, identity))
        for method_and_prompt, identities in assets.items():
            versions[method_and_prompt].add(frozenset(identities))
    return {method for (method, _), distinct in versions.items() if len(distinct) > 1}


def _methods_with_other_names(runs: Sequence[StoredRun]) -> set[str]:
    """Return the methods whose assets have other names in one run than in another, as two folders called `glbs` may."""
    versions: dict[str, set[frozenset[Prompt]]] = defaultdict(set)
    for run in runs:
        for method, prompts in _prompts_by_method(run.samples).items():
            versions[method].add(frozenset(prompts))
    return {method for method, distinct in versions.items() if len(distinct) > 1}


def _prompts_by_method(records: Sequence[SampleRecord]) -> dict[str, set[Prompt]]:
    by_method: dict[str, set[Prompt]] = defaultdict(set)
    for record in records:
        by_method[record.sample.method].add(record.sample.prompt)
    return by_method


def _assets_of(records: Sequence[SampleRecord], selected: Collection[str]) -> list[Prompt]:
    """Return what joined runs without prompts cover. Raise RunError if one run would have found assets missing."""
    by_method = _prompts_by_method(records)
    if are_paired(records):
        return list(next(iter(by_method.values())))
    # A selection lacks some of its data set's names on purpose, and is compared as a data set of its own.
    whole = [{prompt.name for prompt in prompts} for method, prompts in by_method.items() if method not in selected]
    if any(names != whole[0] for names in whole) and hold_the_same_assets(whole):
        raise RunError(
            "the methods of these runs share most of their assets' names, but not all, so their means would not "
            "compare. Score them in one run, where an asset that a method lacks counts against it."
        )
    return [prompt for prompts in by_method.values() for prompt in prompts]


def run_labels(roots: Sequence[Path]) -> list[str]:
    """Return a name for each run: its folder's name, or its whole path if two folders have the same name."""
    names = [root.resolve().name for root in roots]
    return names if len(set(names)) == len(names) else [str(root) for root in roots]


def _shared_prompts(records: Sequence[SampleRecord]) -> set[Prompt]:
    """Return the prompts of the joined runs. Raise RunError unless every method was run on all of them."""
    all_prompts = {record.sample.prompt for record in records}
    for method, prompts in _prompts_by_method(records).items():
        lacking = all_prompts - prompts
        if lacking:
            example = min(lacking, key=lambda prompt: prompt.identity).name
            raise RunError(
                f"{method} was not run on {len(lacking):,} of these runs' prompts, such as {example!r}, so its means "
                "would not compare. Run every method on the same suite, groups and --limit."
            )
    return all_prompts
