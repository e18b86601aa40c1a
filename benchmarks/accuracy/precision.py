"""What lower precision does to real weights: to SigLIP's final quality, and to the tokens of BLIP's ViT-L.

ImageReward's image encoder is that ViT-L. Quality is from 42 views at 45 degrees. 16-bit linear layers are
emulated, so that any processor can run this: operands and result are rounded, and the sum is in float32.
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

DTYPES = ("float32", "float16", "bfloat16", "int8")


def linear(*operands, plain=torch.nn.functional.linear):
    if not torch.is_autocast_enabled("cpu"):
        return plain(*operands)
    dtype = torch.get_autocast_dtype("cpu")
    with torch.autocast("cpu", enabled=False):
        return plain(*(own if own is None else own.to(dtype).float() for own in operands)).to(dtype)


def tokens(dtype, asset):
    toolkit = Toolkit(Settings(dtype=dtype))
    with toolkit.direct_renderer.open(AssetFile(asset.path, asset.up).load()) as scene:
        frames = list(scene.draw(caption_cameras(2)))
    toolkit.direct_renderer.release()
    captioner = toolkit.captioner
    # As in a scorer: the weights stay in float32, and only the products are in low precision.
    with patch("judge3d.models.blip.whole_model_dtype", return_value="float32"):
        captioner.prepare()
    with captioner._running() as model, LocalScorer._mixed_precision(captioner):
        size = {"height": 224, "width": 224}
        pixels = captioner._processor.image_processor(frames, size=size, return_tensors="pt")["pixel_values"]
        return model.vision_model(pixels.to(model.device), interpolate_pos_encoding=True).last_hidden_state.float()


def main():
    assets = real_assets()[:6]
    options = {"scorer": "siglip", "metrics": "quality", "level": 1, "fov": 45, "search": "exhaustive"}
    scores = np.array(
        [
            [judge3d.score(a.path, a.prompt, up=a.up, dtype=dtype, **options)["scores"]["quality"] for a in assets]
            for dtype in DTYPES
        ]
    )
    exact, *others = (tokens(dtype, assets[2]) for dtype in DTYPES)
    for dtype, errors, own in zip(DTYPES[1:], np.abs(scores[1:] - scores[0]), others, strict=True):
        cosine = torch.cosine_similarity(own, exact, dim=-1).mean()
        print(f"{dtype:9} points: mean {errors.mean():.2f}, worst {errors.max():.2f}; ViT-L cosine {cosine:.4f}")


if __name__ == "__main__":
    with patch("torch.nn.functional.linear", linear):
        main()
