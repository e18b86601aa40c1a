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
    distances_to: options.DistancesTo = None,
    points: options.Points = None,
    emd_points: options.EmdPoints = None,
    thresholds: options.Thresholds = None,
    seed: options.Seed = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Measure distances between two shapes, or two folders of them: Chamfer, F-score, EMD and more."""
    from judge3d.api import distances as pairs
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = pairs.geometry(progress=progress, **options.arguments_from(context))
    show_result(result, json, _show)
    return int(bool(result["unscored"]))


def _show(result: dict[str, Any]) -> None:
    from judge3d.core.columns import column
    from judge3d.report.leaderboard import cell, heading

    results, pairs = result["results"], len(result["items"])
    title = f"mean of {results[0]['prompts']:,} of {pairs:,}" if pairs > 1 else "value"
    columns = {
        "score": [heading(entry["metric"]) for entry in results],
        title: [cell(entry)[0] for entry in results],
        "95% interval": ["" if entry["low"] is None else cell(entry)[1][0] for entry in results],
        "floor": [column(entry["metric"]).spelled(entry["floor"]) if entry["floor"] else "" for entry in results],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    show_table(list(shown), zip(*shown.values(), strict=True), numeric=[title, "floor"])
    if "floor" in shown:
        say("\nThe floor is what a perfect shape would score from sampling alone, unless it is an exact copy.")
    say(f"\n{result['signature']}", "dim")
    if result["out"]:
        say(f"\nThe scores, and points coloured by their error, are in {result['out']}.")
