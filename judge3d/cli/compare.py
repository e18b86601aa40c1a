from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.rank import show_ratings
from judge3d.cli.terminal import say, show_result, show_table, show_usage


def compare(
    context: typer.Context,
    prompts: Annotated[str | None, typer.Option(metavar="SUITE", help="The prompts of --assets.")] = None,
    assets: Annotated[Path | None, typer.Option(metavar="DIR", help="The methods' assets.")] = None,
    tournament: Annotated[Path | None, typer.Option(metavar="DIR", help="Or a GPTEval3D tournament folder.")] = None,
    new: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="A further method for --tournament.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go. Default: in runs/.")] = None,
    budget: Annotated[int, typer.Option(metavar="N", help="The most requests, with retries.")] = 3000,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the requests, and estimate the tokens.")] = False,
    frozen: options.Frozen = None,
    refit: Annotated[bool, typer.Option("--refit", help="Ignore the ratings in a tournament's config.")] = False,
    rubric: Annotated[str | None, typer.Option(metavar="NAME", help="For --assets: a bundled id or a file.")] = None,
    views: Annotated[int | None, typer.Option(metavar="N", help="For --assets: 1, 4 (the default) or 9.")] = None,
    method: options.Method = None,
    files: options.Files = None,
    group: options.Group = None,
    limit: options.Limit = None,
    anchor: options.Anchor = None,
    ties: options.Ties = None,
    prior: options.Prior = True,
    seed: Annotated[int, typer.Option(metavar="N", help="Sets the order of the prompts and the first pairs.")] = 0,
    protocol: options.Protocol = None,
    up: options.Up = None,
    grid_level: options.GridLevel = None,
    scorer: options.Scorer = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A vision model: hf:ID or openai:MODEL. Default: SmolVLM.")
    ] = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    timeout: options.Timeout = None,
    retries: options.Retries = None,
    renderer: options.Renderer = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Have a vision judge compare methods two at a time, and give Elo ratings."""
    from judge3d.cli.progress import progress_shown
    from judge3d.tournament import comparing

    with progress_shown() as progress:
        result = comparing.compare(progress=progress, vlm=judge, **options.arguments_from(context))
    show_result(result, json, _show_plan if dry_run else _show)
    return int(bool(result.get("unscored") or result.get("unrated")))


def _show(result: dict[str, Any]) -> None:
    show_ratings(result)
    titles = ["games", "says left", "consistent", "by chance", "beats chance"]
    rows = (
        [name, f"{check['games']:,}"]
        + ["n/a" if check[key] is None else f"{check[key]:.0%}" for key in ("left_share", "consistency", "chance")]
        + ["yes" if check["beats_chance"] else "no"]
        for name, check in result["judge"].items()
    )
    say("")
    show_table(["the judge on", *titles], rows, numeric=titles)
    say(f"\n{result['signature']}", "dim")
    show_usage("Sent", result["usage"])
    ending = "All games were played." if result["all_played"] else "The budget ended the tournament."
    say(f"{ending} Results are in {result['out']}.")


def _show_plan(plan: dict[str, Any]) -> None:
    games, cover = plan["games"], "all that there are" if plan["all_played"] else "all that the budget allows"
    say(f"Methods: {', '.join(plan['methods'])}")
    say(f"Games, {cover}: {games['to_ask']:,} to ask, {games['cached']:,} cached, {games['forfeit']:,} forfeit.")
    show_usage("The judge would get about", plan["estimate"])
