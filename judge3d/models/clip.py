"""Any CLIP-like model as an image scorer or an embedder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from PIL.Image import Image

from judge3d.core.geometry import Floats
from judge3d.core.settings import MAX_WORKERS
from judge3d.models.encodings import RecentEncodings
from judge3d.models.local import LocalScorer, prompt_flags

# SigLIP's training calibrates its logit. An unrelated image, whose logit is near -20, gets about 0 points.
_LOGIT_SCALE = (3.0, 60.0)
# Other models' logits have no fixed origin, so their cosine is used. Cosines of 0 and 0.4 get 0 and 100 points.
_COSINE_SCALE = (250.0, 0.0)
_NOT_CLIP_LIKE = "it does not embed both images and text, as CLIP and SigLIP do"


class ClipScorer(LocalScorer):
    """A scorer and embedder that runs a CLIP or SigLIP checkpoint, or any other with the same interface."""

    adapter = "clip/2"

    @property
    def scale(self) -> tuple[float, float]:
        """Return the slope and the offset that turn a raw score into points."""
        return _LOGIT_SCALE if self._is_siglip else _COSINE_SCALE

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return flags for a prompt that the model reads only in part. Raise Unscorable if it cannot read most."""
        with self._lock:
            return prompt_flags(self._processor.tokenizer, self._in_trained_case(prompt), "scorer", self._max_tokens)

    def score(self, prompt: str, images: Sequence[Image]) -> list[float]:
        """Return each image's raw score for the prompt: the logit for SigLIP, and the cosine for other models."""
        self.prepare()
        # Images are resized outside the lock, so that one thread can resize while another uses the device.
        pixels = self._processor.image_processor(list(images), return_tensors="pt")

        def score_batch(part: slice) -> list[float]:
            image_vectors = self._recent_images.get(list(images[part]), lambda _: self._embed_images(pixels, part))
            scores = image_vectors @ self._recent_prompts.get(prompt, self._embed_prompt)
            if self._is_siglip:
                scores = scores * self._model.logit_scale.exp() + self._model.logit_bias
            return list(scores.tolist())

        with self._running():
            return self._in_batches(score_batch, len(images))

    def embed_text(self, text: str) -> Floats:
        """Return the text's unit vector, with shape (dimensions,)."""
        with self._running():
            return np.asarray(self._embed_prompt(text).cpu())

    def embed_images(self, images: Sequence[Image]) -> Floats:
        """Return the images' unit vectors, with shape (images, dimensions)."""
        self.prepare()
        pixels = self._processor.image_processor(list(images), return_tensors="pt")
        with self._running():
            return np.array(self._in_batches(lambda part: self._embed_images(pixels, part).tolist(), len(images)))

    def image_features(self, images: Sequence[Image]) -> Floats:
        """Return the images' vectors at their own lengths, with shape (images, dimensions)."""
        self.prepare()
        pixels = self._processor.image_processor(list(images), return_tensors="pt")
        with self._running():
            return np.array(self._in_batches(lambda part: self._image_features(pixels, part).tolist(), len(images)))

    @property
    def _is_siglip(self) -> bool:
        return self._checkpoint.model_type.startswith("siglip")

    def _in_trained_case(self, prompt: str) -> str:
        """Lower the prompt for SigLIP. Both versions learned from lower case, but SigLIP 2's tokenizer keeps case."""
        return prompt.lower() if self._is_siglip else prompt

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoProcessor

        # Pillow is always used, since torchvision resizes differently and scores must not depend on its presence.
        with self._loading():
            processor = AutoProcessor.from_pretrained(**self._checkpoint.location, backend="pil")
        if not hasattr(processor, "tokenizer"):
            raise self._unsuitable(_NOT_CLIP_LIKE)
        return processor

    @cached_property
    def _max_tokens(self) -> int:
        from transformers import AutoConfig

        with self._loading():
            positions = AutoConfig.from_pretrained(**self._checkpoint.location).text_config.max_position_embeddings
        return int(min(self._processor.tokenizer.model_max_length, positions))

    def _load(self) -> Any:
        from transformers import AutoModel

        from judge3d.models.tuning import tune

        model = self._pretrained(AutoModel, "float32")
        if not hasattr(model, "get_image_features") or not hasattr(model, "get_text_features"):
            raise self._unsuitable(_NOT_CLIP_LIKE)
        _ = self._max_tokens  # This loads the processor now, so that a fault in it shows before any work is done.
        if hasattr(model, "vision_model"):
            tune(model.vision_model, self._dtype)
        self._recent_prompts = RecentEncodings(MAX_WORKERS)
        self._recent_images = RecentEncodings(1)
        return model

    def _embed_prompt(self, prompt: str) -> Any:
        """Return the prompt's unit vector, with shape (dimensions,)."""
        # The text is padded because SigLIP was trained on padded text, and reads its last position.
        tokens = self._processor.tokenizer(
            [self._in_trained_case(prompt)],
            padding="max_length",
            truncation=True,
            max_length=self._max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return _unit_vectors(self._model.get_text_features(**tokens.to(self._hardware.device)).pooler_output.float())[0]

    def _embed_images(self, pixels: Any, part: slice) -> Any:
        """Return the unit vectors of one slice of the processed images, with shape (images, dimensions)."""
        return _unit_vectors(self._image_features(pixels, part))

    def _image_features(self, pixels: Any, part: slice) -> Any:
        inputs = {name: values[part].to(self._hardware.device) for name, values in pixels.items()}
        with self._mixed_precision():
            return self._model.get_image_features(**inputs).pooler_output.float()


def _unit_vectors(features: Any) -> Any:
    return features / features.norm(dim=-1, keepdim=True)
