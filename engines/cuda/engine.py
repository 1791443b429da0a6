"""An engine that preprocesses on the GPU, and hands the result to a trunk on the same stream."""

import abc
import atexit
import contextlib
import logging
import queue
import time
from concurrent.futures import wait
from typing import Callable, Optional, Sequence, Tuple

import numpy as np

from engines.base import Engine, Extraction, joined
from engines.cuda import kernel
from engines.cuda.driver import Buffer, Driver
from engines.cuda.owner import Owner
from engines.errors import EngineError
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec

log = logging.getLogger(__name__)

ANSWER_S = 20.0
_SLOTS = 2
_PROGRESS_S = 15.0
_CLOSE_S = 3.0


class GpuTrunk(abc.ABC):
    features: int
    map_shape: Tuple[int, ...] = ()  # of one tile's feature map, if it has one

    @abc.abstractmethod
    def enqueue(self, tiles: int, input_address: int, features_address: int, map_address: int) -> None:
        """With a `map_address` of 0, the feature map stays in the GPU's own memory."""

    @abc.abstractmethod
    def close(self) -> None: ...


class _Slot:
    """Shared memory for one frame. While the GPU works on one slot, the CPU fills or empties the other."""

    def __init__(self, driver: Driver, spec: InputSpec, trunk: GpuTrunk) -> None:
        features = trunk.features
        self.feature_map = driver.allocate(int(np.prod(trunk.map_shape)) * 4, shared=True)
        self.frame: Optional[Buffer] = None  # sized by the first frame
        self.tiles = driver.allocate(kernel.MAX_TILES * spec.height * spec.width * spec.depth, shared=True)
        self.features = driver.allocate(kernel.MAX_TILES * features * 4, shared=True)
        self.tile_rows = self.tiles.host.reshape(-1, *spec.tile_shape)
        self.feature_rows = self.features.host.view(np.float32).reshape(-1, features)


class CudaEngine(Engine):
    workers = _SLOTS + 1  # one more decodes, or walks the forest

    def __init__(
        self,
        backend: str,
        precision: str,
        spec: InputSpec,
        open_driver: Callable[[], Driver],
        open_trunk: Callable[[Driver], GpuTrunk],
    ) -> None:
        self.backend, self.precision, self._spec = backend, precision, spec
        self._free_slots: queue.Queue[_Slot] = queue.Queue()
        self._failure: Optional[str] = None
        self._closed = False
        self._slots = 0
        self._to_release = contextlib.ExitStack()
        self._owner = Owner()
        atexit.register(self.close)
        try:
            start = time.monotonic()
            opening = self._owner.submit(lambda: self._open(open_driver, open_trunk))
            while not wait([opening], _PROGRESS_S).done:
                log.info("Still building, %.0f s so far.", time.monotonic() - start)
            opening.result()
        except BaseException:
            self.close()
            raise

    def _open(self, open_driver: Callable[[], Driver], open_trunk: Callable[[Driver], GpuTrunk]) -> None:
        self._driver = driver = open_driver()
        self._to_release.callback(driver.close)
        self._trunk = open_trunk(driver)
        self._to_release.callback(self._trunk.close)  # these run last to first
        self._to_release.callback(driver.wait)
        kernel.cubin_entry(driver.capability).load_or_build(
            lambda cubin: driver.load_kernel(cubin, kernel.NAME), lambda: kernel.compile_cubin(driver.capability)
        )
        spec = self._spec
        self._input = driver.allocate(kernel.MAX_TILES * spec.depth * spec.height * spec.width * 4, shared=False)
        for _ in range(_SLOTS):
            self._free_slots.put(_Slot(driver, spec, self._trunk))
            self._slots += 1

    def extract(self, picture: Picture, rects: Sequence[Rect], turned: bool = False) -> Extraction:
        if not all(map(picture.holds, rects)):
            raise ValueError("a rectangle is not inside the picture")  # the kernel would read past its buffer
        slot = self._free_slots.get()
        try:
            starts = range(0, len(rects), kernel.MAX_TILES)
            parts = [self._extract(slot, picture, rects[start : start + kernel.MAX_TILES], turned) for start in starts]
        finally:
            self._free_slots.put(slot)
        return joined(parts)

    def feature_map(self, tile: Picture) -> Optional[np.ndarray]:
        if not self._trunk.map_shape:
            return None
        slot = self._free_slots.get()
        try:
            self._extract(slot, tile, [tile.whole], False, slot.feature_map.address)
            return slot.feature_map.host.view(np.float32).reshape(self._trunk.map_shape).copy()
        finally:
            self._free_slots.put(slot)

    def _extract(
        self, slot: _Slot, picture: Picture, rects: Sequence[Rect], turned: bool, map_address: int = 0
    ) -> Extraction:
        if self._failure:
            raise EngineError(self._failure)
        start = time.perf_counter()
        staging = kernel.Staging(picture, rects, self._spec, turned)
        try:
            frame = slot.frame
            if frame is None or frame.host.size < staging.size:
                whole = picture.pixels.size + (0 if picture.chroma is None else picture.chroma.size)
                frame = self._owner.call(lambda: self._grow(slot, whole), ANSWER_S)
            staging.copy_to(frame.host)
            slot.feature_rows[: len(rects)] = np.nan  # if nothing runs, the last frame's features must not pass
            staged = time.perf_counter()
            gpu_s = self._owner.call(lambda: self._run(slot, frame, staging, map_address), ANSWER_S)
        except EngineError as error:
            # A CUDA error spoils the context, and a late job may still write to this slot.
            self._failure = f"The GPU failed: {error}. Start again; if it recurs, run edge-doctor."
            raise EngineError(self._failure) from error
        features, tiles = slot.feature_rows[: len(rects)].copy(), slot.tile_rows[: len(rects)].copy()
        return Extraction(features, tiles, staged - start, gpu_s)

    def _grow(self, slot: _Slot, size: int) -> Buffer:
        if slot.frame is not None:
            self._driver.free(slot.frame)
        slot.frame = self._driver.allocate(size, shared=True)
        return slot.frame

    def _run(self, slot: _Slot, frame: Buffer, staging: kernel.Staging, map_address: int) -> float:
        start = time.perf_counter()
        pointers = frame.address, self._input.address, slot.tiles.address
        self._driver.launch(staging.grid, kernel.BLOCK, pointers, staging.job)
        self._trunk.enqueue(staging.tiles, self._input.address, slot.features.address, map_address)
        self._driver.wait()
        return time.perf_counter() - start

    def close(self) -> None:
        if self._closed:
            return
        self._closed, self._failure = True, "The engine is closed."
        atexit.unregister(self.close)
        try:
            # Once every slot is back, no thread is touching the memory, and later ones will meet `_failure`.
            idle = [self._free_slots.get(timeout=_CLOSE_S) for _ in range(self._slots)]
        except queue.Empty:
            return
        for slot in idle:
            self._free_slots.put(slot)
        self._owner.submit(self._to_release.close)
        self._owner.stop(_CLOSE_S)
