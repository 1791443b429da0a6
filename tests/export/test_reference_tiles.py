"""The device's gate must catch a broken engine as well with rendered reference tiles as with photos."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from calibration.gates import REFERENCE_TOLERANCE
from edge.model import backends
from edge.model.bundle import Bundle
from engines.base import INPUT_NAME
from engines.errors import EngineError
from engines.onnx_runtime import OnnxRuntimeEngine
from tests.helpers import run, shared
from training.run import Run

BACKWARDS = ([-1], [-(2**31)])
INPUT_FAULTS = {
    "channels reversed": ("Slice", *BACKWARDS, [1], [-1]),
    "batch reversed": ("Slice", *BACKWARDS, [0], [-1]),
    "not divided by 255": ("Mul", np.float32(255)),
    "black": ("Mul", np.float32(0)),
    "negative": ("Mul", np.float32(-1)),
    "offset": ("Add", np.float32(0.5)),
    "rows for columns": ("Transpose",),
}
WEIGHT_FAULTS = {
    "a wrong scale": lambda weights: weights * 2,
    "a quarter of the channels dead": lambda weights: weights * (np.arange(len(weights)) % 4 > 0)[:, None, None, None],
    "inputs out of step": lambda weights: np.roll(weights, 1, axis=1),
    "three bits": lambda weights: (weights / np.abs(weights).max() * 3).round() * np.abs(weights).max() / 3,
}


def broken_graphs(graph):
    for name, (operator, *constants) in INPUT_FAULTS.items():
        model = onnx.load_from_string(graph)
        for node in model.graph.node:
            node.input[:] = ["broken" if each == INPUT_NAME else each for each in node.input]
        tensors = [numpy_helper.from_array(np.array(each), f"fault{n}") for n, each in enumerate(constants)]
        model.graph.initializer.extend(tensors)
        inputs, order = [INPUT_NAME, *(each.name for each in tensors)], {} if constants else {"perm": [0, 1, 3, 2]}
        model.graph.node.insert(0, helper.make_node(operator, inputs, ["broken"], **order))
        yield name, model.SerializeToString()
    layers = [node.input[1] for node in onnx.load_from_string(graph).graph.node if node.op_type == "Conv"]
    for index in (0, len(layers) // 2, len(layers) - 1):
        for name, fault in WEIGHT_FAULTS.items():
            model = onnx.load_from_string(graph)
            (tensor,) = (each for each in model.graph.initializer if each.name == layers[index])
            tensor.raw_data = fault(numpy_helper.to_array(tensor)).astype(np.float32).tobytes()
            yield f"{name} in convolution {index}", model.SerializeToString()


def refusals(bundles, graph, monkeypatch):
    """For each bundle, the precisions whose gate refuses an engine that computes the graph."""
    engine = OnnxRuntimeEngine(graph, bundles[0].manifest.input, "")
    monkeypatch.setattr(engine, "close", lambda: None)
    monkeypatch.setattr(backends, "start_trunk", lambda *_: engine)
    refused = [set() for _ in bundles]
    for bundle, precisions in zip(bundles, refused):
        for engine.precision in REFERENCE_TOLERANCE:
            try:
                backends.open_gated(None, bundle, bundle.head)
            except EngineError:
                precisions.add(engine.precision)
    return refused


def some_photos(name, folder):
    if name == "rail-tiles":
        classes = {each.name: sorted(each.iterdir()) for each in shared("data/rail-tiles/train").iterdir()}
    else:
        classes = {}
        for path in sorted(shared("data/track-colour/train/images").iterdir())[::3]:
            boxes = (path.parent.with_name("labels") / path.with_suffix(".txt").name).read_text()
            classes.setdefault("defect" if boxes[:1] in "012" else "healthy", []).append(path)
    for label, paths in classes.items():
        (folder / label).mkdir(parents=True)
        for path in paths[:: len(paths) * len(classes) // 60]:
            (folder / label / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize(
    "data, options",
    [("rail-tiles", ("--epochs", 12)), ("track-colour", ("--framing", "whole", "--arch", "rail-s", "--epochs", 12))],
)
def test_rendered_tiles_catch_the_engines_that_photos_catch(data, options, tmp_path, monkeypatch):
    run("edge-train", some_photos(data, tmp_path / "data"), "--out", tmp_path / "run", "--size", 64, *options)
    run("edge-export", tmp_path / "run", "--out", tmp_path / "rendered")
    assert "of your photos" in run("edge-export", tmp_path / "run", "--out", tmp_path / "b", "--photo-reference").stdout
    rendered, photos = bundles = Bundle(tmp_path / "rendered"), Bundle(tmp_path / "b")
    assert set(rendered.manifest.trunks) >= set(photos.manifest.trunks), "they must fail no sound INT8 trunk"
    assert refusals(bundles, photos.trunk("fp32"), monkeypatch) == [set(), set()]
    caught = {name: refusals(bundles, graph, monkeypatch) for name, graph in broken_graphs(photos.trunk("fp32"))}
    assert sum(len(by_photos) == 3 for _, by_photos in caught.values()) > len(caught) / 2
    assert not [name for name, (by_rendered, by_photos) in caught.items() if by_photos - by_rendered]


def test_a_bundle_holds_no_photo_unless_asked(trained_run, tmp_path):
    run("edge-export", trained_run, "--out", tmp_path / "b")
    assert json.loads((tmp_path / "b/manifest.json").read_text())["about"]["reference_tiles"] == "rendered"
    tiles, photos = Bundle(tmp_path / "b").reference.tiles, Run.load(trained_run).retained.calibration_tiles
    assert len({tile.tobytes() for tile in tiles} - {photo.tobytes() for photo in photos}) == 6
