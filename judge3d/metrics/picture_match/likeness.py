"""An asset's likeness to its picture, through the cache, and the points that it is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image, Resampling

from judge3d.core.contracts import Asset, ImageFile, Progress, Tool
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Failure
from judge3d.core.geometry import Views
from judge3d.core.protocols import Look, look_fields
from judge3d.core.tiles import encoded
from judge3d.io.cache import Key
from judge3d.io.cache_values import EmbeddedCutout, Likeness
from judge3d.io.passes import Pass
from judge3d.metrics.context import Tools
from judge3d.metrics.picture_match.colours import colour_factor, colour_gap, palette_of
from judge3d.metrics.picture_match.search import ROLLS, best_picture, best_view, embedded
from judge3d.metrics.picture_match.subjects import Cutout, cutouts_of

VERSION = 1
BEST_VIEW_WEIGHT = 0.7
"""The rest goes to all the sides, since one view cannot tell an asset from a flat copy of its picture."""
_SHOWN_SIDE = 384
_SIGLIP = "google/siglip-base-patch16-224@"


@dataclass(frozen=True)
class Scale:
    """The cosines that get 0 and 100 points."""

    unrelated: float
    faithful: float

    def points(self, cosine: float) -> float:
        return float(np.clip(100 * (cosine - self.unrelated) / (self.faithful - self.unrelated), 0, 100))

    def __str__(self) -> str:
        return f"{self.unrelated:g}-{self.faithful:g}"


def scale_of(model: Fingerprint) -> Scale:
    """Return the scale of a model's cosines. Only those of DINO and SigLIP base are known."""
    if str(model.get("adapter", "")).startswith("dino"):
        return Scale(0.2, 0.92)
    if str(model["model"]).startswith(_SIGLIP):
        return Scale(0.6, 0.93)
    return Scale(0, 1)


class Likenesses:
    """Searches assets for the view in one look that is most like each one's picture."""

    def __init__(self, tools: Tools, look: Look) -> None:
        self._tools = tools
        self._look = look
        self._model = tools.picture_model
        self.scale = scale_of(self._model.fingerprint)

    @property
    def frames(self) -> Fingerprint:
        return {**self._tools.renderer.fingerprint, **look_fields(self._look)}

    def points(self, likeness: Likeness) -> float:
        cosine = BEST_VIEW_WEIGHT * likeness["cosine"] + (1 - BEST_VIEW_WEIGHT) * likeness["mean_cosine"]
        return self.scale.points(cosine) * colour_factor(likeness["colour_gap"] or 0)

    def tools_needed(self, asset: Asset, picture: ImageFile) -> list[Tool]:
        entry = self._tools.cache.get(self._key(asset, picture))
        return [] if entry and self._has_its_files(entry) else [self._tools.renderer, self._model]

    def of_pairs(self, pairs: Sequence[tuple[Asset, ImageFile]], progress: Progress) -> list[Likeness | Failure]:
        title = f"Comparing {self._look} views with the pictures"
        return Pass(title, self._tools.cache, progress, lambda: self._tools.renderer.concurrency).cached(
            pairs,
            key=lambda pair: self._key(*pair),
            compute=lambda pair: self._search(*pair),
            read=lambda _, likeness: likeness,
            is_usable=self._has_its_files,
        )

    def _key(self, asset: Asset, picture: ImageFile) -> Key:
        tools = {"reader": self._tools.reader, "renderer": self.frames, "model": self._model.fingerprint}
        return Key.of("likenesses", VERSION, asset=asset.digest, picture=picture.digest, **tools)

    def _has_its_files(self, likeness: Likeness) -> bool:
        return all(map(self._tools.cache.file, (likeness["view_file"], likeness["cutout_file"])))

    def _search(self, asset: Asset, picture: ImageFile) -> Likeness:
        cutouts = self._cutouts(picture)
        targets = np.array([cutout["vectors"] for cutout in cutouts])
        shape = asset.load()
        if isinstance(shape, Views):
            found = best_picture(shape, targets, self._model)
        else:
            found = best_view(shape, targets, self._model, self._tools.renderer, self._look)
        cutout = cutouts[found.cutout]
        palette = palette_of(found.frame) if self._look == "lit" else None
        gap = None
        if palette is not None and cutout["palette"]:
            gap = round(colour_gap(palette, np.array(cutout["palette"])), 3)
        return {
            "cosine": round(found.cosine, 6),
            "mean_cosine": round(found.mean_cosine, 6),
            "colour_gap": gap,
            "by_up": {axis: round(cosine, 6) for axis, cosine in found.by_up.items()},
            "side": found.side,
            "flags": list(found.flags) if cutouts[0]["isolated"] else [*found.flags, "busy_background"],
            "view_file": self._stored(found.frame),
            "cutout_file": cutout["file"],
        }

    def _cutouts(self, picture: ImageFile) -> list[EmbeddedCutout]:
        cache = self._tools.cache
        key = Key.of("cutouts", VERSION, picture=picture.digest, model=self._model.fingerprint)
        cutouts: list[EmbeddedCutout] | None = cache.get(key)
        if not cutouts or not all(cache.file(cutout["file"]) for cutout in cutouts):
            cutouts = [self._embedded(cutout) for cutout in cutouts_of(picture.load(), self._model)]
            cache.put(key, cutouts)
        return cutouts

    def _embedded(self, cutout: Cutout) -> EmbeddedCutout:
        turns = [cutout.turned(roll) for roll in ROLLS]
        palette = palette_of(turns[0]) if cutout.isolated else None
        return {
            "vectors": embedded(self._model, turns).round(6).tolist(),
            "isolated": cutout.isolated,
            "palette": None if palette is None else palette.round(3).tolist(),
            "file": self._stored(turns[0]),
        }

    def _stored(self, square: Image) -> str:
        shown = square.resize((_SHOWN_SIDE, _SHOWN_SIDE), Resampling.LANCZOS)
        return self._tools.cache.put_file(encoded(shown, "JPEG", quality=85), ".jpg")
