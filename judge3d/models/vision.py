"""Showing an image to a local vision model."""

import inspect
import math
import weakref
from typing import Any

from PIL.Image import Image


def encode(processor: Any, question: str, image: Image | None) -> Any:
    """Return a vision model's inputs for one user message, which holds the image, if any, and then the question."""
    content = []
    options = {}
    if image:
        content.append({"type": "image"})
        options = _size_options(processor, image)
    content.append({"type": "text", "text": question})
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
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
    tile_limits = getattr(processor.image_processor, "max_image_size", None) or {}
    tile_size = tile_limits.get("longest_edge")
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
    last_pixels: Any = None
    last_features: Any = None

    def get_image_features(*arguments: Any, **options: Any) -> Any:
        nonlocal last_pixels, last_features
        pixels = arguments[0] if arguments else options["pixel_values"]
        if last_pixels is None or last_pixels.shape != pixels.shape or not last_pixels.equal(pixels):
            last_features = original()(*arguments, **options)  # type: ignore[misc]
            last_pixels = pixels
        return last_features

    # `generate` reads the signature to learn which inputs belong to the image.
    get_image_features.__signature__ = inspect.signature(inner.get_image_features)  # type: ignore[attr-defined]
    inner.get_image_features = get_image_features
