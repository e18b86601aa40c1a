"""`judge3d compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.rank import show_ratings
from judge3d.cli.terminal import say, show_result, show_table, show_usage, warnings_hidden
from judge3d.core.options import Group

if TYPE_CHECKING:
    from judge3d.tournament.playing import TournamentPlan
    from judge3d.tournament.writing import CompareResult


@options.takes_settings(
    "files",
    "head_model",
    "picture_model",
    Group.READING,
    Group.DRAWING,
    Group.JUDGE,
    Group.DEVICE,
    Group.CACHE,
    help={
        "judge": "The vision model that compares: hf:ID, a folder, a plug-in, or openai:MODEL. Without one, each asset "
        "is scored alone, and the higher score wins."
    },
    hidden=("scorer",),
)
def compare(
    context: typer.Context,
    prompts: Annotated[
        str | None, typer.Option(metavar="SUITE", help="The prompts, which may be pictures, as for `judge3d run`.")
    ] = None,
    assets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder that holds one folder of assets for each method.")
    ] = None,
    tournament: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A GPTEval3D tournament folder, in place of --prompts and --assets."),
    ] = None,
    new: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="The renders of a further method, to add to --tournament.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the results go. Default: a new folder in runs/.")
    ] = None,
    budget: Annotated[
        int, typer.Option(metavar="N", help="The most requests that --judge is sent, including retries.")
    ] = 3000,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the requests and estimate the tokens, and send nothing.")
    ] = False,
    frozen: options.Frozen = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Rate every method afresh, and ignore the ratings in --tournament's config.")
    ] = False,
    rubric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What --judge is asked about --assets: a bundled rubric's id, or a file."),
    ] = None,
    views: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many views of each asset --judge sees: 1, 4 or 9. Default: 4."),
    ] = None,
    method: options.Method = None,
    group: options.PromptGroup = None,
    limit: options.Limit = None,
    anchor: options.Anchor = None,
    ties: options.Ties = None,
    prior: options.Prior = True,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed for the order of the prompts and the first pairs.")
    ] = 0,
    json: options.Json = False,
    debug: options.Debug = False,
    **settings: Any,
) -> int:
    """Compare methods two at a time, by their scores or by a vision judge, and give Elo ratings."""
    from judge3d.cli.progress import progress_shown
    from judge3d.io.sharing import Launch
    from judge3d.tournament import comparing

    arguments = options.arguments_of(context)
    if Launch.current().rank > 0:
        # The first process reports for all. If this one exited with 1, the launcher would kill the others.
        if not dry_run:
            with warnings_hidden():
                comparing.assist(vlm=settings["judge"], **arguments)
        return 0
    del arguments["dry_run"]  # It is passed as a literal below, because it decides the type of the result.
    if dry_run:
        with progress_shown() as progress:
            plan = comparing.compare(dry_run=True, progress=progress, vlm=settings["judge"], **arguments)
        show_result(plan, json, _show_plan)
        return 0
    with progress_shown() as progress:
        result = comparing.compare(dry_run=False, progress=progress, vlm=settings["judge"], **arguments)
    show_result(result, json, _show)
    return 1 if result["unscored"] or result["unrated"] else 0


def _show(result: "CompareResult") -> None:
    show_ratings(result)
    say("")
    if result["decided_by"]:
        rows = [[criterion, score] for criterion, score in result["decided_by"].items()]
        rows += [[criterion, "none: it needs --judge"] for criterion in result["not_judged"]]
        show_table(["criterion", "the score that decided it"], rows, numeric=[])
    else:
        _show_checks(result)
    say(f"\n{result['signature']}", "dim")
    if not result["decided_by"]:
        show_usage("Sent", result["usage"])
    ending = "All games were played." if result["all_played"] else "The budget ended the tournament."
    say(f"{ending} Results are in {result['out']}.")


def _show_checks(result: "CompareResult") -> None:
    titles = ["games", "says left", "consistent", "by chance", "beats chance"]
    rows = []
    for criterion, check in result["judge"].items():
        figures = (check["left_share"], check["consistency"], check["chance"])
        shares = ["n/a" if figure is None else f"{figure:.0%}" for figure in figures]
        rows.append([criterion, f"{check['games']:,}", *shares, "yes" if check["beats_chance"] else "no"])
    show_table(["the judge on", *titles], rows, numeric=titles)


def _show_plan(plan: "TournamentPlan") -> None:
    games = plan["games"]
    cover = "all that there are" if plan["all_played"] else "all that the budget allows"
    say(f"Methods: {', '.join(plan['methods'])}")
    work = "score" if plan["decided_by"] else "ask"
    say(f"Games, {cover}: {games['to_ask']:,} to {work}, {games['cached']:,} cached, {games['forfeit']:,} forfeit.")
    if plan["decided_by"]:
        say(f"No judge is named, so nothing is sent. Scores would decide: {', '.join(plan['decided_by'])}.")
    else:
        show_usage("The judge would get about", plan["estimate"])
