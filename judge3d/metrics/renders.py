"""An asset's frames against its reference's, from the same cameras."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras
from judge3d.core.columns import columns_of
from judge3d.core.contracts import ImageDistance, Renderer, Subject
from judge3d.core.digests import Fingerprint, signature
from judge3d.core.errors import Unscorable
from judge3d.core.records import Outcome
from judge3d.io.cache import Cache, Key
from judge3d.metrics.pairing import Pairing
from judge3d.metrics.per_asset import Measuring

VERSION = 2
MAX_PSNR = 100.0
_CAMERAS = cameras(0, 60.0)


class _AgainstRenders(Measuring):
    title = "Comparing renders"

    def __init__(self, pairing: Pairing, renderer: Renderer, cache: Cache, reading: Fingerprint) -> None:
        super().__init__(cache)
        self._pairing, self._renderer, self._reading = pairing, renderer, reading
        self.columns, self.tools = columns_of(self.name), [renderer]

    @abstractmethod
    def compare(self, ours: Sequence[Image], theirs: Sequence[Image]) -> dict[str, list[float]]:
        """Each column's value for each view."""

    @property
    def _fields(self) -> dict[str, str | int | Fingerprint]:
        return {self.name: VERSION, "render": {**self._renderer.fingerprint, **self._reading}, "views": len(_CAMERAS)}

    @property
    def signature(self) -> str:
        return signature(
            self._fields | {"placing": self._pairing.fingerprint, "references": self._pairing.references.label}
        )

    def key(self, subject: Subject) -> Key:
        return Key.of("measures", VERSION, renders=self._fields, pair=self._pairing.identity(subject, bare=False))

    def measure(self, subject: Subject) -> Outcome:
        pair, frames, flags = self._pairing.load(subject, bare=False), [], []
        for shape in (pair.placement.of_shape(pair.predicted), pair.reference):
            with self._renderer.open(shape, framed_like=pair.reference) as scene:
                frames.append(list(scene.draw(_CAMERAS)))
                flags.append(scene.flags)
        if "no_colour" in flags[1] and "no_colour" not in flags[0]:
            raise Unscorable("the reference has no colour, so its renders say nothing of the asset's")
        by_view = self.compare(*frames)
        means = {name: fmean(values) for name, values in by_view.items()}
        return Outcome(
            means.get(self.name), "", (*pair.flags, *dict.fromkeys(flags[0] + flags[1])), {"by_view": by_view}, means
        )


class Images(_AgainstRenders):
    name = "images"

    def compare(self, ours: Sequence[Image], theirs: Sequence[Image]) -> dict[str, list[float]]:
        from skimage.metrics import peak_signal_noise_ratio, structural_similarity

        pairs = [(np.asarray(a, np.float32), np.asarray(b, np.float32)) for a, b in zip(ours, theirs, strict=True)]
        with np.errstate(divide="ignore"):
            psnr = [float(peak_signal_noise_ratio(*pair, data_range=255)) for pair in pairs]
        wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
        return {
            "psnr": [min(MAX_PSNR, value) for value in psnr],
            "ssim": [float(structural_similarity(*pair, data_range=255, channel_axis=2, **wang)) for pair in pairs],
        }


class Lpips(_AgainstRenders):
    name = "lpips"

    def __init__(
        self, pairing: Pairing, renderer: Renderer, cache: Cache, reading: Fingerprint, network: ImageDistance
    ) -> None:
        super().__init__(pairing, renderer, cache, reading)
        self._network, self.tools = network, [renderer, network]

    @property
    def _fields(self) -> dict[str, str | int | Fingerprint]:
        return super()._fields | {"network": self._network.fingerprint}

    def compare(self, ours: Sequence[Image], theirs: Sequence[Image]) -> dict[str, list[float]]:
        values = self._network.distances(ours, theirs)
        if not all(map(math.isfinite, values)):
            raise Unscorable("LPIPS returned NaN or infinity")
        return {self.name: values}
