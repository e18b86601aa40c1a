"""Saving the frames that the models see."""

from pathlib import Path
from typing import Any

from judge3d.core.cameras import cameras
from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError, SampleError
from judge3d.core.records import Prompt, Sample
from judge3d.core.settings import Settings
from judge3d.core.text import one_line
from judge3d.core.tiles import encoded
from judge3d.io.outputs import OutputFolder
from judge3d.pipeline.run import Evaluation
from judge3d.pipeline.toolkit import Toolkit
from judge3d.render.contact_sheet import ContactSheet

SHEET = "sheet.jpg"


def save_frames(asset: Path, out: Path, prompt: str | None, settings: Settings, progress: Progress) -> dict[str, Any]:
    """Write `NNN_J.png` for view NNN and focal length J, and a contact sheet."""
    if asset.is_dir():
        raise RunError(f"{asset} is a folder. Rendering does not apply to pre-rendered views; name a 3D file.")
    by_view = list(zip(*(cameras(settings.level, fov) for fov in settings.fov), strict=True))
    shots = {f"{view:03d}_{j}": camera for view, row in enumerate(by_view) for j, camera in enumerate(row)}
    output = OutputFolder(out, "render")
    output.check([SHEET, *(f"{name}.png" for name in shots)])
    toolkit, sheet = Toolkit(settings), ContactSheet(len(by_view), len(settings.fov))
    evaluation = Evaluation([Sample("", Prompt(one_line(prompt or "")), path=asset)], None, [], toolkit, progress)
    files = {}
    try:
        if prompt:
            evaluation.orient()
        (case,) = evaluation.cases
        if not case.asset:
            raise SampleError(case.reason)
        with toolkit.direct_renderer.open(case.asset.load()) as scene:
            advance = progress("Rendering", len(shots))
            for name, frame in zip(shots, scene.draw(list(shots.values())), strict=True):
                files[f"{name}.png"] = encoded(frame, "PNG", compress_level=1)
                sheet.add(frame, name)
                advance(1)
    except SampleError as error:
        raise RunError(f"cannot render {asset}: {error}.") from error
    finally:
        toolkit.direct_renderer.release()
    output.write({**files, SHEET: encoded(sheet.image, "JPEG", quality=90)})
    return {
        "frames": len(files),
        "sheet": str(out / SHEET),
        "protocol": settings.protocol,
        "renderer": toolkit.direct_renderer.fingerprint["renderer"],
        **case.facts,
        "orientation": next(iter(evaluation.orientations), None),
        "flags": list(scene.flags),
    }
