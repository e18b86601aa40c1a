"""The demo: a small run whose assets are built in code, and scored by real local models."""

from pathlib import Path
from typing import Any

from judge3d.api.demo.methods import METHODS
from judge3d.api.demo.objects import OBJECTS
from judge3d.api.runs import RunResult, evaluate
from judge3d.core.contracts import Progress
from judge3d.io.outputs import OutputFolder

# The paired tests need 7 prompts to tell three methods apart. So that two CPU cores score those 21 assets in a few
# minutes, the suite has far fewer views than a real run.
_SUITE = """format: 1
name: demo
scorer: siglip
up: z
# These four settings make the run quick and rough. Leave them out of a real suite.
level: 0
fov: 60
caption_views: 1
surround_views: 4
prompts:
""" + "".join(f"  - {prompt}\n" for prompt in OBJECTS)


def run_demo(out: Path, progress: Progress, **settings: Any) -> RunResult:
    """Write the suite and the three methods' assets into `out`, and score them there."""
    files = {"suite.yaml": _SUITE.encode()}
    for prompt, pieces in OBJECTS.items():
        for method in METHODS:
            files[f"assets/{method.__name__}/{prompt}.ply"] = method(pieces()).export(file_type="ply")
    OutputFolder(out, "demo").write(files)
    return evaluate(out / "suite.yaml", out / "assets", out, progress=progress, **settings)
