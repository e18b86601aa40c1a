"""Several runs as one. Scores are pooled only where their signatures, and their methods' prompts, are the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import RunError
from judge3d.core.records import Prompt, Row, Sample, Status
from judge3d.inputs.guidance import guidance_correlations
from judge3d.results.summary import summarise

Record = dict[str, Any]
_NOT_RUN: Record = {"score": None, "status": "unscored", "reason": "none of these runs measured it", "flags": []}


@dataclass(frozen=True)
class Written:
    root: Path
    summary: dict[str, Any]
    records: list[Record]


def join_runs(runs: Sequence[Written]) -> tuple[dict[str, Any], list[Record]]:
    """The summary and the samples that one run of them all would have had."""
    signatures = _signatures(runs)
    samples: dict[tuple[str, ...], Record] = {}
    renamed = _methods_that_differ(runs)
    for run, label in zip(runs, _labels([run.root for run in runs]), strict=True):
        for record in run.records:
            method = f"{record['method']} ({label})" if record["method"] in renamed else record["method"]
            known = samples.setdefault((method, *_place(record)), record | {"method": method, "metrics": {}})
            # The sheet that goes with quality has its best and worst views.
            if "pictures" in record and ("pictures" not in known or "quality" in record["metrics"]):
                known["pictures"] = record["pictures"]
            for name, result in record["metrics"].items():
                if known["metrics"].get(name, _NOT_RUN)["status"] == Status.UNSCORED:
                    known["metrics"][name] = result
    records = list(samples.values())
    for record in records:
        record["metrics"] = {name: record["metrics"].get(name, _NOT_RUN) for name in signatures}
    prompts = _shared_prompts(records)
    names = "+".join(dict.fromkeys(run.summary["suite"].rpartition("/")[0] for run in runs))
    suite = f"{names}/{len(prompts)}@{digest_json(sorted(prompts))[:SHORT]}"
    rows = rows_of_records(records)
    guidance = {"guidance": guidance_correlations(rows)} if "guidance" in signatures else {}
    orientations = [found for run in runs for found in run.summary.get("orientations", [])]
    summary = {"suite": suite, "signatures": signatures, **summarise(rows, signatures, suite), **guidance}
    versions = ", ".join(dict.fromkeys(run.summary["judge3d"] for run in runs))
    return summary | {"judge3d": versions, "orientations": orientations}, records


def _signatures(runs: Sequence[Written]) -> dict[str, str]:
    first: dict[str, Written] = {}
    for run in runs:
        for name, signature in run.summary["signatures"].items():
            other = first.setdefault(name, run)
            if (theirs := other.summary["signatures"][name]) != signature:
                sides = ((own.split("|"), rest.split("|")) for own, rest in ((theirs, signature), (signature, theirs)))
                one, another = ("|".join(f for f in own if f not in rest) or "no such field" for own, rest in sides)
                raise RunError(
                    f"{name} was measured in another way in {other.root} ({one}) than in {run.root} ({another}), so "
                    "their scores do not compare. Run both with the same settings."
                )
    return {name: run.summary["signatures"][name] for name, run in first.items()}


def _place(record: Record) -> tuple[str, ...]:
    return record["group"], record["prompt"], record["id"] or "", record["sample"]


def _methods_that_differ(runs: Sequence[Written]) -> set[str]:
    """Those with other assets for a prompt in one run than in another, such as two versions of `ours`."""
    seen: dict[tuple[str, ...], set[frozenset[object]]] = defaultdict(set)
    # A digest also changes with the axis that the scorer chose, and not every run checks that.
    known_by = "contents" if all("contents" in run.records[0] for run in runs) else "digest"
    for run in runs:
        assets = defaultdict(set)
        for record in run.records:
            assets[record["method"], *_place(record)[:-1]].add((record["sample"], record[known_by]))
        for key, own in assets.items():
            seen[key].add(frozenset(own))
    return {method for (method, *_), versions in seen.items() if len(versions) > 1}


def _labels(roots: Sequence[Path]) -> list[str]:
    names = [root.resolve().name for root in roots]
    return names if len(set(names)) == len(names) else list(map(str, roots))


def _shared_prompts(records: Sequence[Record]) -> list[tuple[str, str]]:
    by_method = defaultdict(set)
    for record in records:
        by_method[record["method"]].add(_place(record)[:-1])
    every = set().union(*by_method.values())
    for method, own in by_method.items():
        if lacking := every - own:
            raise RunError(
                f"{method} was not run on {len(lacking):,} of these runs' prompts, such as {min(lacking)[1]!r}, so its "
                "means would not compare. Run every method on the same suite, groups and --limit."
            )
    return [(group, text) for group, text, _ in every]


def rows_of_records(records: Sequence[Record]) -> list[Row]:
    """Return the rows from which these records of samples.jsonl were made, as far as a summary needs them."""
    rows = []
    for record in records:
        sample = Sample(record["method"], Prompt(record["prompt"], record["group"], record["id"]), record["sample"])
        rows += [
            Row(
                sample,
                name,
                result["score"],
                Status(result["status"]),
                result["reason"],
                tuple(result["flags"]),
                result,
            )
            for name, result in record["metrics"].items()
        ]
    return rows
