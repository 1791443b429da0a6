import numpy as np
import pytest
import torch

from calibration import quantise
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec, normalise, tile_picture
from export.from_run import to_onnx
from training.trunks import Trunk


@pytest.mark.parametrize(
    "depth, kernel, stride, padding, size, is_folded",
    [
        (1, 5, 2, 2, (24, 16), True),
        (3, 7, 2, 3, (16, 24), True),
        (3, 3, 2, 1, (16, 16), True),
        (1, 1, 2, 0, (16, 16), True),
        (3, 3, 2, 1, (17, 16), False),
        (3, 3, 2, 0, (16, 16), False),
        (3, 3, 1, 1, (16, 16), False),
        (3, 4, 2, 2, (16, 16), False),
    ],
)
def test_folding_the_stem_changes_no_feature(monkeypatch, depth, kernel, stride, padding, size, is_folded):
    torch.manual_seed(0)
    spec = InputSpec(*size, "grey" if depth == 1 else "rgb", (0.3,) * depth, (0.2,) * depth)
    graph = to_onnx(Trunk([torch.nn.Conv2d(depth, 16, kernel, stride, padding), torch.nn.ReLU()], 16, False), spec)
    tiles = np.random.default_rng(0).integers(0, 256, (3, *spec.tile_shape), np.uint8)
    folded = quantise.quantise_for_cpu(graph, [normalise(tiles, spec)])
    monkeypatch.setattr(quantise, "fold_stem", lambda model: None)
    plain = quantise.quantise_for_cpu(graph, [normalise(tiles, spec)])

    assert (folded != plain) == is_folded
    engines = [OnnxRuntimeEngine(each.SerializeToString(), spec, "int8") for each in (folded, plain)]
    assert np.array_equal(*(engine.features(tiles) for engine in engines))
    assert np.array_equal(*(engine.feature_map(tile_picture(tiles[0], spec)) for engine in engines))
