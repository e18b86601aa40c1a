from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import note, say, show_result


def render(
    context: typer.Context,
    asset: Annotated[Path, typer.Argument(help="A GLB, glTF, OBJ, PLY or STL file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the frames and sheet.jpg go.")],
    protocol: options.Protocol = None,
    up: options.Up = None,
    level: options.Level = None,
    fov: options.Fov = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Save the frames that the models see, and a contact sheet."""
    from judge3d.cli.progress import progress_shown
    from judge3d.core.records import FLAGS
    from judge3d.core.settings import Settings
    from judge3d.frames import save_frames

    with progress_shown() as progress:
        result = save_frames(asset, out, Settings.parse(options.settings_from(context)), progress)
    for flag in result["flags"]:
        note(f"{flag}: {FLAGS[flag]}", "yellow")
    show_result(result, json, _show)


def _show(result: dict[str, Any]) -> None:
    say(f"Wrote {result['frames']} frames under the {result['protocol']} protocol. See {result['sheet']}.")
