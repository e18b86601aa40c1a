"""The files of a run folder."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from judge3d.core.records import Row
from judge3d.core.text import one_line, spreadsheet_cell

FORMAT = 1
FILES = ("scores.csv", "samples.jsonl", "summary.json")


def scores_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "group", "prompt", "sample", "metric", "score", "status", "reason", "flags"])
    for row in rows:
        sample = row.sample
        keys = map(spreadsheet_cell, (sample.method, sample.prompt.group, sample.prompt.text, sample.name))
        score = "" if row.score is None else _spelled(row.score)
        reason, flags = spreadsheet_cell(one_line(row.reason)), " ".join(dict.fromkeys(row.flags))
        writer.writerow([*keys, row.metric, score, row.status, reason, flags])
    return text.getvalue()


def _spelled(score: float) -> str:
    """A squared distance would lose its digits to six decimals."""
    return f"{score:.6f}" if abs(score) >= 1 or not score else f"{score:.7g}"


def sample_records(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """One record a sample, with each metric's result and evidence."""
    records: dict[object, dict[str, Any]] = {}
    for row in rows:
        sample = row.sample
        record = records.setdefault(
            sample,
            {
                "format": FORMAT,
                "method": sample.method,
                "group": sample.prompt.group,
                "prompt": sample.prompt.text,
                "id": sample.prompt.id,
                "sample": sample.name,
                "path": str(sample.path.absolute()) if sample.path else None,
                "up": sample.up,
                **({"reference": str(sample.reference.absolute())} if sample.reference else {}),
                "digest": row.asset_digest,
                "representation": None,
                **row.asset_facts,
                "metrics": {},
            },
        )
        result = {"score": row.score, "status": row.status.value, "reason": row.reason, "flags": list(row.flags)}
        record["metrics"][row.metric] = result | row.evidence
    return list(records.values())


def samples_jsonl(records: Sequence[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records)


def summary_json(summary: dict[str, Any]) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"
