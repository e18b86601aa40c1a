"""`judge3d grade`."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table
from judge3d.core.options import Group

if TYPE_CHECKING:
    from judge3d.api.grading import GradedCaption, GradeResult


@options.takes_settings(Group.JUDGE, "grade_rubric", Group.DEVICE, Group.CACHE)
def grade(
    captions: Annotated[Path, typer.Argument(help="A text file in which each line is prompt:caption.")],
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Grade captions that you already have against their prompts."""
    from judge3d.api import grading
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = grading.grade(captions, progress=progress, **settings)
    show_result(result, json, _show)
    return 1 if any(item["score"] is None for item in result["items"]) else 0


def _show(result: "GradeResult") -> None:
    show_table(["score", "grade", "prompt", "caption", "note"], map(_row, result["items"]), numeric=["score", "grade"])
    scores = [item["score"] for item in result["items"] if item["score"] is not None]
    mean = f"; mean {fmean(scores):.1f}" if scores else ""
    say(f"\n{len(scores)} graded, {len(result['items']) - len(scores)} unscored{mean}")
    say(result["signature"], "dim")


def _row(item: "GradedCaption") -> list[str]:
    numbers = ["n/a", "n/a"] if item["score"] is None else [f"{item['score']:.1f}", f"{item['grade']:.2f}"]
    return [*numbers, item["prompt"], item["caption"], item["reason"] or ", ".join(item["flags"])]
