"""Deciding where a process draws: on which device, and with how many workers and threads."""

import os
from collections.abc import Sequence

from judge3d.io.sharing import Launch
from judge3d.render.cuda import visible_gpus
from judge3d.render.egl import EglDevice, egl_devices

DEVICE_VARIABLE = "GLCONTEXT_DEVICE_INDEX"
THREADS_VARIABLE = "LP_NUM_THREADS"
_MAX_WORKERS_ON_GPU = 8
_MAX_WORKERS_ON_CPU = 16


def devices_to_try(gpu: int | None) -> list[int]:
    """Return the numbers of the EGL devices on which this process may draw, with the best first.

    `gpu` is CUDA's number for the GPU that the user named, if they named one.
    """
    if os.environ.get(DEVICE_VARIABLE, "").isdecimal():
        return [int(os.environ[DEVICE_VARIABLE])]
    devices = egl_devices()
    if not devices:
        return [0]  # Opening it fails, with glcontext's account of the cause.
    if os.environ.get("LIBGL_ALWAYS_SOFTWARE", "").lower() in ("1", "true"):
        return [device.index for device in devices if device.kind == "software"]
    cuda_gpus = visible_gpus() if any(device.kind == "nvidia" for device in devices) else []
    is_restricted = "CUDA_VISIBLE_DEVICES" in os.environ
    ranked = ranked_devices(devices, cuda_gpus, gpu, Launch.current().local_rank, is_restricted=is_restricted)
    return [device.index for device in ranked]


def ranked_devices(
    devices: Sequence[EglDevice], cuda_gpus: Sequence[bytes], gpu: int | None, local_rank: int, *, is_restricted: bool
) -> list[EglDevice]:
    """Return the process's own GPU, then the GPUs of other makers, and then the CPU.

    EGL also lists NVIDIA GPUs that belong to other processes and other people's jobs, and those are left out.

    Args:
        cuda_gpus: The UUIDs of the GPUs that CUDA sees, in its order.
        gpu: CUDA's number for the GPU that the user named. Without it, a machine's processes take the GPUs in turn.
        is_restricted: Whether CUDA_VISIBLE_DEVICES is set.
    """
    nvidia, others, software = (
        [device for device in devices if device.kind == kind] for kind in ("nvidia", "other", "software")
    )
    turn = local_rank if gpu is None else gpu
    if cuda_gpus:
        cuda_index = local_rank % len(cuda_gpus) if gpu is None else gpu
        uuid = cuda_gpus[cuda_index : cuda_index + 1]
        nvidia = [device for device in nvidia if device.uuid in uuid or device.cuda_index == cuda_index]
    elif is_restricted:
        nvidia = []
    return [*_starting_at(turn, nvidia), *_starting_at(turn, others), *software]


def _starting_at(turn: int, devices: list[EglDevice]) -> list[EglDevice]:
    start = turn % len(devices) if devices else 0
    return devices[start:] + devices[:start]


def workers_beside_a_gpu(cores: int, *, draws_on_cpu: bool) -> int:
    """Return how many assets a process with these cores draws at once, when its models run on a GPU."""
    # Mesa transforms vertices on one thread, so on the CPU more workers gain more than more threads do.
    most = _MAX_WORKERS_ON_CPU if draws_on_cpu else _MAX_WORKERS_ON_GPU
    return max(2, min(most, cores - 1))  # It takes two for one asset to be drawn while another is scored.


def threads_for_each(workers: int, cores: int) -> int:
    """Return how many threads each worker may draw with, so that a core is left for the thread that feeds the model."""
    return max(1, (cores - 1) // workers)
