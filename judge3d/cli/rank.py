import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table

_MAX_MATRIX = 16


def rank(
    context: typer.Context,
    comparisons: Annotated[Path, typer.Argument(help="A comparisons.json, or a table of two methods and a winner.")],
    anchor: options.Anchor = None,
    ties: options.Ties = None,
    prior: options.Prior = True,
    online: Annotated[
        bool, typer.Option("--online", help="Arena-style Elo, which depends on the votes' order.")
    ] = False,
    frozen: options.Frozen = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write ratings.json and scores.json here.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="The column for method_a, method_b, winner, prompt, criterion or count."
        ),
    ] = None,
    sheet: options.Sheet = None,
    keep_inattentive: options.KeepInattentive = False,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Fit Elo ratings to a model's or people's votes."""
    from judge3d.tournament import ranking

    show_result(ranking.rank(**options.arguments_from(context)), json, show_ratings)


def show_ratings(result: dict[str, Any]) -> None:
    for criterion, ratings in result["ratings"].items():
        rivals = list(ratings) if len(ratings) <= _MAX_MATRIX else []
        titles = ["Elo", "votes", *(f"v {number}" for number in range(1, len(rivals) + 1))]
        rows = (
            [f"{number}. {method}", _elo(rating), f"{rating['votes']:,}"]
            + [_share(result["wins"][criterion].get(method, {}).get(rival)) for rival in rivals]
            for number, (method, rating) in enumerate(ratings.items(), 1)
        )
        say(criterion, "bold")
        show_table(["method", *titles], rows, numeric=titles)
        say("")
    tie = "half a win" if result["ties"] == "half" else "a whole win for both sides, as in GPTEval3D"
    legend = f'Brackets hold 95% intervals. "v N" is the share of wins against method N. In the ratings a tie is {tie}.'
    say(textwrap.fill(legend, 79), "dim")


def _elo(rating: dict[str, Any]) -> str:
    fixed = " frozen" if rating["frozen"] else "" if rating["low"] is None else " anchor"
    return f"{rating['elo']:.0f}" + (
        fixed if rating["low"] == rating["high"] else f" [{rating['low']:.0f}, {rating['high']:.0f}]"
    )


def _share(tally: dict[str, int] | None) -> str:
    return f"{(tally['wins'] + tally['ties'] / 2) / sum(tally.values()):.0%}" if tally else ""
