"""Score generated 3D assets against their text prompts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judge3d.core.errors import RunError

if TYPE_CHECKING:
    from judge3d.api import evaluate, grade, plan, score
    from judge3d.curation.check import check_prompts
    from judge3d.curation.dedup import dedup_prompts
    from judge3d.curation.generate import generate_prompts
    from judge3d.pairs import geometry
    from judge3d.reporting import make_report
    from judge3d.stats.power import sample_size
    from judge3d.study.validation import validate
    from judge3d.tournament.comparing import compare
    from judge3d.tournament.ranking import rank

__version__ = "0.1.0"
__all__ = [
    "RunError", "__version__", "check_prompts", "compare", "dedup_prompts", "evaluate", "generate_prompts",
    "geometry", "grade", "make_report", "plan", "rank", "sample_size", "score", "validate",
]  # fmt: skip
_HOMES = {
    "check_prompts": "curation.check",
    "compare": "tournament.comparing",
    "geometry": "pairs",
    "make_report": "reporting",
    "rank": "tournament.ranking",
    "dedup_prompts": "curation.dedup",
    "generate_prompts": "curation.generate",
    "sample_size": "stats.power",
    "validate": "study.validation",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `import judge3d` and `judge3d --help` stay quick.
    if name in __all__:
        return getattr(import_module(f"judge3d.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'judge3d' has no attribute {name!r}")
