"""The demo: a small run whose assets are built in code, and scored by real local models."""

from pathlib import Path
from typing import Any

from judge3d.api.demo.shapes import SHAPES, careful, sloppy
from judge3d.api.runs import RunResult, evaluate
from judge3d.core.contracts import Progress
from judge3d.io.outputs import OutputFolder

# The suite has fewer fields of view and captions than a real run, so that two CPU cores finish in a few minutes.
_SUITE = """format: 1
name: demo
scorer: siglip
up: z
fov: [60, 45]
caption_views: 4
prompts:
""" + "".join(f"  - {prompt}\n" for prompt in SHAPES)


def run_demo(out: Path, progress: Progress, **settings: Any) -> RunResult:
    """Write the suite and the two methods' assets into `out`, and score them there."""
    files = {"suite.yaml": _SUITE.encode()}
    for prompt, pieces in SHAPES.items():
        for method in (careful, sloppy):
            files[f"assets/{method.__name__}/{prompt}.ply"] = method(pieces()).export(file_type="ply")
    OutputFolder(out, "demo").write(files)
    return evaluate(out / "suite.yaml", out / "assets", out, progress=progress, **settings)
