"""Scores from run folders and tables, as one set in which unlike scores never share a name."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from judge3d.answers.observations import KEYS, Observations, completed, joined_up
from judge3d.core.errors import RunError
from judge3d.core.records import Status
from judge3d.results.stored import StoredResult, StoredRun
from judge3d.results.summary import AVERAGE, AVERAGED, with_average


def run_scores(run: StoredRun) -> Observations:
    """`stored` keeps each score's run and sample, for its evidence and its picture."""
    signatures = with_average(run.signatures)
    rows = []
    for sample in run.samples:
        results = dict(sample.metrics)
        if AVERAGE in signatures:
            results[AVERAGE] = _average([results[metric] for metric in AVERAGED])
        asset = {
            **sample.model_dump(include={"method", "prompt", "group", "sample"}),
            **dict.fromkeys(("id", "prompt_id"), sample.id or ""),
            "digest": sample.digest or "",
            "place": f"{run.root}: {sample.label}",
            "stored": (run, sample),
        }
        rows += [
            asset
            | {"criterion": metric, "signature": signatures[metric], "status": result.status.value}
            | {"value": np.nan if result.score is None else result.score}
            for metric, result in results.items()
        ]
    return Observations(str(run.root), completed(pd.DataFrame(rows)))


def _average(parts: list[StoredResult]) -> StoredResult:
    scores = [part.score for part in parts if part.score is not None]
    if len(scores) < len(parts):
        return StoredResult(score=None, status=Status.UNSCORED)
    return StoredResult(score=fmean(scores), status=parts[0].status)


def combined(sources: Sequence[Observations]) -> Observations:
    """Sources share a metric only where its signature is known and equal. Otherwise each has its own."""
    for source in sources:
        signed = source.frame.drop_duplicates(["criterion", "signature"])
        for _, row in signed[signed.duplicated("criterion")].iterrows():
            raise RunError(
                f"{row['place']}: this {row['criterion']!r} score has another signature than those above it, so they "
                "cannot be pooled. Give each kind of score its own name."
            )
    frame = pd.concat([source.frame.assign(source=source.source) for source in sources], ignore_index=True)
    kind = frame["signature"].where(frame["signature"] != "", frame["source"])
    several = kind.groupby(frame["criterion"]).transform("nunique") > 1
    first_source = frame["source"].groupby([frame["criterion"], kind]).transform("first")
    frame["metric"] = frame["criterion"]
    frame.loc[several, "criterion"] += " (" + first_source[several] + ")"
    if len(sources) > 1:
        # An asset that two runs both scored counts once, and one run's gap gives way to the other's score.
        asset = [*KEYS, "criterion"]
        usable = frame["status"].isin(["", Status.OK])
        covered = usable.groupby([frame[column] for column in asset]).transform("any")
        frame = frame[usable | ~covered]
        frame = frame[~frame.duplicated([*asset, "digest"]) | (frame["digest"] == "") & usable]
    return joined_up(sources, frame)
