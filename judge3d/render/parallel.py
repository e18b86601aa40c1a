"""Drawing several assets at once, each in a separate process.

Threads would be slow. The OpenGL binding holds Python's global lock while it draws, and torch needs that lock between
any two of its steps.
"""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from typing import TypeVar

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Camera, Shape, Views
from judge3d.core.protocols import Look, RenderProtocol
from judge3d.io.sharing import Launch
from judge3d.io.workers import Pool, Worker, WorkerLost
from judge3d.render import placement
from judge3d.render.opengl import DrawingDevice, drawing_device
from judge3d.render.renderer import DirectRenderer, Scene

T = TypeVar("T")
_TIME_LIMIT_SECONDS = 1800.0
_FRAMES_PER_CALL = 8
log = logging.getLogger(__name__)


class ParallelRenderer:
    """A renderer that several threads can use at once, because each of them draws in a worker process.

    It draws the same frames as the direct renderer that it wraps, and on the same device.

    Args:
        workers: How many assets to draw at once, or None to decide from the machine. With 1, no process is started.
        models_device: Returns torch's name for the device of the models. It is called only if `workers` is None.
    """

    def __init__(self, renderer: DirectRenderer, workers: int | None, models_device: Callable[[], str]) -> None:
        self._direct = renderer
        self._requested_workers = workers
        self._models_device = models_device

    @property
    def fingerprint(self) -> Fingerprint:
        return self._direct.fingerprint

    @cached_property
    def device(self) -> DrawingDevice:
        """The device that draws. Raise RunError if OpenGL was asked for and cannot start."""
        if self._direct.backend == "opengl":
            return drawing_device(self._direct.gpu)
        return DrawingDevice(None, is_cpu=True)

    @cached_property
    def concurrency(self) -> int:
        if self._requested_workers:
            return self._requested_workers
        if self._models_device() == "cpu":  # More workers would only take cores from the model.
            return 1
        if self.device.is_cpu and self._direct.backend == "opengl":
            log.warning(
                "The models run on a GPU, but the CPU draws the frames, which is slower. "
                "Run `judge3d doctor` to see how to draw on the GPU."
            )
        return placement.workers_beside_a_gpu(Launch.current().cores, draws_on_cpu=self.device.is_cpu)

    @cached_property
    def worker_threads(self) -> str:
        """How many threads Mesa uses in each worker, if it draws on the CPU."""
        within_our_cores = placement.threads_for_each(self.concurrency, Launch.current().cores)
        return os.environ.get(placement.THREADS_VARIABLE, str(within_our_cores))

    def check(self) -> None:
        self._direct.check()

    def prepare(self) -> None:
        self._direct.prepare()

    def set_aside(self) -> None:
        self._direct.set_aside()

    def release(self) -> None:
        """Release the direct renderer, and stop the idle worker processes."""
        self._direct.release()
        for pool in _pools.values():
            pool.stop()

    @contextmanager
    def open(
        self, shape: Shape, *, look: Look = "unlit", framed_like: Shape | None = None, antialias: bool = True
    ) -> Iterator[Scene]:
        """Yield the scene that `DirectRenderer.open` would.

        Pre-rendered views, and shapes that are framed like another, are always drawn in this process.
        """
        if self.concurrency == 1 or framed_like is not None or isinstance(shape, Views):
            with self._direct.open(shape, look=look, framed_like=framed_like, antialias=antialias) as scene:
                yield scene
            return
        with _pool_for(self.device.index, self.worker_threads).borrowed() as worker:

            def draw(cameras: Sequence[Camera]) -> Iterator[Image]:
                for start in range(0, len(cameras), _FRAMES_PER_CALL):
                    yield from _call(worker, _draw, cameras[start : start + _FRAMES_PER_CALL])

            try:
                direct = self._direct
                flags, radius = _call(worker, _open, direct.protocol, direct.backend, shape, look, antialias)
                yield Scene(draw, flags, radius)
            finally:
                if worker.alive:
                    _call(worker, _close)


_pools: dict[tuple[int | None, str], Pool] = {}


def _pool_for(device_index: int | None, threads: str) -> Pool:
    """Return the workers that draw on this EGL device with this many threads. All renderers of a process share them."""
    if (device_index, threads) not in _pools:
        # NumPy would otherwise start a thread for every core of the machine, in every worker.
        variables = dict.fromkeys((placement.THREADS_VARIABLE, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
        if device_index is not None:
            variables[placement.DEVICE_VARIABLE] = str(device_index)
        _pools.setdefault((device_index, threads), Pool(variables))
    return _pools[device_index, threads]


def _call(worker: Worker, function: Callable[..., T], *arguments: object) -> T:
    """Run the function in the worker, and raise Unscorable if the worker crashes or takes too long."""
    try:
        return worker.call(function, *arguments, seconds=_TIME_LIMIT_SECONDS)
    except WorkerLost as cause:
        raise Unscorable(f"the renderer {cause} on this asset; try --workers 1") from None


# Everything below runs in the worker process, which has at most one scene open at a time.
_cached_renderer = cache(DirectRenderer)
_scene_cleanup = ExitStack()
_open_scenes: list[Scene] = []


def _open(
    protocol: RenderProtocol, backend: str, shape: Shape, look: Look, antialias: bool
) -> tuple[tuple[str, ...], float]:
    """Open the shape as the worker's scene, and return the scene's flags and radius."""
    renderer = _cached_renderer(protocol, backend)
    scene = _scene_cleanup.enter_context(renderer.open(shape, look=look, antialias=antialias))
    _open_scenes[:] = [scene]
    return scene.flags, scene.radius


def _draw(cameras: Sequence[Camera]) -> list[Image]:
    return list(_open_scenes[0].draw(cameras))


def _close() -> None:
    _open_scenes.clear()
    _scene_cleanup.close()
