"""The command line: the only place that prints or exits. Commands import their work lazily, to keep --help quick."""

import inspect
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer

from judge3d import __version__
from judge3d.cli import (
    audit,
    cache,
    compare,
    demo,
    diff,
    doctor,
    figure,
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
    select,
    terminal,
    validate,
)
from judge3d.cli.help import Command, CommandGroup
from judge3d.cli.options import TAKEN_SETTINGS
from judge3d.core.errors import RunError, brief

_COMMANDS = (
    demo.demo,
    run.run,
    report.report,
    figure.figure,
    diff.diff,
    select.select,
    score.score,
    geometry.geometry,
    render.render,
    grade.grade,
    compare.compare,
    rank.rank,
    rate.rate,
    rate.progress,
    validate.validate,
    audit.audit,
    power.power,
    doctor.doctor,
    cache.cache,
)
_PROMPTS_COMMANDS = (prompts.dedup, prompts.check, prompts.generate)


def _make_app(arguments: Sequence[str]) -> typer.Typer:
    """Return the application. Only a command that is named gets its settings' options, which are slow to import."""
    app = typer.Typer(
        cls=CommandGroup,
        help="Score generated 3D assets against their text prompts. Start with `judge3d demo`.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_root)
    prompts_app = typer.Typer(cls=CommandGroup, help="Generate, deduplicate and check prompt sets.")
    for parent, commands in ((app, _COMMANDS), (prompts_app, _PROMPTS_COMMANDS)):
        for command in commands:
            parent.command(cls=Command)(_for_typer(command, with_settings=command.__name__ in arguments))
    app.add_typer(prompts_app, name="prompts")
    return app


def _for_typer(command: Callable[..., Any], *, with_settings: bool) -> Callable[..., Any]:
    """Return the command with a signature in which a parameter for each setting stands for its `**settings`."""
    signature = inspect.signature(command)
    parameters = [item for item in signature.parameters.values() if item.kind != inspect.Parameter.VAR_KEYWORD]
    if with_settings and command in TAKEN_SETTINGS:
        from judge3d.cli.setting_options import setting_parameters

        parameters += setting_parameters(TAKEN_SETTINGS[command])

    def call(**arguments: Any) -> Any:
        return command(**arguments)

    call.__name__ = command.__name__
    call.__doc__ = command.__doc__
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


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
            app = _make_app(arguments)
            return int(app(list(arguments), prog_name="judge3d", standalone_mode=False) or 0)
    except Exception as error:
        message, status = _explain(error)
        terminal.show_error(error, message, as_json="--json" in arguments, debug="--debug" in arguments)
        return status


def _explain(error: Exception) -> tuple[str, int]:
    """Return the message and the exit status for an error."""
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help.", 2
    if isinstance(error, RunError | OSError):
        return str(error), 2
    return f"judge3d failed unexpectedly ({type(error).__name__}: {brief(error)}). Add --debug to see where.", 3


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a prompt must not crash a terminal that cannot show it
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(execute(sys.argv[1:]))
