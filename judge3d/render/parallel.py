"""Drawing several assets at once, each in a separate process.

Threads would be slow. The OpenGL binding holds Python's global lock while it draws, and torch needs that lock between
any two of its steps.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Camera, Shape, Views
from judge3d.core.protocols import Look, RenderProtocol
from judge3d.io.workers import Pool, Worker, WorkerLost
from judge3d.render.renderer import DirectRenderer, Scene

T = TypeVar("T")
_TIME_LIMIT_SECONDS = 1800.0
_FRAMES_PER_CALL = 8
_workers = Pool()


class ParallelRenderer:
    """A renderer that several threads can use at once, because each of them draws in a worker process.

    It draws the same frames as the direct renderer that it wraps. `thread_count` is called once, on first use. If it
    returns 1, no worker process is started.
    """

    def __init__(self, renderer: DirectRenderer, thread_count: Callable[[], int]) -> None:
        self._direct = renderer
        self._thread_count = cache(thread_count)

    @property
    def fingerprint(self) -> Fingerprint:
        return self._direct.fingerprint

    @property
    def concurrency(self) -> int:
        return self._thread_count()

    def check(self) -> None:
        self._direct.check()

    def prepare(self) -> None:
        self._direct.prepare()

    def set_aside(self) -> None:
        self._direct.set_aside()

    def release(self) -> None:
        """Release the direct renderer, and stop the idle worker processes."""
        self._direct.release()
        _workers.stop()

    @contextmanager
    def open(self, shape: Shape, *, look: Look = "unlit", framed_like: Shape | None = None) -> Iterator[Scene]:
        """Yield the scene that `DirectRenderer.open` would.

        Pre-rendered views, and shapes that are framed like another, are always drawn in this process.
        """
        if self.concurrency == 1 or framed_like is not None or isinstance(shape, Views):
            with self._direct.open(shape, look=look, framed_like=framed_like) as scene:
                yield scene
            return
        with _workers.borrowed() as worker:

            def draw(cameras: Sequence[Camera]) -> Iterator[Image]:
                for start in range(0, len(cameras), _FRAMES_PER_CALL):
                    yield from _call(worker, _draw, cameras[start : start + _FRAMES_PER_CALL])

            try:
                flags, radius = _call(worker, _open, self._direct.protocol, self._direct.backend, shape, look)
                yield Scene(draw, flags, radius)
            finally:
                if worker.alive:
                    _call(worker, _close)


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


def _open(protocol: RenderProtocol, backend: str, shape: Shape, look: Look) -> tuple[tuple[str, ...], float]:
    """Open the shape as the worker's scene, and return the scene's flags and radius."""
    renderer = _cached_renderer(protocol, backend)
    scene = _scene_cleanup.enter_context(renderer.open(shape, look=look))
    _open_scenes[:] = [scene]
    return scene.flags, scene.radius


def _draw(cameras: Sequence[Camera]) -> list[Image]:
    return list(_open_scenes[0].draw(cameras))


def _close() -> None:
    _open_scenes.clear()
    _scene_cleanup.close()
