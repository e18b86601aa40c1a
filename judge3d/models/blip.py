"""BLIP and BLIP-2 as captioners."""

from collections.abc import Sequence
from typing import Any

from PIL.Image import Image

from judge3d.core.text import one_line
from judge3d.models.local import LocalModel, whole_model_dtype

_MAX_TOKENS = 30


class BlipCaptioner(LocalModel):
    """A captioner that runs a BLIP or BLIP-2 checkpoint with greedy decoding."""

    adapter = "blip-greedy/1"

    def caption(self, images: Sequence[Image]) -> list[str]:
        """Return a one-line caption for each image."""
        self.prepare()
        pixels = self._processor.image_processor(list(images), return_tensors="pt")["pixel_values"]
        with self._running():
            return self._in_batches(lambda part: self._caption_batch(pixels[part]), len(images))

    def _caption_batch(self, pixels: Any) -> list[str]:
        tokens = self._model.generate(
            pixel_values=pixels.to(self._hardware.device, self._model.dtype),
            do_sample=False,
            num_beams=1,
            max_new_tokens=_MAX_TOKENS,
        )
        return [one_line(text) for text in self._processor.batch_decode(tokens, skip_special_tokens=True)]

    def _load(self) -> Any:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        from judge3d.models.tuning import pack_linear_layers, tune

        if self._checkpoint.model_type not in ("blip", "blip-2"):
            raise self._unsuitable(f"it is a {self._checkpoint.model_type!r} model, and BLIP or BLIP-2 is needed")
        self._processor = AutoProcessor.from_pretrained(**self._checkpoint.location, backend="pil")
        model = self._pretrained(AutoModelForImageTextToText, whole_model_dtype(self._dtype))
        tune(model.vision_model, self._dtype)
        if self._checkpoint.model_type == "blip":  # BLIP-2's language model may be of any kind, in mixed dtypes.
            pack_linear_layers(model.text_decoder, whole_model_dtype(self._dtype))
        return model
