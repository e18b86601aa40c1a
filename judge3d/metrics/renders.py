"""Metrics that compare frames of an asset with frames of its reference, from the same cameras."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from PIL.Image import Image

from judge3d.core.cameras import cameras
from judge3d.core.columns import NOT_NEGATIVE, Column
from judge3d.core.contracts import Subject
from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Unscorable
from judge3d.core.geometry import Shape
from judge3d.core.records import Evidence, Outcome
from judge3d.core.signatures import Signature
from judge3d.io.cache import Key
from judge3d.metrics.base import Needs
from judge3d.metrics.loaded_asset import LoadedAsset
from judge3d.metrics.pairing import Pairing
from judge3d.metrics.per_asset import PerAssetMetric
from judge3d.metrics.wording import placing_phrase

MAX_PSNR = 100.0
_CAMERAS = cameras(0, 60.0)
# These are the settings of Wang et al. (2004), which are not scikit-image's defaults.
_SSIM_OPTIONS = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


class _AgainstRenders(PerAssetMetric):
    """Draws an asset and its reference alike, and averages a comparison of each pair of frames."""

    version = 2
    needs = Needs(upright=False, prompt=False, views=True, references=True)
    progress_title = "Comparing renders"
    opening: str
    """The words with which its sentence for the methods paragraph begins."""

    @abstractmethod
    def compare(self, predicted: Sequence[Image], reference: Sequence[Image]) -> dict[str, list[float]]:
        """Return each column's value for each view."""

    @property
    def _fields(self) -> dict[str, str | int | Fingerprint]:
        tools = self.context.tools
        drawing = {**tools.frames, **tools.unchecked_reading}
        return {self.name: self.version, "render": drawing, "views": len(_CAMERAS)}

    @property
    def signature(self) -> Signature:
        return Signature.of(self._fields) + Pairing.of(self.context).signature

    def key(self, subject: Subject) -> Key:
        pair = Pairing.of(self.context).identity(subject, bare=False)
        return Key.of("measures", self.version, renders=self._fields, pair=pair)

    def measure(self, asset: LoadedAsset) -> Outcome:
        predicted_frames, predicted_flags = self._draw(asset.shape, asset.reference)
        reference_frames, reference_flags = self._draw(asset.reference, asset.reference)
        shows_colour = self.context.tools.settings.look in ("unlit", "lit")
        if shows_colour and "no_colour" in reference_flags and "no_colour" not in predicted_flags:
            raise Unscorable("the reference has no colour, so its renders say nothing of the asset's")
        by_view = self.compare(predicted_frames, reference_frames)
        means = {name: fmean(values) for name, values in by_view.items()}
        return Outcome(flags=predicted_flags + reference_flags, evidence={"by_view": by_view}, parts=means)

    def _draw(self, shape: Shape, framed_like: Shape) -> tuple[list[Image], tuple[str, ...]]:
        tools = self.context.tools
        with tools.direct_renderer.open(shape, look=tools.settings.look, framed_like=framed_like) as scene:
            return list(scene.draw(_CAMERAS)), scene.flags

    @classmethod
    def describe(cls, signature: Signature, evidence: Sequence[Evidence]) -> str:
        sentence = (
            f"{cls.opening} over {signature['views']} views at 60 degrees, with asset and reference seen by the same "
            "cameras"
        )
        placing = signature.part("placing")
        if placing["normalize"] == "separate" or placing["icp"] == "1":
            return f"{sentence}, {placing_phrase(signature, 'placing')}."
        return f"{sentence}."


class Images(_AgainstRenders):
    """Compares the frames pixel by pixel, with PSNR and SSIM."""

    name = "images"
    columns = (
        Column("psnr", "higher", title="PSNR", decimals=2, headline=True, bounds=(0, 100)),
        Column("ssim", "higher", title="SSIM", decimals=3, bounds=(-1, 1)),
    )
    opening = "PSNR and SSIM are means"

    def compare(self, predicted: Sequence[Image], reference: Sequence[Image]) -> dict[str, list[float]]:
        from skimage.metrics import peak_signal_noise_ratio, structural_similarity

        by_view: dict[str, list[float]] = {"psnr": [], "ssim": []}
        for frames in zip(predicted, reference, strict=True):
            pixels = [np.asarray(frame, np.float32) for frame in frames]
            with np.errstate(divide="ignore"):  # equal frames have an infinite PSNR
                psnr = peak_signal_noise_ratio(*pixels, data_range=255)
            by_view["psnr"].append(min(MAX_PSNR, float(psnr)))
            by_view["ssim"].append(
                float(structural_similarity(*pixels, data_range=255, channel_axis=2, **_SSIM_OPTIONS))
            )
        return by_view


class Lpips(_AgainstRenders):
    """Compares the frames by the features of a network, with LPIPS."""

    name = "lpips"
    needs = replace(_AgainstRenders.needs, models=("lpips",))
    columns = (Column("lpips", "lower", title="LPIPS", decimals=3, headline=True, bounds=NOT_NEGATIVE),)
    opening = "LPIPS (AlexNet, version 0.1) is the mean"

    @property
    def _fields(self) -> dict[str, str | int | Fingerprint]:
        return super()._fields | {"network": self.context.tools.lpips.fingerprint}

    def compare(self, predicted: Sequence[Image], reference: Sequence[Image]) -> dict[str, list[float]]:
        values = self.context.tools.lpips.distances(predicted, reference)
        if not all(map(math.isfinite, values)):
            raise Unscorable("LPIPS returned NaN or infinity")
        return {self.name: values}
