"""This module defines the driver calls that the GPU path makes. One thread makes them all."""

import abc
from typing import NamedTuple, Sequence, Tuple

import numpy as np

Dimensions = Tuple[int, int, int]


class Buffer(NamedTuple):
    """A buffer is a block of memory that the GPU can use. It belongs to the driver that allocated it."""

    address: int  # as the GPU sees it
    host: np.ndarray  # the same bytes as the CPU sees them; empty for a buffer that only the GPU has


class Driver(abc.ABC):
    """A driver stands for GPU 0, with its primary context current, one stream and one kernel."""

    name: str
    capability: Tuple[int, int]
    stream: int

    @abc.abstractmethod
    def allocate(self, size: int, shared: bool) -> Buffer:
        """Allocate `size` bytes. `shared` memory is page-locked and mapped, so a Jetson's GPU uses it in place."""

    @abc.abstractmethod
    def free(self, buffer: Buffer) -> None: ...

    @abc.abstractmethod
    def load_kernel(self, cubin: bytes, name: str) -> None: ...

    @abc.abstractmethod
    def launch(self, grid: Dimensions, block: Dimensions, pointers: Sequence[int], job: bytes) -> None:
        """Queue the kernel on the stream. `job` is its last argument, a struct passed by value."""

    @abc.abstractmethod
    def wait(self) -> None:
        """Sleep until the stream is empty."""

    @abc.abstractmethod
    def close(self) -> None:
        """Free all that is left, and let go of the context."""
