"""report.html: one file, with no scripts and nothing fetched."""

from collections.abc import Sequence
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from judge3d.core.records import FLAGS
from judge3d.report.leaderboard import LEGEND, cell, leaderboard
from judge3d.report.tables import comparisons_table


def render_page(package: str, name: str, **values: Any) -> str:
    """A template of `package`, which may extend this package's base.html."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader("judge3d.report", ".")])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template(name).render(values)


def report_html(summary: dict[str, Any], samples: Sequence[dict[str, Any]]) -> str:
    return render_page(
        "judge3d.report",
        "page.html",
        summary=summary,
        samples=samples,
        lines=leaderboard(summary),
        pairs=comparisons_table(summary["comparisons"], ["group", "metric"]),
        cell=cell,
        legend=LEGEND,
        flags=FLAGS,
    )
