"""Showing a picture to a local vision model."""

import inspect
import math
import weakref
from typing import Any

from PIL.Image import Image


def encode(processor: Any, question: str, image: Image | None) -> Any:
    content = [*([{"type": "image"}] if image else []), {"type": "text", "text": question}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    options = {}
    # SmolVLM would blow any picture up to 16 tiles, which costs time and shows nothing more.
    if image and (tile := (getattr(processor.image_processor, "max_image_size", None) or {}).get("longest_edge")):
        options["size"] = {"longest_edge": tile * math.ceil(max(image.size) / tile)}
    starts_itself = text.startswith(processor.tokenizer.bos_token or "\0")
    return processor(
        text=[text],
        images=[image] if image else None,
        add_special_tokens=not starts_itself,
        return_tensors="pt",
        **options,
    )


def remember_last_picture(model: Any) -> None:
    """Several questions are asked of one picture, and encoding it is most of the work."""
    inner = getattr(model, "model", None)
    if inner is None or not hasattr(inner, "get_image_features"):
        return
    encode_picture, last = weakref.WeakMethod(inner.get_image_features), list[Any]()

    def remembered(*arguments: Any, **options: Any) -> Any:
        pixels = arguments[0] if arguments else options["pixel_values"]
        if not last or last[0].shape != pixels.shape or not last[0].equal(pixels):
            last[:] = pixels, encode_picture()(*arguments, **options)  # type: ignore[misc]
        return last[1]

    # `generate` reads the signature, to know which inputs belong to the picture.
    remembered.__signature__ = inspect.signature(inner.get_image_features)  # type: ignore[attr-defined]
    inner.get_image_features = remembered
