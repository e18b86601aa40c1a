"""Weights, images and prompts that judge3d's environment and the reference environment can both make from seeds."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

RECORDING = Path(__file__).with_name("imagereward_recorded.json")
CASES = [
    ("A red cube", (512, 512)),
    ("A Café's blue, chipped teapot!", (641, 333)),
    ("A tall tower of " + "small painted wooden blocks and " * 9 + "one bell", (150, 271)),
]
"""Each case is a prompt, and the width and height of an image."""


def recorded_shapes():
    """Return the shape of each weight in the package's checkpoint, by the weight's name."""
    shapes = {}
    for name_pattern, (layers, shape) in json.loads(RECORDING.read_text())["weights"].items():
        for layer in range(layers):
            shapes[name_pattern.format(layer)] = shape
    return shapes


def weight(name, shape):
    """Return random values of a size that keeps every layer's effect, and the scores, near 1.

    The package's own initial values give every image the same score to four decimals, which would prove nothing.
    """
    values = np.random.default_rng(zlib.crc32(name.encode())).random(shape, dtype=np.float32) * 2 - 1
    if len(shape) == 1:
        is_norm_scale = "norm" in name.lower() and name.endswith("weight")
        centre = 1 if is_norm_scale else 0
        return 0.1 * values + centre
    gain = 2.0 if "attn.qkv" in name or "query" in name or "key" in name else 1.0
    return values * np.float32(gain * np.sqrt(3 / np.prod(shape[1:])))


def image(width, height):
    """Return an image of 9 x 9 patches in random colours."""
    patches = np.random.default_rng(width).integers(0, 256, (9, 9, 3), dtype=np.uint8)
    return Image.fromarray(patches).resize((width, height), Image.Resampling.NEAREST)
