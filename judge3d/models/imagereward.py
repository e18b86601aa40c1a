"""ImageReward (Xu et al., 2023), with its official checkpoint loaded into transformers' BLIP classes.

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
from judge3d.models.local import LocalScorer, prompt_flags, whole_model_dtype

REPOSITORY = "zai-org/ImageReward"
WEIGHTS = "ImageReward.pt"
_TOKENIZER = "google-bert/bert-base-uncased"
_REMEDY = (
    f"No other scorer is used in its place. Pass a folder that holds {WEIGHTS} as --scorer, "
    "or choose --scorer siglip, whose scores do not compare with ImageReward's."
)
_IMAGE_SIZE = 224
_MAX_TOKENS = 35
_PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
_PIXEL_DEVIATION = (0.26862954, 0.26130258, 0.27577711)
_REWARD_MEAN = 0.16717362830052426
_REWARD_DEVIATION = 1.0333394966054072
# The reward head is a chain of linear layers, which have these names in the checkpoint.
_HEAD_LAYERS = ("0", "2", "4", "6", "7")
_HEAD_WIDTHS = (768, 1024, 128, 64, 16, 1)

_UNUSED_WEIGHTS = re.compile(r"^blip\.(vision|text)_proj\.|position_ids$")
# These substitutions, in this order, turn a weight's name in the checkpoint into its name in `_network`.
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
    """Return whether `source` is a folder with ImageReward's weights, or its id on the Hub."""
    if isinstance(source, Path):
        return (source / WEIGHTS).is_file()
    return source.partition("@")[0].lower() in (REPOSITORY.lower(), "thudm/imagereward")


class ImageRewardScorer(LocalScorer):
    """A scorer that runs ImageReward, a model of how much people like an image for a prompt."""

    adapter = "imagereward/1"
    scale = (20.0, 50.0)

    def __init__(self, source: str | Path, hardware: Hardware, cache: Cache) -> None:
        super().__init__(Checkpoint(source, "scorer", cache, config="med_config.json", remedy=_REMEDY), hardware)

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return flags for a prompt that the model reads only in part. Raise Unscorable if it cannot read most."""
        with self._lock:
            return prompt_flags(self._tokenizer, prompt, "scorer", _MAX_TOKENS)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            return AutoTokenizer.from_pretrained(_TOKENIZER)

    def score(self, prompt: str, images: Sequence[Image.Image]) -> list[float]:
        """Return each image's standardised reward for the prompt."""
        import torch

        # Images are resized outside the lock, so that one thread can resize while another uses the device.
        pixels = torch.from_numpy(np.stack([_pixels(image) for image in images]))
        with self._running():
            encoded = self._tokenizer(
                [prompt], truncation=True, max_length=_MAX_TOKENS, split_special_tokens=True, return_tensors="pt"
            )
            tokens = encoded["input_ids"].to(self._hardware.device)
            return self._in_batches(lambda part: self._score_batch(tokens, images[part], pixels[part]), len(images))

    def _score_batch(self, tokens: Any, images: Sequence[Image.Image], pixels: Any) -> list[float]:
        """Score one batch. `tokens` has shape (1, length), and `pixels` has shape (images, 3, 224, 224)."""
        with self._mixed_precision():
            patches = self._recent_images.get(list(images), lambda _: self._encode_images(pixels))
            text = self._model["text"](tokens.expand(len(patches), -1), encoder_hidden_states=patches, is_decoder=False)
        features = text.last_hidden_state[:, 0].float()
        for layer in self._model["head"].values():
            features = layer(features)
        rewards = (features[:, 0] - _REWARD_MEAN) / _REWARD_DEVIATION
        return list(rewards.tolist())

    def _encode_images(self, pixels: Any) -> Any:
        return self._model["vision"](pixels.to(self._hardware.device)).last_hidden_state

    def _load(self) -> Any:
        import torch

        from judge3d.models.tuning import tune, tune_text_encoder

        stored = torch.load(self._checkpoint.file(WEIGHTS), map_location="cpu", weights_only=True)
        # The meta device spends no time or memory on random weights that are about to be replaced.
        with torch.device("meta"):
            model = _network()
        weights = {
            _renamed(name): tensor.float() for name, tensor in stored.items() if not _UNUSED_WEIGHTS.search(name)
        }
        model.load_state_dict(weights, strict=True, assign=True)
        model["text"].embeddings.position_ids = torch.arange(_MAX_TOKENS)[None]
        _ = self._tokenizer  # This loads it now, so that a fault in it shows before any work is done.
        self._recent_images = RecentEncodings(1)
        del stored, weights  # They would keep the plain weights in memory beside the packed ones.
        model.to(self._hardware.device)
        tune(model["vision"], self._dtype)
        tune_text_encoder(model["text"], whole_model_dtype(self._dtype))
        return model


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _network() -> Any:
    """Return ImageReward's image encoder, text encoder and reward head, without their trained weights."""
    from torch import nn
    from transformers import BlipTextConfig, BlipTextModel, BlipVisionConfig, BlipVisionModel

    vision = BlipVisionConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=24,
        num_attention_heads=16,
        image_size=_IMAGE_SIZE,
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
        num_attention_heads=12,  # The default of 8 is wrong, but would load without complaint.
        layer_norm_eps=1e-12,
        is_decoder=True,  # This builds the cross-attention. The call itself is not causal.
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
    """Return the network's input, of shape (3, 224, 224). Sizes round as in torchvision's Resize and CenterCrop."""
    shorter_side = min(image.size)
    width = int(_IMAGE_SIZE * image.width / shorter_side)
    height = int(_IMAGE_SIZE * image.height / shorter_side)
    resized = image.resize((width, height), Image.Resampling.BICUBIC)
    left = round((width - _IMAGE_SIZE) / 2)
    top = round((height - _IMAGE_SIZE) / 2)
    square = resized.crop((left, top, left + _IMAGE_SIZE, top + _IMAGE_SIZE))
    values = (np.asarray(square.convert("RGB")) / 255 - _PIXEL_MEAN) / _PIXEL_DEVIATION
    return values.astype(np.float32).transpose(2, 0, 1)
