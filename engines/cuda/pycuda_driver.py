"""This module makes the driver calls through PyCUDA."""

from typing import Any, Dict, Sequence

import numpy as np
import pycuda.driver as cuda

from engines.cuda.driver import Buffer, Dimensions, Driver


class PyCudaDriver(Driver):
    """This driver makes its calls through PyCUDA. It has to be made, used and closed on one thread."""

    def __init__(self) -> None:
        cuda.init()
        device = cuda.Device(0)
        self.name, self.capability = device.name(), device.compute_capability()
        self._allocations: Dict[int, Any] = {}
        self._kernel: Any = None
        self._prepared = False
        # The primary context is the one that TensorRT uses.
        self._context = device.retain_primary_context()
        self._context.push()
        try:
            self._stream = cuda.Stream()
            # Waiting on the stream itself would spin, and take a core from the other stages.
            self._emptied = cuda.Event(cuda.event_flags.BLOCKING_SYNC | cuda.event_flags.DISABLE_TIMING)
        except BaseException:
            self._context.pop()
            raise
        self.stream = self._stream.handle

    def allocate(self, size: int, shared: bool) -> Buffer:
        if shared:
            host = cuda.pagelocked_empty((size,), np.uint8, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
            allocation, buffer = host.base, Buffer(int(host.base.get_device_pointer()), host)
        else:
            allocation = cuda.mem_alloc(size)
            buffer = Buffer(int(allocation), np.empty(0, np.uint8))
        self._allocations[buffer.address] = allocation
        return buffer

    def free(self, buffer: Buffer) -> None:
        allocation = self._allocations.pop(buffer.address)
        allocation.free()

    def load_kernel(self, cubin: bytes, name: str) -> None:
        self._kernel = cuda.module_from_buffer(cubin).get_function(name)

    def launch(self, grid: Dimensions, block: Dimensions, pointers: Sequence[int], job: bytes) -> None:
        if not self._prepared:
            self._kernel.prepare(["P" * len(pointers), f"{len(job)}s"])
            self._prepared = True
        self._kernel.prepared_async_call(grid, block, self._stream, *pointers, job)

    def wait(self) -> None:
        self._emptied.record(self._stream)
        self._emptied.synchronize()

    def close(self) -> None:
        try:
            while self._allocations:
                self._allocations.popitem()[1].free()
            self._kernel = self._emptied = self._stream = None
        finally:
            self._context.pop()  # PyCUDA aborts the process over a context that is left pushed
            self._context = None
