"""An asset's turntable views, and prompts, as unit vectors of a CLIP-like model."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from judge3d.core.cameras import turntable_cameras
from judge3d.core.contracts import Asset, Embedder, Progress, Renderer, Tool
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, SampleError, Unscorable
from judge3d.core.geometry import Floats, Views
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import share_out

VERSION = 1
VIEWS = 12
T = TypeVar("T")


class Embeddings:
    def __init__(self, renderer: Renderer, embedder: Embedder, cache: Cache, reading: Fingerprint) -> None:
        self._renderer, self.embedder, self._cache, self._reading = renderer, embedder, cache, reading

    @property
    def signature_fields(self) -> dict[str, str | Fingerprint]:
        drawn = {**self._renderer.fingerprint, **self._reading}
        return {"render": drawn, "views": f"turntable/{VIEWS}", "model": self.embedder.fingerprint}

    def tools_needed(self, assets: Sequence[Asset]) -> list[Tool]:
        return [] if all(self._cache.has(self._key(asset)) for asset in assets) else [self._renderer, self.embedder]

    def of_assets(
        self, assets: Sequence[Asset], reduce: Callable[[int, Floats, tuple[str, ...]], T], progress: Progress
    ) -> list[T | str]:
        """`reduce` of each asset's place, its (views, width) vectors and its flags; or the reason for none."""

        def reduced(place: int) -> T | str:
            try:
                entry = self._cache.remember(self._key(assets[place]), lambda: self._embedded(assets[place]))
                return reduce(place, _unpacked(entry), tuple(entry["flags"]))
            except SampleError as error:
                return str(error)

        claims = [None if self._cache.has(key) else key for key in map(self._key, assets)]
        advance = progress("Embedding views", sum(map(bool, claims)))
        return share_out(
            self._cache, reduced, range(len(assets)), claims, lambda: self._renderer.concurrency, advance=advance
        )

    def knows(self, text: str) -> bool:
        return self._cache.has(self._text_key(text))

    def of_text(self, text: str, own_words: str) -> tuple[Floats, tuple[str, ...]] | str:
        """Its vector and flags, or the reason for none. `own_words` are the part that the user wrote."""

        def embedded() -> dict[str, Any]:
            try:
                flags = {*self.embedder.prompt_flags(own_words), *self.embedder.prompt_flags(text)}
            except Unscorable as error:  # a fact about the model's vocabulary, and not a failure
                return {"unreadable": str(error)}
            return _packed(self.embedder.embed_text(text)[None], sorted(flags))

        try:
            entry = self._cache.remember(self._text_key(text), embedded)
        except Unscorable as error:  # every asset's R-precision needs every prompt
            raise RunError(f"cannot embed {own_words!r}: {error}.") from error
        return entry.get("unreadable") or (_unpacked(entry)[0], tuple(entry["flags"]))

    def _embedded(self, asset: Asset) -> dict[str, Any]:
        shape = asset.load()
        with self._renderer.open(shape) as scene:
            count = min(VIEWS, len(shape.images)) if isinstance(shape, Views) else VIEWS
            return _packed(
                self.embedder.embed_images(list(scene.draw(turntable_cameras(scene.radius, count)))), scene.flags
            )

    def _key(self, asset: Asset) -> Key:
        parts = {"renderer": self._renderer.fingerprint, "model": self.embedder.fingerprint}
        return Key.of("embeddings", VERSION, asset=asset.digest, reader=self._reading["reader"], **parts)

    def _text_key(self, text: str) -> Key:
        return Key.of("embeddings", VERSION, text=text, model=self.embedder.fingerprint)


def _packed(vectors: Floats, flags: Sequence[str]) -> dict[str, Any]:
    if not np.isfinite(vectors).all():
        raise Unscorable("the model returned NaN or infinity; try --dtype float32")
    return {"rows": len(vectors), "float32": base64.b64encode(vectors.astype("<f4").tobytes()).decode(), "flags": flags}


def _unpacked(entry: dict[str, Any]) -> Floats:
    return np.frombuffer(base64.b64decode(entry["float32"]), "<f4").reshape(entry["rows"], -1).astype(float)
