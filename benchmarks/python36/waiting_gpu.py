"""This GPU works each answer out on the CPU the first time. After that it only waits, and repeats the answer."""

import collections
import ctypes
import struct
import sys
import time
import types
import zlib
from pathlib import Path
from typing import Any, Counter, Dict, Sequence, Tuple

import numpy as np

from edge.vision.network_shapes import CLOSE_UP, FOLLOW, SEARCH
from engines.base import FEATURES_NAME, INPUT_NAME
from engines.cuda import kernel
from engines.cuda.driver import Buffer, Dimensions, Driver
from engines.cuda.engine import GpuTrunk
from engines.onnx_runtime import open_session
from engines.preprocess import InputSpec
from tests.stand_ins.gpu import build_for_host, load_library

_WAIT_S, _SAMPLED_EVERY = 0.001, 997
_NAMES = {each.input: each.name for each in (CLOSE_UP, SEARCH, FOLLOW)}


class Recording:
    """A recording holds the answers, and counts what was asked."""

    def __init__(self) -> None:
        self.answers: Dict[Tuple[bytes, int], Tuple[np.ndarray, np.ndarray]] = {}  # the tiles and their features
        self.is_made = False  # a whole survey has been answered once
        self.tiles: Counter[str] = collections.Counter()  # for each network
        self.cpu_s = 0.0  # spent on the GPU's own work


def thread_time() -> float:
    return time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)


def install(recording: Recording, folder: Path) -> None:
    """Put this GPU in the place of PyCUDA, TensorRT and nvcc."""
    build_for_host(kernel.SOURCE, folder / "kernel.so")
    stand_ins: Dict[str, Any] = {
        "engines.cuda.pycuda_driver": types.SimpleNamespace(PyCudaDriver=lambda: _Driver(recording)),
        "engines.tensorrt.trunk": types.SimpleNamespace(TensorRtTrunk=_Trunk),
    }
    sys.modules.update(stand_ins)
    kernel.compile_cubin = lambda capability: (folder / "kernel.so").read_bytes()


class _Driver(Driver):
    name, capability, stream = "a GPU that waits", (5, 3), 0

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._memory: Dict[int, np.ndarray] = {}

    def allocate(self, size: int, shared: bool) -> Buffer:
        host = np.zeros(size, np.uint8)
        self._memory[host.ctypes.data] = host
        return Buffer(host.ctypes.data, host)

    def free(self, buffer: Buffer) -> None:
        del self._memory[buffer.address]

    def load_kernel(self, cubin: bytes, name: str) -> None:
        self._kernel = load_library(cubin)

    def launch(self, grid: Dimensions, block: Dimensions, pointers: Sequence[int], job: bytes) -> None:
        self._launch = (*grid, *block), pointers, job

    def answer(self, trunk: "_Trunk", tiles: int, features_address: int) -> None:
        start, recording = thread_time(), self._recording
        shape, pointers, job = self._launch
        frame, inputs, cut = (self._memory[each] for each in pointers)
        columns, rows = struct.unpack_from("3i", job)[1:]
        question = job, zlib.crc32(frame[: columns * rows : _SAMPLED_EVERY].tobytes())
        if question not in recording.answers:
            self._kernel.launch((ctypes.c_int * 6)(*shape), *map(ctypes.c_void_p, pointers), job)
            batch = trunk.spec.batch_shape(tiles)
            size = int(np.prod(batch))
            features = trunk.run(inputs.view(np.float32)[:size].reshape(batch))
            recording.answers[question] = cut[:size].copy(), features.ravel().view(np.uint8)
        for memory, answer in zip((cut, self._memory[features_address]), recording.answers[question]):
            memory[: answer.size] = answer
        recording.tiles[_NAMES.get(trunk.spec, "trunk")] += tiles
        recording.cpu_s += thread_time() - start

    def wait(self) -> None:
        time.sleep(_WAIT_S)

    def close(self) -> None:
        self._memory.clear()


class _Trunk(GpuTrunk):
    def __init__(self, graph: bytes, spec: InputSpec, precision: str, driver: _Driver) -> None:
        self.spec, self._driver, self._session = spec, driver, open_session(graph)
        self.features = self.run(np.zeros(spec.batch_shape(1), np.float32)).shape[1]

    def run(self, batch: np.ndarray) -> np.ndarray:
        return self._session.run([FEATURES_NAME], {INPUT_NAME: batch})[0]

    def enqueue(self, tiles: int, input_address: int, features_address: int, map_address: int) -> None:
        self._driver.answer(self, tiles, features_address)

    def close(self) -> None:
        del self._session
