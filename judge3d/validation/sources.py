"""The files that a user names, as scores and as people's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from judge3d.answers.answers_file import holds_answers, read_answers
from judge3d.answers.observations import Observations, completed, joined_up, method_key, read_values
from judge3d.answers.screening import refuse_stray_ratings, without_raters_groups
from judge3d.answers.tables import RoleTable, read_role_table, table_of, without_prefix
from judge3d.answers.votes import read_votes
from judge3d.core.columns import column
from judge3d.core.errors import RunError, choose, unknown
from judge3d.core.text import name_key, text_key
from judge3d.results.stored import StoredRun, read_run
from judge3d.validation.scores import combined, run_scores


@dataclass(frozen=True)
class Reading:
    """How to read the files. `columns` pairs roles with the names of the columns that play them."""

    columns: list[tuple[str, str]]
    metrics: list[str]
    ratings: list[str]
    raters: list[str]
    lower_is_better: list[str]
    scale: tuple[float, float] | None
    sheet: str | None
    assets: Path | None
    keep_inattentive: bool


def read_sources(
    scores: Sequence[Path], human: Sequence[Path], reading: Reading
) -> tuple[Observations | None, Observations, list[dict[str, Any]]]:
    """The scores, the answers, and the raters' attention checks. Higher is better in both."""
    of_people, checks = zip(*(_open_people(path, reading) for path in human), strict=True)
    opened = [_open_scores(path, reading) for path in scores]
    sheets: list[RoleTable] = [*of_people, *(source for source in opened if isinstance(source, RoleTable))]
    titles = list(dict.fromkeys(title for sheet in sheets for title in sheet.grid.header))
    for role, name in reading.columns:
        if text_key(without_prefix(name)) not in map(text_key, titles):
            raise RunError(f"--column {role}: {unknown('column', name, titles)}")
    samples = [sample for run in opened if isinstance(run, StoredRun) for sample in run.samples]
    methods = {sample.method for sample in samples}.union(*(sheet.names("method") for sheet in sheets))
    prompts = {sample.prompt for sample in samples}.union(*(sheet.names("prompt") for sheet in sheets))
    for sheet in sheets:
        sheet.recognise("prompt", prompts, text_key, share=0.5)
        if not sheet.holds_votes:
            sheet.recognise("method", methods, method_key, share=0)

    people = _only(_answers(of_people, reading, methods), "ratings", reading.ratings)
    if "vote" not in people.frame:
        refuse_stray_ratings(people.frame, reading.scale)
    parts = [
        run_scores(source)
        if isinstance(source, StoredRun)
        else _with_folder(read_values(source, people=False, wanted=reading.metrics, methods=methods), source.path)
        for source in opened
    ]
    scored = _only(combined(parts), "metrics", reading.metrics) if parts else None
    lower_is_better = [*reading.lower_is_better, *(_distances(scored) if scored else ())]
    _negate(lower_is_better, [side for side in (scored, people) if side and "vote" not in side.frame])
    return scored, without_raters_groups(people), [rater for raters in checks for rater in raters]


def _open_people(path: Path, reading: Reading) -> tuple[RoleTable, list[dict[str, Any]]]:
    if holds_answers(path):
        grid, attention = read_answers(path, reading.keep_inattentive)
        return table_of(path, grid, people=True), attention
    return read_role_table(path, reading.columns, people=True, sheet=reading.sheet), []


def _answers(sheets: Sequence[RoleTable], reading: Reading, methods: set[str]) -> Observations:
    """Of several files, one that names no raters is one rater's."""
    if len({sheet.holds_votes for sheet in sheets}) > 1:
        raise RunError("--human: some of these files hold votes, and others ratings. Validate each kind on its own.")
    parts = []
    for sheet in sheets:
        if sheet.holds_votes:
            part = read_votes(sheet)
        else:
            part = read_values(sheet, people=True, wanted=reading.ratings, raters=reading.raters, methods=methods)
        if len(sheets) > 1 and not part.has("rater"):
            part.frame["rater"] = str(sheet.path)
        parts.append(_with_folder(part, sheet.path))
    return joined_up(parts, completed(pd.concat(part.frame for part in parts)))


def negated(side: Observations) -> list[str]:
    return list(side.frame["criterion"][side.frame["sign"] < 0].unique()) if "sign" in side.frame else []


def _distances(scores: Observations) -> list[str]:
    """judge3d's own names say that lower is better, whether they come from a run folder or from a table."""
    names = scores.frame[["criterion", "metric"]].drop_duplicates("criterion")
    return [row.criterion for row in names.itertuples() if not column(row.metric).higher_is_better]


def _negate(names: Sequence[str], sides: Sequence[Observations]) -> None:
    """A name that is both a metric's and a criterion's is taken for the metric's."""
    known = [name for side in sides for name in side.frame["criterion"].unique()]
    waiting = choose("lower-is-better", names, known) if names else set()
    for side in sides:
        lower = side.frame["criterion"].isin(waiting)
        side.frame["sign"] = np.where(lower, -1, 1)
        side.frame["value"] *= side.frame["sign"]
        found = set(map(name_key, side.frame["criterion"][lower].unique()))
        waiting = {name for name in waiting if name_key(name) not in found}


def _open_scores(path: Path, reading: Reading) -> StoredRun | RoleTable:
    if path.is_dir():
        return read_run(path, reading.assets)
    if path.name in ("summary.json", "samples.jsonl") and (path.parent / "samples.jsonl").is_file():
        return read_run(path.parent, reading.assets)
    return read_role_table(path, reading.columns, people=False, sheet=reading.sheet)


def _with_folder(observations: Observations, path: Path) -> Observations:
    """Where the pictures that a table names are to be found."""
    return replace(observations, frame=observations.frame.assign(folder=path.parent))


def _only(observations: Observations, option: str, wanted: Sequence[str]) -> Observations:
    """A metric's plain name chooses it from every source."""
    frame = observations.frame
    names = frame[[column for column in ("criterion", "metric") if column in frame]]
    kept = choose(option, wanted, [name for column in names for name in names[column].unique()])
    return replace(observations, frame=frame[names.isin(kept).any(axis=1)].reset_index(drop=True))
