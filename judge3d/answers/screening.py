"""Traps in people's tables that would give a plausible wrong figure."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from judge3d.answers.observations import Observations
from judge3d.core.errors import RunError

_ENOUGH_FOR_A_GAP = 30


def parse_scale(text: str | None) -> tuple[float, float] | None:
    ends = re.fullmatch(r"(-?\d+(?:\.\d+)?) ?(?:-|,|\.\.|to) ?(-?\d+(?:\.\d+)?)", (text or "").strip())
    if text is not None and not (ends and float(ends[1]) < float(ends[2])):
        raise RunError("--scale takes the lowest and the highest rating, as in 1-5.")
    return (float(ends[1]), float(ends[2])) if ends else None


def refuse_stray_ratings(ratings: pd.DataFrame, scale: tuple[float, float] | None) -> None:
    """A 99 or a -1 among ratings from 1 to 5 is a slip, or a code for "no answer"."""
    for criterion, rows in ratings.groupby("criterion", sort=False):
        values = rows["value"]
        for _, stray in rows[~values.between(*scale) if scale else values.isin(_strays(values))].iterrows():
            raise RunError(
                f"{stray['place']}: {stray['value']:g} is outside the scale of the other {criterion!r} ratings. If it "
                "stands for no answer, leave the cell empty. If it is a rating, state the range, as in --scale 0-100."
            )


def _strays(values: pd.Series) -> list[float]:
    levels = np.unique(values)
    short, far = levels[np.abs(levels) <= 10], levels[np.abs(levels) > 10]
    if len(far):
        mostly_short = len(short) >= 3 and len(far) <= 3 and values.isin(short).sum() >= max(10, len(values) / 2)
        return list(far) if mostly_short and np.abs(far).min() >= 2 * np.ptp(short) + 3 else []
    rest = np.setdiff1d(levels, (-9, -1, 9))
    if len(values) < _ENOUGH_FOR_A_GAP or len(rest) < 3 or (np.diff(rest) != 1).any():
        return []
    return [code for code in (-9, -1, 9) if not rest[0] - 1 <= code <= rest[-1] + 1]


def without_raters_groups(people: Observations) -> Observations:
    """A `group` such as expert or novice describes the raters, and not the prompts."""
    frame = people.frame
    if not (people.has("group") and people.has("rater")) or frame.groupby("rater")["group"].nunique().max() > 1:
        return people
    naming = ["prompt"] if people.has("prompt") else ["id", "prompt_id"]
    if frame.groupby(naming)["group"].nunique().max() == 1:
        return people
    return replace(people, frame=frame.assign(group=""), unused=[*people.unused, "group (it describes the raters)"])
