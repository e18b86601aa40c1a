"""`judge3d render`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import note, say, show_result
from judge3d.core.options import Group
from judge3d.core.records import meaning_of

if TYPE_CHECKING:
    from judge3d.api.frames import SavedFrames


@options.takes_settings(Group.READING, Group.DRAWING, Group.CAMERAS, Group.DEVICE, Group.CACHE, hidden=("scorer",))
def render(
    asset: Annotated[Path, typer.Argument(help="A mesh, point cloud, splat or grid file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the frames and the contact sheet go.")],
    prompt: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Check the up axis as a run would. Any text turns the check on."),
    ] = None,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> None:
    """Save the frames that the models see, and a contact sheet of them all."""
    from judge3d.api.frames import save_frames
    from judge3d.cli.progress import progress_shown
    from judge3d.core.settings import Settings

    with progress_shown() as progress:
        result = save_frames(asset, out, prompt, Settings.parse(settings), progress)
    for flag in result["flags"]:
        note(f"{flag}: {meaning_of(flag)}", "yellow")
    show_result(result, json, _show)


def _show(result: "SavedFrames") -> None:
    say(f"Wrote {result['frames']} frames under the {result['protocol']} protocol. See {result['sheet']}.")
