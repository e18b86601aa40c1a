"""Weights, images and prompts that both environments can make from seeds."""

import zlib

import numpy as np
from PIL import Image

CASES = [
    ("A red cube", (512, 512)),
    ("A Café's blue, chipped teapot!", (641, 333)),
    ("A tall tower of " + "small painted wooden blocks and " * 9 + "one bell", (150, 271)),
]


def weight(name, shape):
    """Random values of a size that keeps every layer's effect, and the scores, near 1.

    The package's own initial values give every image the same score to four decimals, which would prove nothing.
    """
    values = np.random.default_rng(zlib.crc32(name.encode())).random(shape, dtype=np.float32) * 2 - 1
    if len(shape) == 1:
        return 0.1 * values + ("norm" in name.lower() and name.endswith("weight"))
    gain = 2.0 if "attn.qkv" in name or "query" in name or "key" in name else 1.0
    return values * np.float32(gain * np.sqrt(3 / np.prod(shape[1:])))


def image(width, height):
    patches = np.random.default_rng(width).integers(0, 256, (9, 9, 3), dtype=np.uint8)
    return Image.fromarray(patches).resize((width, height), Image.Resampling.NEAREST)
