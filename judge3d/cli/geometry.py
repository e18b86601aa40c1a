"""`judge3d geometry`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table
from judge3d.core.options import Group

if TYPE_CHECKING:
    from judge3d.api.distances import GeometryResult


@options.takes_settings(
    "metrics",
    Group.READING,
    Group.PAIRING,
    Group.CACHE,
    help={
        "up": "The axis that points up in the predicted shapes, such as y.",
        "metrics": "What to measure: geometry, volume_iou, or both with a comma between them. Default: geometry.",
    },
)
def geometry(
    predicted: Annotated[Path, typer.Argument(help="A mesh or a point cloud, or a folder of them.")],
    reference: Annotated[Path, typer.Argument(help="The true shape, or a folder of shapes with the same names.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write scores.csv here, with point clouds that are coloured by their error."),
    ] = None,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Measure distances between two shapes, or two folders of them: Chamfer, F-score, EMD and more."""
    from judge3d.api import distances
    from judge3d.cli.progress import progress_shown

    with progress_shown() as progress:
        result = distances.geometry(predicted, reference, out, progress=progress, **settings)
    show_result(result, json, _show)
    return 1 if result["unscored"] else 0


def _show(result: "GeometryResult") -> None:
    from judge3d.report.leaderboard import Cell
    from judge3d.results.records import columns_of, metrics_from_json

    columns = columns_of(metrics_from_json(result["metrics"]))
    cells = [Cell(entry, columns[entry["metric"]]) for entry in result["results"]]
    pairs = len(result["items"])
    title = f"mean of {cells[0].result['prompts']:,} of {pairs:,}" if pairs > 1 else "value"
    table = {
        "score": [cell.column.short_heading for cell in cells],
        title: [cell.mean for cell in cells],
        "95% interval": [cell.interval for cell in cells],
        "floor": [cell.floor for cell in cells],
    }
    shown = {heading: texts for heading, texts in table.items() if any(texts)}
    show_table(list(shown), zip(*shown.values(), strict=True), numeric=[title, "floor"])
    if "floor" in shown:
        say("\nThe floor is what a perfect shape would score from sampling alone, unless it is an exact copy.")
    say(f"\n{result['signature']}", "dim")
    if result["out"]:
        clouds = ", and points coloured by their error," if "accuracy" in columns else ""
        say(f"\nThe scores{clouds} are in {result['out']}.")
