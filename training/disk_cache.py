"""This module keeps decoded pictures in a temporary file, so that a large set need not fit in memory."""

import tempfile
import threading
import weakref

import numpy as np


class DiskCache:
    """The cache stores uint8 arrays under whole-number keys. Threads may share it, and each read is a new array."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the cache
        weakref.finalize(self, self._file.close)
        self._places: list[tuple[int, tuple[int, ...]]] = []
        self._lock = threading.Lock()

    def put(self, pixels: np.ndarray) -> int:
        with self._lock:
            self._places.append((self._file.seek(0, 2), pixels.shape))
            self._file.write(np.ascontiguousarray(pixels, np.uint8).data)
            return len(self._places) - 1

    def __getitem__(self, key: int) -> np.ndarray:
        offset, shape = self._places[key]
        pixels = np.empty(shape, np.uint8)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(pixels.data)
        return pixels
