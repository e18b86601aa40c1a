"""`judge3d diff`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table

if TYPE_CHECKING:
    from judge3d.core.columns import Column
    from judge3d.decisions.records import Change, DiffResult

_EXIT_STATUS = {"pass": 0, "regression": 1, "undecided": 2}
_MOST_LOSSES = 5
_MOST_FAULTS = 10


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The folder of the earlier run.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The folder of the later run.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="Compare only these scores, such as overall,watertight. A metric's name stands for all its columns. "
            "Default: every score that both runs have, and no cost.",
        ),
    ] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LOSS",
            help="Let a mean get worse by this much: 2 in the score's units, 5% of the old mean, or overall=2 for one "
            "score. Repeat the option for several. By default, a loss is ignored only if it is too small to show in "
            "the tables.",
        ),
    ] = None,
    method: options.Method = None,
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="Compare this old method with this new one. Default: methods of the same name, and any one that was "
            "renamed.",
        ),
    ] = None,
    group: options.PromptGroup = None,
    allow_missing: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Let each method have this many more missing or invalid assets. By default, any rise is a regression, "
            "unless both runs fail on different prompts and chance can explain the difference.",
        ),
    ] = None,
    allow_unscored: Annotated[
        int, typer.Option(metavar="N", help="Let each method have this many assets that judge3d could not score.")
    ] = 0,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Compare two runs prompt by prompt, and exit with 1 if the new one is really worse. No model is loaded."""
    from judge3d.decisions import diffing

    result = diffing.diff(
        old,
        new,
        metrics=metrics,
        margin=margin,
        method=method,
        pair=pair,
        group=group,
        allow_missing=allow_missing,
        allow_unscored=allow_unscored,
    )
    show_result(result, json, _show)
    return _EXIT_STATUS[result["verdict"]]


def _show(result: "DiffResult") -> None:
    from judge3d.results.records import columns_of, metrics_from_json

    columns = columns_of(metrics_from_json(result["metrics"]))
    _show_changes(result, columns)
    _show_losses(result, columns)
    _show_faults(result)
    say("")
    for note in result["notes"]:
        say(note, "yellow")
    if result["verdict"] == "regression":
        say("Regression.", "bold red")
    elif result["verdict"] == "undecided":
        say("Undecided.", "bold yellow")
    elif result["enough_prompts"]:
        say("No regression.", "bold green")
    else:
        say("No regression in missing or invalid assets. The scores could not be tested.", "bold yellow")
    for reason in result["reasons"]:
        say(f"  {reason}")


def _show_changes(result: "DiffResult", columns: Mapping[str, "Column"]) -> None:
    from judge3d.report.tables import difference_format, format_figure, format_p_value

    rows = []
    for change in result["changes"]:
        column = columns[change["metric"]]
        # A mean of counts is seldom whole, so all of them keep their decimals.
        format_mean = replace(column, counts=False).format
        rows.append(
            [
                change["method"],
                column.short_heading,
                f"{change['prompts']:,}",
                format_figure(change["old"], None, format_mean),
                format_figure(change["new"], None, format_mean),
                format_figure(change["difference"], (change["low"], change["high"]), difference_format(column)),
                format_p_value(change["p_corrected"]),
                change["finding"],
            ]
        )
    figures = [f"{result['unit']}s", "old", "new", "change", "p"]
    show_table(["method", "score", *figures, "finding"], rows, figures)
    if any(change["p_corrected"] is not None for change in result["changes"]):
        say("\nBrackets hold a 95% interval. p is corrected for the number of scores and methods.", "dim")
    for reason in dict.fromkeys(change["reason"] for change in result["changes"] if change["reason"]):
        names = dict.fromkeys(change["metric"] for change in result["changes"] if change["reason"] == reason)
        say(f"Not tested: {', '.join(names)} ({reason}).", "dim")


def _show_losses(result: "DiffResult", columns: Mapping[str, "Column"]) -> None:
    rows = []
    for change in _worth_a_look(result, columns):
        column = columns[change["metric"]]
        key = change["method"], change["metric"]
        for loss in [loss for loss in result["losses"] if (loss["method"], loss["metric"]) == key][:_MOST_LOSSES]:
            figures = map(column.format, (loss["old"], loss["new"], loss["loss"]))
            rows.append([loss["method"], column.short_heading, loss["prompt"], *figures])
    if rows:
        say("\nLargest losses", "bold")
        show_table(["method", "score", result["unit"], "old", "new", "loss"], rows, ["old", "new", "loss"])


def _worth_a_look(result: "DiffResult", columns: Mapping[str, "Column"]) -> Sequence["Change"]:
    """Return each method's scores that got worse, or else the most important one in which it lost on some prompt."""
    with_losses = {(loss["method"], loss["metric"]) for loss in result["losses"]}

    def importance(change: "Change") -> tuple[int, bool]:
        return columns[change["metric"]].ranking_priority, columns[change["metric"]].headline

    chosen = []
    for method in (delivery["method"] for delivery in result["methods"]):
        changes = [change for change in result["changes"] if change["method"] == method]
        changes = sorted(
            (one for one in changes if (method, one["metric"]) in with_losses), key=importance, reverse=True
        )
        chosen += [change for change in changes if change["finding"] == "worse"] or changes[:1]
    return chosen


def _show_faults(result: "DiffResult") -> None:
    rows = []
    for delivery in result["methods"]:
        for fault in delivery["faults"]:
            name = " / ".join(filter(None, (fault["prompt"], fault["sample"])))
            rows.append([delivery["method"], fault["run"], name, fault["status"], fault["reason"]])
    if rows:
        say("\nAssets that newly failed, or that could not be scored", "bold")
        show_table(["method", "run", result["unit"], "status", "reason"], rows[:_MOST_FAULTS])
    if len(rows) > _MOST_FAULTS:
        say(f"and {len(rows) - _MOST_FAULTS:,} more, which --json lists")
