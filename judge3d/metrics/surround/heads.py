"""The fitted heads, which turn SigLIP's vectors into points. `training/` in the repository makes heads.npz,
and heads.json beside it says what they were fitted on.
"""

from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from weakref import WeakSet

import numpy as np
from PIL import Image

from judge3d.core.contracts import Embedder
from judge3d.core.digests import digest_bytes
from judge3d.core.errors import RunError
from judge3d.core.geometry import Floats

FORMAT = 1
PATH = Path(__file__).with_name("heads.npz")
PROBE_TEXT = "a colourful test pattern"
_SAME_MODEL_COSINE = 0.98
"""Another precision gives the probes' vectors with a cosine above this, and another model gives one near 0."""
_recognised: WeakSet[Embedder] = WeakSet()


@dataclass(frozen=True)
class Heads:
    """Linear functions of SigLIP's unit vectors. Each array holds the weights, and then the constant.

    Attributes:
        label: The version of the heads and a digest of their file, for signatures.
        shape: Gives the shape score of a clay view, as log odds.
        shape_from_colour: Estimates that from a colour view.
        object_appearance: Gives the appearance of one object on a plain background, as log odds.
        scene_appearance: Gives the same for a picture of a whole scene.
        is_scene: Gives the log odds that a picture is of the second kind.
        recognition: Gives the log odds that a view goes with a prompt and not with another, from `match_features`.
        object_faithfulness: Gives the points of a view that is recognised, from the same features.
        scene_faithfulness: Gives the same for a picture of a whole scene.
        probes: The model's (2, width) vectors for `probe_picture` and for PROBE_TEXT.
    """

    label: str
    shape: Floats
    shape_from_colour: Floats
    object_appearance: Floats
    scene_appearance: Floats
    is_scene: Floats
    recognition: Floats
    object_faithfulness: Floats
    scene_faithfulness: Floats
    probes: Floats

    def shape_of(self, clay_views: Floats) -> Floats:
        """Return the (n,) log odds of (n, width) views."""
        return linear(self.shape, clay_views)

    def appearance_of(self, views: Floats) -> Floats:
        """Return the (n,) log odds of (n, width) views."""
        return self._blended(linear(self.object_appearance, views), linear(self.scene_appearance, views), views)

    def match_of(self, views: Floats, prompts: Floats) -> Floats:
        """Return the (n,) points of (n, width) views for their (n, width) or (width,) prompts."""
        features = match_features(views, prompts)
        as_object = linear(self.object_faithfulness, features)
        points = self._blended(as_object, linear(self.scene_faithfulness, features), views)
        return chance(linear(self.recognition, features)) * _under_100(points.clip(min=1))

    def _blended(self, as_object: Floats, as_scene: Floats, views: Floats) -> Floats:
        return np.asarray(as_object + chance(linear(self.is_scene, views)) * (as_scene - as_object))

    def require_fitted_for(self, model: Embedder) -> None:
        """Raise RunError for any model but the one that the heads were fitted on, since it would give nonsense."""
        if model in _recognised:
            return
        vectors = model.embed_images([probe_picture()])[0], model.embed_text(PROBE_TEXT)
        for vector, probe in zip(vectors, self.probes, strict=True):
            if not np.isfinite(vector).all():
                raise RunError("SigLIP returned NaN or infinity. Try --dtype float32.")
            if vector.shape != probe.shape or vector @ probe < _SAME_MODEL_COSINE:
                raise RunError(
                    "shape, appearance, match and overall were fitted on google/siglip-base-patch16-224, and "
                    f"{model.fingerprint['model']} gives other vectors. Give --head-model a copy of that model, or "
                    "choose other --metrics."
                )
        _recognised.add(model)


@cache
def load_heads() -> Heads:
    data = PATH.read_bytes()
    with np.load(BytesIO(data), allow_pickle=False) as stored:
        assert stored["format"] == FORMAT
        arrays = {name: stored[name].astype(float) for name in stored.keys() - {"format", "version"}}
        return Heads(f"{stored['version']}@{digest_bytes(data)[:8]}", **arrays)


def linear(head: Floats, features: Floats) -> Floats:
    """Return the (n,) values that a head gives (n, width) features."""
    return np.asarray(features @ head[:-1] + head[-1])


def chance(log_odds: Floats | float) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def _under_100(points: Floats) -> Floats:
    """Squeeze the points above 90. Clipping would lose their order."""
    return np.where(points > 90, 100 - 10 * np.exp((90 - points) / 10), points)


def match_features(views: Floats, prompts: Floats) -> Floats:
    """Return the cosine and both vectors, for (n, width) views and their (n, width) or (width,) prompts.

    With the two vectors, the head allows for pictures and for prompts that SigLIP finds similar to everything.
    """
    prompts = np.broadcast_to(prompts, views.shape)
    return np.column_stack([(views * prompts).sum(axis=1), views, prompts])


def probe_picture() -> Image.Image:
    """Return a fixed picture, by whose vector a model is recognised."""
    rows, columns = np.mgrid[:224, :224]
    checks = (rows // 32 + columns // 32) % 2 * 255
    return Image.fromarray(np.dstack([rows, columns, checks]).astype(np.uint8))
