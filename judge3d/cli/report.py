from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.run import show_leaderboard
from judge3d.cli.terminal import say, show_result


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs, tournaments or validations.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder; or NAME.html, for one file with the pictures inside it."),
    ] = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Rebuild a run's report and its tables for a paper, or join several runs in one. No model is loaded."""
    from judge3d.report.rebuilding import make_report

    show_result(make_report(runs, out), json, _show)


def _show(result: dict[str, Any]) -> None:
    if result["results"]:
        show_leaderboard(result)
    say(f"\nOpen {result['report']}.")
