"""This module reads a run, and converts its trunk to ONNX."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch

from edge.core.classes import with_roles
from engines.base import FEATURE_MAP_NAME, FEATURES_NAME, INPUT_NAME
from engines.preprocess import InputSpec
from export.model import IR_VERSION, OPSET, ExportModel
from training.run import Run


def model_from_run(folder: Path, roles: Mapping[str, str]) -> ExportModel:
    run = Run.load(folder)
    classes = with_roles([each.name for each in run.classes], {**dict(run.classes), **roles})
    about = {"arch": run.arch, **{key: value for key, value in run.about.items() if key not in ("losses", "scores")}}
    graph = to_onnx(run.trunk, run.input)
    return ExportModel(
        graph=graph,
        input=run.input,
        tiling=run.tiling,
        classes=classes,
        head=run.head,
        vote=run.vote,
        retained=run.retained,
        about=about,
    )


def to_onnx(trunk: torch.nn.Module, spec: InputSpec) -> onnx.ModelProto:
    free_axes = {name: {0: "batch"} for name in (INPUT_NAME, FEATURES_NAME, FEATURE_MAP_NAME)}
    return traced(trunk, torch.zeros(2, spec.depth, spec.height, spec.width), free_axes)


def traced(network: torch.nn.Module, sample: torch.Tensor, free_axes: dict[str, dict[int, str]]) -> onnx.ModelProto:
    """Return the network's graph. `free_axes` names its input and its outputs, with the axes that may vary."""
    exported = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch advises its newer exporter, which cannot write this opset
        torch.onnx.export(
            network.eval(),
            (sample,),
            exported,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=[INPUT_NAME],
            output_names=list(free_axes)[1:],
            dynamic_axes=free_axes,
        )
    graph = onnx.load_from_string(exported.getvalue())
    graph.ir_version = min(graph.ir_version, IR_VERSION)
    _copy_shared_constants(graph.graph)
    return graph


def _copy_shared_constants(graph: onnx.GraphProto) -> None:
    """Replace the Identity nodes that share equal weights with copies, since TensorRT 8.2 wants each as a constant."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "Identity" and node.input[0] in constants]:
        copy = graph.initializer.add()
        copy.CopyFrom(constants[node.input[0]])
        copy.name = node.output[0]
        graph.node.remove(node)
