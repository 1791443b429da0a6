"""This module builds, caches and runs a TensorRT engine. Only the thread that owns the CUDA context comes here."""

import functools
import logging
from typing import Any, List

import numpy as np
import tensorrt as trt

from engines.base import FEATURE_MAP_NAME, FEATURES_NAME, INPUT_NAME
from engines.cache import CacheEntry
from engines.cuda.driver import Driver
from engines.cuda.engine import GpuTrunk
from engines.cuda.kernel import MAX_TILES
from engines.errors import EngineError, UnsupportedPrecisionError
from engines.preprocess import InputSpec
from engines.tensorrt.versions import Api

log = logging.getLogger(__name__)

_WORKSPACE_BYTES = 256 << 20  # a 2 GB Nano has little more to spare
_USUAL_TILES = 4
_BUILD_SETTINGS = 2  # raise it when a build changes, so that cached engines are built again


@functools.lru_cache(maxsize=None)
def _logger() -> Any:
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


class TensorRtTrunk(GpuTrunk):
    """This is a network that TensorRT runs. Making one loads its engine from the cache, or else builds it."""

    def __init__(self, graph: bytes, spec: InputSpec, precision: str, driver: Driver) -> None:
        self._api, self._driver, self._precision = Api(trt), driver, precision
        self._spec, self._batch = spec, 0
        self._runtime = trt.Runtime(_logger())
        made_for = f"{driver.name} {driver.capability} {trt.__version__} {precision} {spec.batch_shape(MAX_TILES)}"
        made_for += f" {_BUILD_SETTINGS}"
        self._refusal = CacheEntry(f"refused-{precision}", ".txt", graph, made_for)
        CacheEntry(f"trunk-{precision}", ".engine", graph, made_for).load_or_build(
            self._load, lambda: self._build(graph)
        )

        tensors = {tensor.name: tensor for tensor in self._api.tensors(self._engine)}
        shapes = [tensor.shape for name, tensor in tensors.items() if name != INPUT_NAME or not spec.is_strip]
        if any(tensor.dtype != trt.float32 for tensor in tensors.values()) or any(min(s[1:]) < 1 for s in shapes):
            raise EngineError("the trunk's input and outputs must be float32, with only the batch axis free")
        self.features = tensors[FEATURES_NAME].shape[1]
        self.map_shape = tensors[FEATURE_MAP_NAME].shape[1:] if FEATURE_MAP_NAME in tensors else ()
        self._addresses = dict.fromkeys(tensors, 0)
        for name in tensors.keys() - {INPUT_NAME, FEATURES_NAME}:
            size = MAX_TILES * int(np.prod(tensors[name].shape[1:])) * 4
            self._addresses[name] = driver.allocate(size, shared=False).address

    def _build(self, graph: bytes) -> bytes:
        builder = trt.Builder(_logger())
        # Without INT8 units, as on a Nano, a Q/DQ graph does not build.
        if self._precision == "int8" and not builder.platform_has_fast_int8:
            raise UnsupportedPrecisionError(f"{self._driver.name} has no INT8")
        if self._refusal.read() is not None:
            raise EngineError(f"it failed to build before; to try again, delete {self._refusal.path}")
        log.info(
            "Building the %s engine for %s. This happens once, and takes minutes.", self._precision, self._driver.name
        )
        network = self._api.create_network(builder)
        parser = trt.OnnxParser(network, _logger())
        if not parser.parse(graph):
            errors: List[str] = [str(parser.get_error(index)) for index in range(parser.num_errors)]
            raise EngineError(f"TensorRT cannot read the trunk: {'; '.join(errors)}")
        config = builder.create_builder_config()
        self._api.limit_workspace(config, _WORKSPACE_BYTES)
        config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and no more exact than FP16
        if self._precision != "fp32":
            config.set_flag(trt.BuilderFlag.FP16)
        if self._precision == "int8":
            config.set_flag(trt.BuilderFlag.INT8)
        profile = builder.create_optimization_profile()
        profile.set_shape(INPUT_NAME, *map(self._spec.batch_shape, (1, _USUAL_TILES, MAX_TILES)))
        if config.add_optimization_profile(profile) < 0:
            raise EngineError("TensorRT refused the trunk's input shape")
        for attempt, sources in enumerate(self._api.tactic_sources(config)):
            if attempt:
                log.info("Building it again with cuDNN and cuBLAS, which take more memory.")
            config.set_tactic_sources(sources)
            plan = builder.build_serialized_network(network, config)
            if plan is not None:
                return bytes(plan)
        if self._precision == "int8":  # FP16 will do, and trying again would cost minutes at every start
            self._refusal.write(b"TensorRT could not build this engine.\n")
        raise EngineError("TensorRT could not build the engine; it often lacks memory, so close other programs")

    def _load(self, plan: bytes) -> None:
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = None if self._engine is None else self._engine.create_execution_context()
        if self._context is None:
            raise EngineError("TensorRT could not load the engine; it often lacks memory, so close other programs")

    def enqueue(self, tiles: int, input_address: int, features_address: int, map_address: int) -> None:
        if tiles != self._batch:
            index = list(self._addresses).index(INPUT_NAME)
            if not self._api.set_input_shape(self._context, index, INPUT_NAME, self._spec.batch_shape(tiles)):
                raise EngineError(f"TensorRT refused a batch of {tiles} tiles")
            self._batch = tiles
        self._addresses.update({INPUT_NAME: input_address, FEATURES_NAME: features_address})
        addresses = {**self._addresses, FEATURE_MAP_NAME: map_address} if map_address else self._addresses
        if not self._api.execute(self._context, addresses, self._driver.stream):
            raise EngineError("TensorRT did not run the trunk")

    def close(self) -> None:
        # Each depends on the next.
        del self._context
        del self._engine
        del self._runtime
