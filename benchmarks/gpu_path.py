"""This part measures the CPU's share of a frame on the TensorRT path, with a GPU that does nothing."""

import os
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.bench import Bench, Figure
from edge.model.bundle import Bundle
from engines.cuda import kernel
from engines.cuda.driver import Buffer, Driver
from engines.cuda.engine import CudaEngine, GpuTrunk
from engines.cuda.gpu import Gpu
from engines.patch import Patch
from engines.picture import Picture, Rect

_FRAMES = 2000


def _nothing(*_: Any, **__: Any) -> None:
    pass


class _NoGpu(Driver):
    capability = (5, 3)
    free = load_kernel = launch = wait = close = _nothing

    def allocate(self, size: int, shared: bool) -> Buffer:
        return Buffer(0, np.zeros(size, np.uint8))


class _NoTrunk(GpuTrunk):
    features = Bundle().reference.features.shape[1]
    enqueue = close = _nothing


def gpu_path(bench: Bench) -> Iterator[Figure]:
    spec = Bundle().manifest.input
    picture = Picture(np.zeros((720, 1280), np.uint8), np.zeros((360, 640, 2), np.uint8))
    rects = [Patch.of(Rect(448, top, 384, 384)) for top in (0, 168, 336)]
    with (
        mock.patch.dict(os.environ, RAILEDGE_CACHE=str(bench.fresh())),
        mock.patch.object(kernel, "compile_cubin") as nvcc,
    ):
        nvcc.return_value = b""
        engine = CudaEngine("none", "fp16", spec, Gpu(_NoGpu), lambda _: _NoTrunk())
    extraction, start = engine.extract(picture, rects), time.process_time()
    for _ in range(_FRAMES):
        engine.extract(picture, rects)
    seconds = time.process_time() - start
    tracemalloc.start()
    kept = engine.extract(picture, rects)
    arrays = [trace for trace in tracemalloc.take_snapshot().traces if trace.domain == np.lib.tracemalloc_domain]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    engine.close()
    yield Figure("a 720p NV12 frame with three tiles, kB", (picture.pixels.size * 3 // 2) / 1e3)
    yield Figure("copied to the GPU's buffer, kB", kernel.Staging(picture, rects, spec).upload.size / 1e3)
    yield Figure("copied back, kB", (extraction.tiles.nbytes + kept.features.nbytes) / 1e3)
    yield Figure("arrays allocated for the result", len(arrays))
    yield Figure("all that is allocated, at its peak, kB", peak / 1e3)
    yield Figure("CPU time in the engine, microseconds", 1e6 * seconds / _FRAMES)
