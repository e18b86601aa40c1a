"""`judge3d validate`: from the user's files to validation.json and validation.html."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judge3d import __version__
from judge3d.answers.screening import parse_scale
from judge3d.answers.tables import parse_named_columns
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.digests import digest_json
from judge3d.core.errors import RunError
from judge3d.core.notices import warn_of
from judge3d.core.settings import Names, as_list, split_list
from judge3d.core.text import file_name
from judge3d.io.outputs import OutputFolder
from judge3d.report.rebuilding import make_report
from judge3d.results.stored import scores_digest
from judge3d.stats.resampling import MIN_PROMPTS, RESAMPLES
from judge3d.validation.analysis import MAX_GROUPS, Analysis
from judge3d.validation.joining import Joined, join
from judge3d.validation.page import validation_html
from judge3d.validation.pictures import pictures_of
from judge3d.validation.sources import Reading, negated, read_sources

FORMAT = 1
log = logging.getLogger(__name__)


def validate(
    scores: Names,
    human: Names,
    out: str | Path | None = None,
    *,
    metrics: Names = None,
    ratings: Names = None,
    column: Sequence[str] | Mapping[str, str] | None = None,
    raters: Names = None,
    lower_is_better: Names = None,
    scale: str | None = None,
    sheet: str | None = None,
    assets: str | Path | None = None,
    keep_inattentive: bool = False,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Measure run folders or tables of scores against people's ratings or votes, and write the report."""
    paths, answers = (list(dict.fromkeys(Path(path).expanduser() for path in as_list(own))) for own in (scores, human))
    if not answers:
        raise RunError("--human must name a file of ratings or votes.")
    reading = Reading(
        columns=parse_named_columns([column] if isinstance(column, str) else column or ()),
        metrics=split_list(metrics),
        ratings=split_list(ratings),
        raters=split_list(raters),
        lower_is_better=split_list(lower_is_better),
        scale=parse_scale(scale),
        sheet=sheet,
        assets=Path(assets).expanduser() if assets else None,
        keep_inattentive=keep_inattentive,
    )
    scored, people, attention = read_sources(paths, answers, reading)
    output = OutputFolder(Path(out).expanduser() if out else _default_out(paths, answers), "validate")
    output.check(["validation.json", "validation.html"])
    joined = join(scored, people, by_id=any(role == "id" for role, _ in reading.columns))
    warn_of(f"Rows of {people.source} that are not used", joined.matching["unmatched"])
    warn_of("Rows of the scores that are not used", joined.matching["unused_score_rows"])
    warn_of("Scored, but not rated", joined.matching["unrated"], shown=3)
    warn_of("Columns that are not used; --metrics or --ratings takes one", joined.matching["unused_columns"])

    analysis = Analysis(joined)
    signatures = joined.scores.drop_duplicates("criterion").set_index("criterion")["signature"]
    result: dict[str, Any] = {
        "format": FORMAT,
        "judge3d": __version__,
        "scores": list(map(str, paths)),
        "scores_digests": [scores_digest(path) for path in paths],
        "human": list(map(str, answers)),
        "kind": "votes" if "vote" in joined.answers else "ratings",
        "signatures": {metric: signature or None for metric, signature in signatures.items()},
        "lower_is_better": [name for side in (scored, people) if side for name in negated(side)],
        "resamples": RESAMPLES,
        "matching": joined.matching,
        "attention": attention,
        **analysis.figures(),
    }
    _refuse_nothing(result)
    result["notes"] = _notes(result, joined)
    for note in result["notes"]:
        log.warning("%s", note)
    shown = [asset["item"] for case in result["disagreements"] for asset in case["assets"]]
    page = validation_html(result, analysis, joined.items, pictures_of(shown, joined, progress))
    texts = {"validation.json": json.dumps(result, indent=2, allow_nan=False) + "\n", "validation.html": page}
    output.write({name: text.encode(errors="replace") for name, text in texts.items()}, last="validation.json")
    if paths and output.root.parent == paths[0] and (paths[0] / "report.html").is_file():
        try:
            make_report(paths[0])
        except RunError as error:
            log.warning("The run's own report does not show this validation: %s", error)
    return result | {"out": str(output.root)}


def _default_out(scores: Sequence[Path], human: Sequence[Path]) -> Path:
    name = f"validation-{file_name('+'.join(path.stem for path in human))}"
    if len(scores) == 1 and scores[0].is_dir():
        return scores[0] / name
    return Path("runs") / f"{name}-{digest_json([str(path.resolve()) for path in (*scores, *human)])[:8]}"


def _main_entries(result: dict[str, Any]) -> list[dict[str, Any]]:
    if result["kind"] == "votes":
        return list(result["pairwise"])
    return [entry for entry in result["correlations"] if entry["level"] == "item"]


def _gap_in(entry: dict[str, Any]) -> str:
    return f"{entry['metric']!r} cannot be measured against {entry['rating']!r}: {entry['reason']}."


def _refuse_nothing(result: dict[str, Any]) -> None:
    entries = _main_entries(result)
    if entries and all(entry["reason"] for entry in entries):
        raise RunError(_gap_in(entries[0]))


def _notes(result: dict[str, Any], joined: Joined) -> list[str]:
    """What a reader must know before trusting the figures."""
    entries, prompts = _main_entries(result), result["matching"]["prompts"]
    notes = [_gap_in(entry) for entry in entries if entry["reason"]]
    notes += [
        f"The rater {rater['rater']!r} failed {rater['failed']} of {rater['checks']} attention checks, and is left "
        "out. --keep-inattentive keeps them."
        for rater in result["attention"]
        if rater["left_out"]
    ]
    notes += [
        f"{metric!r} has no score for {len(joined.items) - count:,} of the {len(joined.items):,} assets."
        for metric, count in joined.scores["criterion"].value_counts(sort=False).items()
        if count < len(joined.items)
    ]
    notes += [
        f"{entry['metric']!r} falls as {entry['rating']!r} rises. If lower is better for one, use --lower-is-better."
        for entry in entries
        for name, chance in (("spearman", 0), ("agreement", 0.5))
        if (bounds := entry["intervals"].get(name)) and bounds[1] < chance
    ]
    if prompts < MIN_PROMPTS:
        notes.append(f"There are {prompts} prompts, and an interval for a metric's agreement takes {MIN_PROMPTS}.")
    elif prompts < 20:
        notes.append(f"With {prompts} prompts, intervals are rough.")
    if not (joined.items[["prompt", "prompt_id"]] != "").any(axis=None):
        notes.append(
            "No column names the prompts, so intervals resample ids. Assets of one prompt make them too narrow."
        )
    if joined.items["group"].nunique() > MAX_GROUPS:
        notes.append(f"There are more than {MAX_GROUPS} groups, so no figures are given by group.")
    return notes
