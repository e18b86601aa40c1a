"""ImageReward (Xu et al., 2023): its official checkpoint in transformers' BLIP classes.

The `image-reward` package is not used because it does not import on current transformers.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from judge3d.io.cache import Cache
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.encodings import RecentEncodings
from judge3d.models.hardware import Hardware
from judge3d.models.local import LocalScorer, prompt_flags

REPOSITORY = "zai-org/ImageReward"
WEIGHTS = "ImageReward.pt"
_TOKENIZER = "google-bert/bert-base-uncased"
_REMEDY = (
    f"No other scorer is used in its place. Pass a folder that holds {WEIGHTS} as --scorer, "
    "or choose --scorer siglip, whose scores do not compare with ImageReward's."
)
_SIDE, _MAX_TOKENS = 224, 35
_PIXEL_MEAN, _PIXEL_DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_REWARD_MEAN, _REWARD_DEVIATION = 0.16717362830052426, 1.0333394966054072
_HEAD_LAYERS, _HEAD_WIDTHS = ("0", "2", "4", "6", "7"), (768, 1024, 128, 64, 16, 1)

_UNUSED = re.compile(r"^blip\.(vision|text)_proj\.|position_ids$")
_RENAMES = (
    (r"^blip\.visual_encoder\.cls_token", "vision.embeddings.class_embedding"),
    (r"^blip\.visual_encoder\.pos_embed", "vision.embeddings.position_embedding"),
    (r"^blip\.visual_encoder\.patch_embed\.proj", "vision.embeddings.patch_embedding"),
    (r"^blip\.visual_encoder\.norm", "vision.post_layernorm"),
    (r"^blip\.visual_encoder\.blocks", "vision.encoder.layers"),
    (r"\.norm([12])\.", r".layer_norm\1."),
    (r"\.attn\.qkv", ".self_attn.qkv"),
    (r"\.attn\.proj", ".self_attn.projection"),
    (r"^blip\.text_encoder", "text"),
    (r"^mlp\.layers", "head"),
)


def holds_imagereward(source: str | Path) -> bool:
    if isinstance(source, Path):
        return (source / WEIGHTS).is_file()
    return source.partition("@")[0].lower() in (REPOSITORY.lower(), "thudm/imagereward")


class ImageRewardScorer(LocalScorer):
    adapter = "imagereward/1"
    scale = (20.0, 50.0)

    def __init__(self, source: str | Path, hardware: Hardware, cache: Cache) -> None:
        super().__init__(Checkpoint(source, "scorer", cache, "med_config.json", _REMEDY), hardware)

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        with self._turn:
            return prompt_flags(self._tokenizer, prompt, "scorer", _MAX_TOKENS)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            return AutoTokenizer.from_pretrained(_TOKENIZER)

    def score(self, prompt: str, images: Sequence[Image.Image]) -> list[float]:
        import torch

        # Before its turn, so that one thread resizes while another has the device.
        pixels = torch.from_numpy(np.stack([_pixels(image) for image in images]))

        def scored(part: slice) -> list[float]:
            with self._mixed_precision():
                patches = self._images.of(list(images[part]), lambda _: self._encode_images(pixels[part]))
                text = model["text"](tokens.expand(len(patches), -1), encoder_hidden_states=patches, is_decoder=False)
            reward = text.last_hidden_state[:, 0].float()
            for layer in model["head"].values():
                reward = layer(reward)
            return list(((reward[:, 0] - _REWARD_MEAN) / _REWARD_DEVIATION).tolist())

        with self._running() as model:
            tokens = self._tokenizer(
                [prompt], truncation=True, max_length=_MAX_TOKENS, split_special_tokens=True, return_tensors="pt"
            )["input_ids"].to(self._hardware.device)
            return self._in_batches(scored, len(images))

    def _encode_images(self, pixels: Any) -> Any:
        return self._model["vision"](pixels.to(self._hardware.device)).last_hidden_state

    def _load(self) -> Any:
        import torch

        from judge3d.models.tuning import tune

        stored = torch.load(self._checkpoint.file(WEIGHTS), map_location="cpu", weights_only=True)
        with torch.device("meta"):  # no time or memory for random weights that are about to be replaced
            model = _network()
        weights = {_renamed(name): tensor.float() for name, tensor in stored.items() if not _UNUSED.search(name)}
        model.load_state_dict(weights, strict=True, assign=True)
        model["text"].embeddings.position_ids = torch.arange(_MAX_TOKENS)[None]
        _ = self._tokenizer
        self._images = RecentEncodings(1)
        tune(model["vision"], self._dtype)
        return model.to(self._hardware.device)


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _network() -> Any:
    from torch import nn
    from transformers import BlipTextConfig, BlipTextModel, BlipVisionConfig, BlipVisionModel

    vision = BlipVisionConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=24,
        num_attention_heads=16,
        image_size=_SIDE,
        patch_size=16,
        hidden_act="gelu",
        layer_norm_eps=1e-6,
    )
    text = BlipTextConfig(
        vocab_size=30524,
        hidden_size=768,
        encoder_hidden_size=1024,
        intermediate_size=3072,
        num_hidden_layers=12,
        num_attention_heads=12,  # the default, 8, would load without complaint
        layer_norm_eps=1e-12,
        is_decoder=True,  # builds the cross-attention; the call itself is not causal
    )
    head = {name: nn.Linear(*widths) for name, widths in zip(_HEAD_LAYERS, pairwise(_HEAD_WIDTHS), strict=True)}
    return nn.ModuleDict(
        {
            "vision": BlipVisionModel(vision),
            "text": BlipTextModel(text, add_pooling_layer=False),
            "head": nn.ModuleDict(head),
        }
    )


def _pixels(image: Image.Image) -> Any:
    """(3, 224, 224), with the rounding of torchvision's Resize and CenterCrop."""
    width, height = (int(_SIDE * side / min(image.size)) for side in image.size)
    left, top = round((width - _SIDE) / 2), round((height - _SIDE) / 2)
    square = image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, left + _SIDE, top + _SIDE))
    values = (np.asarray(square.convert("RGB")) / 255 - _PIXEL_MEAN) / _PIXEL_DEVIATION
    return values.astype(np.float32).transpose(2, 0, 1)
