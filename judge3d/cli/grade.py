from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table


def grade(
    context: typer.Context,
    captions: Annotated[Path, typer.Argument(help="A text file of prompt:caption lines.")],
    judge: options.Judge = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    grade_rubric: options.GradeRubric = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Grade captions against their prompts."""
    from judge3d.api import runs as api
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = api.grade(captions, progress=progress, **options.settings_from(context))
    show_result(result, json, _show)
    return int(any(item["score"] is None for item in result["items"]))


def _show(result: dict[str, Any]) -> None:
    def row(item: dict[str, Any]) -> list[str]:
        numbers = ["n/a", "n/a"] if item["score"] is None else [f"{item['score']:.1f}", f"{item['grade']:.2f}"]
        return [*numbers, item["prompt"], item["caption"], item["reason"] or ", ".join(item["flags"])]

    show_table(["score", "grade", "prompt", "caption", "note"], map(row, result["items"]), numeric=["score", "grade"])
    scores = [item["score"] for item in result["items"] if item["score"] is not None]
    mean = f"; mean {fmean(scores):.1f}" if scores else ""
    say(f"\n{len(scores)} graded, {len(result['items']) - len(scores)} unscored{mean}")
    say(result["signature"], "dim")
