"""Asking NVIDIA's driver which GPUs this job may use. Asking torch would take most of a cached run's time."""

import ctypes

_SUCCESS = 0
_UUID_BYTES = 16


def visible_gpus() -> list[bytes]:
    """Return the UUID of each GPU that CUDA sees, in the order in which torch numbers them.

    The driver itself applies CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER, and the limits of a container or a SLURM job.
    """
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) != _SUCCESS or driver.cuDeviceGetCount(ctypes.byref(count)) != _SUCCESS:
        return []
    uuids = []
    for index in range(count.value):
        device = ctypes.c_int()
        uuid = ctypes.create_string_buffer(_UUID_BYTES)
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetUuid(uuid, device)
        uuids.append(uuid.raw)
    return uuids
