"""This module brings a user's own ONNX trunk to the form that every engine expects, and checks that it is the same."""

import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper

from engines.base import FEATURES_NAME, INPUT_NAME
from engines.errors import RailedgeError, brief
from engines.onnx_runtime import open_session
from export.graph_editing import remove_unused, replace_all, shape_of
from export.model import OPSET
from export.opsets import BOARD_OPSETS, STANDARD_DOMAINS, at_opset, opset_of, repair_keras_operators
from export.own_features import FeatureSource, end_at, feature_sources, inner_tensors, pooled_input
from export.own_input import OwnInput, replace_input

_OWN = "own/"
_TEST_PICTURES = 3
_KERAS, _PYTORCH = 'model.export("trunk.onnx", format="onnx")', 'torch.onnx.export(model, (example,), "trunk.onnx")'
_OTHER_FORMATS = {
    **dict.fromkeys((".h5", ".hdf5", ".keras", ".pb", ".tflite"), ("Keras or TensorFlow", _KERAS)),
    **dict.fromkeys((".pt", ".pth", ".pt2", ".ckpt", ".safetensors"), ("PyTorch", _PYTORCH)),
}


class OwnTrunk(NamedTuple):
    """This is a user's graph with our input and outputs, ending at one tensor that may be the forest's features."""

    graph: onnx.ModelProto
    input: OwnInput
    tensor: str  # its name in the user's file
    is_inner: bool  # it was no output there
    obstacle: str  # what kept it from the Nano's opset, if anything did


def load_own_trunks(path: Path, size: tuple[int, int] | None, features: int) -> list[OwnTrunk]:
    """Return a trunk for each output that gives so many features. If none does, the dense layers' inputs are tried."""
    model = onnx.compose.add_prefix(_read(path), _OWN)
    own_input = OwnInput.of(_only_input(model, path), size)
    outputs, inner = [each.name for each in model.graph.output], inner_tensors(model.graph)
    shape = (max(own_input.batch, _TEST_PICTURES), own_input.depth, own_input.height, own_input.width)
    pictures = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    values = _original_values(model, own_input, pictures, [*outputs, *inner], path)
    for tensors in (outputs, inner):
        sources: list[FeatureSource] = []
        for source in feature_sources([name for name in tensors if name in values], values):
            rows = source.rows(values)
            is_new = not any(np.array_equal(rows, each.rows(values)) for each in sources)
            sources += [source] if rows.shape[1] == features and is_new else []
        if sources:
            converted = (_converted(model, own_input, each, pictures, values, path) for each in sources)
            return [
                OwnTrunk(graph, own_input, source.tensor.removeprefix(_OWN), tensors is inner, obstacle)
                for source, (graph, obstacle) in zip(sources, converted)
            ]
    raise RailedgeError(
        f"The trunk gives {_plain_widths(outputs, values, own_input)} features a picture, but the forest takes "
        f"{features}. Give the pair that was trained together, with the trunk cut off after its pooling."
    )


def _plain_widths(outputs: list[str], values: dict[str, np.ndarray], own_input: OwnInput) -> str:
    shapes = [values[name].shape for name in outputs if name in values]
    widths = [each[3 if own_input.channels_last else 1] if len(each) == 4 else np.prod(each[1:]) for each in shapes]
    return " or ".join(dict.fromkeys(map(str, widths))) or "no"


def _read(path: Path) -> onnx.ModelProto:
    if path.suffix.lower() in _OTHER_FORMATS:
        framework, remedy = _OTHER_FORMATS[path.suffix.lower()]
        raise RailedgeError(f"{path} is a {framework} file, and not ONNX. Load it there, and run: {remedy}")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        stored = {
            each.value for tensor in model.graph.initializer for each in tensor.external_data if each.key == "location"
        }
        for name in (name for name in stored if not (path.parent / name).exists()):
            raise RailedgeError(f"{path} keeps its weights in {name}, which is not beside it. Copy that file too.")
        onnx.load_external_data_for_model(model, str(path.parent))
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
        repair_keras_operators(model.graph)
        foreign = sorted({node.op_type for node in model.graph.node if node.domain not in STANDARD_DOMAINS})
        if foreign:
            raise RailedgeError(f"{path} uses operators outside ONNX: {', '.join(foreign)}. Export it unoptimised.")
        onnx.checker.check_model(model)
    except (OSError, ValueError, RuntimeError, IndexError, DecodeError, onnx.checker.ValidationError) as error:
        raise RailedgeError(f"Cannot read {path} as ONNX ({brief(error)}). Export the trunk again.") from error
    return model


def _only_input(model: onnx.ModelProto, path: Path) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]
    if len(inputs) > 1 and all("normalization" in each.name for each in inputs[1:]):
        raise RailedgeError(
            f'Keras left the values of a Normalization layer out of {path}. Run model.export("saved"), and then: '
            "python -m tf2onnx.convert --saved-model saved --output trunk.onnx"
        )
    if len(inputs) != 1 or len(shape_of(inputs[0])) != 4 or inputs[0].type.tensor_type.elem_type != TensorProto.FLOAT:
        raise RailedgeError(f"{path} must have one float32 input with four axes. Export the trunk without extras.")
    return inputs[0]


def _original_values(
    model: onnx.ModelProto, own_input: OwnInput, pictures: np.ndarray, tensors: list[str], path: Path
) -> dict[str, np.ndarray]:
    """Run the graph as it was exported. Return the tensors, and the maps they pool, that have a row a picture."""
    names = list(dict.fromkeys([*tensors, *filter(None, (pooled_input(model.graph, each) for each in tensors))]))
    probed = copy.deepcopy(model)
    replace_all(probed.graph.output, map(helper.make_empty_tensor_value_info, names))
    fed = pictures.transpose(0, 2, 3, 1) if own_input.channels_last else pictures
    step = own_input.batch or len(pictures)
    batches = [np.resize(fed[start:], (step, *fed.shape[1:])) for start in range(0, len(fed), step)]
    try:
        session = open_session(probed.SerializeToString())
        results = [session.run(names, {own_input.name: batch}) for batch in batches]
    except Exception as error:  # ONNX Runtime's error types share no narrower base
        raise RailedgeError(f"{path} does not run ({brief(error)}). Check --size, or export it again.") from error
    return {
        name: np.concatenate(parts)[: len(pictures)]
        for name, parts in zip(names, zip(*results))
        if getattr(parts[0], "dtype", None) == np.float32 and parts[0].ndim > 1 and len(parts[0]) == step
    }


def _converted(
    model: onnx.ModelProto,
    own_input: OwnInput,
    source: FeatureSource,
    pictures: np.ndarray,
    values: dict[str, np.ndarray],
    path: Path,
) -> tuple[onnx.ModelProto, str]:
    """Return the graph at the oldest opset at which it gives the original's features, and why ours would not do."""
    model, expected = copy.deepcopy(model), source.rows(values)
    end_at(model.graph, source, values)
    newest = max(OPSET, opset_of(model))
    failures: list[str] = []
    for opset in sorted({min(each, newest) for each in BOARD_OPSETS.values()} | {newest}):
        try:
            graph = at_opset(model, opset)
            replace_input(graph.graph, own_input)
            remove_unused(graph.graph)
            for index, node in enumerate(graph.graph.node):
                node.name = f"{index}/{node.op_type}"  # the quantiser picks nodes by name, and ONNX lets them have none
            onnx.checker.check_model(graph)
            session = open_session(graph.SerializeToString())
            for count in (1, len(pictures)):
                (found,) = session.run([FEATURES_NAME], {INPUT_NAME: pictures[:count]})
                if found.shape != expected[:count].shape or not _is_close(found, expected[:count]):
                    raise ValueError("it gives other features")
            return onnx.shape_inference.infer_shapes(graph), failures[0] if failures else ""
        except Exception as error:  # ONNX's and ONNX Runtime's error types share no narrower base
            failures.append(brief(error))
    if own_input.batch:
        raise RailedgeError(
            f"{path} works only on batches of {own_input.batch}. Export it with a free batch axis: in PyTorch, "
            'call model.eval(), then give an example of two pictures and dynamic_shapes=({0: "batch"},).'
        )
    raise RailedgeError(
        f"Cannot use {path} as a trunk ({failures[-1]}). Export it in evaluation mode, at opset {OPSET}."
    )


def _is_close(found: np.ndarray, expected: np.ndarray) -> bool:
    return np.allclose(found, expected, rtol=0, atol=1e-3 * np.abs(np.nan_to_num(expected)).max(), equal_nan=True)
