"""This module hides all that differs between TensorRT 8.2, 8.5, 8.6 and 10."""

import re
from typing import Any, Dict, List, NamedTuple, Tuple

from engines.errors import EngineError

Shape = Tuple[int, ...]


class Tensor(NamedTuple):
    """A tensor is an input or an output of a built engine."""

    name: str
    shape: Shape  # -1 on the batch axis
    dtype: Any


def _numbers(version: str) -> Tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def is_supported(version: str) -> bool:
    return (8, 2) <= _numbers(version) < (11,)


class Api:
    """This class offers the calls that differ between the versions of TensorRT in one form."""

    def __init__(self, trt: Any) -> None:
        self._trt = trt
        self._version = _numbers(trt.__version__)
        if not is_supported(trt.__version__):
            raise EngineError(
                f"TensorRT is {trt.__version__}, and 8.2 to 10 are supported. Flash JetPack 4.6.1 or later"
            )
        self._by_name = self._version >= (8, 5)  # before that, tensors are numbered bindings

    def create_network(self, builder: Any) -> Any:
        if self._version >= (10,):
            return builder.create_network(0)
        return builder.create_network(1 << int(self._trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH))

    def limit_workspace(self, config: Any, size: int) -> None:
        if self._by_name:
            config.set_memory_pool_limit(self._trt.MemoryPoolType.WORKSPACE, size)
        else:
            config.max_workspace_size = size

    def tactic_sources(self, config: Any) -> List[int]:
        """Returns the sets of kernel libraries to build with, the leanest first.

        TensorRT 8 loads cuDNN and cuBLAS with every engine that was allowed them, which costs about 400 MB.
        """
        usual, source = config.get_tactic_sources(), self._trt.TacticSource
        lean = usual & ~sum(1 << int(each) for each in (source.CUBLAS, source.CUBLAS_LT, source.CUDNN))
        return [usual] if self._version >= (10,) else [lean, usual]

    def tensors(self, engine: Any) -> List[Tensor]:
        if self._by_name:
            names = map(engine.get_tensor_name, range(engine.num_io_tensors))
            return [Tensor(n, tuple(engine.get_tensor_shape(n)), engine.get_tensor_dtype(n)) for n in names]
        return [
            Tensor(engine.get_binding_name(i), tuple(engine.get_binding_shape(i)), engine.get_binding_dtype(i))
            for i in range(engine.num_bindings)
        ]

    def set_input_shape(self, context: Any, index: int, name: str, shape: Shape) -> bool:
        return context.set_input_shape(name, shape) if self._by_name else context.set_binding_shape(index, shape)

    def execute(self, context: Any, addresses: Dict[str, int], stream: int) -> bool:
        """Queue the network on the stream. `addresses` is in the order of `tensors`."""
        if not self._by_name:
            return context.execute_async_v2(list(addresses.values()), stream)
        bound = all(context.set_tensor_address(name, address) for name, address in addresses.items())
        return bound and context.execute_async_v3(stream)
