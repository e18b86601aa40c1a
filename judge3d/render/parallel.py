"""Several assets drawn at once, each in a process of its own.

Threads would not do: OpenGL's binding holds Python's lock while it draws, and torch needs that between any two steps.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Camera, Shape, Views
from judge3d.core.protocols import RenderProtocol
from judge3d.io.workers import Pool, Worker, WorkerLost
from judge3d.render.renderer import DirectRenderer, Scene

T = TypeVar("T")
_SECONDS = 1800.0
_FRAMES_A_CALL = 8
_artists = Pool()


class ParallelRenderer:
    """Draws the frames that `studio` would, for `width()` threads at once. For one, it needs no other process."""

    def __init__(self, studio: DirectRenderer, width: Callable[[], int]) -> None:
        self._studio, self._width = studio, cache(width)

    @property
    def fingerprint(self) -> Fingerprint:
        return self._studio.fingerprint

    @property
    def concurrency(self) -> int:
        return self._width()

    def check(self) -> None:
        self._studio.check()

    def prepare(self) -> None:
        self._studio.prepare()

    def set_aside(self) -> None:
        self._studio.set_aside()

    def release(self) -> None:
        self._studio.release()
        _artists.stop()

    @contextmanager
    def open(self, shape: Shape, *, normals: bool = False, framed_like: Shape | None = None) -> Iterator[Scene]:
        if self.concurrency == 1 or framed_like or isinstance(shape, Views):
            with self._studio.open(shape, normals=normals, framed_like=framed_like) as scene:
                yield scene
            return
        with _artists.borrowed() as artist:

            def draw(cameras: Sequence[Camera]) -> Iterator[Image]:
                for start in range(0, len(cameras), _FRAMES_A_CALL):
                    yield from _call(artist, _draw, cameras[start : start + _FRAMES_A_CALL])

            try:
                yield Scene(draw, *_call(artist, _open, self._studio.protocol, self._studio.backend, shape, normals))
            finally:
                if artist.alive:
                    _call(artist, _close)


def _call(artist: Worker, function: Callable[..., T], *arguments: object) -> T:
    try:
        return artist.call(function, *arguments, seconds=_SECONDS)
    except WorkerLost as cause:
        raise Unscorable(f"the renderer {cause} on this asset; try --workers 1") from None


# The rest runs in the worker.
_studio = cache(DirectRenderer)
_uploads = ExitStack()
_scenes: list[Scene] = []


def _open(protocol: RenderProtocol, backend: str, shape: Shape, normals: bool) -> tuple[tuple[str, ...], float]:
    _scenes[:] = [_uploads.enter_context(_studio(protocol, backend).open(shape, normals=normals))]
    return _scenes[0].flags, _scenes[0].radius


def _draw(cameras: Sequence[Camera]) -> list[Image]:
    return list(_scenes[0].draw(cameras))


def _close() -> None:
    _scenes.clear()
    _uploads.close()
