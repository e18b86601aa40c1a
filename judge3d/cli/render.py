from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import note, say, show_result


def render(
    context: typer.Context,
    asset: Annotated[Path, typer.Argument(help="A mesh, point cloud, splat or grid file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the frames and sheet.jpg go.")],
    protocol: options.Protocol = None,
    up: options.Up = None,
    grid_level: options.GridLevel = None,
    level: options.Level = None,
    fov: options.Fov = None,
    prompt: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Check the up axis, as a run would. Any text will do.")
    ] = None,
    scorer: options.Scorer = None,
    renderer: options.Renderer = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Save the frames that the models see, and a contact sheet."""
    from judge3d.api.frames import save_frames
    from judge3d.cli.progress import progress_shown
    from judge3d.core.records import FLAGS
    from judge3d.core.settings import Settings

    with progress_shown() as progress:
        result = save_frames(asset, out, prompt, Settings.parse(options.settings_from(context)), progress)
    for flag in result["flags"]:
        note(f"{flag}: {FLAGS[flag]}", "yellow")
    show_result(result, json, _show)


def _show(result: dict[str, Any]) -> None:
    say(f"Wrote {result['frames']} frames under the {result['protocol']} protocol. See {result['sheet']}.")
