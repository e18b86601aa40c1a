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


class Hardware:
    """The device and the precision for a run's models, chosen from --device, --gpu and --dtype.

    `requested` is the device that those options ask for, which may be "auto". Making this object does not import torch.
    """

    def __init__(self, device: str, gpu: int | None, dtype: str, cache: Cache) -> None:
        device = device.strip().lower()
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
            raise RunError(f"--device: {unknown('device', device, ['auto', 'cpu', 'cuda', 'cuda:N', 'mps'])}")
        if gpu is not None and device not in ("auto", "cuda", f"cuda:{gpu}"):
            raise RunError(f"--gpu {gpu} and --device {device} disagree. Give only one of them.")
        self.requested = device if gpu is None else f"cuda:{gpu}"
        if dtype == "int8":
            if self.requested not in ("auto", "cpu"):
                raise RunError(
                    "--dtype int8 is only for the CPU. Either leave it out, or leave out --device and --gpu."
                )
            self.requested = "cpu"
        self._requested_dtype = dtype
        self._cache = cache
        self.launch = Launch.current()

    @cached_property
    def device(self) -> str:
        """Return torch's name for the device to use. Raise RunError if the requested one is not present."""
        import torch

        available = _available_devices()
        if self.requested != "auto" and self.requested not in available:
            raise RunError(
                f"the device {self.requested} is not present; torch sees {', '.join(available)}. "
                "Leave out --device and --gpu, or install a build of torch for your GPU."
            )
        device = available[0] if self.requested == "auto" else self.requested
        is_one_of_several = self.launch.local_size > 1 or self.launch.local_rank > 0
        if device == "cuda" and is_one_of_several:  # Processes on one machine share out its GPUs.
            return f"cuda:{self.launch.local_rank % torch.cuda.device_count()}"
        return device

    @property
    def named_gpu(self) -> int | None:
        """Return CUDA's number for the GPU that --gpu or --device names, or None if they name none."""
        _, _, number = self.requested.partition(":")
        return int(number) if number else None

    def free_bytes(self) -> int:
        """Return the GPU's free memory, or else this process's share of the free main memory."""
        import psutil
        import torch

        if self.device.startswith("cuda"):
            free, _ = torch.cuda.mem_get_info(self.device)
            return int(free)
        return int(psutil.virtual_memory().available // self.launch.local_size)

    @cached_property
    def dtype(self) -> str:
        """Return the precision for captioners and judges."""
        if self._requested_dtype == "auto":
            return self._cached_choice(self._fastest_dtype)
        return self._requested_dtype

    @cached_property
    def scorer_dtype(self) -> str:
        """Return the precision for scorers.

        On a GPU, scorers take float16, which is as fast as bfloat16 and far nearer to float32. Language models do not,
        because they can overflow in it.
        """
        if self._requested_dtype != "auto" or self.dtype != "bfloat16":
            return self.dtype
        return self._cached_choice(lambda: "float16" if self.device.startswith("cuda") else "bfloat16", role="scorer")

    def _cached_choice(self, choose: Callable[[], str], **purpose: str) -> str:
        """Return the dtype that `choose` picks for this machine, from the cache if possible.

        Choosing imports torch, which would take most of a cached run's time. A stale choice costs only speed, because
        models always run in the dtype that the signature names.
        """
        machine = [platform.node(), platform.machine(), Path("/dev/nvidiactl").exists(), version("torch")]
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        key = Key.of("hardware", 1, machine=machine, device=self.requested, gpus=gpus, **purpose)
        return self._cache.remember(key, choose)

    def _fastest_dtype(self) -> str:
        import torch

        if self.device.startswith("cuda"):
            generation, _ = torch.cuda.get_device_capability(self.device)
            if generation >= 8:
                return "bfloat16"
            if generation == 7:
                return "float16"
        # Without these instructions, a CPU emulates bfloat16, which is then slower than float32.
        if self.device == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
            return "bfloat16"
        return "float32"


def _available_devices() -> list[str]:
    """Return the names of the devices that torch can use, with the fastest first."""
    import torch

    devices = []
    if torch.cuda.is_available():
        devices.append("cuda")
        devices.extend(f"cuda:{index}" for index in range(torch.cuda.device_count()))
    if torch.backends.mps.is_available():
        devices.append("mps")
    devices.append("cpu")
    return devices
