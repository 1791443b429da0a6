"""This module brings a graph to an older opset, which ONNX's own converter cannot do for most real trunks.

It trusts that an operator whose attributes and inputs fit an older version means the same there, so the caller has to
compare the results.
"""

import math
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper

from export.graph_editing import GraphWriter, attributes_of, replace_all, shape_of
from export.model import IR_VERSION, OPSET

# The newest opset that each board's TensorRT reads.
BOARD_OPSETS = {"the Nano": OPSET, "an Orin with JetPack 5 or 6.0": 17, "an Orin with JetPack 6.1 or 6.2": 20}
STANDARD_DOMAINS = ("", "ai.onnx")
# The opsets at which old attributes gained these values. ONNX Runtime takes them at any, but TensorRT does not.
_NEWER_MODES = {b"wrap": 19, b"half_pixel_symmetric": 19}


def opset_of(model: onnx.ModelProto) -> int:
    return max((each.version for each in model.opset_import if each.domain in STANDARD_DOMAINS), default=0)


def boards_lost(opset: int) -> list[str]:
    return [board for board, newest in BOARD_OPSETS.items() if opset > newest]


def at_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    """Return a copy of the model at that opset. Raise ValueError if an operator has no form there."""
    source = opset_of(model)
    if source < opset:
        model, source = onnx.version_converter.convert_version(model, opset), opset
    model = onnx.shape_inference.infer_shapes(model)
    writer = _Rewriter(model.graph, opset)
    same: dict[str, str] = {}
    outputs = {each.name for each in model.graph.output}
    has_branches = any(each.g.node for node in model.graph.node for each in node.attribute)
    for node in model.graph.node:
        node.input[:] = [same.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] not in outputs and not has_branches:
            same[node.output[0]] = node.input[0]  # TensorRT 8.2 wants each weight as a constant
        else:
            writer.rewrite(node, source)
    writer.finish()
    replace_all(model.opset_import, [helper.make_opsetid("", opset)])
    model.ir_version = max(IR_VERSION, helper.find_min_ir_version_for(model.opset_import))
    return model


def repair_keras_operators(graph: onnx.GraphProto) -> None:
    """Replace Erfc, which Keras writes for its GELU although ONNX has no such operator."""
    writer = GraphWriter(graph, "repaired")
    for node in graph.node:
        if node.op_type == "Erfc":
            writer.add("Sub", 1, writer.add("Erf", node.input[0]), into=node.output)
        else:
            writer.nodes.append(node)
    writer.finish()


class _Rewriter(GraphWriter):
    def __init__(self, graph: onnx.GraphProto, opset: int) -> None:
        super().__init__(graph, "lowered")
        self._opset = opset
        self._shapes = {each.name: shape_of(each) for each in (*graph.input, *graph.value_info, *graph.output)}
        # These are written in simpler operators at any opset, since TensorRT 8.2 lacks them.
        self._expansions: dict[str, Callable[[onnx.NodeProto], object]] = {
            "HardSwish": self._hard_swish,
            "Mish": self._mish,
            "Gelu": self._gelu,
            "LayerNormalization": self._layer_normalisation,
            "Reciprocal": lambda node: self.add("Div", 1, node.input[0], into=node.output),
        }

    def rewrite(self, node: onnx.NodeProto, source: int) -> None:
        if node.op_type in self._expansions and not any(node.output[1:]):
            self._expansions[node.op_type](node)
        elif source == self._opset or node.op_type == "Constant":
            self.nodes.append(node)
        elif node.op_type == "Shape" and node.attribute:
            start, end = attributes_of(node).get("start", 0), attributes_of(node).get("end", 2**31 - 1)
            self.add("Slice", self.add("Shape", node.input[0]), np.array([start]), np.array([end]), into=node.output)
        else:
            self._in_older_form(node, source)

    def _in_older_form(self, node: onnx.NodeProto, source: int) -> None:
        if not onnx.defs.has(node.op_type, self._opset):
            raise ValueError(f"opset {self._opset} has no {node.op_type}")
        older, newer = (onnx.defs.get_schema(node.op_type, each) for each in (self._opset, source))
        inputs: list[str | np.ndarray] = list(node.input)
        attributes = attributes_of(node)
        if node.op_type.startswith("Reduce") and "axes" in older.attributes and len(inputs) > 1:
            axes = self.constant(node.input[1])
            if axes is None:
                raise ValueError(f"the axes of a {node.op_type} are computed")
            inputs, attributes["axes"] = inputs[:1], axes.ravel().tolist()
        if node.op_type == "Split" and "num_outputs" not in older.attributes and attributes.pop("num_outputs", 0):
            inputs[1:] = self._uneven_sizes(node, attributes.get("axis", 0))
        for mode in (each.s for each in node.attribute if _NEWER_MODES.get(each.s, 0) > self._opset):
            raise ValueError(f"opset {self._opset} has no {node.op_type} in the mode {mode.decode()}")
        attributes.pop("allowzero", 0)  # it matters only for empty tensors
        for name in attributes.keys() - older.attributes.keys():
            default = newer.attributes[name].default_value
            value = attributes.pop(name)
            if not (value == helper.get_attribute_value(default) if default.name else set(np.ravel(value)) == {1}):
                raise ValueError(f"opset {self._opset} has no {node.op_type} with {name}")
        while inputs and isinstance(inputs[-1], str) and not inputs[-1]:
            inputs.pop()
        self.add(node.op_type, *inputs, into=node.output, **attributes)

    def _uneven_sizes(self, split: onnx.NodeProto, axis: int) -> list[np.ndarray]:
        """Return the input that gives a Split's sizes, if its last part is the shorter."""
        shape, parts = self._shapes.get(split.input[0]), len(split.output)
        if not shape or shape[axis] % parts == 0:
            return []
        size = math.ceil(shape[axis] / parts)
        return [np.array([size] * (parts - 1) + [shape[axis] - size * (parts - 1)])]

    def _hard_swish(self, node: onnx.NodeProto) -> None:
        self.add("Mul", node.input[0], self.add("HardSigmoid", node.input[0], alpha=1 / 6), into=node.output)

    def _mish(self, node: onnx.NodeProto) -> None:
        self.add("Mul", node.input[0], self.add("Tanh", self.add("Softplus", node.input[0])), into=node.output)

    def _gelu(self, node: onnx.NodeProto) -> None:
        x = node.input[0]
        if attributes_of(node).get("approximate") == b"tanh":
            cubic = self.add("Add", x, self.add("Mul", self.add("Pow", x, 3), 0.044715))
            curve = self.add("Tanh", self.add("Mul", cubic, math.sqrt(2 / math.pi)))
        else:
            curve = self.add("Erf", self.add("Mul", x, math.sqrt(0.5)))
        self.add("Mul", self.add("Mul", x, 0.5), self.add("Add", curve, 1), into=node.output)

    def _layer_normalisation(self, node: onnx.NodeProto) -> None:
        x, scale, bias = [*node.input, ""][:3]
        axis, epsilon = attributes_of(node).get("axis", -1), attributes_of(node).get("epsilon", 1e-5)
        axes = list(range(axis, 0) if axis < 0 else range(axis, len(self._shapes[x])))

        def mean(tensor: str) -> str:
            if self._opset >= 18:
                return self.add("ReduceMean", tensor, np.array(axes))
            return self.add("ReduceMean", tensor, axes=axes)

        centred = self.add("Sub", x, mean(x))
        deviation = self.add("Sqrt", self.add("Add", mean(self.add("Mul", centred, centred)), epsilon))
        self.add("Add", self.add("Mul", self.add("Div", centred, deviation), scale), bias or 0, into=node.output[:1])
