"""This module reads a GStreamer buffer in place. PyGObject can only copy it, and holds Python's lock while it does."""

import ctypes
import functools
import weakref
from typing import Any, Optional

import numpy as np

from edge.input.gstreamer.library import GStreamerError, Library

_READ = 1  # GST_MAP_READ


class _MapInfo(ctypes.Structure):
    _fields_ = (
        ("memory", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("maxsize", ctypes.c_size_t),
        ("private", ctypes.c_void_p * 8),
    )


class BufferReader:
    """Gives the bytes of one pipeline's buffers. They stay valid for as long as any array views them."""

    def __init__(self, library: Library) -> None:
        self._gst = library.Gst
        self._pool: Any = None
        self._may_keep = False

    def bytes_of(self, buffer: Any) -> np.ndarray:
        pool = buffer.pool
        if pool is not self._pool:
            self._pool, self._may_keep = pool, self._is_endless(pool) and _has_address(buffer) and bool(_calls())
        return _mapped(hash(buffer)) if self._may_keep else self._copied(buffer)

    def _is_endless(self, pool: Any) -> bool:
        """A survey keeps some frames for seconds, which would stall a driver that has only a few buffers."""
        return pool is not None and self._gst.BufferPool.config_get_params(pool.get_config())[-1] == 0

    def _copied(self, buffer: Any) -> np.ndarray:
        is_mapped, memory = buffer.map(self._gst.MapFlags.READ)
        if not is_mapped:
            raise _unreadable()
        try:
            return np.frombuffer(bytes(memory.data), np.uint8)
        finally:
            buffer.unmap(memory)


def _has_address(buffer: Any) -> bool:
    """PyGObject hashes a buffer by its address, but does not promise to."""
    return f"GstBuffer at {hash(buffer):#x})" in repr(buffer)


@functools.lru_cache(maxsize=None)
def _calls() -> Optional[ctypes.CDLL]:
    try:
        calls = ctypes.PyDLL("libgstreamer-1.0.so.0")  # the one that PyGObject has loaded
    except OSError:
        return None
    calls.gst_mini_object_ref.argtypes = calls.gst_mini_object_unref.argtypes = [ctypes.c_void_p]
    calls.gst_buffer_unmap.argtypes = [ctypes.c_void_p, ctypes.POINTER(_MapInfo)]
    calls.gst_buffer_map.argtypes = [*calls.gst_buffer_unmap.argtypes, ctypes.c_int]
    return calls


def _mapped(address: int) -> np.ndarray:
    calls, info = _calls(), _MapInfo()
    if not (calls and calls.gst_buffer_map(address, info, _READ)):
        raise _unreadable()
    calls.gst_mini_object_ref(address)
    memory = (ctypes.c_ubyte * info.size).from_address(info.data)
    weakref.finalize(memory, _release, calls, address, info).atexit = False  # a thread may read it until the very end
    pixels = np.frombuffer(memory, np.uint8)
    pixels.flags.writeable = False
    return pixels


def _release(calls: ctypes.CDLL, address: int, info: _MapInfo) -> None:
    calls.gst_buffer_unmap(address, info)
    calls.gst_mini_object_unref(address)


def _unreadable() -> GStreamerError:
    return GStreamerError("GStreamer gave a picture that cannot be read")
