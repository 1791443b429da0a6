"""This module holds what a GPU's engines share: one thread, one stream, the preprocessing kernel and frame buffers."""

import atexit
import contextlib
import logging
import queue
import threading
import time
from concurrent.futures import wait
from typing import Callable, Iterator, List, Optional, TypeVar

from engines.cuda import kernel
from engines.cuda.driver import Buffer, Driver
from engines.cuda.thread import CudaThread
from engines.errors import EngineError

log = logging.getLogger(__name__)

ANSWER_S = 20.0
SLOTS = 2  # while the GPU works on one slot's memory, the CPU fills or empties the other's
_PROGRESS_S = 15.0
_CLOSE_S = 3.0
Answer = TypeVar("Answer")


class Gpu:
    """This object owns the CUDA context.

    Any thread may use it, but only jobs given to `prepare` or `run` may touch `driver`.
    """

    def __init__(self, open_driver: Callable[[], Driver]) -> None:
        self._free_slots: queue.Queue[int] = queue.Queue()
        for slot in range(SLOTS):
            self._free_slots.put(slot)
        self._frames: List[Optional[Buffer]] = [None] * SLOTS  # sized by the first frame
        self.uploads: List[Optional[kernel.Upload]] = [None] * SLOTS  # what each holds for its present user
        self._held = threading.local()
        self._failure: Optional[str] = None
        self._closed = False
        self._to_release = contextlib.ExitStack()
        self._thread = CudaThread()
        atexit.register(self.close)
        try:
            self.prepare(lambda: self._open(open_driver))
        except BaseException:
            self.close()
            raise

    def _open(self, open_driver: Callable[[], Driver]) -> None:
        self.driver = driver = open_driver()
        self._to_release.callback(driver.close)
        kernel.cubin_entry(driver.capability).load_or_build(
            lambda cubin: driver.load_kernel(cubin, kernel.NAME), lambda: kernel.compile_cubin(driver.capability)
        )

    def prepare(self, job: Callable[[], Answer]) -> Answer:
        """Run a job that may take minutes, such as building an engine."""
        start, future = time.monotonic(), self._thread.submit(job)
        while not wait([future], _PROGRESS_S).done:
            log.info("Still building, %.0f s so far.", time.monotonic() - start)
        return future.result()

    def release_on_close(self, release: Callable[[], None]) -> None:
        self._to_release.callback(release)  # these run last to first
        self._to_release.callback(self.driver.wait)

    def run(self, job: Callable[[], Answer]) -> Answer:
        """Run one frame's job. After a failure, every later call fails too."""
        try:
            return self._thread.call(job, ANSWER_S)
        except EngineError as error:
            # A CUDA error spoils the context, and a late job may still write to its slot.
            self._failure = f"The GPU failed: {error}. Start again; if it recurs, run edge-doctor."
            raise EngineError(self._failure) from error

    @contextlib.contextmanager
    def slot(self) -> Iterator[int]:
        """Wait for a slot, whose buffers in every engine are the caller's until the block ends.

        A thread that has one already gets the same again.
        """
        held = getattr(self._held, "slot", None)
        slot = self._held.slot = self._free_slots.get() if held is None else held
        try:
            if self._failure:
                raise EngineError(self._failure)
            yield slot
        finally:
            if held is None:
                self._held.slot = self.uploads[slot] = None
                self._free_slots.put(slot)

    def frame_buffer(self, slot: int, size: int) -> Buffer:
        frame = self._frames[slot]
        return frame if frame and frame.host.size >= size else self.run(lambda: self._grow(slot, size))

    def _grow(self, slot: int, size: int) -> Buffer:
        smaller = self._frames[slot]
        if smaller:
            self.driver.free(smaller)
        self._frames[slot] = frame = self.driver.allocate(size, shared=True)
        return frame

    def close(self) -> None:
        if self._closed:
            return
        self._closed, self._failure = True, "The engine is closed."
        atexit.unregister(self.close)
        try:
            # Once every slot is back, no thread is touching the memory, and later ones will meet `_failure`.
            idle = [self._free_slots.get(timeout=_CLOSE_S) for _ in range(SLOTS)]
        except queue.Empty:
            return
        for slot in idle:
            self._free_slots.put(slot)
        self._thread.submit(self._to_release.close)
        self._thread.stop(_CLOSE_S)
