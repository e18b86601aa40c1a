"""Jinja, with all values escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

# Okabe and Ito's colours, which people with any common colour blindness can tell apart, and four more.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c6d31", "#7a5cd6", "#999999", "#b5bd00")


@cache
def _templates(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader("judge3d.report", "static")])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.globals["palette"] = PALETTE
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def render_page(package: str, name: str, **values: Any) -> str:
    """A template of `package`, which may extend base.html."""
    return _templates(package).get_template(name).render(values)
