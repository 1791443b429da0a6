"""This module brings a user's own ONNX trunk to the form that every engine expects."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from engines.base import FEATURE_MAP_NAME, FEATURES_NAME, INPUT_NAME
from engines.errors import RailedgeError, brief
from export.model import IR_VERSION, OPSET

_POOLING = ("GlobalAveragePool", "ReduceMean")
_RESHAPING = ("Flatten", "Reshape", "Squeeze", "Identity")
_OWN = "own/"


def load_own_trunk(path: Path, size: tuple[int, int] | None) -> tuple[onnx.ModelProto, tuple[int, int, int]]:
    """Return the graph with a free batch axis, channels first and our names, and its (depth, height, width)."""
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise RailedgeError(f"Cannot read {path} as ONNX ({brief(error)}). Export the trunk again.") from error
    model = onnx.compose.add_prefix(_at_our_opset(model, path), _OWN)
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if len(inputs) != 1 or len(_shape(inputs[0])) != 4 or inputs[0].type.tensor_type.elem_type != TensorProto.FLOAT:
        raise RailedgeError(f"{path} must have one float32 input with four axes. Export the trunk without extras.")
    channels_last = _shape(inputs[0])[1] not in (1, 3)
    shape = _replace_input(graph, inputs[0], channels_last, size)
    _replace_outputs(graph, channels_last)
    del graph.value_info[:]
    for index, node in enumerate(graph.node):
        node.name = f"{index}/{node.op_type}"  # the quantiser picks nodes by name, and ONNX lets them have none
    return onnx.shape_inference.infer_shapes(model), shape


def _at_our_opset(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    foreign = sorted({node.op_type for node in model.graph.node if node.domain not in ("", "ai.onnx")})
    if foreign:
        raise RailedgeError(f"{path} uses operators outside ONNX: {', '.join(foreign)}. Export it unoptimised.")
    _lower_newer_operators(model.graph)
    try:
        model = onnx.version_converter.convert_version(model, OPSET)
        for node in model.graph.node:
            known = onnx.defs.get_schema(node.op_type, OPSET).attributes
            kept = [each for each in node.attribute if each.name in known or each.i]
            del node.attribute[:]
            node.attribute.extend(kept)
        del model.opset_import[:]
        model.opset_import.append(helper.make_opsetid("", OPSET))
        model.ir_version = IR_VERSION
        onnx.checker.check_model(model)
    except (RuntimeError, onnx.checker.ValidationError, onnx.defs.SchemaError) as error:
        raise RailedgeError(
            f"Cannot convert {path} to opset {OPSET} ({brief(error)}). "
            f"Export it at that opset; in PyTorch, give opset_version={OPSET}, dynamo=False."
        ) from error
    return model


def _lower_newer_operators(graph: onnx.GraphProto) -> None:
    """Rewrite the operators that ONNX's own converter cannot take back to our opset."""
    nodes: list[onnx.NodeProto] = []
    same: dict[str, str] = {}
    outputs = {each.name for each in graph.output}
    for node in graph.node:
        node.input[:] = [same.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] not in outputs:
            same[node.output[0]] = node.input[0]
        elif node.op_type == "HardSwish":
            gate = node.output[0] + "/gate"
            nodes.append(helper.make_node("HardSigmoid", node.input, [gate], alpha=1 / 6))
            nodes.append(helper.make_node("Mul", [node.input[0], gate], node.output))
        elif node.op_type == "Reshape":  # without `allowzero`, which only matters for empty tensors
            nodes.append(helper.make_node("Reshape", node.input, node.output))
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    """Return a value's shape, in which 0 stands for a free axis."""
    return [axis.dim_value for axis in value.type.tensor_type.shape.dim]


def _replace_input(
    graph: onnx.GraphProto, old: onnx.ValueInfoProto, channels_last: bool, size: tuple[int, int] | None
) -> tuple[int, int, int]:
    batch, *axes = _shape(old)
    depth, height, width = np.roll(axes, 1).tolist() if channels_last else axes
    if depth not in (1, 3):
        raise RailedgeError(f"The trunk's input has the shape {_shape(old)}, but a picture has 1 or 3 channels.")
    if size and width and height and size != (width, height):
        raise RailedgeError(f"The trunk's input is fixed at {width}x{height}. Leave out --size.")
    width, height = size or (width, height)
    if not (width and height):
        raise RailedgeError("The trunk takes pictures of any size. Give the one that it was trained at with --size.")
    order = [0, 2, 3, 1] if channels_last else None
    graph.node.insert(0, helper.make_node("Transpose" if order else "Identity", [INPUT_NAME], [old.name], perm=order))
    del graph.input[:]
    graph.input.append(helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, ["batch", depth, height, width]))
    if batch:
        _free_reshapes(graph, batch)
    return depth, height, width


def _free_reshapes(graph: onnx.GraphProto, batch: int) -> None:
    """Replace the batch size that tracing wrote into the reshapes by 0, which keeps an axis as it is."""
    targets = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    constants = [tensor for tensor in graph.initializer if tensor.name in targets]
    constants += [
        node.attribute[0].t for node in graph.node if node.op_type == "Constant" and node.output[0] in targets
    ]
    for tensor in constants:
        shape = numpy_helper.to_array(tensor).copy() if tensor.data_type else np.array([])
        if shape.size and shape[0] == batch:
            shape[0] = 0
            tensor.CopyFrom(numpy_helper.from_array(shape, tensor.name))


def _replace_outputs(graph: onnx.GraphProto, channels_last: bool) -> None:
    output = min(graph.output, key=lambda each: len(_shape(each)))
    features, feature_map = output.name, None
    if len(_shape(output)) == 4:
        feature_map, features = features, "pooled"
        if channels_last:
            graph.node.append(helper.make_node("Transpose", [feature_map], ["channels_first"], perm=[0, 3, 1, 2]))
            feature_map = "channels_first"
        graph.node.append(helper.make_node("GlobalAveragePool", [feature_map], [features]))
    graph.node.append(helper.make_node("Flatten", [features], [FEATURES_NAME]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(FEATURES_NAME, TensorProto.FLOAT, ["batch", None]))

    makers = {node.output[0]: node for node in graph.node}
    maker = makers[FEATURES_NAME]
    while maker.op_type in _RESHAPING and maker.input[0] in makers:
        maker = makers[maker.input[0]]
    if maker.op_type == "GlobalAveragePool" or (maker.op_type in _POOLING and not channels_last):
        graph.node.append(helper.make_node("Identity", [maker.input[0]], [FEATURE_MAP_NAME]))
        graph.output.append(helper.make_tensor_value_info(FEATURE_MAP_NAME, TensorProto.FLOAT, ["batch", *[None] * 3]))
