"""Which device runs the models, and in what precision."""

import os
import platform
import re
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from judge3d.core.errors import RunError, unknown
from judge3d.io.cache import Cache, Key
from judge3d.io.sharing import Launch

_MAX_HELPERS = 8


class Hardware:
    def __init__(self, device: str, gpu: int | None, dtype: str, cache: Cache) -> None:
        device = device.strip().lower()
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
            raise RunError(f"--device: {unknown('device', device, ['auto', 'cpu', 'cuda', 'cuda:N', 'mps'])}")
        if gpu is not None and device not in ("auto", "cuda", f"cuda:{gpu}"):
            raise RunError(f"--gpu {gpu} and --device {device} disagree. Give one of them.")
        self.requested = device if gpu is None else f"cuda:{gpu}"
        if dtype == "int8":
            if self.requested not in ("auto", "cpu"):
                raise RunError("--dtype int8 is for the CPU. Leave out --dtype, or --device and --gpu.")
            self.requested = "cpu"
        self._dtype, self._cache, self.launch = dtype, cache, Launch.current()

    @cached_property
    def device(self) -> str:
        import torch

        present = ["cpu"]
        if torch.backends.mps.is_available():
            present.insert(0, "mps")
        if torch.cuda.is_available():
            present[:0] = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
        if self.requested not in ("auto", *present):
            raise RunError(
                f"the device {self.requested} is not present; torch sees {', '.join(present)}. "
                "Leave out --device and --gpu, or install a build of torch for your GPU."
            )
        device = present[0] if self.requested == "auto" else self.requested
        if device == "cuda" and self.launch.local_size > 1:
            return f"cuda:{self.launch.local_rank % torch.cuda.device_count()}"
        return device

    def helpers(self) -> int:
        """How many assets to read and draw at once. On a CPU, that would only take cores from the model."""
        if self.device == "cpu":
            return 1
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return max(2, min(_MAX_HELPERS, cores // self.launch.local_size - 1))

    def free_bytes(self) -> int:
        import psutil
        import torch

        if self.device.startswith("cuda"):
            return int(torch.cuda.mem_get_info(self.device)[0])
        return int(psutil.virtual_memory().available // self.launch.local_size)

    @cached_property
    def dtype(self) -> str:
        return self._remembered(self._fastest_dtype) if self._dtype == "auto" else self._dtype

    @cached_property
    def scorer_dtype(self) -> str:
        """On a GPU float16 is as fast, and far nearer to float32. Language models can overflow in it."""
        if self._dtype != "auto" or self.dtype != "bfloat16":
            return self.dtype
        return self._remembered(lambda: "float16" if self.device.startswith("cuda") else "bfloat16", role="scorer")

    def _remembered(self, choose: Callable[[], str], **purpose: str) -> str:
        """Importing torch would take most of a cached run's time. A stale answer costs only speed: models run in the
        dtype that the signature names."""
        machine = [platform.node(), platform.machine(), Path("/dev/nvidiactl").exists(), version("torch")]
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        key = Key.of("hardware", 1, machine=machine, device=self.requested, gpus=gpus, **purpose)
        return self._cache.remember(key, choose)

    def _fastest_dtype(self) -> str:
        import torch

        if self.device.startswith("cuda"):
            generation = torch.cuda.get_device_capability(self.device)[0]
            return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
        # Without these instructions bfloat16 is emulated, and slower than float32.
        native = self.device == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
        return "bfloat16" if native else "float32"
