"""LPIPS (Zhang et al., 2018), version 0.1 on AlexNet, from torchmetrics."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import ModelUnavailable, brief
from judge3d.models.hardware import Hardware

_MISSING_EXTRA = 'LPIPS needs the lpips extra; in the clone, run `pip install ".[lpips]"`.'


class LpipsNetwork:
    """The LPIPS network, which measures how different two images look. It is loaded when it is first needed."""

    fingerprint: ClassVar[Fingerprint] = {"model": "lpips-alex/0.1", "adapter": "torchmetrics/1"}

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._network: Any = None

    def check(self) -> None:
        """Raise ModelUnavailable if the libraries that LPIPS needs are not installed."""
        if not (find_spec("torchmetrics") and find_spec("torchvision")):
            raise ModelUnavailable(_MISSING_EXTRA)

    def prepare(self) -> None:
        """Load the network, unless it is already loaded."""
        if self._network is not None:
            return
        device = self._hardware.device
        try:
            from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

            # torch announces a download on stdout, which would corrupt the output of --json.
            with redirect_stdout(sys.stderr):
                self._network = LearnedPerceptualImagePatchSimilarity("alex", normalize=True).to(device)
        except ImportError as error:
            raise ModelUnavailable(_MISSING_EXTRA) from error
        except Exception as error:  # A download, or a torchvision built for another torch, may raise anything.
            raise ModelUnavailable(
                f"cannot load LPIPS: {brief(error).rstrip('.')}. It needs AlexNet's weights, which torchvision "
                "downloads once into TORCH_HOME. To get PSNR and SSIM without them, use --metrics images."
            ) from error

    def set_aside(self) -> None:
        """Keep the network loaded, since it is small."""

    def release(self) -> None:
        self._network = None

    def distances(self, ours: Sequence[Image], theirs: Sequence[Image]) -> list[float]:
        """Return the LPIPS distance between each image of `ours` and the reference image at the same index."""
        import torch

        self.prepare()
        with torch.inference_mode():
            distances = [
                float(self._network(self._pixels(predicted), self._pixels(reference)))
                for predicted, reference in zip(ours, theirs, strict=True)
            ]
        self._network.reset()
        return distances

    def _pixels(self, image: Image) -> Any:
        """Return the image as a tensor of shape (1, 3, height, width), with values from 0 to 1."""
        import torch

        return torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].to(self._hardware.device) / 255
