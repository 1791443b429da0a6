"""This module makes INT8 graphs from a float graph and calibration tensors. It does not run on a device."""

import itertools
import logging
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterable, Optional

import numpy as np
import onnx

from calibration.stem import fold_stem
from engines.base import INPUT_NAME

# Weights get seven bits: with eight, the sums overflow on x86 processors that lack VNNI.
WEIGHT_STEPS = 64
_ONLY_ERRORS = 3
_TENSORRT_RULES = {
    "ActivationSymmetric": True,
    "WeightSymmetric": True,
    "AddQDQPairToWeight": True,
    "QuantizeBias": False,
    # TensorRT fuses a convolution with what follows it only if nothing is quantised between them.
    "OpTypesToExcludeOutputQuantization": ["Conv"],
}


def quantise_for_cpu(graph: onnx.ModelProto, batches: Iterable[np.ndarray], clip: bool = False) -> onnx.ModelProto:
    """Quantise with the unsigned activations that fast CPU kernels need.

    What precedes the first convolution stays float. With `clip`, the rarest activations are cut off, which leaves
    finer steps for the rest and takes more memory.
    """
    before = itertools.takewhile(lambda node: node.op_type != "Conv", graph.graph.node)
    options = {
        "nodes_to_exclude": [node.name for node in before],
        "extra_options": {"CalibTensorRangeSymmetric": False},
    }
    quantised = _quantise(graph, batches, "QUInt8", clip, **options)
    fold_stem(quantised)
    return quantised


def quantise_for_tensorrt(graph: onnx.ModelProto, batches: Iterable[np.ndarray], clip: bool = False) -> onnx.ModelProto:
    """Put signed, symmetric Q/DQ pairs before each convolution, for GPUs that have INT8."""
    return _quantise(graph, batches, "QInt8", clip, op_types_to_quantize=["Conv"], extra_options=_TENSORRT_RULES)


def _quantise(
    graph: onnx.ModelProto, batches: Iterable[np.ndarray], activations: str, clip: bool, **options: Any
) -> onnx.ModelProto:
    # Imported only after `engines`, which turns its telemetry off.
    from onnxruntime import quantization, set_default_logger_severity

    feeds = ({INPUT_NAME: batch} for batch in batches)

    class CalibrationBatches(quantization.CalibrationDataReader):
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
                CalibrationBatches(),
                quant_format=quantization.QuantFormat.QDQ,
                activation_type=quantization.QuantType[activations],
                weight_type=quantization.QuantType.QInt8,
                calibrate_method=quantization.CalibrationMethod["Percentile" if clip else "MinMax"],
                per_channel=True,
                reduce_range=True,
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
