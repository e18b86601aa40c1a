"""The text of a run folder's own files: scores.csv, samples.jsonl and summary.json."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from judge3d.core.records import Orientation, Row, Sample, Status, unit_of
from judge3d.core.text import one_line, spreadsheet_cell
from judge3d.results.records import SampleRecord, have_prompts, rows_of
from judge3d.results.summary import SummaryJson

FORMAT = 1
EXTENDED_FORMAT = 2
"""This adds runs without prompts, and the status `inapplicable`. A run that needs neither stays in format 1."""
PICTURES_FORMAT = 3
"""This adds pictures as prompts, figures for sets, and the sources of edits."""
FILES = ("scores.csv", "samples.jsonl", "summary.json")


class RunSummary(SummaryJson):
    """What summary.json holds. docs/outputs.md describes each key."""

    format: int
    judge3d: str
    assets: str
    settings: dict[str, object]
    orientations: list[Orientation]
    representations: dict[str, dict[str, int]]
    flags: dict[str, int]
    unscored: int
    inapplicable: dict[str, str]
    usage: dict[str, int] | None
    unmatched: list[str]
    passed_over: list[str]


def format_for(records: Sequence[SampleRecord]) -> int:
    """Return the oldest format that can hold these samples."""
    if any(record.sample.prompt.picture or record.memberships or _is_edit(record.sample) for record in records):
        return PICTURES_FORMAT
    if have_prompts(records) and all(row.status != Status.INAPPLICABLE for row in rows_of(records)):
        return FORMAT
    return EXTENDED_FORMAT


def _is_edit(sample: Sample) -> bool:
    return sample.prompt.is_edit or sample.source is not None


def scores_csv(rows: Sequence[Row]) -> str:
    unit = unit_of(any(row.sample.prompt.kind != "none" for row in rows))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "group", unit, "sample", "metric", "score", "status", "reason", "flags"])
    for row in rows:
        sample = row.sample
        names = map(spreadsheet_cell, (sample.method, sample.prompt.group, sample.prompt.name, sample.name))
        reason = spreadsheet_cell(one_line(row.reason))
        flags = " ".join(dict.fromkeys(row.flags))
        writer.writerow([*names, row.column, _score_cell(row.score), row.status, reason, flags])
    return text.getvalue()


def _score_cell(score: float | None) -> str:
    if score is None:
        return ""
    if 0 < abs(score) < 1:  # a squared distance would lose its digits to six decimals
        return f"{score:.7g}"
    return f"{score:.6f}"


def row_json(row: Row) -> dict[str, Any]:
    """Return a sample's result in one column, with its metric's evidence beside it."""
    return {
        "score": row.score,
        "status": row.status.value,
        "reason": row.reason,
        "flags": list(row.flags),
        **row.evidence,
    }


def samples_jsonl(records: Sequence[SampleRecord]) -> str:
    header = {"format": format_for(records)}
    return "".join(json.dumps(header | _sample_json(record), allow_nan=False) + "\n" for record in records)


def _sample_json(record: SampleRecord) -> dict[str, Any]:
    sample = record.sample
    written: dict[str, Any] = {
        "method": sample.method,
        "group": sample.prompt.group,
        "prompt": sample.prompt.text,
        "id": sample.prompt.id,
        "sample": sample.name,
        "path": str(sample.path.absolute()) if sample.path else None,
        "up": sample.up,
    }
    if picture := sample.prompt.picture:
        path = str(picture.path.absolute()) if picture.path else None
        written["image"] = {"path": path, "digest": picture.digest, "attachment": record.input_picture}
    if sample.reference:
        written["reference"] = str(sample.reference.absolute())
    if sample.size:
        written["size"] = sample.size.text
    if sample.checked_up:
        written["checked_up"] = sample.checked_up
    if _is_edit(sample):
        written["source"] = str(sample.source.path.absolute()) if sample.source and sample.source.path else None
    written |= {"digest": record.digest, "representation": None, **record.facts}
    if record.pictures:
        written["pictures"] = record.pictures
    written["contents"] = record.contents
    written["metrics"] = {name: row_json(row) for name, row in record.rows.items()}
    if record.memberships:
        written["sets"] = {
            name: {"status": row.status.value, "reason": row.reason, "flags": list(row.flags)}
            for name, row in record.memberships.items()
        }
    return written


def summary_json(summary: RunSummary) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"
