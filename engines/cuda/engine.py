"""This engine preprocesses on the GPU, and hands the result to a trunk on the same stream."""

import abc
import contextlib
import time
from typing import Callable, Iterator, Optional, Sequence, Tuple

import numpy as np

from engines.base import Engine, Extraction, joined
from engines.cuda import kernel
from engines.cuda.driver import Buffer, Driver
from engines.cuda.gpu import SLOTS, Gpu
from engines.patch import Patch, Region, as_patch
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec


class GpuTrunk(abc.ABC):
    """A GPU trunk is a network whose input is already in the GPU's memory. Only the CUDA thread calls it."""

    features: int
    map_shape: Tuple[int, ...] = ()  # of one tile's feature map, if it has one

    @abc.abstractmethod
    def enqueue(self, tiles: int, input_address: int, features_address: int, map_address: int) -> None:
        """Queue the network on the stream. With a `map_address` of 0, the feature map stays in the GPU's own memory."""

    @abc.abstractmethod
    def close(self) -> None: ...


class _Outputs:
    """This is the shared memory that one slot's results are written to."""

    def __init__(self, driver: Driver, spec: InputSpec, trunk: GpuTrunk) -> None:
        features = trunk.features
        self.feature_map = driver.allocate(int(np.prod(trunk.map_shape)) * 4, shared=True)
        self.tiles = driver.allocate(kernel.MAX_TILES * spec.height * spec.width * spec.depth, shared=True)
        self.features = driver.allocate(kernel.MAX_TILES * features * 4, shared=True)
        self.tile_rows = self.tiles.host.reshape(-1, *spec.tile_shape)
        self.feature_rows = self.features.host.view(np.float32).reshape(-1, features)


class CudaEngine(Engine):
    """A CUDA engine cuts tiles and runs a network on a `gpu`. Closing the one that owns it closes all on it."""

    workers = SLOTS + 1  # one more decodes, or walks the forest
    uploads = True

    def __init__(
        self,
        backend: str,
        precision: str,
        spec: InputSpec,
        gpu: Gpu,
        open_trunk: Callable[[Driver], GpuTrunk],
        owns_gpu: bool = True,
    ) -> None:
        self._owns_gpu = owns_gpu
        self.backend, self.precision, self.gpu, self._spec = backend, precision, gpu, spec
        gpu.prepare(lambda: self._open(open_trunk))

    def _open(self, open_trunk: Callable[[Driver], GpuTrunk]) -> None:
        driver, spec = self.gpu.driver, self._spec
        self._trunk = open_trunk(driver)
        self.gpu.release_on_close(self._trunk.close)
        self._input = driver.allocate(kernel.MAX_TILES * spec.depth * spec.height * spec.width * 4, shared=False)
        self._outputs = [_Outputs(driver, spec, self._trunk) for _ in range(SLOTS)]

    def extract(self, picture: Picture, regions: Sequence[Region]) -> Extraction:
        patches, most = [as_patch(region) for region in regions], kernel.MAX_TILES
        with self.gpu.slot() as slot:
            return joined(
                [self._extract(slot, picture, patches[at : at + most]) for at in range(0, len(patches), most)]
            )

    @contextlib.contextmanager
    def uploaded(self, picture: Picture, box: Rect) -> Iterator[None]:
        with self.gpu.slot() as slot:
            upload = kernel.Upload(picture, box)
            upload.copy_to(self._frame_buffer(slot, picture).host)
            self.gpu.uploads[slot] = upload
            yield

    def _frame_buffer(self, slot: int, picture: Picture) -> Buffer:
        return self.gpu.frame_buffer(slot, picture.pixels.size + (0 if picture.chroma is None else picture.chroma.size))

    def feature_map(self, tile: Picture) -> Optional[np.ndarray]:
        if not self._trunk.map_shape:
            return None
        with self.gpu.slot() as slot:
            feature_map = self._outputs[slot].feature_map
            self._extract(slot, tile, [Patch.of(tile.whole)], feature_map.address)
            return feature_map.host.view(np.float32).reshape(self._trunk.map_shape).copy()

    def _extract(self, slot: int, picture: Picture, patches: Sequence[Patch], map_address: int = 0) -> Extraction:
        start, outputs = time.perf_counter(), self._outputs[slot]
        staging = kernel.Staging(picture, patches, self._spec, self.gpu.uploads[slot])
        frame = self._frame_buffer(slot, picture)
        if staging.upload is not self.gpu.uploads[slot]:
            self.gpu.uploads[slot] = None
            staging.upload.copy_to(frame.host)
        outputs.feature_rows[: len(patches)] = np.nan  # if nothing runs, the last frame's features must not pass
        staged = time.perf_counter()
        gpu_s = self.gpu.run(lambda: self._run(outputs, frame, staging, map_address))
        features, tiles = outputs.feature_rows[: len(patches)].copy(), outputs.tile_rows[: len(patches)].copy()
        return Extraction(features, tiles, staged - start, gpu_s)

    def _run(self, outputs: _Outputs, frame: Buffer, staging: kernel.Staging, map_address: int) -> float:
        start, driver = time.perf_counter(), self.gpu.driver
        driver.launch(
            staging.grid, kernel.BLOCK, (frame.address, self._input.address, outputs.tiles.address), staging.job
        )
        self._trunk.enqueue(staging.tiles, self._input.address, outputs.features.address, map_address)
        driver.wait()
        return time.perf_counter() - start

    def close(self) -> None:
        if self._owns_gpu:
            self.gpu.close()
