"""A scorer that needs no weights. A real one would load its network in `prepare(device)`."""

import re

import numpy as np
from PIL import Image, ImageColor

from judge3d.plugins import Unscorable

_NEAR = 100
"""A pixel has a colour if it lies within this distance of it, in RGB from 0 to 255."""


class ColourMatch:
    """Scores a frame by the share of its pixels that have the first colour that the prompt names."""

    fingerprint = f"v1, within {_NEAR}"
    scale = (100, 0)

    def score(self, prompt: str, images: list[Image.Image]) -> list[float]:
        colours = [word for word in re.findall("[a-z]+", prompt.lower()) if word in ImageColor.colormap]
        if not colours:
            raise Unscorable("the prompt names no colour")
        wanted = np.array(ImageColor.getrgb(colours[0]))
        return [float(np.mean(np.linalg.norm(np.asarray(image) - wanted, axis=2) < _NEAR)) for image in images]
