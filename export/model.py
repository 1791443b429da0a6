"""This module defines the model from which a bundle is made, wherever it was trained."""

from dataclasses import dataclass
from typing import Any

import onnx

from edge.core.classes import TrackClass
from edge.core.tiling import Tiling
from engines.preprocess import InputSpec
from training.heads.base import TrainedHead
from training.retained import RetainedData

OPSET = 13  # the newest that TensorRT 8.2 reads
IR_VERSION = 8  # the newest that ONNX Runtime 1.10 reads


@dataclass(frozen=True)
class ExportModel:
    """An export model is a float ONNX trunk and its head, with the data on which to calibrate and gate them."""

    graph: onnx.ModelProto
    input: InputSpec
    tiling: Tiling
    classes: tuple[TrackClass, ...]
    head: TrainedHead
    vote: str
    retained: RetainedData
    about: dict[str, Any]
    is_calibrated: bool = True  # a user's own forest keeps its probabilities
