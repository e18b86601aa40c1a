"""Rows to means, intervals, counts and comparisons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from judge3d.core.columns import Column, column
from judge3d.core.errors import RunError
from judge3d.core.records import DESCRIPTIVE_FLAGS, OVERALL, Prompt, Row, Sample, Status, sample_status
from judge3d.results.ranking import places, unscored_groups
from judge3d.stats.resampling import RESAMPLES, SEED, mean_interval

AVERAGE = "average"
AVERAGED = ("quality", "alignment")


def prompt_means(rows: Iterable[Row]) -> dict[Prompt, float]:
    """A prompt weighs the same however many samples it has. Unscored rows take no part.

    Nor does a group in which nothing that was delivered could be scored: its mean would be of penalties alone.
    """
    rows = list(rows)
    blind = unscored_groups(rows)
    scores = defaultdict(list)
    for row in rows:
        if row.score is not None and row.sample.prompt.group not in blind:
            scores[row.sample.prompt].append(row.score)
    return {prompt: fmean(values) for prompt, values in scores.items()}


def with_answering_models(signature: str, evidence: Iterable[Mapping[str, Any]], several: int = 1) -> str:
    """Adds what only the replies can tell: which model answered, and which parameters it refused."""
    replies = [
        reply
        for item in evidence
        for reply in (*item.get("replies", ()), item.get("fusion"), item.get("grading"))
        if reply
    ]
    told = {
        "answered": sorted({reply["model"] for reply in replies if reply.get("model")}),
        "dropped": sorted({name for reply in replies for name in reply.get("dropped", ())}),
    }
    if len(told["answered"]) > several:
        raise RunError(
            f"the cached replies are from several models ({', '.join(told['answered'])}), and are not pooled. "
            "Run `judge3d cache prune --all --stage NAME` for fusions, grades, looks and games, to ask again."
        )
    return signature + "".join(f"|{key}:{'+'.join(values)}" for key, values in told.items() if values)


def with_average(signatures: Mapping[str, str]) -> dict[str, str]:
    """Adds the average's signature, where both of its metrics have one."""
    if not signatures.keys() >= set(AVERAGED):
        return dict(signatures)
    return {**signatures, AVERAGE: "|".join(signatures[metric] for metric in AVERAGED)}


def summarise(rows: Sequence[Row], signatures: Mapping[str, str], suite: str) -> dict[str, list[dict[str, Any]]]:
    """The `results` of each method, and the `comparisons` of each pair, by group and metric; and `counts`."""
    signatures = with_average(signatures)
    if AVERAGE in signatures:
        rows = [*rows, *_averages(rows)]
    return {"results": _results(rows, signatures, suite), "comparisons": _comparisons(rows), "counts": _counts(rows)}


def _counts(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Count each method's samples by their one status, in each group and over the groups."""
    statuses: dict[Sample, set[Status]] = defaultdict(set)
    for row in rows:
        statuses[row.sample].add(row.status)
    counts: dict[tuple[str, str], Counter[Status]] = defaultdict(Counter)
    for sample, found in statuses.items():
        for group in dict.fromkeys((sample.prompt.group, OVERALL)):
            counts[sample.method, group][sample_status(found)] += 1
    return [
        {"method": method, "group": group, **{status.value: tally[status] for status in Status}}
        for (method, group), tally in counts.items()
    ]


def _comparisons(rows: Sequence[Row]) -> list[dict[str, Any]]:
    if len({row.sample.method for row in rows}) < 2:
        return []
    from judge3d.results.comparisons import (
        compare_methods,  # SciPy's tests take a third of a cached run's time to import
    )

    cells: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if row.metric != "guidance"):  # which is the same for every method
        cells[row.metric][row.sample.method].append(row)
    prompts = {row.sample.prompt for row in rows}
    pairs: list[dict[str, Any]] = []
    for metric, methods in cells.items():
        found = compare_methods(metric, prompts, {method: prompt_means(own) for method, own in methods.items()})
        # Such a score's prompts are not independent, so neither an interval nor a test holds.
        unfounded = dict.fromkeys(("low", "high", "p", "p_holm")) | {"distinct": False}
        pairs += [pair | unfounded for pair in found] if column(metric).of_set else found
    return pairs


def _results(rows: Sequence[Row], signatures: Mapping[str, str], suite: str) -> list[dict[str, Any]]:
    """One for each method, group and metric, and one over the groups where there are several."""
    cells: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        cells[row.sample.method, row.metric][row.sample.prompt.group].append(row)
    results = []
    ranked: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(dict)
    for (method, metric), groups in cells.items():
        strata = {group: [members] for group, members in groups.items()}
        if len(groups) > 1:
            strata[OVERALL] = list(groups.values())
        signature = f"{signatures[metric]}|suite:{suite}|interval:bootstrap={RESAMPLES},kind=studentised,seed={SEED}"
        told = {"higher_is_better": column(metric).higher_is_better, "signature": signature}
        for group, members in strata.items():
            ranked[group, metric][method] = [row for rows_of_group in members for row in rows_of_group]
            estimate = _estimate(members, column(metric))
            results.append({"method": method, "group": group, "metric": metric, **estimate, **told})
    found = {(group, metric): places(methods, column(metric)) for (group, metric), methods in ranked.items()}
    for result in results:
        place = found[result["group"], result["metric"]][result["method"]]
        result |= {"rank": place.rank, "ranked_mean": place.mean, "ranked_on": place.prompts}
    return results


def _averages(rows: Sequence[Row]) -> list[Row]:
    pairs: dict[Sample, list[Row]] = defaultdict(list)
    for row in rows:
        if row.metric in AVERAGED:
            pairs[row.sample].append(row)
    return [
        replace(first, metric=AVERAGE, score=None, status=Status.UNSCORED)
        if first.score is None or second.score is None
        else replace(first, metric=AVERAGE, score=(first.score + second.score) / 2, flags=first.flags + second.flags)
        for first, second in pairs.values()
    ]


def _estimate(groups: list[list[Row]], kind: Column) -> dict[str, Any]:
    scores = [list(prompt_means(rows).values()) for rows in groups]
    found = [prompt_means(row for row in rows if row.status == Status.OK).values() for rows in groups]
    counts = Counter(row.status for rows in groups for row in rows)
    interval = None if kind.of_set else mean_interval(scores)
    low, high = (max(interval[0], kind.bounds[0]), min(interval[1], kind.bounds[1])) if interval else (None, None)
    floors = [floor for rows in groups for row in rows if (floor := row.evidence.get("floor")) is not None]
    doubts = [set(row.flags) - DESCRIPTIVE_FLAGS for rows in groups for row in rows if row.score is not None]
    return {
        # A mean that lacks a whole group would not compare with the other methods'.
        "mean": fmean(map(fmean, scores)) if all(scores) else None,
        "low": low,
        "high": high,
        "prompts": sum(map(len, scores)),
        "mean_found": fmean(fmean(values) for values in found if values) if any(found) else None,
        "left_out": sum(row.score is None and row.status != Status.UNSCORED for rows in groups for row in rows),
        "counts": {status.value: counts[status] for status in Status},
        "floor": fmean(floors) if floors else None,
        "flagged": sum(map(bool, doubts)),
        "flags": dict(sorted(Counter(flag for flags in doubts for flag in flags).items())),
    }
