"""The files that a user names, as scores and as people's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from judge3d.core.errors import RunError, choose, unknown
from judge3d.core.text import text_key
from judge3d.rating.answers import holds_answers, read_answers
from judge3d.runs.stored import StoredRun, read_run
from judge3d.study.observations import Observations, read_values, refuse_stray_ratings
from judge3d.study.scores import combined, run_scores
from judge3d.study.sheets import Sheet, read_sheet, sheet_of
from judge3d.study.votes import read_votes


@dataclass(frozen=True)
class Reading:
    """How to read the files. `columns` pairs roles with the names of the columns that play them."""

    columns: list[tuple[str, str]]
    metrics: list[str]
    ratings: list[str]
    raters: list[str]
    lower_is_better: list[str]
    sheet: str | None
    assets: Path | None
    keep_inattentive: bool


def read_sources(
    scores: Sequence[Path], human: Path, reading: Reading
) -> tuple[Observations | None, Observations, list[dict[str, Any]]]:
    """The scores, the answers, and the raters' attention checks. Higher is better in both."""
    attention: list[dict[str, Any]] = []
    if holds_answers(human):
        grid, attention = read_answers(human, reading.keep_inattentive)
        of_people = sheet_of(human, grid, people=True)
    else:
        of_people = read_sheet(human, reading.columns, people=True, sheet=reading.sheet)
    opened = [_open_scores(path, reading) for path in scores]
    sheets = [of_people, *(source for source in opened if isinstance(source, Sheet))]
    titles = list(dict.fromkeys(title for sheet in sheets for title in sheet.grid.header))
    for role, name in reading.columns:
        if text_key(name) not in map(text_key, titles):
            raise RunError(f"--column {role}: {unknown('column', name, titles)}")

    methods = {method for sheet in sheets for method in sheet.methods}
    methods |= {sample.method for run in opened if isinstance(run, StoredRun) for sample in run.samples}
    if of_people.holds_votes:
        people = read_votes(of_people)
    else:
        people = read_values(of_people, people=True, wanted=reading.ratings, raters=reading.raters, methods=methods)
    people = _only(_with_folder(people, human), "ratings", reading.ratings)
    refuse_stray_ratings(people.frame)
    parts = [
        run_scores(source)
        if isinstance(source, StoredRun)
        else _with_folder(read_values(source, people=False, wanted=reading.metrics, methods=methods), source.path)
        for source in opened
    ]
    scored = _only(combined(parts), "metrics", reading.metrics) if parts else None

    # People's votes name a winner, so they have no direction to turn.
    turnable = [side for side in (scored, people) if side and "vote" not in side.frame]
    names = [name for side in turnable for name in side.frame["criterion"].unique()]
    for side in turnable if reading.lower_is_better else ():
        lower = side.frame["criterion"].isin(choose("lower-is-better", reading.lower_is_better, names))
        side.frame["value"] *= np.where(lower, -1, 1)
    return scored, people, attention


def _open_scores(path: Path, reading: Reading) -> StoredRun | Sheet:
    if path.is_dir():
        return read_run(path, reading.assets)
    if path.name in ("summary.json", "samples.jsonl") and (path.parent / "samples.jsonl").is_file():
        return read_run(path.parent, reading.assets)
    return read_sheet(path, reading.columns, people=False, sheet=reading.sheet)


def _with_folder(observations: Observations, path: Path) -> Observations:
    """Where the pictures that a table names are to be found."""
    return replace(observations, frame=observations.frame.assign(folder=path.parent))


def _only(observations: Observations, option: str, wanted: Sequence[str]) -> Observations:
    """A metric's plain name chooses it from every source."""
    frame = observations.frame
    names = frame[[column for column in ("criterion", "metric") if column in frame]]
    kept = choose(option, wanted, [name for column in names for name in names[column].unique()])
    return replace(observations, frame=frame[names.isin(kept).any(axis=1)].reset_index(drop=True))
