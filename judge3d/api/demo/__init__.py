"""A small evaluation from nothing: assets built in code, scored by real local models."""

from pathlib import Path
from typing import Any

from judge3d.api.demo.shapes import SHAPES, careful, sloppy
from judge3d.api.runs import evaluate
from judge3d.core.contracts import Progress
from judge3d.io.outputs import OutputFolder

# Fewer focal lengths and captions than a real run's, so that two CPU cores finish in a few minutes.
_SUITE = """format: 1
name: demo
scorer: siglip
up: z
fov: [60, 45]
caption_views: 4
prompts:
""" + "".join(f"  - {prompt}\n" for prompt in SHAPES)


def run_demo(out: Path, progress: Progress, **settings: Any) -> dict[str, Any]:
    files = {"suite.yaml": _SUITE.encode()}
    for prompt, pieces in SHAPES.items():
        for method in (careful, sloppy):
            files[f"assets/{method.__name__}/{prompt}.ply"] = method(pieces()).export(file_type="ply")
    OutputFolder(out, "demo").write(files)
    return evaluate(out / "suite.yaml", out / "assets", out, progress=progress, **settings)
