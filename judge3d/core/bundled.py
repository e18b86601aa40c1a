"""Where the suites and rubrics that ship with judge3d are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def bundled(folder: str) -> dict[str, Path]:
    """The YAML files of `prompts` or `rubrics`, by file name."""
    # A wheel holds them inside the package, and a checkout beside it.
    root = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
    return {path.name: path for path in sorted((root / folder).glob("*.yaml"))}
