"""This module finds the tensors of a user's graph that may be the features on which their forest was fitted."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper

from engines.base import FEATURE_MAP_NAME, FEATURES_NAME
from export.graph_editing import GraphWriter, remove_unused, replace_all

_POOLING = ("GlobalAveragePool", "ReduceMean")
_RESHAPING = ("Flatten", "Reshape", "Squeeze", "Identity")
_TO_CHANNELS_FIRST = [0, 3, 1, 2]


class FeatureSource(NamedTuple):
    """A source is a tensor, and the way from it to a row of features for each picture."""

    tensor: str
    pooled_axes: tuple[int, ...] = ()  # with none, the tensor is flattened

    def rows(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        value = values[self.tensor]
        return value.mean(self.pooled_axes) if self.pooled_axes else value.reshape(len(value), -1)


def inner_tensors(graph: onnx.GraphProto) -> list[str]:
    """Return what the last dense layers take, which are the features if the classifier was left on the trunk."""
    computed = {name for node in graph.node if node.op_type != "Constant" for name in node.output}
    dense = [node.input[0] for node in graph.node if node.op_type in ("Gemm", "MatMul") and node.input[0] in computed]
    return list(dict.fromkeys(reversed(dense)))[:4]


def feature_sources(tensors: list[str], values: Mapping[str, np.ndarray]) -> Iterator[FeatureSource]:
    """Yield each usual way to take features from these tensors, the plainest first."""
    for name in sorted(tensors, key=lambda name: values[name].ndim):
        if values[name].ndim == 4:
            yield from (FeatureSource(name, axes) for axes in ((2, 3), (1, 2)))
        yield FeatureSource(name)


def end_at(graph: onnx.GraphProto, source: FeatureSource, values: Mapping[str, np.ndarray]) -> None:
    """Make the source the graph's features, add the feature map that they pool if any, and drop the rest."""
    writer, features = GraphWriter(graph, "features"), source.tensor
    writer.nodes += graph.node
    if source.pooled_axes:
        is_channels_last = source.pooled_axes == (1, 2)
        feature_map = writer.add("Transpose", features, perm=_TO_CHANNELS_FIRST) if is_channels_last else features
        features = writer.add("GlobalAveragePool", feature_map)
    else:
        feature_map = _map_behind(graph, source, values)
    writer.add("Flatten", features, into=[FEATURES_NAME])
    outputs = [helper.make_tensor_value_info(FEATURES_NAME, TensorProto.FLOAT, ["batch", None])]
    if feature_map:
        writer.add("Identity", feature_map, into=[FEATURE_MAP_NAME])
        outputs.append(helper.make_tensor_value_info(FEATURE_MAP_NAME, TensorProto.FLOAT, ["batch", *[None] * 3]))
    writer.finish()
    replace_all(graph.output, outputs)
    remove_unused(graph)


def pooled_input(graph: onnx.GraphProto, tensor: str) -> str:
    """Return the name of what was pooled to make a tensor, or an empty one if it was made otherwise."""
    makers = {name: node for node in graph.node for name in node.output}
    while tensor in makers and makers[tensor].op_type in _RESHAPING:
        tensor = makers[tensor].input[0]
    is_pooled = tensor in makers and makers[tensor].op_type in _POOLING and makers[tensor].input[0] in makers
    return makers[tensor].input[0] if is_pooled else ""


def _map_behind(graph: onnx.GraphProto, source: FeatureSource, values: Mapping[str, np.ndarray]) -> str:
    name = pooled_input(graph, source.tensor)
    is_map = name in values and values[name].ndim == 4 and values[name].shape[:2] == source.rows(values).shape
    return name if is_map else ""
