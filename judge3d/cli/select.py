"""`judge3d select`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table

if TYPE_CHECKING:
    from judge3d.decisions.selecting import SelectResult


def select(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")],
    by: Annotated[
        str | None,
        typer.Option(metavar="SCORE", help="The score to choose by. Default: the one that sorts the leaderboard."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="Keep every asset that scores at least X, or at most X where lower is better. Default: keep the best "
            "seed for each prompt.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder, or NAME.csv for a manifest alone. Default: RUN/selected."),
    ] = None,
    links: Annotated[
        bool, typer.Option("--links", help="Also make a folder for each method, with links to its assets and textures.")
    ] = False,
    method: options.Method = None,
    assets: options.MovedAssets = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Keep the best seed for each prompt, or all assets that reach a threshold, as a manifest or as links."""
    from judge3d.decisions import selecting

    result = selecting.select(run, out, by=by, threshold=threshold, links=links, method=method, assets=assets)
    show_result(result, json, _show)
    return 1 if result["unscored"] else 0


def _show(result: "SelectResult") -> None:
    figures = ["kept", f"{result['unit']}s left empty"] if result["unit"] == "prompt" else ["kept"]
    rows = []
    for entry in result["methods"]:
        cells = [f"{entry['kept']:,} of {entry['samples']:,}", f"{entry['empty']:,}"]
        rows.append([entry["name"], *cells[: len(figures)], entry["rule"] or "all, since there is only one seed"])
    show_table(["method", *figures, "rule"], rows, figures)
    say(f"\nWrote {result['manifest']}. To score the selection, repeat the run's command with another --out and with")
    say(f"  --assets {shlex.quote(result['assets'])}")
    say(f"That run will say that it is of a selection, since choosing by {result['by']} inflates that score.")
