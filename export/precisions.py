"""This module chooses a bundle's graphs: the float one always, and each quantised one that passes its gates."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibration.gates import accuracy_gate, feature_gate, probability_gate
from calibration.quantise import quantise_for_cpu, quantise_for_tensorrt
from calibration.scores import Scores
from edge.model.bundle import Reference
from edge.model.heads.base import Head
from engines.errors import brief
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import normalise
from export.model import ExportModel

log = logging.getLogger(__name__)

_QUANTISERS = {"int8": quantise_for_cpu, "int8-symmetric": quantise_for_tensorrt}
_CALIBRATION_BATCH = 8


@dataclass
class Precisions:
    """This holds the graphs that passed with their scores, and why each of the others was left out."""

    reference: Reference
    held_out_features: np.ndarray  # from the trunk that a CPU will run
    graphs: dict[str, bytes] = field(default_factory=dict)
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def gated_precisions(model: ExportModel, head: Head, reference_tiles: np.ndarray) -> Precisions:
    names, retained = [each.name for each in model.classes], model.retained

    def run(graph: bytes) -> tuple[np.ndarray, np.ndarray]:
        engine = OnnxRuntimeEngine(graph, model.input, "")
        return engine.features(retained.held_out_tiles), engine.features(reference_tiles)

    def keep(kind: str, graph: bytes, labels: np.ndarray) -> None:
        result.graphs[kind] = graph
        result.scores[kind] = Scores.of(retained.held_out_labels, labels, len(names)).report(names)

    fp32 = model.graph.SerializeToString()
    held_out, fp32_features = run(fp32)
    fp32_labels = head.predict(held_out).argmax(axis=1)
    result = Precisions(Reference(reference_tiles, fp32_features, head.predict(fp32_features)), held_out)
    keep("fp32", fp32, fp32_labels)
    for kind, quantise in _QUANTISERS.items():
        tiles = retained.calibration_tiles
        starts = range(0, len(tiles), _CALIBRATION_BATCH)
        try:
            batches = (normalise(tiles[start : start + _CALIBRATION_BATCH], model.input) for start in starts)
            graph = quantise(model.graph, batches).SerializeToString()
            held_out, features = run(graph)
            labels = head.predict(held_out).argmax(axis=1)
            failure = (
                accuracy_gate(retained.held_out_labels, fp32_labels, labels, names)
                or feature_gate(fp32_features, features, "int8")
                or probability_gate(result.reference.probabilities, head.predict(features), "int8")
            )
        except Exception as error:  # a user's own graph can break the quantiser in any way
            failure = f"it cannot be quantised ({brief(error)})"
        if failure:
            log.warning("The %s trunk is left out: %s. A higher precision will run in its place.", kind, failure)
            result.left_out[kind] = failure
        else:
            keep(kind, graph, labels)
            result.held_out_features = held_out if kind == "int8" else result.held_out_features
    return result
