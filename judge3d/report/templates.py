"""The Jinja templates of the HTML pages. Every value that goes into a page is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

# The first six colours are Okabe and Ito's, which people with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c6d31", "#7a5cd6", "#999999", "#b5bd00")


@cache
def _environment(package: str) -> Environment:
    """Return an environment that looks for templates in `package`, and then among the report's shared ones."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader("judge3d.report", "static")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.globals["palette"] = PALETTE
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_page(package: str, name: str, **values: Any) -> str:
    """Fill in the template `name` from `package` with `values`. The template may extend the report's base.html."""
    return _environment(package).get_template(name).render(values)
