"""What judge3d changes in Typer's help: switches show no type, and commands that take --metrics list the metrics."""

from typing import Any

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text
from typer.core import TyperCommand, TyperGroup

from judge3d.core.options import Group
from judge3d.core.registry import all_metrics
from judge3d.core.text import one_line


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types_of_switches(self.get_params(ctx))
        super().format_help(ctx, formatter)
        panels = {option.name: getattr(option, "rich_help_panel", None) for option in self.params}
        if panels.get("metrics") == Group.SCORES.value:
            _show_metrics()


class CommandGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types_of_switches(self.get_params(ctx))
        super().format_help(ctx, formatter)


def _hide_types_of_switches(options: list[Any]) -> None:
    """Typer shows `<bool>` beside a switch, as if it took a value."""
    for option in options:
        if getattr(option, "is_flag", False):
            option.metavar = ""


def _show_metrics() -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    for entry in all_metrics():
        table.add_row(Text(one_line(entry.name), "bold cyan"), Text(one_line(entry.help)))
    Console().print(Panel(table, title="Metrics", title_align="left", border_style="dim"))
