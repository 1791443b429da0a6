"""INT8 graphs from a float graph and calibration tensors. Workstation only."""

import logging
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterable, Optional

import numpy as np
import onnx

from engines.base import INPUT_NAME

_ONLY_ERRORS = 3


def quantise_for_cpu(graph: onnx.ModelProto, batches: Iterable[np.ndarray]) -> onnx.ModelProto:
    """Unsigned activations, which the CPU's fast kernels need.

    Weights get seven bits: with eight, the sums overflow on x86 processors that lack VNNI.
    """
    return _quantise(graph, batches, "QUInt8", reduce_range=True)


def _quantise(
    graph: onnx.ModelProto, batches: Iterable[np.ndarray], activations: str, **options: Any
) -> onnx.ModelProto:
    # Imported only after `engines`, which turns its telemetry off.
    from onnxruntime import quantization, set_default_logger_severity

    feeds = ({INPUT_NAME: batch} for batch in batches)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Optional[Dict[str, np.ndarray]]:
            return next(feeds, None)

    set_default_logger_severity(_ONLY_ERRORS)
    logging.disable(logging.WARNING)  # it writes advice to the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(graph, source)
            quantization.quantize_static(
                source,
                target,
                Reader(),
                quant_format=quantization.QuantFormat.QDQ,
                activation_type=quantization.QuantType[activations],
                weight_type=quantization.QuantType.QInt8,
                per_channel=True,
                **options,
            )
            quantised = onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)
    # The quantiser stamps operator domains that it did not use, and ONNX Runtime 1.10 refuses those.
    del quantised.opset_import[:]
    quantised.opset_import.extend(graph.opset_import)
    quantised.ir_version = graph.ir_version
    return quantised
