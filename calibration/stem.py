"""This module speeds up the first convolution of the CPU's INT8 graph at export, with exactly the same sums.

ONNX Runtime's fast kernel needs channels in fours, and a picture has one to three. Under a stride of 2, each 2x2 block
of pixels can be one pixel with four times the channels.
"""

from typing import Any, Dict

import numpy as np
import onnx
from onnx import helper, numpy_helper

_NAME = "blocks"


def fold_stem(model: onnx.ModelProto) -> None:
    """Change a quantised graph in place, if it starts as most trunks do."""
    graph = model.graph
    stem = next((node for node in graph.node if node.op_type == "Conv"), None)
    if stem is None:
        return
    makers = {name: node for node in graph.node for name in node.output}
    pixels, weights = (makers.get(name) for name in stem.input[:2])
    if not (pixels and weights and pixels.op_type == weights.op_type == "DequantizeLinear"):
        return
    stored = next((each for each in graph.initializer if each.name == weights.input[0]), None)
    uses = [name for node in graph.node for name in node.input]
    if stored is None or any(uses.count(name) > 1 for name in (*stem.input[:2], stored.name)):
        return
    shapes = {
        each.name: each.type.tensor_type.shape for each in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    shape = [each.dim_value for each in shapes[stem.input[0]].dim[1:]] if stem.input[0] in shapes else []
    kernel = numpy_helper.to_array(stored)
    settings = {each.name: helper.get_attribute_value(each) for each in stem.attribute}
    # A strip's free height counts as 0 here. It is always a whole number of tiles.
    if len(shape) != 3 or not all(shape[::2]) or shape[1] % 2 or shape[2] % 2 or not _is_usual(kernel, settings):
        return

    reach = kernel.shape[2] // 2
    before, after = (reach + 1) // 2, reach // 2
    stored.CopyFrom(numpy_helper.from_array(_folded(kernel, reach % 2), stored.name))
    del stem.attribute[:]
    stem.attribute.append(helper.make_attribute("kernel_shape", [before + 1 + after] * 2))
    stem.attribute.append(helper.make_attribute("pads", [before, before, after, after]))
    _fold_pixels(graph, pixels, shape[0], shape[2])
    for stale in [each for each in graph.value_info if each.name in (*stem.input[:2], stored.name)]:
        graph.value_info.remove(stale)


def _is_usual(kernel: np.ndarray, settings: Dict[str, Any]) -> bool:
    _, depth, height, width = kernel.shape
    usual = {"strides": [2, 2], "pads": [height // 2] * 4, "dilations": [1, 1], "group": 1}
    given = {"dilations": [1, 1], "group": 1, **settings}
    is_odd_square = height == width and height % 2 == 1
    return depth < 4 and is_odd_square and all(given.get(name) == value for name, value in usual.items())


def _folded(kernel: np.ndarray, leading_zeros: int) -> np.ndarray:
    count, depth, side, _ = kernel.shape
    padding, blocks = (leading_zeros, 1 - leading_zeros), (side + 1) // 2
    even = np.pad(kernel, ((0, 0), (0, 0), padding, padding)).reshape(count, depth, blocks, 2, blocks, 2)
    return even.transpose(0, 3, 5, 1, 2, 4).reshape(count, 4 * depth, blocks, blocks)


def _fold_pixels(graph: onnx.GraphProto, reader: onnx.NodeProto, depth: int, width: int) -> None:
    """Insert the nodes that fold the pixels.

    They move two whole pixels at a time, where SpaceToDepth would move bytes.
    """
    steps = [
        ("Transpose", [0, 2, 3, 1]),
        ("Reshape", [0, -1, 2, width // 2, 2 * depth]),
        ("Transpose", [0, 1, 3, 2, 4]),
        ("Reshape", [0, -1, width // 2, 4 * depth]),
        ("Transpose", [0, 3, 1, 2]),  # it cancels against the runtime's own
    ]
    place = list(graph.node).index(reader)
    for number, (kind, values) in enumerate(steps):
        name = f"{_NAME}_{number}"
        if kind == "Reshape":
            graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), f"{name}_shape"))
            node = helper.make_node(kind, [reader.input[0], f"{name}_shape"], [name], name)
        else:
            node = helper.make_node(kind, [reader.input[0]], [name], name, perm=values)
        reader.input[0] = name
        graph.node.insert(place + number, node)
