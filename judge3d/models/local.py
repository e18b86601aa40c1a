"""What all local models share: lazy and strict loading, precision, batching, and checks on users' text."""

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
from judge3d.core.errors import RunError, Unscorable
from judge3d.core.text import text_key
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.hardware import Hardware
from judge3d.models.load_failures import is_out_of_memory

_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")
_MAX_IDLE_SHARE = 1 / 8
"""A model that takes at most this share of the free memory stays loaded while other models work."""
T = TypeVar("T")
log = logging.getLogger(__name__)


class LocalModel(ABC):
    """A torch model that runs in this process, and is loaded when it is first needed. Threads may share it."""

    adapter: str
    """This is the subclass's name and version. Raise the version when the same weights would give another output."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint = checkpoint
        self._hardware = hardware
        self._model: Any = None
        self._lock = threading.RLock()
        self._max_batch_size = sys.maxsize

    @property
    def fingerprint(self) -> Fingerprint:
        """Return everything that decides the model's outputs, without loading its weights."""
        return {"model": self._checkpoint.label, "dtype": self._dtype, "adapter": self.adapter}

    @property
    def _dtype(self) -> str:
        return self._hardware.dtype

    def check(self) -> None:
        """Raise RunError if the checkpoint cannot be found or the device is absent. This loads no weights."""
        _ = self.fingerprint
        # "auto" always finds a device, and checking it would cost the import of torch.
        if self._hardware.requested != "auto":
            _ = self._hardware.device

    def prepare(self) -> None:
        """Load the model, unless it is already loaded."""
        with self._lock:
            if self._model is None:
                with self._loading():
                    self._model = self._load().eval()

    def set_aside(self) -> None:
        """Release the model if memory is short, and otherwise keep it for later in the run."""
        if self._model is not None:
            size = sum(weights.nbytes for weights in self._model.parameters())
            if size > _MAX_IDLE_SHARE * self._hardware.free_bytes():
                self.release()

    def release(self) -> None:
        """Free the model's memory. It is loaded again if it is needed."""
        if self._model is not None:
            import torch

            self._model = None
            gc.collect()
            torch.cuda.empty_cache()

    @abstractmethod
    def _load(self) -> Any:
        """Load the torch module onto its device, and return it."""

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Silence transformers while files load, and turn any failure into an error that gives the remedy."""
        import transformers
        from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars

        # Load reports are hidden, since `_pretrained` raises on what they would warn of.
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        if transformers.logging.is_progress_bar_enabled() and not are_progress_bars_disabled():
            transformers.logging.disable_progress_bar()
            enable_progress_bars()  # The Hub's download bars should still show.
        try:
            yield
        except RunError:
            raise
        except Unscorable as error:  # A model that fails on a trial input would fail on every sample.
            raise RunError(f"{error}.") from error
        except Exception as error:  # The Hub, transformers and torch may raise anything for bad files.
            raise self._checkpoint.failure(error) from error
        finally:
            transformers.logging.set_verbosity(verbosity)

    def _pretrained(self, loader: Any, dtype: str, device_map: str | None = None) -> Any:
        """Load the checkpoint with a transformers class. Raise RunError if any of the model's weights is missing."""
        model, report = loader.from_pretrained(
            **self._checkpoint.location,
            dtype=dtype,
            device_map=device_map or self._hardware.device,
            output_loading_info=True,
        )
        missing = sorted(report["missing_keys"])
        if missing:  # transformers would fill them at random.
            raise self._unsuitable(f"it lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]}")
        _refuse_nan_logits(model, self._checkpoint.role, dtype)
        return model

    def _unsuitable(self, cause: str) -> RunError:
        """Return the error to raise when the checkpoint is the wrong kind of model for its role."""
        return RunError(f"{self._checkpoint.name} cannot be the {self._checkpoint.role}: {cause}.")

    @contextmanager
    def _running(self) -> Iterator[Any]:
        """Yield the loaded model in inference mode, to one thread at a time. The lock also guards the tokenizer."""
        import torch

        with self._lock, torch.inference_mode():
            self.prepare()
            try:
                yield self._model
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                raise RunError(
                    f"the {self._checkpoint.role} ran out of memory on {self._hardware.device}, even for one input at "
                    "a time. Free some memory or choose a smaller model, and run again. Finished work is cached."
                ) from error

    def _in_batches(self, work: Callable[[slice], list[T]], count: int) -> list[T]:
        """Call `work` on slices of `count` inputs, and return the results for all of them.

        At first, one batch holds every input. A batch that runs out of memory is halved, for the rest of the run.
        """
        import torch

        results: list[T] = []
        while len(results) < count:
            start = len(results)
            size = min(self._max_batch_size, count - start)
            try:
                results += work(slice(start, start + size))
                continue
            except (RuntimeError, MemoryError) as error:
                if size == 1 or not is_out_of_memory(error):
                    raise
            # Memory is freed after the `except` block, where the error no longer holds the batch's tensors.
            self._max_batch_size = size // 2
            torch.cuda.empty_cache()
            log.warning("The %s ran out of memory, and continues in batches of %d.", self._checkpoint.role, size // 2)
        return results


class LocalScorer(LocalModel):
    """A local model that scores images. Its weights stay in float32, and it runs in mixed precision."""

    decimals = 6
    is_users_own = False
    states_scale = True

    @property
    def _dtype(self) -> str:
        return self._hardware.scorer_dtype

    def _mixed_precision(self) -> Any:
        """Return an autocast context. Its float32 weights and sums give finer scores than a 16-bit model would."""
        import torch

        dtype = whole_model_dtype(self._dtype)
        device_type = self._hardware.device.partition(":")[0]
        if dtype == "float32":
            return torch.autocast(device_type, enabled=False)
        return torch.autocast(device_type, getattr(torch, dtype))


def whole_model_dtype(dtype: str) -> str:
    """Return the dtype for a model as a whole. int8 applies only to image encoders, and leaves the rest in float32."""
    return "float32" if dtype == "int8" else dtype


def _refuse_nan_logits(model: Any, role: str, dtype: str) -> None:
    """Make a model that writes text raise Unscorable on NaN, from which greedy decoding would pick some word."""
    if dtype == "float16":
        remedy = "it overflows in float16, so pass --dtype bfloat16 or --dtype float32"
    elif dtype == "float32":
        remedy = "its weights may be damaged"
    else:
        remedy = "try --dtype float32"

    def check(head: Any, inputs: Any, logits: Any) -> None:
        # The largest logit is NaN if any is, and is quicker to find.
        if not logits.max().isfinite():
            raise Unscorable(f"the {role} returned NaN or infinity; {remedy}")

    writers = [module for module in model.modules() if hasattr(module, "get_output_embeddings")]
    for head in {writer.get_output_embeddings() for writer in writers} - {None}:
        head.register_forward_hook(check)


def prompt_flags(tokenizer: Any, prompt: str, role: str, max_tokens: int | None = None) -> tuple[str, ...]:
    """Return flags for a prompt that is too long for a model, or is partly outside its vocabulary.

    Raise Unscorable if the vocabulary lacks more than half of the prompt.
    """
    tokens = tokenizer(prompt, split_special_tokens=True, verbose=False)["input_ids"]
    flags = []
    if max_tokens and len(tokens) > max_tokens:
        flags.append("prompt_cut")
    # Some tokenizers use their unknown token to end every text too, and then it is no sign of an unknown word.
    unknown_tokens = {tokenizer.unk_token_id} - set(tokenizer("")["input_ids"])
    if role == "scorer":  # SigLIP falls back to byte tokens for text that it never learned.
        unknown_tokens |= {token for token in tokens if _BYTE_TOKEN.fullmatch(tokenizer.convert_ids_to_tokens(token))}
    if unknown_tokens.intersection(tokens):
        known_tokens = [token for token in tokens if token not in unknown_tokens]
        readable = text_key(tokenizer.decode(known_tokens, skip_special_tokens=True))
        if len(readable) < len(text_key(prompt)) / 2:
            raise Unscorable(f"the {role}'s vocabulary lacks most of this prompt; choose a multilingual --{role}")
        flags.append("prompt_partly_unreadable")
    return tuple(flags)
