"""What all local models share: lazy and strict loading, precision, and checks on users' text."""

import gc
import logging
import re
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import RunError, Unscorable, brief
from judge3d.core.text import text_key
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.hardware import Hardware

_BYTE = re.compile("<0x[0-9A-F]{2}>")
_SMALL_SHARE = 1 / 8
"""A model that takes no more of the free memory stays loaded while others work."""
T = TypeVar("T")
log = logging.getLogger(__name__)


class LocalModel(ABC):
    adapter: str
    """Name and version. Raise the version when the same weights would give another output."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint, self._hardware = checkpoint, hardware
        self._model: Any = None
        self._turn = threading.RLock()
        self._most_at_once = sys.maxsize

    @property
    def fingerprint(self) -> Fingerprint:
        return {"model": self._checkpoint.label, "dtype": self._dtype, "adapter": self.adapter}

    @property
    def _dtype(self) -> str:
        return self._hardware.dtype

    def check(self) -> None:
        _ = self.fingerprint
        if self._hardware.requested != "auto":  # which is always there, and would cost the import of torch
            _ = self._hardware.device

    def prepare(self) -> None:
        with self._turn:
            if self._model is None:
                with self._loading():
                    self._model = self._load().eval()

    def set_aside(self) -> None:
        if self._model is not None:
            size = sum(weights.nbytes for weights in self._model.parameters())
            if size > _SMALL_SHARE * self._hardware.free_bytes():
                self.release()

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
        """Threads take turns, for the tokenizer's sake too."""
        import torch

        with self._turn, torch.inference_mode():
            self.prepare()
            try:
                yield self._model
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                raise RunError(
                    f"{self._hardware.device} ran out of memory for the {self._checkpoint.role}, even for one input at "
                    "a time. Free some, or choose a smaller model, and run again: finished work is cached."
                ) from error

    def _in_batches(self, work: Callable[[slice], list[T]], count: int) -> list[T]:
        """`work` on all `count` inputs at once. A batch that runs out of memory is halved, for the rest of the run."""
        import torch

        results: list[T] = []
        while (start := len(results)) < count:
            size = min(self._most_at_once, count - start)
            try:
                results += work(slice(start, start + size))
                continue
            except (RuntimeError, MemoryError) as error:
                if size == 1 or not _is_out_of_memory(error):
                    raise
            self._most_at_once = size // 2
            torch.cuda.empty_cache()  # only here, where the error no longer holds the batch's tensors
            log.warning("The %s ran out of memory, and goes on in batches of %d.", self._checkpoint.role, size // 2)
        return results


class LocalScorer(LocalModel):
    @property
    def _dtype(self) -> str:
        return self._hardware.scorer_dtype

    def _mixed_precision(self) -> Any:
        """Its float32 weights and sums keep scores finer than a 16-bit model's would be."""
        import torch

        dtype, device = whole_model_dtype(self._dtype), self._hardware.device.partition(":")[0]
        return (
            torch.autocast(device, getattr(torch, dtype))
            if dtype != "float32"
            else torch.autocast(device, enabled=False)
        )


def whole_model_dtype(dtype: str) -> str:
    """int8 is for image encoders alone."""
    return "float32" if dtype == "int8" else dtype


def _is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class of error for it."""
    return isinstance(error, MemoryError) or bool(re.search("out of memory|can't allocate memory", str(error)))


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
