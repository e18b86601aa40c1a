"""Listing the devices on which EGL can draw. glcontext opens a device by its number, but cannot say what it is."""

import ctypes
import os
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_ssize_t, c_uint, c_void_p
from ctypes.util import find_library
from dataclasses import dataclass
from typing import Any, Literal

_EXTENSIONS = 0x3055
_CUDA_DEVICE = 0x323A
_DEVICE_UUID = 0x335C
_UUID_BYTES = 16


@dataclass(frozen=True)
class EglDevice:
    """One entry of EGL's list of devices.

    Attributes:
        index: Its place in that list, which has nothing to do with CUDA's order.
        kind: Whether it is a GPU under NVIDIA's driver, another GPU, or Mesa's renderer for the CPU.
        uuid: The GPU's lasting identity, if its driver tells it.
        cuda_index: CUDA's number for the GPU. It is asked only of drivers that are too old to tell the identity.
    """

    index: int
    kind: Literal["nvidia", "other", "software"]
    uuid: bytes | None = None
    cuda_index: int | None = None


def egl_devices() -> list[EglDevice]:
    """Return EGL's devices in its own order. The list is empty if EGL is absent or has no driver."""
    try:
        # This must be the library that glcontext loads, or else the numbers would mean other devices.
        library = ctypes.CDLL(os.environ.get("GLCONTEXT_LINUX_LIBEGL") or find_library("EGL") or "libEGL.so")
    except OSError:
        return []
    library.eglGetProcAddress.restype = c_void_p

    def function(name: str, result: Any, *arguments: Any) -> Any:
        address = library.eglGetProcAddress(name.encode())
        return ctypes.CFUNCTYPE(result, *arguments)(address) if address else None

    query_devices = function("eglQueryDevicesEXT", c_uint, c_int, c_void_p, c_void_p)
    count = c_int()
    if not query_devices or not query_devices(0, None, byref(count)) or not count.value:
        return []
    handles = (c_void_p * count.value)()
    query_devices(count, handles, byref(count))
    return [_described(index, handle, function) for index, handle in enumerate(handles[: count.value])]


def _described(index: int, handle: int | None, function: Callable[..., Any]) -> EglDevice:
    query_string = function("eglQueryDeviceStringEXT", c_char_p, c_void_p, c_int)
    extensions = (query_string(handle, _EXTENSIONS) or b"").decode().split()
    if "EGL_MESA_device_software" in extensions:
        return EglDevice(index, "software")
    if "EGL_NV_device_cuda" not in extensions:
        return EglDevice(index, "other")

    query_binary = function("eglQueryDeviceBinaryEXT", c_uint, c_void_p, c_int, c_int, c_void_p, c_void_p)
    uuid = ctypes.create_string_buffer(_UUID_BYTES)
    tells_uuid = query_binary and "EGL_EXT_device_persistent_id" in extensions
    if tells_uuid and query_binary(handle, _DEVICE_UUID, _UUID_BYTES, uuid, byref(c_int())):
        return EglDevice(index, "nvidia", uuid=uuid.raw)

    query_attribute = function("eglQueryDeviceAttribEXT", c_uint, c_void_p, c_int, c_void_p)
    cuda_index = c_ssize_t()
    if query_attribute(handle, _CUDA_DEVICE, byref(cuda_index)):
        return EglDevice(index, "nvidia", cuda_index=cuda_index.value)
    return EglDevice(index, "nvidia")
