"""Score generated 3D assets against their text prompts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judge3d.core.errors import RunError

if TYPE_CHECKING:
    from judge3d.api.distances import geometry
    from judge3d.api.runs import evaluate, grade, plan, score
    from judge3d.curation.check import check_prompts
    from judge3d.curation.dedup import dedup_prompts
    from judge3d.curation.generate import generate_prompts
    from judge3d.report.rebuilding import make_report
    from judge3d.stats.power import sample_size
    from judge3d.tournament.comparing import compare
    from judge3d.tournament.ranking import rank
    from judge3d.validation.validating import validate

__version__ = "0.1.0"
__all__ = [
    "RunError", "__version__", "check_prompts", "compare", "dedup_prompts", "evaluate", "generate_prompts",
    "geometry", "grade", "make_report", "plan", "rank", "sample_size", "score", "validate",
]  # fmt: skip
_HOMES = {
    "check_prompts": "curation.check",
    "compare": "tournament.comparing",
    "geometry": "api.distances",
    "make_report": "report.rebuilding",
    "rank": "tournament.ranking",
    "dedup_prompts": "curation.dedup",
    "generate_prompts": "curation.generate",
    "sample_size": "stats.power",
    "validate": "validation.validating",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `import judge3d` and `judge3d --help` stay quick.
    if name in __all__:
        return getattr(import_module(f"judge3d.{_HOMES.get(name, 'api.runs')}"), name)
    raise AttributeError(f"module 'judge3d' has no attribute {name!r}")
