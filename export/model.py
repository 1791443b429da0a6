"""All that a bundle is made from."""

from dataclasses import dataclass
from typing import Any

import onnx
import treelite

from edge.core.classes import TrackClass
from edge.model.manifest import Tiling
from engines.preprocess import InputSpec
from training.evidence import Evidence
from training.heads import Layers

OPSET = 13  # the newest that TensorRT 8.2 reads
IR_VERSION = 8  # the newest that ONNX Runtime 1.10 reads


@dataclass(frozen=True)
class Model:
    graph: onnx.ModelProto
    input: InputSpec
    tiling: Tiling
    classes: tuple[TrackClass, ...]
    head: treelite.Model | Layers
    vote: str
    evidence: Evidence
    about: dict[str, Any]
    is_calibrated: bool = True  # a user's own forest keeps its probabilities
