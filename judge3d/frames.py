"""Saving the frames that the models see."""

import io
from pathlib import Path
from typing import Any

from PIL.Image import Image

from judge3d.assets import AssetFile
from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError, SampleError
from judge3d.core.settings import Settings
from judge3d.outputs import OutputFolder
from judge3d.protocols import PROTOCOLS
from judge3d.render.opengl import OpenGLRenderer
from judge3d.render.sheet import ContactSheet
from judge3d.views import cameras

SHEET = "sheet.jpg"


def save_frames(asset: Path, out: Path, settings: Settings, progress: Progress) -> dict[str, Any]:
    """Write `NNN_J.png` for view NNN and focal length J, and a contact sheet."""
    if not asset.exists():
        raise RunError(f"there is no file {asset}.")
    by_view = list(zip(*(cameras(settings.level, fov) for fov in settings.fov), strict=True))
    shots = {f"{view:03d}_{j}": camera for view, row in enumerate(by_view) for j, camera in enumerate(row)}
    output = OutputFolder(out, "render")
    output.check([SHEET, *(f"{name}.png" for name in shots)])
    renderer, sheet = OpenGLRenderer(PROTOCOLS[settings.protocol]), ContactSheet(len(by_view), len(settings.fov))
    files = {}
    try:
        with renderer.open(AssetFile(asset, settings.up).load()) as scene:
            advance = progress("Rendering", len(shots))
            for name, frame in zip(shots, scene.draw(list(shots.values())), strict=True):
                files[f"{name}.png"] = _encoded(frame, "PNG", compress_level=1)
                sheet.add(frame, name)
                advance(1)
    except SampleError as error:
        raise RunError(f"cannot render {asset}: {error}.") from error
    finally:
        renderer.release()
    output.write({**files, SHEET: _encoded(sheet.image, "JPEG", quality=90)})
    return {"frames": len(files), "sheet": str(out / SHEET), "protocol": settings.protocol, "flags": list(scene.flags)}


def _encoded(image: Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
