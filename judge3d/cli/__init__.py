"""The command line: the only place that prints or exits. Commands import their work lazily, to keep --help quick."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from judge3d import __version__
from judge3d.cli import (
    cache,
    compare,
    demo,
    doctor,
    geometry,
    grade,
    power,
    prompts,
    rank,
    rate,
    render,
    report,
    run,
    score,
    terminal,
    validate,
)
from judge3d.core.errors import RunError, brief

app = typer.Typer(
    help="Score generated 3D assets against their text prompts. Start with `judge3d demo`.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(demo.demo, run.run, report.report, score.score, geometry.geometry, render.render, grade.grade),
    *(compare.compare, rank.rank, rate.rate, validate.validate, power.power, doctor.doctor, cache.cache),
):
    app.command()(command)
app.add_typer(prompts.app, name="prompts")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    debug: Annotated[bool, typer.Option("--debug", hidden=True)] = False,
) -> None:
    if version or not context.invoked_subcommand:
        typer.echo(f"judge3d {__version__}" if version else context.get_help())
        raise typer.Exit


def execute(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        with terminal.warnings_shown():
            return int(app(list(arguments), prog_name="judge3d", standalone_mode=False) or 0)
    except Exception as error:
        message, status = _explain(error)
        terminal.show_error(error, message, as_json="--json" in arguments, debug="--debug" in arguments)
        return status


def _explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help.", 2
    if isinstance(error, RunError | OSError):
        return str(error), 2
    return f"judge3d failed unexpectedly ({type(error).__name__}: {brief(error)}). Add --debug to see where.", 3


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a prompt must not crash a terminal that cannot show it
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(execute(sys.argv[1:]))
