"""The samples, as the page's script wants them: only what it shows, and no more digits than it shows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from judge3d.core.cameras import DISTANCE, view_graph
from judge3d.core.columns import column
from judge3d.core.digests import read_signature
from judge3d.core.records import FLAGS, Status, sample_status
from judge3d.metrics.frame_scores import with_nulls
from judge3d.report.contents import Contents
from judge3d.report.leaderboard import Board, deciding_metric
from judge3d.results.attachments import FOLDER
from judge3d.results.summary import AVERAGE, AVERAGED

Record = Mapping[str, Any]


def gallery_data(contents: Contents, boards: Sequence[Board], colours: Mapping[str, str]) -> dict[str, Any]:
    metrics = [name for board in boards for name in board.metrics]
    methods = list(dict.fromkeys(line.method for line in boards[0].lines))
    prompts = list(dict.fromkeys((sample["prompt"], sample["group"], sample["id"]) for sample in contents.samples))
    rows, columns = ({key: place for place, key in enumerate(keys)} for keys in (prompts, methods))
    quality = read_signature(contents.summary["signatures"].get("quality", ""))
    samples: list[dict[str, Any]] = [
        {"row": rows[own["prompt"], own["group"], own["id"]], "column": columns[own["method"]]}
        | _results(own, metrics)
        | _pictures(own, contents)
        | _sphere(own["metrics"].get("quality", {}), quality.get("scale", ""))
        | _judgements(own["metrics"])
        for own in contents.samples
    ]
    level = next(
        (
            own["metrics"]["quality"]["level"]
            for own, new in zip(contents.samples, samples, strict=True)
            if "sphere" in new
        ),
        None,
    )
    return {
        "metrics": [
            {"name": name, "higher": column(name).higher_is_better, "of": column(name).metric} for name in metrics
        ],
        "deciding": metrics.index(deciding_metric(metrics)),
        "methods": [{"name": method, "colour": colours[method]} for method in methods],
        "prompts": [{"text": text, "group": group} for text, group, _ in prompts],
        "flags": {flag: FLAGS.get(flag, flag) for sample in samples for flag in sample["flags"]},
        "views": [] if level is None else _map_of(level),
        "samples": samples,
    }


def _results(sample: Record, metrics: Sequence[str]) -> dict[str, Any]:
    results = sample["metrics"]
    scores = {name: result["score"] for name, result in results.items()}
    if AVERAGE in metrics:
        both = [scores[name] for name in AVERAGED]
        scores[AVERAGE] = None if None in both else sum(both) / len(both)
    faults = dict.fromkeys((own["status"], own["reason"]) for own in results.values() if own["status"] != Status.OK)
    return {
        "name": sample["sample"],
        "scores": [None if scores[name] is None else float(f"{scores[name]:.6g}") for name in metrics],
        "spelled": ["n/a" if scores[name] is None else column(name).spelled(scores[name]) for name in metrics],
        "status": sample_status(result["status"] for result in results.values()),
        "faults": [{"status": status, "reason": reason} for status, reason in faults],
        "flags": list(dict.fromkeys(flag for result in results.values() for flag in result["flags"])),
    }


def _pictures(sample: Record, contents: Contents) -> dict[str, Any]:
    def address(name: str) -> str | None:
        if contents.embedded is not None:
            return contents.embedded.get(name)
        return f"{FOLDER}/{name}" if contents.attachments.get(name) else None

    pictures, distances = sample.get("pictures"), sample["metrics"].get("chamfer_l1", {})
    shown: dict[str, Any] = {}
    if pictures and all(files := [address(pictures[name]) for name in ("thumbnail", "sheet")]):
        shown["pictures"] = {**pictures, "thumbnail": files[0], "sheet": files[1]}
    if "files" in distances:
        shown["errors"] = {
            "red": distances["red_at"],
            **{side: address(own) for side, own in distances["files"].items()},
        }
    return shown


def _sphere(quality: Record, scale: str) -> dict[str, Any]:
    if "frame_scores" not in quality:
        return {}
    slope, offset = map(float, scale.split("x"))
    table = np.array(quality["frame_scores"], float)

    fields = {"raw": np.fmax.reduce(table, axis=1), "smoothed": np.array(quality["smoothed"])}
    sphere = {name: with_nulls((slope * raw + offset).round(1)) for name, raw in fields.items()}
    counts = {"frames": int((~np.isnan(table)).sum()), "of": table.size, "best": quality["best_view"]}
    return {"sphere": sphere | counts | {"uncertainty": quality.get("search", {}).get("uncertainty")}}


def _judgements(results: Record) -> dict[str, Any]:
    alignment, shown = results.get("alignment", {}), dict[str, Any]()
    if "view_captions" in alignment:
        reply = alignment.get("grading", {})
        chances = (reply.get("probabilities") or {}).items()
        shown["alignment"] = {
            "captions": alignment["view_captions"],
            "fused": alignment.get("caption"),
            "grade": alignment.get("grade"),
            "reply": reply.get("text") or ", ".join(f"{option}: {chance:.0%}" for option, chance in chances),
            "words": [[word, round(grade, 1)] for word, grade in alignment.get("word_grades", {}).items()],
        }
    if questions := results.get("vqa", {}).get("questions"):
        shown["questions"] = [[own["text"], round(own["probability"], 3)] for own in questions]
    if reasons := results.get("criteria", {}).get("reasons"):
        shown["reasons"] = list(reasons.items())
    return shown


def _map_of(level: int) -> list[dict[str, float]]:
    """Each view on Hammer's equal-area map, within [-2, 2] by [-1, 1], with the front in the middle."""
    views = []
    for _, (x, y, z) in view_graph(level).nodes(data="position"):
        around, up = math.atan2(x, -y) if x or y else 0.0, math.asin(z / DISTANCE)
        shrink = math.sqrt(1 + math.cos(up) * math.cos(around / 2))
        place = {"x": 2 * math.cos(up) * math.sin(around / 2) / shrink, "y": -math.sin(up) / shrink}
        angles = {"around": round(math.degrees(around)), "up": round(math.degrees(up))}
        views.append({key: round(value, 3) for key, value in place.items()} | angles)
    return views
