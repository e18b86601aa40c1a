"""Showing an image to a local vision model."""

import copy
import inspect
import math
import weakref
from typing import Any

from PIL.Image import Image

from judge3d.models import chat


def model_class_for(config: Any) -> Any:
    """Return the class in transformers that reads pictures and writes text for a configuration, or None."""
    import transformers

    classes = transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING
    if type(config) in classes and "image" in classes[type(config)].input_modalities:
        return classes[type(config)]
    return None


def encode(processor: Any, question: str, image: Image | None) -> Any:
    """Return a vision model's inputs for one user message, which holds the image, if any, and then the question."""
    content = []
    options = {}
    if image:
        content.append({"type": "image"})
        options = _size_options(processor, image)
    content.append({"type": "text", "text": question})
    text = chat.prompt_text(processor, content)
    start_token = processor.tokenizer.bos_token
    has_start_token = bool(start_token) and text.startswith(start_token)
    return processor(
        text=[text],
        images=[image] if image else None,
        add_special_tokens=not has_start_token,
        return_tensors="pt",
        **options,
    )


def _size_options(processor: Any, image: Image) -> dict[str, dict[str, int]]:
    """Return the options that make a tiling processor use only as many tiles as the image fills.

    SmolVLM would enlarge any image to 16 tiles, which costs time and shows nothing more.
    """
    tile_limits = getattr(processor.image_processor, "max_image_size", None)
    tile_size = tile_limits.get("longest_edge") if hasattr(tile_limits, "get") else None  # type: ignore[union-attr]
    if not tile_size:
        return {}
    tiles = math.ceil(max(image.size) / tile_size)
    return {"size": {"longest_edge": tile_size * tiles}}


def reuse_last_image_features(model: Any) -> None:
    """Make a model reuse its last image's features whenever it is shown the same image again.

    Several questions are asked about one image, and encoding the image is most of the work.
    """
    inner = getattr(model, "model", None)
    if inner is None or not hasattr(inner, "get_image_features"):
        return
    # A strong reference would form a cycle, since the wrapper is stored on the model.
    original = weakref.WeakMethod(inner.get_image_features)
    last_inputs: Any = None
    last_features: Any = None

    def get_image_features(*arguments: Any, **options: Any) -> Any:
        nonlocal last_inputs, last_features
        # Pixels alone do not identify an image, since some models get a flat list of patches and their grid apart.
        inputs = (arguments, options)
        if not _are_equal(inputs, last_inputs):
            last_features = original()(*arguments, **options)  # type: ignore[misc]
            last_inputs = inputs
        # A model may replace fields of what it is given.
        return copy.copy(last_features)

    # `generate` reads the signature to learn which inputs belong to the image.
    get_image_features.__signature__ = inspect.signature(inner.get_image_features)  # type: ignore[attr-defined]
    inner.get_image_features = get_image_features


def _are_equal(first: Any, second: Any) -> bool:
    """Return whether two inputs are the same. Each may be a tensor, a plain value, or a dict or list of inputs."""
    import torch

    if type(first) is not type(second):
        return False
    if isinstance(first, torch.Tensor):
        return bool(first.device == second.device and first.equal(second))
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_are_equal(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    return isinstance(first, str | int | float | None) and bool(first == second)
