"""`judge3d demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.run import show_summary
from judge3d.cli.terminal import note, show_result
from judge3d.core.options import Group


@options.takes_settings(
    Group.SCORES,
    Group.DRAWING,
    "level",
    Group.MODELS,
    Group.JUDGE,
    Group.RUBRICS,
    Group.DEVICE,
    Group.CACHE,
    help={"caption_views": "How many of the 12 views are captioned for alignment. Default: 4."},
)
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the assets and the results go.")] = Path("runs/demo"),
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Build example assets from a careful and a sloppy method, and score them with local models."""
    from judge3d.api.demo import run_demo
    from judge3d.cli.progress import progress_shown

    note("Scoring 3 prompts for 2 methods, on fewer frames than a real run. The models are a 3.7 GB download.")
    with progress_shown() as progress:
        summary = run_demo(out, progress, **settings)
    show_result(summary, json, show_summary)
    return 1 if summary["unscored"] else 0
