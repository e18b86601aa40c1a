"""Grading captions that the user already has, which is what `judge3d grade` does."""

from pathlib import Path
from typing import Any, TypedDict

from judge3d.core.contracts import Progress, no_progress
from judge3d.core.records import Status
from judge3d.core.settings import Settings
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.io.passes import Pass
from judge3d.judging.answering import with_answering_models
from judge3d.metrics.base import as_outcome
from judge3d.pipeline.toolkit import Toolkit
from judge3d.results.t3bench_files import read_captions


class GradedCaption(TypedDict):
    """One line of the file. `score` runs from 0 to 100, and `grade` is on the rubric's own scale."""

    prompt: str
    caption: str
    score: float | None
    grade: float | None
    status: str
    reason: str
    flags: list[str]


class GradeResult(TypedDict):
    """What `grade` returns."""

    items: list[GradedCaption]
    signature: str


def grade(captions: str | Path, *, progress: Progress = no_progress, **settings: Any) -> GradeResult:
    """Grade captions against their prompts. This is the last step of alignment by itself.

    Args:
        captions: A text file of `prompt:caption` lines, such as T3Bench's.
        progress: Is called with each task's title and size, and returns a function that is told of each step.
        **settings: Any option of `judge3d grade --help`, with underscores for hyphens, such as `judge=...`.

    Returns:
        The `signature`, and `items` with each line's `score` from 0 to 100, its `grade` on the rubric's scale and its
        `status`. A line that the judge failed on has None for both, and a `reason`.

    Raises:
        RunError: The file cannot be read, or the judge cannot be loaded or reached.

    Example:
        >>> scores = [item["score"] for item in judge3d.grade("captions.txt")["items"]]
    """
    pairs = read_captions(Path(captions).expanduser())
    toolkit = Toolkit(Settings.parse(settings))
    grader = toolkit.grader()

    def claim(pair: tuple[str, str]) -> Key | None:
        return None if grader.cached(*pair) else Key.of("grades", 1, pair=pair)

    if any(map(claim, pairs)):
        toolkit.preflight([grader.judge])
    grading = Pass("Grading captions", toolkit.cache, progress, lambda: grader.judge.concurrency)
    results = grading.claimed(pairs, claim=claim, work=lambda pair: grader.grade(*pair))
    outcomes = [as_outcome(result) for result in results]
    toolkit.release(grader.judge)
    items = [
        GradedCaption(
            prompt=prompt,
            caption=caption,
            score=outcome.score,
            grade=outcome.evidence.get("grade"),
            status=(Status.UNSCORED if outcome.score is None else Status.OK).value,
            reason=outcome.reason,
            flags=list(outcome.flags),
        )
        for (prompt, caption), outcome in zip(pairs, outcomes, strict=True)
    ]
    signature = with_answering_models(Signature.of(grader.signature_fields), [outcome.evidence for outcome in outcomes])
    return {"items": items, "signature": str(signature)}
