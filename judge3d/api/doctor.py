"""Checking that this machine can do a run, which is what `judge3d doctor` does. Each check really does the work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from judge3d.core.contracts import Tool
from judge3d.core.errors import RunError, SampleError
from judge3d.core.geometry import Camera, Material, Mesh, Part
from judge3d.core.settings import Settings
from judge3d.metrics.surround.heads import load_heads
from judge3d.metrics.wording import counted
from judge3d.pipeline.toolkit import Toolkit

_RED = (255, 0, 0)
_CAMERA = Camera((0, -2.2, 0), 60)
_NVIDIA_EGL_REMEDY = (
    "To draw on the GPU, EGL needs NVIDIA's driver. "
    "In Docker, add -e NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics. "
    "On Ubuntu, install libnvidia-gl-N, where N is the major version that nvidia-smi shows. If libEGL_nvidia.so.0 is "
    "there already, check that a file in /usr/share/glvnd/egl_vendor.d names it. A MIG slice cannot draw."
)


@dataclass(frozen=True)
class Check:
    """The result of one check. `detail` says what was found, or names the fault and its remedy."""

    name: str
    ok: bool
    detail: str


def run_checks(settings: Settings) -> Iterator[Check]:
    """Yield the result of each check as soon as it is done. The models are those that the settings' metrics use."""
    toolkit = Toolkit(settings)
    checks: dict[str, Callable[[Toolkit], str]] = {"rendering": _rendering, "cache": _cache, "device": _device}
    checks["workers"] = _workers
    own_checks = {"scorer": _scorer, "judge": _judge, "head_model": _head_model, "simulator": _simulator}
    for role in toolkit.roles:
        checks[role] = own_checks.get(role) or partial(_model, role=role)
    failed: set[str] = set()
    for name, check in checks.items():
        if name == "workers" and failed & {"rendering", "device"}:  # It would only repeat their errors.
            continue
        try:
            yield Check(name, True, check(toolkit))
        except (RunError, SampleError) as error:
            failed.add(name)
            yield Check(name, False, str(error))


def _triangle() -> Mesh:
    corners = np.array([[-1.0, 0, -1], [1, 0, -1], [0, 0, 1]])
    material = Material(texture=Image.new("RGBA", (2, 2), _RED))
    return Mesh([Part(corners, np.array([[0, 1, 2]]), material, uv=np.zeros((3, 2)))])


def _rendering(toolkit: Toolkit) -> str:
    triangle = _triangle()
    with toolkit.direct_renderer.open(triangle) as scene:
        frame = next(scene.draw([_CAMERA]))
    with toolkit.direct_renderer.open(triangle, look="lit") as scene:
        lit_frame = next(scene.draw([_CAMERA]))
    driver = toolkit.direct_renderer.driver
    toolkit.direct_renderer.release()
    middle = (frame.width // 2, frame.height // 2)
    red, green, _ = np.asarray(lit_frame)[middle].tolist()
    if frame.getpixel(middle) != _RED or red < green + 100:
        raise RunError(f"{driver} drew a test triangle wrongly. Update the driver, or set LIBGL_ALWAYS_SOFTWARE=1.")
    if toolkit.renderer.device.index is not None:
        driver += f", which is EGL's device {toolkit.renderer.device.index}"
    slower = toolkit.direct_renderer.why_no_opengl
    return f"{driver}, which is slower, because judge3d {slower}" if slower else driver


def _cache(toolkit: Toolkit) -> str:
    toolkit.cache.check_writable()
    return str(toolkit.cache.root.absolute())


def _device(toolkit: Toolkit) -> str:
    return f"{toolkit.hardware.device}, {toolkit.hardware.dtype}"


def _workers(toolkit: Toolkit) -> str:
    """Draw in the way that a run does, and say how the cores are shared and what would be faster."""
    renderer = toolkit.renderer
    with renderer.open(_triangle()) as scene:
        next(scene.draw([_CAMERA]))
    renderer.release()
    drawn_by = "the CPU" if renderer.device.is_cpu else "a GPU"
    cores = counted(toolkit.hardware.launch.cores, "core")
    detail = f"{drawn_by} draws {counted(renderer.concurrency, 'asset')} at a time, and this process has {cores}"
    if not renderer.device.is_cpu or toolkit.direct_renderer.backend != "opengl":
        return detail
    if renderer.concurrency > 1:
        detail += f"; each worker draws with {counted(renderer.worker_threads, 'thread')}"
    if toolkit.hardware.device.startswith("cuda"):
        detail += f". {_NVIDIA_EGL_REMEDY}"
    return detail


def _scorer(toolkit: Toolkit) -> str:
    (score,) = toolkit.scorer.score("a red square", [Image.new("RGB", (64, 64), _RED)])
    toolkit.scorer.release()
    if not np.isfinite(score):
        raise RunError("the scorer returned NaN or infinity. Try --dtype float32.")
    return str(toolkit.scorer.fingerprint["model"])


def _judge(toolkit: Toolkit) -> str:
    # Making these reads and checks their rubrics.
    toolkit.fuser()
    toolkit.grader()
    return _model(toolkit, "judge")


def _head_model(toolkit: Toolkit) -> str:
    load_heads().require_fitted_for(toolkit.head_model)
    return _model(toolkit, "head_model")


def _simulator(toolkit: Toolkit) -> str:
    versions = toolkit.simulator.fingerprint
    _model(toolkit, "simulator")
    return f"MuJoCo {versions['mujoco']}, CoACD {versions['coacd']}"


def _model(toolkit: Toolkit, role: str) -> str:
    model: Tool = getattr(toolkit, role)
    model.prepare()
    model.release()
    return " at ".join(str(value) for key, value in model.fingerprint.items() if key in ("model", "endpoint"))
