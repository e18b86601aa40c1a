"""Measure what lower precision does to SigLIP's final quality, and to the tokens of BLIP's ViT-L, with real weights.

Run from the repository root: python -m benchmarks.accuracy.precision

ImageReward's image encoder is that ViT-L. Quality is computed from 42 views at 45 degrees. Where the processor lacks
a 16-bit dtype, its linear layers are emulated: the operands and the result are rounded, and the sum is in float32.
"""

from unittest.mock import patch

import numpy as np
import torch

import judge3d
from benchmarks.shared_assets import real_assets
from judge3d.assets import AssetFile
from judge3d.core.cameras import caption_cameras
from judge3d.core.settings import Settings
from judge3d.models.local import LocalScorer
from judge3d.pipeline.toolkit import Toolkit

LOW_DTYPES = ("float16", "bfloat16", "int8")
QUALITY_OPTIONS = {"scorer": "siglip", "metrics": "quality", "level": 1, "fov": 45, "search": "exhaustive"}
native_linear = torch.nn.functional.linear


def emulated_linear(*operands):
    """Compute a linear layer in float32, with the rounding of the 16-bit dtype that autocast is set to."""
    if not torch.is_autocast_enabled("cpu"):
        return native_linear(*operands)
    dtype = torch.get_autocast_dtype("cpu")
    with torch.autocast("cpu", enabled=False):
        rounded = [None if operand is None else operand.to(dtype).float() for operand in operands]
        return native_linear(*rounded).to(dtype)


def qualities(dtype, assets):
    results = [judge3d.score(asset.path, asset.prompt, up=asset.up, dtype=dtype, **QUALITY_OPTIONS) for asset in assets]
    return np.array([result["scores"]["quality"] for result in results])


def vit_tokens(dtype, asset):
    """Return the ViT-L's output for two views of an asset, with shape (views, tokens, width)."""
    toolkit = Toolkit(Settings(dtype=dtype))
    with toolkit.direct_renderer.open(AssetFile(asset.path, asset.up).load()) as scene:
        frames = list(scene.draw(caption_cameras(2)))
    toolkit.direct_renderer.release()
    captioner = toolkit.captioner
    # As in a scorer, the weights stay in float32, and only the products are in low precision.
    with patch("judge3d.models.blip.whole_model_dtype", return_value="float32"):
        captioner.prepare()
    with captioner._running() as model, LocalScorer._mixed_precision(captioner):
        size = {"height": 224, "width": 224}
        pixels = captioner._processor.image_processor(frames, size=size, return_tensors="pt")["pixel_values"]
        return model.vision_model(pixels.to(model.device), interpolate_pos_encoding=True).last_hidden_state.float()


def main() -> None:
    assets = real_assets()[:6]
    exact_qualities = qualities("float32", assets)
    exact_tokens = vit_tokens("float32", assets[2])
    for dtype in LOW_DTYPES:
        errors = np.abs(qualities(dtype, assets) - exact_qualities)
        cosine = torch.cosine_similarity(vit_tokens(dtype, assets[2]), exact_tokens, dim=-1).mean()
        print(f"{dtype:9} points: mean {errors.mean():.2f}, worst {errors.max():.2f}; ViT-L cosine {cosine:.4f}")


if __name__ == "__main__":
    with patch("torch.nn.functional.linear", emulated_linear):
        main()
