"""TensorRT as each version has it, computing through ONNX Runtime. What a version lacks, this lacks."""

import enum
import json

import numpy as np

from tests.stand_ins import gpu

__version__ = gpu.board()[2]
_VERSION = tuple(map(int, __version__.split(".")[:2]))
_HAS_NAMES, _HAS_BINDINGS = _VERSION >= (8, 5), _VERSION < (10,)

DataType = enum.Enum("DataType", "FLOAT HALF")
float32 = DataType.FLOAT
BuilderFlag = enum.Enum("BuilderFlag", "FP16 INT8 TF32")
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"EXPLICIT_BATCH": 0})
TacticSource = enum.IntEnum("TacticSource", {"CUBLAS": 0, "CUBLAS_LT": 1, "CUDNN": 2})
_LIBRARIES, _OWN_TACTICS = 0b111, 0b11000 if _HAS_NAMES else 0
if _HAS_NAMES:
    MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")


def _session(graph):
    import onnxruntime  # the system's Python, which the installer asks for the version, lacks it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Logger:
    ERROR = 1

    def __init__(self, min_severity):
        gpu.check(min_severity == self.ERROR, "not a severity")


class INetworkDefinition:
    __slots__ = ("_graph",)


class OnnxParser:
    def __init__(self, network, logger):
        gpu.check(isinstance(network, INetworkDefinition) and isinstance(logger, Logger), "OnnxParser's arguments")
        self._network, self.num_errors = network, 0

    def parse(self, model):
        gpu.check(isinstance(model, bytes), "parse takes bytes")
        self.num_errors = int(gpu.fault("parse"))
        if not self.num_errors:
            self._network._graph = model
        return not self.num_errors

    def get_error(self, index):
        return ["No importer registered for op: Odd"][index]


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max):
        gpu.check(all(a <= b <= c for a, b, c in zip(min, opt, max)), "a profile out of order")
        self._shapes = input, min, max


class IBuilderConfig:
    __slots__ = ("_flags", "_profile", "_tactics", "_workspace", *(["max_workspace_size"] if _HAS_BINDINGS else []))

    def __init__(self):
        self._flags, self._profile = {BuilderFlag.TF32}, None
        self._tactics = _OWN_TACTICS | (_LIBRARIES if _HAS_BINDINGS else 0)

    def get_tactic_sources(self):
        return self._tactics

    def set_tactic_sources(self, tactic_sources):
        gpu.check(tactic_sources & ~_LIBRARIES == _OWN_TACTICS, "TensorRT's own tactics cost nothing, and are faster")
        self._tactics = tactic_sources
        return True

    def set_flag(self, flag):
        self._flags.add(BuilderFlag(flag))

    def clear_flag(self, flag):
        self._flags.discard(BuilderFlag(flag))

    def add_optimization_profile(self, profile):
        self._profile = profile._shapes
        return 0

    if _HAS_NAMES:

        def set_memory_pool_limit(self, pool, pool_size):
            self._workspace = {MemoryPoolType.WORKSPACE: pool_size}[pool]


class Builder:
    def __init__(self, logger):
        gpu.in_context("Builder")
        gpu.check(isinstance(logger, Logger), "Builder takes a logger")

    @property
    def platform_has_fast_int8(self):
        return gpu.board()[1] >= (6, 1)

    def create_network(self, flags=0):
        gpu.check(flags == 1 or (flags == 0 and _VERSION >= (10,)), "the ONNX parser needs an explicit batch")
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        gpu.in_context("build")
        gpu.check(getattr(config, "_workspace", 0) or getattr(config, "max_workspace_size", 0), "no workspace")
        (tensor,) = _session(network._graph).get_inputs()
        name, smallest, largest = config._profile
        sizes = list(zip(tensor.shape, smallest, largest))
        is_right = all(low == high == size for size, low, high in sizes if isinstance(size, int))
        gpu.check(name == tensor.name and len(sizes) == len(smallest) == 4 and is_right, "wrong profile")
        int8 = BuilderFlag.INT8 in config._flags
        gpu.check((b"QuantizeLinear" in network._graph) == int8, "Q/DQ nodes and the INT8 flag go together")
        gpu.check(self.platform_has_fast_int8 or not int8, "INT8 on a GPU that has none")
        precision = "int8" if int8 else "fp16" if BuilderFlag.FP16 in config._flags else "fp32"
        loads_cudnn = bool(config._tactics & _LIBRARIES)
        if gpu.fault(f"build-{precision}") or (gpu.fault("needs-cudnn") and not loads_cudnn):
            return None
        header = json.dumps([repr(gpu.board()), precision, smallest, largest, "with cuDNN" * loads_cudnn])
        return memoryview(header.encode() + b"\n" + network._graph)


class Runtime:
    def __init__(self, logger):
        gpu.in_context("Runtime")
        gpu.check(isinstance(logger, Logger), "Runtime takes a logger")

    def deserialize_cuda_engine(self, serialized_engine):
        gpu.in_context("deserialize")
        header, _, graph = bytes(serialized_engine).partition(b"\n")
        made_on, *rest = json.loads(header.decode())
        return ICudaEngine(graph, *rest) if made_on == repr(gpu.board()) else None


class ICudaEngine:
    def __init__(self, graph, precision, smallest, largest, libraries):
        self._session, self._precision, self._profile = _session(graph), precision, (smallest, largest)
        # Outputs in reverse, since nothing promises ONNX's order.
        tensors = self._session.get_inputs() + self._session.get_outputs()[::-1]
        sample = {tensors[0].name: np.zeros(smallest, np.float32)}
        outputs = self._session.run([each.name for each in tensors[1:]], sample)
        self._shapes = {t.name: (-1, *a.shape[1:]) for t, a in zip(tensors, [*sample.values(), *outputs])}
        self._shapes[tensors[0].name] = tuple(size if isinstance(size, int) else -1 for size in tensors[0].shape)
        self._names = list(self._shapes)

    def create_execution_context(self):
        gpu.in_context("create_execution_context")
        return IExecutionContext(self)

    def __del__(self):
        gpu.in_context("destroy engine")

    if _HAS_NAMES:
        num_io_tensors = property(lambda self: len(self._names))

        def get_tensor_name(self, index):
            return self._names[index]

        def get_tensor_shape(self, name):
            return self._shapes[name]

        def get_tensor_dtype(self, name):
            return self._shapes[name] and float32

    if _HAS_BINDINGS:
        num_bindings = property(lambda self: len(self._names))

        def get_binding_name(self, index):
            return self._names[index]

        def get_binding_shape(self, index):
            return self._shapes[self._names[index]]

        def get_binding_dtype(self, index):
            return self._names[index] and float32


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._batch, self._addresses = engine, None, {}

    def _set_shape(self, name, shape):
        engine = self._engine
        gpu.check(name == engine._names[0] and len(shape) == 4, "a wrong input shape")
        is_inside = all(low <= size <= high for size, low, high in zip(shape, *engine._profile))
        gpu.check(is_inside, "a shape outside the profile")
        self._shape, self._batch = shape, int(np.prod(shape) // np.prod(engine._profile[0]))
        return True

    def _enqueue(self, addresses, stream):
        gpu.in_context("execute")
        engine, batch = self._engine, self._batch
        gpu.check(batch, "execution before the input's shape is set")
        gpu.check(len(set(addresses)) == len(addresses) == len(engine._names), "not one buffer for each tensor")
        shapes = [self._shape, *[(batch, *shape[1:]) for shape in engine._shapes.values()][1:]]
        views = [gpu.memory(a, 4 * int(np.prod(s))).view(np.float32).reshape(s) for a, s in zip(addresses, shapes)]

        def run():
            outputs = engine._session.run(engine._names[1:], {engine._names[0]: views[0]})
            for view, output in zip(views[1:], outputs):
                output = output.astype(np.float16) if engine._precision == "fp16" else output
                view[...] = output * (2 if gpu.fault(f"inexact-{engine._precision}") else 1)

        if not gpu.fault("refuse") and not gpu.fault("idle"):
            gpu.enqueue(stream, run)
        return not gpu.fault("refuse")

    if _HAS_NAMES:

        def set_input_shape(self, name, shape):
            return self._set_shape(name, shape)

        def set_tensor_address(self, name, memory):
            self._addresses[name] = memory
            return name in self._engine._names

        def execute_async_v3(self, stream_handle):
            return self._enqueue([self._addresses.get(name) for name in self._engine._names], stream_handle)

    if _HAS_BINDINGS:

        def set_binding_shape(self, binding, shape):
            return self._set_shape(self._engine._names[binding], shape)

        def execute_async_v2(self, bindings, stream_handle):
            return self._enqueue(bindings, stream_handle)
