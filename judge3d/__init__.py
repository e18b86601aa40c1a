"""Score generated 3D assets against their text prompts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judge3d.core.errors import RunError

if TYPE_CHECKING:
    from judge3d.api import evaluate, grade, plan, score

__version__ = "0.1.0"
__all__ = ["RunError", "__version__", "evaluate", "grade", "plan", "score"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `import judge3d` and `judge3d --help` stay quick.
    if name in __all__:
        return getattr(import_module("judge3d.api"), name)
    raise AttributeError(f"module 'judge3d' has no attribute {name!r}")
