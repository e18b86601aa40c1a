"""`judge3d power`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result

if TYPE_CHECKING:
    from judge3d.stats.power import SampleSize


def _number(text: str) -> Any:
    return typer.Option(metavar="X", help=text)


def power(
    context: typer.Context,
    effect: Annotated[
        float | None, _number("The effect to detect, as Cohen's d: the difference divided by its standard deviation.")
    ] = None,
    difference: Annotated[
        float | None, _number("The difference to detect, in points. Give it with --deviation, in place of --effect.")
    ] = None,
    deviation: Annotated[
        float | None, _number("The standard deviation, over prompts, of the difference between the two methods.")
    ] = None,
    win_rate: Annotated[
        float | None, _number("For a study with votes, the share of the decided votes that the better method wins.")
    ] = None,
    alpha: Annotated[float, _number("The chance that you accept of finding a difference where there is none.")] = 0.05,
    power: Annotated[float, _number("The chance with which you want to detect the effect.")] = 0.8,
    comparisons: Annotated[int, typer.Option(metavar="N", help="How many pairs of methods are tested.")] = 1,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Say how many prompts or votes are needed to detect an effect."""
    from judge3d.stats.power import sample_size

    show_result(sample_size(**options.arguments_of(context)), json, _show)


def _show(result: "SampleSize") -> None:
    terms = f"at alpha {result['alpha']:g} and power {result['power']:g}"
    if result["comparisons"] > 1:
        terms += f", in each of {result['comparisons']} comparisons"
    if "votes" in result:
        say(f"To detect a win rate of {result['win_rate']:g} {terms}:")
        say(f"  {result['votes']:,} votes for one side or the other, each on a prompt of its own")
        return
    say(f"To detect an effect of d = {result['effect']:.3g} {terms}:")
    say(f"  {result['paired']:,} prompts shared by both methods, for a paired t-test")
    say(f"  {result['wilcoxon']:,} for Wilcoxon's test, which judge3d's comparisons use")
    if result["independent"]:
        say(f"  {result['independent']:,} for each method, if they have different prompts")
