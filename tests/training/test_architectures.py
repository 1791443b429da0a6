import json

import numpy as np
import onnx
import pytest
import timm
import torch

from calibration.quantise import quantise_for_tensorrt
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import normalise
from export.from_run import to_onnx
from export.tensorrt_rules import tensorrt_problems
from tests.helpers import json_lines, run
from training.architectures import ARCHITECTURES, SHUFFLENET, SmallResNet
from training.trunks import build_trunk, gflop, input_spec
from training.vgg import Cbam, _separable


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_trunk_exports_for_the_nano_and_keeps_its_features(arch):
    torch.manual_seed(0)
    side = ARCHITECTURES[arch].least_size
    spec = input_spec(arch, (side, side), grey=False)
    trunk = build_trunk(arch, spec, pretrained=False, lengthwise=arch == "rail-s").eval()
    tiles = np.random.default_rng(0).integers(0, 256, (3, *spec.tile_shape), np.uint8)
    graph = to_onnx(trunk, spec)
    onnx.checker.check_model(graph)
    assert tensorrt_problems(graph) == []
    expected = trunk(torch.from_numpy(normalise(tiles, spec)))[0].detach().numpy()
    features = OnnxRuntimeEngine(graph.SerializeToString(), spec, "fp32").features(tiles)
    assert features.shape == (3, trunk.features)
    np.testing.assert_allclose(features, expected, atol=1e-3 * np.abs(expected).max())
    if arch in ("rail-s", "efficientnetb0", "shufflenetv2"):
        assert tensorrt_problems(quantise_for_tensorrt(graph, [normalise(tiles, spec)])) == []


def test_each_has_the_normalisation_of_its_weights():
    for own in ARCHITECTURES.values():
        if own.weights != SHUFFLENET and not isinstance(own.shape, SmallResNet):
            published = timm.get_pretrained_cfg(own.weights)
            assert own.normalisation == (published.mean, published.std)


def test_vgg16_rf_is_as_published():
    spec = input_spec("vgg16-rf", None, grey=True)
    trunk = build_trunk("vgg16-rf", spec, pretrained=False)
    layers = list(trunk.layers)
    assert [each[0].groups for each in layers if isinstance(each, torch.nn.Sequential)] == [64, 128]
    blocks = np.cumsum([isinstance(each, torch.nn.MaxPool2d) for each in layers])
    assert [block for block, each in zip(blocks, layers) if isinstance(each, Cbam)] == [3, 4, 5]
    assert gflop(trunk, spec) == pytest.approx(24.2, abs=0.1) and trunk.features == 512


@torch.no_grad()
def test_the_new_layers_start_as_what_they_replace():
    conv, pictures = torch.nn.Conv2d(16, 16, 3, padding=1), torch.rand(2, 16, 8, 8)
    conv.weight.copy_(torch.randn(16, 16, 1, 1) * torch.randn(1, 16, 3, 3))
    torch.testing.assert_close(_separable(conv)(pictures), conv(pictures), atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(Cbam(16)(pictures), 0.907 * pictures, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    "options, head",
    [
        (["--arch", "ResNet18", "--preset", "study", "--epochs", 8, "--rate", 1e-3, "--frozen"], "dense head"),
        (["--arch", "resnet18", "--preset", "vgg16-rf", "--frozen"], "compiled forest"),
    ],
)
def test_a_papers_recipe_runs_from_training_to_inspection(rendered_classes, tmp_path, options, head):
    run("edge-train", rendered_classes, "--out", tmp_path / "run", "--size", 64, *options)
    run("edge-export", tmp_path / "run", "--out", tmp_path / "bundle")
    done = run("edge-infer", rendered_classes, "--model", tmp_path / "bundle", "--json", "--out", tmp_path / "s")
    right = [line["label"] == line["source"].split("/")[-2] for line in json_lines(done)]
    assert head in done.stderr and np.mean(right) > 0.8 and list((tmp_path / "s").glob("pictures/*-heat.jpg"))
    vote = json.loads((tmp_path / "bundle" / "manifest.json").read_text())["head"]["vote"]
    assert vote == ("majority" if "vgg16-rf" in options else "average")
