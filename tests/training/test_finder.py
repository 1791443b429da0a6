import numpy as np
import onnx
import pytest

from edge.vision.network_files import NETWORKS, StoredNetwork
from edge.vision.network_shapes import CLOSE_UP, FOLLOW, SEARCH
from engines.onnx_runtime import OnnxRuntimeEngine
from export.tensorrt_rules import tensorrt_problems
from tests.helpers import errors, run, shared

SHAPES = CLOSE_UP, SEARCH, FOLLOW


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.name)
def test_the_shipped_networks_use_only_what_the_nano_has(shape):
    assert tensorrt_problems(onnx.load_from_string(StoredNetwork.load(shape).graph)) == []


def test_one_command_trains_networks_in_the_shipped_form(tmp_path):
    run("python", "-m", "training.finder", shared("data"), "--out", tmp_path, "--percent", 0.1)
    assert {path.name for path in tmp_path.iterdir()} == {
        path.name for path in NETWORKS.iterdir() if path.suffix != ".md"
    }
    for shape in SHAPES:
        engine = OnnxRuntimeEngine((tmp_path / f"{shape.name}.onnx").read_bytes(), shape.input, "fp32")
        with np.load(tmp_path / f"{shape.name}.npz") as reference:
            outputs = engine.features(reference["tiles"])
            np.testing.assert_allclose(outputs, reference["outputs"], atol=1e-3)
        assert outputs.shape[1] == shape.outputs * shape.rows * shape.columns


def test_missing_data_is_named(tmp_path):
    done = run("python", "-m", "training.finder", tmp_path, "--out", tmp_path / "out", code=1)
    assert "must hold trolley/rails.csv" in errors(done)[0]
