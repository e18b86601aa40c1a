"""What all local models share: lazy and strict loading, precision, and checks on users' text."""

import gc
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.text import text_key
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.hardware import Hardware

_BYTE = re.compile("<0x[0-9A-F]{2}>")


class LocalModel(ABC):
    adapter: str
    """Name and version. Raise the version when the same weights would give another output."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint, self._hardware = checkpoint, hardware
        self._model: Any = None

    @property
    def fingerprint(self) -> Fingerprint:
        return {"model": self._checkpoint.label, "dtype": self._hardware.dtype, "adapter": self.adapter}

    def prepare(self) -> None:
        if self._model is None:
            with self._loading():
                self._model = self._load().eval()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        import transformers
        from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars

        # Download bars stay. Load reports go, since `_pretrained` raises on what they would warn of.
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        if transformers.logging.is_progress_bar_enabled() and not are_progress_bars_disabled():
            transformers.logging.disable_progress_bar()
            enable_progress_bars()
        try:
            yield
        except RunError:
            raise
        except Exception as error:  # whatever the Hub, transformers or torch make of bad files
            raise self._checkpoint.unavailable(brief(error)) from error
        finally:
            transformers.logging.set_verbosity(verbosity)

    def release(self) -> None:
        if self._model is not None:
            import torch

            self._model = None
            gc.collect()
            torch.cuda.empty_cache()

    @abstractmethod
    def _load(self) -> Any:
        """The torch module, on its device."""

    def _pretrained(self, loader: Any, dtype: str, device_map: str | None = None) -> Any:
        model, report = loader.from_pretrained(
            **self._checkpoint.location,
            dtype=dtype,
            device_map=device_map or self._hardware.device,
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):  # transformers would fill them at random
            raise self._unsuitable(f"it lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]}")
        return model

    def _unsuitable(self, cause: str) -> RunError:
        return RunError(f"{self._checkpoint.name} cannot be the {self._checkpoint.role}: {cause}.")

    @contextmanager
    def _running(self) -> Iterator[Any]:
        import torch

        self.prepare()
        try:
            with torch.inference_mode():
                yield self._model
        except torch.OutOfMemoryError as error:
            raise RunError(
                f"{self._hardware.device} ran out of memory for the {self._checkpoint.role}. "
                "Lower --batch-size and run again: finished work is cached."
            ) from error

    def _mixed_precision(self) -> Any:
        """For scorers, whose float32 weights and sums keep scores finer than a 16-bit model's would be."""
        import torch

        dtype, device = self._hardware.dtype, self._hardware.device.partition(":")[0]
        return (
            torch.autocast(device, getattr(torch, dtype))
            if dtype != "float32"
            else torch.autocast(device, enabled=False)
        )


def prompt_flags(tokenizer: Any, prompt: str, role: str, max_tokens: int | None = None) -> tuple[str, ...]:
    tokens = tokenizer(prompt, split_special_tokens=True, verbose=False)["input_ids"]
    flags = ["prompt_cut"] if max_tokens and len(tokens) > max_tokens else []
    unknown = {tokenizer.unk_token_id} - set(tokenizer("")["input_ids"])
    if role == "scorer":  # SigLIP spells out in bytes what it never learned
        unknown |= {token for token in tokens if _BYTE.fullmatch(tokenizer.convert_ids_to_tokens(token))}
    if unknown.intersection(tokens):
        readable = text_key(tokenizer.decode([t for t in tokens if t not in unknown], skip_special_tokens=True))
        if len(readable) < len(text_key(prompt)) / 2:
            raise Unscorable(f"the {role}'s vocabulary lacks most of this prompt; choose a multilingual --{role}")
        flags.append("prompt_partly_unreadable")
    return tuple(flags)
