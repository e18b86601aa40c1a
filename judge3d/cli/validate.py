"""`judge3d validate`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result, show_table
from judge3d.cli.thresholds import show_thresholds

if TYPE_CHECKING:
    from judge3d.validation.records import ValidationResult


def _listing(text: str) -> Any:
    return typer.Option(metavar="LIST", help=text)


def validate(
    context: typer.Context,
    human: Annotated[
        list[Path],
        typer.Option(
            metavar="RATINGS",
            help="A CSV, XLSX or JSON file of people's ratings or votes, or an export of Qualtrics, Google Forms or "
            "jsPsych. Repeat the option to give several.",
        ),
    ],
    scores: Annotated[
        list[Path] | None,
        typer.Argument(help="Run folders, or tables with one column for each metric.", show_default=False),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where the report goes. Default: a new folder in the run folder, or in runs/."
        ),
    ] = None,
    metrics: Annotated[list[str] | None, _listing("Measure only these metrics. Default: all.")] = None,
    ratings: Annotated[
        list[str] | None, _listing("Use only these of the criteria that people rated. Default: all.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="Say which column holds the method, prompt, id, sample, group, rater, cohort, criterion, value or "
            "picture, or for votes method_a, method_b or winner, as in method=system. Repeat the option to give "
            "several.",
        ),
    ] = None,
    raters: Annotated[list[str] | None, _listing("The columns that each hold one rater's ratings.")] = None,
    lower_is_better: Annotated[
        list[str] | None, _listing("Metrics or criteria in which lower is better, such as distances. They are negated.")
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW-HIGH", help="The range of valid ratings, such as 0-100.")
    ] = None,
    sheet: options.Sheet = None,
    questions: options.Questions = None,
    pool_cohorts: options.PoolCohorts = False,
    keep_inattentive: options.KeepInattentive = False,
    assets: options.MovedAssets = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Measure how well scores agree with people, and how well people agree with each other."""
    from judge3d.cli.progress import progress_shown
    from judge3d.validation import validating

    with progress_shown() as progress:
        result = validating.validate(progress=progress, **options.arguments_of(context))
    show: Any = show_thresholds if result["kind"] == "jnd" else _show
    show_result(result, json, show)


def _show(result: "ValidationResult") -> None:
    from judge3d.report.best_metrics import answers
    from judge3d.validation.tables import leading_tables, main_tables, matching_line

    say(matching_line(result))
    for table in [*main_tables(result), *leading_tables(result)]:
        for rating in dict.fromkeys(row[0] for row in table.rows):
            say(f"\n{table.title}: {rating}", "bold")
            rows = (row[1:] for row in table.rows if row[0] == rating)
            show_table(table.columns[1:], rows, table.numeric)
        say(textwrap.fill(table.note, 79), "dim")
    # The answers come last, which is what a terminal leaves in view.
    for criterion, answer in answers(result).items():
        say("\n" + textwrap.fill(f"{criterion}: {answer}", 79), "bold")
    say(f"\nResults are in {result['out']}: open validation.html for the plots and the rest.")
