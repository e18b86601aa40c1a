"""Score generated 3D assets against their text prompts.

Start with `evaluate` for a folder of methods, `score` for one asset, or `Evaluator` for many in a loop. Each function
takes its command's options as keywords, and returns what the command prints with `--json`. Bad input raises RunError,
and warnings go to the logger named `judge3d`. To add a model or a metric of your own, see `judge3d.plugins`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judge3d.core.errors import RunError

if TYPE_CHECKING:
    from judge3d.api.distances import geometry
    from judge3d.api.evaluator import Evaluator, score
    from judge3d.api.grading import grade
    from judge3d.api.runs import evaluate, plan
    from judge3d.auditing.auditing import audit
    from judge3d.curation.check import check_prompts
    from judge3d.curation.dedup import dedup_prompts
    from judge3d.curation.generate import generate_prompts
    from judge3d.decisions.diffing import diff
    from judge3d.decisions.selecting import select
    from judge3d.figures.making import make_figure
    from judge3d.report.rebuilding import make_report
    from judge3d.stats.power import sample_size
    from judge3d.tournament.comparing import compare
    from judge3d.tournament.ranking import rank
    from judge3d.validation.validating import validate

__version__ = "0.1.0"
__all__ = [
    "Evaluator", "RunError", "__version__", "audit", "check_prompts", "compare", "dedup_prompts", "diff", "evaluate",
    "generate_prompts", "geometry", "grade", "make_figure", "make_report", "plan", "rank", "sample_size", "score",
    "select", "validate",
]  # fmt: skip
_MODULE_OF = {
    "Evaluator": "api.evaluator",
    "audit": "auditing.auditing",
    "check_prompts": "curation.check",
    "compare": "tournament.comparing",
    "dedup_prompts": "curation.dedup",
    "diff": "decisions.diffing",
    "evaluate": "api.runs",
    "generate_prompts": "curation.generate",
    "geometry": "api.distances",
    "grade": "api.grading",
    "make_figure": "figures.making",
    "make_report": "report.rebuilding",
    "plan": "api.runs",
    "rank": "tournament.ranking",
    "sample_size": "stats.power",
    "score": "api.evaluator",
    "select": "decisions.selecting",
    "validate": "validation.validating",
}


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used, so that `import judge3d` and `judge3d --help` stay quick."""
    if name in _MODULE_OF:
        return getattr(import_module(f"judge3d.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'judge3d' has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the public names, so that a notebook can complete them before they are imported."""
    return __all__
