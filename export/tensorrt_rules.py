"""This module checks an ONNX graph against what the Nano's TensorRT 8.2 accepts."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from export.model import OPSET

# The part of its operator list that picture trunks use.
_OPERATORS = {
    *("Abs", "Add", "AveragePool", "BatchNormalization", "Cast", "Ceil", "Clip", "Concat", "Constant"),
    *("ConstantOfShape", "Conv", "ConvTranspose", "DepthToSpace", "DequantizeLinear", "Div", "Dropout", "Elu"),
    *("Equal", "Erf", "Exp", "Expand", "Flatten", "Floor", "Gather", "Gemm", "GlobalAveragePool", "GlobalMaxPool"),
    *("Greater", "HardSigmoid", "Identity", "InstanceNormalization", "LRN", "LeakyRelu", "Less", "Log", "MatMul"),
    *("Max", "MaxPool", "Mean", "Min", "Mul", "Neg", "PRelu", "Pad", "Pow", "QuantizeLinear", "Range", "ReduceL1"),
    *("ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "Relu", "Reshape", "Resize"),
    *("Selu", "Shape", "Sigmoid", "Slice", "Softmax", "Softplus", "SpaceToDepth", "Split", "Sqrt", "Squeeze", "Sub"),
    *("Sum", "Tanh", "Tile", "Transpose", "Unsqueeze", "Where"),
}


def tensorrt_problems(model: onnx.ModelProto) -> list[str]:
    return list(dict.fromkeys(_problems(model)))


def _problems(model: onnx.ModelProto) -> Iterator[str]:
    graph = model.graph
    if any(each.domain not in ("", "ai.onnx") or each.version > OPSET for each in model.opset_import):
        yield f"it needs more than opset {OPSET}"
    types = [each.data_type for each in graph.initializer] + [each.type.tensor_type.elem_type for each in graph.input]
    if TensorProto.UINT8 in types:
        yield "it has uint8 tensors"
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    makers = {output: node for node in graph.node for output in node.output}

    def source(name: str, *through: str) -> str:
        while name in makers and makers[name].op_type in through:
            name = makers[name].input[0]
        return name

    for node in graph.node:
        if node.op_type not in _OPERATORS:
            yield f"it uses the operator {node.op_type}"
        elif node.op_type == "Resize" and any(each.s == b"cubic" for each in node.attribute):
            yield "it resizes by cubic interpolation"
        elif node.op_type == "Conv":
            weights = constants.get(source(node.input[1], "DequantizeLinear", "QuantizeLinear"))
            if weights is None or weights.dtype != np.float32:
                yield "a convolution's weights are not float constants"
            if len(node.input) > 2 and node.input[2] not in constants:
                yield "a convolution's bias is quantised or not constant"
        elif node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            is_weight = source(node.input[0], "QuantizeLinear") in constants
            yield from _quantisation_problems(node, constants, is_weight)


def _quantisation_problems(node: onnx.NodeProto, constants: dict[str, np.ndarray], is_weight: bool) -> Iterator[str]:
    scale, zero = (constants.get(name) for name in [*node.input, ""][1:3])
    if scale is None or not (scale > 0).all():
        yield "a quantisation scale is not a positive constant"
    elif scale.size > 1 and not (is_weight and [each.i for each in node.attribute if each.name == "axis"] == [0]):
        yield "something other than a weight's output channels has several scales"
    if zero is None or zero.dtype != np.int8 or zero.any():
        yield "a zero point is absent, unsigned or not 0"
