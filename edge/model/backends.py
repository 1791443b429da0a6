"""This module chooses the fastest engine that works here and reproduces the bundle's reference tiles."""

import functools
import importlib.util
import logging
from typing import List, NamedTuple, Optional

import numpy as np

from calibration.gates import feature_gate, probability_gate
from edge.core import board
from edge.model.bundle import Bundle
from edge.model.heads.base import Head
from engines.base import Engine
from engines.errors import EngineError, UnsupportedPrecisionError, brief
from engines.picture import Rect
from engines.preprocess import InputSpec, tile_picture

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A candidate is one way to run a bundle's trunk."""

    backend: str
    precision: str
    graph: str  # the kind of trunk that it is made from

    def __str__(self) -> str:
        return f"{self.precision} on {self.backend}"


# Fastest first.
_CANDIDATES = (
    Candidate("tensorrt", "int8", "int8-symmetric"),
    Candidate("tensorrt", "fp16", "fp32"),
    Candidate("tensorrt", "fp32", "fp32"),
    Candidate("cuda", "fp32", "fp32"),
    Candidate("cpu", "int8", "int8"),
    Candidate("cpu", "fp32", "fp32"),
)


def candidates(bundle: Bundle, backend: Optional[str] = None, precision: Optional[str] = None) -> List[Candidate]:
    backends = [backend] if backend else _installed_backends()
    return [
        each
        for each in _CANDIDATES
        if each.backend in backends and precision in (None, each.precision) and each.graph in bundle.manifest.trunks
    ]


def _installed_backends() -> List[str]:
    if board.is_jetson():
        return ["tensorrt"]  # its CPU is too slow to be fallen back on unasked
    backends = ["tensorrt"] if all(map(importlib.util.find_spec, ("tensorrt", "pycuda"))) else []
    if importlib.util.find_spec("onnxruntime"):
        from engines.onnx_runtime import has_cuda_provider

        backends += ["cuda"] if has_cuda_provider() else []
    return [*backends, "cpu"]


def start_engine(
    backend: str, precision: str, graph: bytes, spec: InputSpec, beside: Optional[Engine] = None
) -> Engine:
    """Start an engine without checking it. The caller closes it. It shares any GPU of `beside`."""
    try:
        if backend != "tensorrt":
            from engines.onnx_runtime import OnnxRuntimeEngine

            return OnnxRuntimeEngine(graph, spec, precision, backend)
        from engines.cuda.engine import CudaEngine
        from engines.cuda.gpu import Gpu
        from engines.cuda.pycuda_driver import PyCudaDriver
        from engines.tensorrt.trunk import TensorRtTrunk
    except ImportError as error:
        raise EngineError(f"a library does not load ({brief(error)})") from error
    open_trunk = functools.partial(TensorRtTrunk, graph, spec, precision)
    if isinstance(beside, CudaEngine):
        return CudaEngine(backend, precision, spec, beside.gpu, open_trunk, owns_gpu=False)
    gpu = Gpu(PyCudaDriver)
    try:
        return CudaEngine(backend, precision, spec, gpu, open_trunk)
    except BaseException:
        gpu.close()
        raise


def start_trunk(candidate: Candidate, bundle: Bundle, beside: Optional[Engine] = None) -> Engine:
    """Start a bundle's engine without checking it against the reference tiles."""
    graph, spec = bundle.trunk(candidate.graph), bundle.manifest.input
    return start_engine(candidate.backend, candidate.precision, graph, spec, beside)


def reference_features(engine: Engine, bundle: Bundle) -> np.ndarray:
    return features_of_tiles(engine, bundle.reference.tiles, bundle.manifest.input)


def features_of_tiles(engine: Engine, tiles: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Run the first tile alone and the others together, since an engine may compute a batch differently."""
    picture = tile_picture(np.concatenate(tiles), spec)
    rects = [Rect(0, top, spec.width, spec.height) for top in range(0, picture.size[1], spec.height)]
    return np.concatenate([engine.extract(picture, batch).features for batch in (rects[:1], rects[1:]) if batch])


def open_gated(candidate: Candidate, bundle: Bundle, head: Head, beside: Optional[Engine] = None) -> Engine:
    engine = start_trunk(candidate, bundle, beside)
    try:
        features, reference = reference_features(engine, bundle), bundle.reference
        failure = feature_gate(reference.features, features, engine.precision) or probability_gate(
            reference.probabilities, head.predict(bundle.head_rows(features)), engine.precision
        )
        if failure:
            raise EngineError(failure)
    except BaseException:
        engine.close()
        raise
    return engine


def open_engine(
    bundle: Bundle, head: Head, backend: Optional[str], precision: Optional[str], beside: Optional[Engine] = None
) -> Engine:
    """Open the first candidate that passes its gate, and warn of each that fails. The caller closes the engine."""
    remaining = candidates(bundle, backend, precision)
    failure = f"it has no {precision} trunk for {backend or 'this machine'}"
    while remaining:
        candidate, before = remaining.pop(0), failure
        try:
            return open_gated(candidate, bundle, head, beside)
        except UnsupportedPrecisionError as error:
            failure = str(error)
        except EngineError as error:
            failure = brief(error)
            if remaining and failure != before:
                log.warning("Not using %s: %s. Trying %s.", candidate, failure, remaining[0])
    slower = " To run on the CPU, much more slowly, give --backend cpu." if board.is_jetson() and not backend else ""
    raise EngineError(f"Cannot run the bundle {bundle.folder}: {failure}. Run edge-doctor, or export it again.{slower}")
