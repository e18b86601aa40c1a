"""report.html: one file, with no scripts and nothing fetched."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from judge3d.core.records import FLAGS
from judge3d.report.leaderboard import LEGEND, cell, leaderboard


def report_html(summary: dict[str, Any], samples: Sequence[dict[str, Any]]) -> str:
    templates = Environment(
        loader=PackageLoader("judge3d.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template("page.html").render(
        summary=summary, samples=samples, lines=leaderboard(summary), cell=cell, legend=LEGEND, flags=FLAGS
    )
