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

# SigLIP's logit is calibrated by its training. An unrelated image, near -20, becomes about 0.
_LOGIT_SCALE = (3.0, 60.0)
# Other models' logits have no fixed origin, so their cosine is used: 0 and 0.4 become 0 and 100.
_COSINE_SCALE = (250.0, 0.0)
_NEEDS = "it does not embed both images and text, as CLIP and SigLIP do"


class ClipScorer(LocalScorer):
    adapter = "clip/2"

    @property
    def scale(self) -> tuple[float, float]:
        return _LOGIT_SCALE if self._is_siglip else _COSINE_SCALE

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        with self._turn:
            return prompt_flags(self._processor.tokenizer, self._as_trained(prompt), "scorer", self._max_tokens)

    def score(self, prompt: str, images: Sequence[Image]) -> list[float]:
        self.prepare()
        # Before its turn, so that one thread resizes while another has the device.
        pixels = self._processor.image_processor(list(images), return_tensors="pt")

        def scored(part: slice) -> list[float]:
            seen = self._images.of(list(images[part]), lambda _: self._embed_images(pixels, part))
            cosine = seen @ self._prompts.of(prompt, self._embed_prompt)
            return list((cosine * model.logit_scale.exp() + model.logit_bias if self._is_siglip else cosine).tolist())

        with self._running() as model:
            return self._in_batches(scored, len(images))

    def embed_text(self, text: str) -> Floats:
        with self._running():
            return np.asarray(self._embed_prompt(text).cpu())

    def embed_images(self, images: Sequence[Image]) -> Floats:
        self.prepare()
        pixels = self._processor.image_processor(list(images), return_tensors="pt")
        with self._running():
            return np.array(self._in_batches(lambda part: self._embed_images(pixels, part).tolist(), len(images)))

    @property
    def _is_siglip(self) -> bool:
        return self._checkpoint.model_type.startswith("siglip")

    def _as_trained(self, prompt: str) -> str:
        """Both SigLIPs learned from lower-case text, but only the first one's tokenizer lowers it."""
        return prompt.lower() if self._is_siglip else prompt

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoProcessor

        # Pillow always: torchvision resizes differently, and scores must not depend on its being installed.
        with self._loading():
            processor = AutoProcessor.from_pretrained(**self._checkpoint.location, backend="pil")
        if not hasattr(processor, "tokenizer"):
            raise self._unsuitable(_NEEDS)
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
            raise self._unsuitable(_NEEDS)
        _ = self._max_tokens
        tune(getattr(model, "vision_model", model), self._dtype)
        self._prompts, self._images = RecentEncodings(MAX_WORKERS), RecentEncodings(1)
        return model

    def _embed_prompt(self, prompt: str) -> Any:
        # SigLIP was trained on padded text, and reads its last position.
        tokens = self._processor.tokenizer(
            [self._as_trained(prompt)],
            padding="max_length",
            truncation=True,
            max_length=self._max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return _unit(self._model.get_text_features(**tokens.to(self._hardware.device)))[0]

    def _embed_images(self, pixels: Any, part: slice) -> Any:
        inputs = {name: values[part].to(self._hardware.device) for name, values in pixels.items()}
        with self._mixed_precision():
            return _unit(self._model.get_image_features(**inputs))


def _unit(output: Any) -> Any:
    features = output.pooler_output.float()
    return features / features.norm(dim=-1, keepdim=True)
