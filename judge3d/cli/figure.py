"""`judge3d figure`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result

if TYPE_CHECKING:
    from judge3d.figures.making import FigureResult


def _content(metavar: str | None, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Choosing what is shown")


def _view(metavar: str | None, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Drawing the assets")


def _page(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Setting the page")


def figure(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="NAME.pdf or NAME.png. Default: paper/figure.pdf in the run.")
    ] = None,
    prompt: Annotated[
        list[str] | None, _content("NAME", "Show the prompt with this text or id. Repeat the option for each row.")
    ] = None,
    pick: Annotated[
        list[str] | None, _content("HOW", "Choose the rows at 'random', the default, or as any of 'best,median,worst'.")
    ] = None,
    rows: Annotated[
        int | None, _content("N", "How many rows each pick gives. Default: 5 at random, and 1 for each of the others.")
    ] = None,
    seed: Annotated[int, _content("N", "The seed of the random pick.")] = 0,
    by: Annotated[
        str | None, _content("SCORE", "The score that says what is best. Default: the one that sorts the leaderboard.")
    ] = None,
    of: Annotated[
        str | None, _content("METHOD", "Rank the prompts by this method's score. Default: the mean over those shown.")
    ] = None,
    sample: Annotated[
        str, _content("WHICH", "Of several seeds, show the 'first', 'best', 'median' or 'worst', or the one named so.")
    ] = "first",
    method: Annotated[
        list[str] | None, _content("NAME", "Show this method. Repeat the option to name several, from left to right.")
    ] = None,
    label: Annotated[list[str] | None, _content("METHOD=TEXT", "Give a method another name in the figure.")] = None,
    group: Annotated[list[str] | None, _content("NAME", "Choose only from this group of prompts.")] = None,
    look: Annotated[
        list[str] | None, _view("LOOK", "Draw each asset as any of 'lit,clay,normal,unlit'. Default: lit,clay.")
    ] = None,
    azimuth: Annotated[str, _view("DEGREES", "The side from which assets are seen, or several, as in 30,210.")] = "30",
    elevation: Annotated[float, _view("DEGREES", "How far the camera is above the horizon.")] = 15,
    turn: Annotated[
        list[str] | None, _view("METHOD=DEGREES", "Turn a method's assets about the up axis, to face as others do.")
    ] = None,
    up: Annotated[
        list[str] | None, _view("[METHOD=]AXIS", "The up axis, such as z or ours=-y. Default: as a run checks it.")
    ] = None,
    scores: Annotated[bool, _page(None, "Print each asset's score below it.", "--scores")] = False,
    width: Annotated[str, _page("LENGTH", "The width on paper, in cm, mm, in or TeX's pt.")] = "6.875in",
    dpi: Annotated[int, _page("N", "The resolution of a PNG.")] = 600,
    transparent: Annotated[bool, _page(None, "Leave the background transparent, not white.", "--transparent")] = False,
    font: Annotated[list[str] | None, _page("FONT", "The name of an installed font, or a font's file.")] = None,
    font_size: Annotated[float, _page("POINTS", "The size of the labels.")] = 9,
    assets: options.MovedAssets = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Draw a run's assets for a paper, with prompts down and methods across, and write the caption."""
    from judge3d.cli.progress import progress_shown
    from judge3d.figures.making import make_figure

    with progress_shown() as progress:
        result = make_figure(**options.arguments_of(context), progress=progress)
    show_result(result, json, _show)


def _show(result: "FigureResult") -> None:
    say(textwrap.fill(result["caption"], 79))
    size = f"{result['width_cm']:.1f} x {result['height_cm']:.1f} cm"
    say(f"\nWrote {result['figure']} ({size}, with assets at {result['dpi']} dpi).")
    say(f"The caption is in {result['caption_file']}, and for LaTeX in {result['latex_file']}.")
