"""`judge3d demo`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.run import show_summary
from judge3d.cli.terminal import note, say, show_result
from judge3d.core.options import Group

if TYPE_CHECKING:
    from judge3d.api.runs import RunResult


@options.takes_settings(
    Group.SCORES,
    Group.DRAWING,
    "level",
    Group.MODELS,
    Group.JUDGE,
    Group.RUBRICS,
    Group.DEVICE,
    Group.CACHE,
    help={
        "level": "How dense the sphere of views is: 0, 1, 2 and 3 give 12, 42, 162 and 642 views. Default: 0.",
        "caption_views": "How many of the 12 views are captioned for alignment. Default: 1.",
        "surround_views": "How many of the 16 views are drawn for shape, appearance and match. Default: 4.",
    },
)
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the assets and the results go.")] = Path("runs/demo"),
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Build example assets by a careful, a painted and a sloppy method, and score them with local models."""
    from judge3d.api.demo import run_demo
    from judge3d.api.demo.methods import METHODS
    from judge3d.api.demo.objects import OBJECTS
    from judge3d.cli.progress import progress_shown

    note(
        f"Scoring {len(OBJECTS)} prompts for {len(METHODS)} methods, on far fewer views and captions than a real run. "
        "The models are a 3.7 GB download."
    )
    with progress_shown() as progress:
        summary = run_demo(out, progress, **settings)
    show_result(summary, json, _show_with_findings)
    return 1 if summary["unscored"] else 0


def _show_with_findings(summary: "RunResult") -> None:
    from judge3d.api.demo.findings import findings

    show_summary(summary)
    lines = findings(summary)
    if lines:
        say("\nWhat to see", "bold")
        say("\n".join(textwrap.fill(line, 100) for line in lines))
