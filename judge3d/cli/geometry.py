from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table


def geometry(
    context: typer.Context,
    predicted: Annotated[Path, typer.Argument(help="A mesh or a point cloud, or a folder of them.")],
    reference: Annotated[Path, typer.Argument(help="The true shape, or a folder with the same names.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write scores.csv, and PLY files coloured by error, here.")
    ] = None,
    up: Annotated[str | None, typer.Option(metavar="AXIS", help="The predicted shapes' up axis.")] = None,
    grid_level: options.GridLevel = None,
    reference_up: options.ReferenceUp = None,
    normalize: options.Normalize = None,
    icp: options.Icp = None,
    points: options.Points = None,
    emd_points: options.EmdPoints = None,
    thresholds: options.Thresholds = None,
    seed: options.Seed = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Measure distances between two shapes, or two folders of them: Chamfer, F-score, EMD and more."""
    from judge3d import pairs
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = pairs.geometry(progress=progress, **options.arguments_from(context))
    show_result(result, json, _show)
    return int(bool(result["unscored"]))


def _show(result: dict[str, Any]) -> None:
    from judge3d.report.leaderboard import cell, heading

    results, pairs = result["results"], len(result["items"])
    title = f"mean of {results[0]['prompts']:,} of {pairs:,}" if pairs > 1 else "value"
    rows = (
        [heading(own["metric"]), cell(own)[0], cell(own)[1][0] if own["low"] is not None else ""] for own in results
    )
    show_table(["score", title, "95% interval" * (results[0]["low"] is not None)], rows, numeric=[title])
    if floors := [item["floor"] for item in result["items"] if item["floor"]]:
        say(f"\nSampling puts a perfect mesh, if it is no copy, at a chamfer_l1 of {sum(floors) / len(floors):.2g}.")
    say(f"\n{result['signature']}", "dim")
    if result["out"]:
        say(f"\nThe scores, and points coloured by their error, are in {result['out']}.")
