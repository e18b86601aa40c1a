"""The samples as the page's script reads them: only what it shows, and with no more digits than it shows."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import Any

from judge3d.core.cameras import DISTANCE, view_graph
from judge3d.core.columns import Column
from judge3d.core.records import GENERATOR_FAILURES, Prompt, Status, meaning_of, sample_status
from judge3d.metrics.selection import class_behind
from judge3d.report.asset_links import asset_links
from judge3d.report.contents import Contents
from judge3d.report.leaderboard import DASH, Board, deciding_column
from judge3d.results.attachments import FOLDER
from judge3d.results.averaging import with_average_rows
from judge3d.results.records import SampleRecord
from judge3d.results.summary import Summary

Json = dict[str, Any]
_SCRIPTS = ("elements.js", "selection.js", "controls.js", "gallery.js", "sphere.js", "asset.js", "address.js")


def gallery_script() -> str:
    """Return the one script that builds the gallery and the assets' pages."""
    return "\n".join(files(__package__).joinpath("static", name).read_text("utf-8") for name in _SCRIPTS)


def gallery_data(contents: Contents, summary: Summary, boards: Sequence[Board], colours: Mapping[str, str]) -> Json:
    """Return the gallery, which has a row for each prompt and a column for each method.

    Where the methods hold different assets, a row has one method's asset, whatever the others have of that name.
    """

    def row_key(record: SampleRecord) -> tuple[str, Prompt]:
        return ("" if summary.paired else record.sample.method), record.sample.prompt

    columns = [column for board in boards for column in board.columns]
    sections = {column.name: metric.section for metric in summary.metrics for column in metric.columns}
    in_rank_order = [line.method for board in boards for line in board.lines]
    methods = list(dict.fromkeys([*in_rank_order, *(entry["method"] for entry in summary.counts)]))
    row_of = {key: index for index, key in enumerate(dict.fromkeys(map(row_key, contents.samples)))}
    input_pictures = {record.sample.prompt: record.input_picture for record in contents.samples}
    samples: list[Json] = []
    links = asset_links([record.sample for record in contents.samples])
    averaged_records = with_average_rows(contents.samples, summary.metrics)
    for record, averaged, link in zip(contents.samples, averaged_records, links, strict=True):
        position = {"row": row_of[row_key(record)], "column": methods.index(record.sample.method), "link": link}
        samples.append(position | _scores(averaged, columns) | _faults(record) | _details(record, contents, summary))
    levels = [sample["sphere"]["level"] for sample in samples if "sphere" in sample]
    return {
        "metrics": [
            {
                "name": column.name,
                "title": column.title,
                "meaning": column.meaning,
                "higher": column.higher_is_better,
                "scale": _scale_of(column),
                "section": sections.get(column.name, ""),
            }
            for column in columns
        ],
        "deciding": columns.index(deciding_column(summary)) if columns else None,
        "methods": [{"name": method, "colour": colours[method]} for method in methods],
        "prompts": [
            {"text": prompt.name, "group": method or prompt.group, **_input(prompt, input_pictures[prompt], contents)}
            for method, prompt in row_of
        ],
        "unit": summary.unit,
        "paired": summary.paired,
        "flags": {flag: meaning_of(flag) for record in contents.samples for flag in record.flags},
        "views": _map_of_views(levels[0]) if levels else [],
        "samples": samples,
    }


def _scale_of(column: Column) -> str:
    """Return how to read a column's values, such as "0 to 100, higher is better"."""
    lowest, highest = column.bounds
    direction = f"{column.better} is better"
    if lowest is None or highest is None:
        return direction
    return f"{lowest:g} to {highest:g}, {direction}"


def _input(prompt: Prompt, attachment: str | None, contents: Contents) -> Json:
    """Return a prompt's picture, and its text unless that is its name. The address is None if the file is gone."""
    if not prompt.picture:
        return {}
    address = _address_of(contents, attachment) if attachment else None
    return {"input": {"src": address, "text": "" if prompt.text == prompt.name else prompt.text}}


def _address_of(contents: Contents, name: str) -> str | None:
    if contents.embedded is not None:
        return contents.embedded.get(name)
    return f"{FOLDER}/{name}" if contents.attachments.get(name) else None


def _scores(record: SampleRecord, columns: Sequence[Column]) -> Json:
    numbers = []
    texts = []
    why_dash = {}
    for index, column in enumerate(columns):
        row = record.rows[column.name]
        numbers.append(None if row.score is None else float(f"{row.score:.6g}"))
        if row.status == Status.INAPPLICABLE:
            texts.append(DASH)
            why_dash[index] = row.reason
        else:
            texts.append("n/a" if row.score is None else column.format(row.score))
    failed = [index for index, column in enumerate(columns) if record.rows[column.name].status in GENERATOR_FAILURES]
    return {"name": record.sample.name, "scores": numbers, "texts": texts, "inapplicable": why_dash, "failed": failed}


def _faults(record: SampleRecord) -> Json:
    rows = record.rows_and_memberships
    faults = dict.fromkeys(
        (row.status, row.reason) for row in rows if row.status not in (Status.OK, Status.INAPPLICABLE)
    )
    return {
        "status": sample_status(row.status for row in rows),
        "faults": [{"status": status, "reason": reason} for status, reason in faults],
        "flags": record.flags,
    }


def _details(record: SampleRecord, contents: Contents, summary: Summary) -> Json:
    """Return the pictures, and what each metric shows of its evidence on the asset's page."""
    address_of = partial(_address_of, contents)
    details: Json = {}
    if record.pictures:
        addresses = {
            "thumbnail": address_of(record.pictures["thumbnail"]),
            "sheet": address_of(record.pictures["sheet"]),
        }
        if all(addresses.values()):
            details["pictures"] = {**record.pictures, **addresses}
    for metric in summary.metrics:
        details |= class_behind(metric.signature).page_details(metric.signature, record.evidence_of(metric), address_of)
    return details


def _map_of_views(level: int) -> list[dict[str, float]]:
    """Return each view's place on Hammer's equal-area map, within [-2, 2] by [-1, 1], with the front in the middle."""
    views = []
    for _, (x, y, z) in view_graph(level).nodes(data="position"):
        azimuth = math.atan2(x, -y) if x or y else 0.0
        elevation = math.asin(z / DISTANCE)
        shrink = math.sqrt(1 + math.cos(elevation) * math.cos(azimuth / 2))
        views.append(
            {
                "x": round(2 * math.cos(elevation) * math.sin(azimuth / 2) / shrink, 3),
                "y": round(-math.sin(elevation) / shrink, 3),
                "around": round(math.degrees(azimuth)),
                "up": round(math.degrees(elevation)),
            }
        )
    return views
