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

_NO_EXTRA = 'LPIPS needs the lpips extra; in the clone, run `pip install ".[lpips]"`.'


class LpipsNetwork:
    fingerprint: ClassVar[Fingerprint] = {"model": "lpips-alex/0.1", "adapter": "torchmetrics/1"}

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._network: Any = None

    def check(self) -> None:
        if not (find_spec("torchmetrics") and find_spec("torchvision")):
            raise ModelUnavailable(_NO_EXTRA)

    def prepare(self) -> None:
        if self._network is not None:
            return
        device = self._hardware.device
        try:
            from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

            with redirect_stdout(sys.stderr):  # torch announces a download there, in the middle of --json
                self._network = LearnedPerceptualImagePatchSimilarity("alex", normalize=True).to(device)
        except ImportError as error:
            raise ModelUnavailable(_NO_EXTRA) from error
        except Exception as error:  # whatever the network, or a torchvision built for another torch, may raise
            raise ModelUnavailable(
                f"cannot load LPIPS: {brief(error).rstrip('.')}. torchvision downloads AlexNet's weights once, into "
                "TORCH_HOME. --metrics images gives PSNR and SSIM without them."
            ) from error

    def set_aside(self) -> None:
        """It is small."""

    def release(self) -> None:
        self._network = None

    def distances(self, ours: Sequence[Image], theirs: Sequence[Image]) -> list[float]:
        import torch

        def pixels(image: Image) -> Any:
            return torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].to(self._hardware.device) / 255

        self.prepare()
        with torch.inference_mode():
            values = [float(self._network(pixels(a), pixels(b))) for a, b in zip(ours, theirs, strict=True)]
        self._network.reset()
        return values
