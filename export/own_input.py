"""This module gives a user's graph the input that every engine feeds: any number of tiles, with channels first."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper

from engines.base import INPUT_NAME
from engines.errors import RailedgeError
from export.graph_editing import GraphWriter, attributes_of, replace_all, shape_of


class OwnInput(NamedTuple):
    """This describes the input that a user's graph was exported with."""

    name: str
    batch: int  # 0 if it is free
    depth: int
    height: int
    width: int
    channels_last: bool

    @classmethod
    def of(cls, value: onnx.ValueInfoProto, size: tuple[int, int] | None) -> OwnInput:
        batch, *axes = shape_of(value)
        channels_last = axes[0] not in (1, 3)
        depth, height, width = np.roll(axes, 1).tolist() if channels_last else axes
        if depth not in (1, 3):
            raise RailedgeError(
                f"The trunk's input has the shape {shape_of(value)}, but a picture has 1 or 3 channels."
            )
        if size and width and height and size != (width, height):
            raise RailedgeError(f"The trunk's input is fixed at {width}x{height}. Leave out --size.")
        width, height = size or (width, height)
        if not (width and height):
            raise RailedgeError(
                "The trunk takes pictures of any size. Give the one that it was trained at with --size."
            )
        return cls(value.name, batch, depth, height, width, channels_last)


def replace_input(graph: onnx.GraphProto, old: OwnInput) -> None:
    """Replace the input, and take a fixed batch size out of the usual places. The caller has to check the result."""
    writer = GraphWriter(graph, "input")
    if old.channels_last:
        writer.add("Transpose", INPUT_NAME, into=[old.name], perm=[0, 2, 3, 1])
    else:
        writer.add("Identity", INPUT_NAME, into=[old.name])
    per_picture = {old.name}
    for node in graph.node:
        if per_picture.intersection(node.input) and node.op_type != "Shape":
            per_picture.update(node.output)
            if old.batch:
                _free_batch(node, writer, old.batch)
        writer.nodes.append(node)
    writer.finish()
    shape: list[str | int] = ["batch", old.depth, old.height, old.width]
    replace_all(graph.input, [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, shape)])
    del graph.value_info[:]


def _free_batch(node: onnx.NodeProto, writer: GraphWriter, batch: int) -> None:
    if node.op_type == "Reshape":
        target = writer.constant(node.input[1])
        if target is not None and target.size and target[0] > 0 and target[0] % batch == 0:
            # -1 is whatever is left, and 0 keeps an axis as it is.
            node.input[1] = writer.store(np.array([0 if -1 in target else -1, *target[1:]]))
            del node.attribute[:]
    elif node.op_type == "Concat" and attributes_of(node)["axis"]:
        for index, value in enumerate(map(writer.constant, node.input)):
            if value is not None and len(value) == 1:  # such as a transformer's class token
                count = writer.add("Gather", writer.add("Shape", INPUT_NAME), np.array([0]))
                shape = writer.add("Concat", count, np.ones(value.ndim - 1, int), axis=0)
                node.input[index] = writer.add("Expand", node.input[index], shape)
