"""These helpers read and change an ONNX graph."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    """Return a value's shape, in which 0 stands for a free axis."""
    return [axis.dim_value for axis in value.type.tensor_type.shape.dim]


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def remove_unused(graph: onnx.GraphProto) -> None:
    """Remove the nodes and weights that no output depends on."""
    needed, kept = {each.name for each in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(_inputs(node))
    replace_all(graph.node, kept[::-1])
    replace_all(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in needed])


def _inputs(node: onnx.NodeProto) -> list[str]:
    """Return what a node reads, with what its branches or its loop read."""
    inner = [name for each in node.attribute for child in each.g.node for name in _inputs(child)]
    return [name for name in (*node.input, *inner) if name]


def replace_all(field: Any, items: Iterable[Any]) -> None:
    """Replace the content of a repeated protobuf field."""
    items = list(items)
    del field[:]
    field.extend(items)


class GraphWriter:
    """A writer collects a new list of nodes for a graph, and knows the graph's constants."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self._graph, self._prefix, self._count = graph, prefix, 0
        self.nodes: list[onnx.NodeProto] = []
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        for node in (node for node in graph.node if node.op_type == "Constant"):
            value = helper.get_attribute_value(node.attribute[0])
            is_tensor = isinstance(value, onnx.TensorProto)
            self._constants[node.output[0]] = value if is_tensor else numpy_helper.from_array(np.array(value))

    def constant(self, name: str) -> np.ndarray | None:
        """Return a tensor's value, or None if it is computed."""
        return numpy_helper.to_array(self._constants[name]) if name in self._constants else None

    def add(self, operator: str, *inputs: str | float | np.ndarray, into: Sequence[str] = (), **attributes: Any) -> str:
        """Add a node and return its output's name. An input that is a number or an array becomes a constant."""
        outputs = list(into) or [self._name()]
        names = [each if isinstance(each, str) else self.store(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def store(self, value: float | np.ndarray) -> str:
        """Add a constant and return its name. Whole-number arrays become int64, and all else float32."""
        is_index = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
        tensor = numpy_helper.from_array(np.asarray(value, np.int64 if is_index else np.float32), self._name())
        self._graph.initializer.append(tensor)
        return tensor.name

    def finish(self) -> None:
        """Make the collected nodes the graph's."""
        replace_all(self._graph.node, self.nodes)

    def _name(self) -> str:
        self._count += 1
        return f"{self._prefix}/{self._count}"
