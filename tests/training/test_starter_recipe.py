"""The starter's examples are labelled where they are painted, and its recipe makes a bundle."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch

from edge.inspector import Inspector
from engines.onnx_runtime import OnnxRuntimeEngine
from export.starter import REFERENCE_TILES, starter_manifest, trunk_graphs
from tests.helpers import shared
from training.starter import classes, real_strips
from training.starter.batches import Batches
from training.starter.classes import LabelledStrip
from training.starter.examples import INPUT, Examples
from training.starter.fit import fit
from training.starter.network import StripTrunk
from training.starter.painted_marks import PAINTERS, Canvas
from training.starter.real_strips import BREADTH_PX, RealStrips
from training.strip_bundle import write_strip_bundle
from training.strip_forest import ForestRows


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    random = np.random.RandomState(0)
    strip = LabelledStrip(random.randint(80, 120, (500, BREADTH_PX), np.uint8), np.zeros((500, BREADTH_PX), np.uint8))
    strip.pixels[240:270, 80:110], strip.classes[240:270, 80:110] = 10, classes.DAMAGE
    path = tmp_path_factory.mktemp("strips") / "strips.npz"
    RealStrips([strip], [strip], [random.randint(0, 255, (200, 200), np.uint8)]).save(path)
    return Examples(RealStrips.load(path))


@pytest.mark.parametrize("painter", PAINTERS)
def test_a_painter_labels_what_it_changes(painter):
    labelled = 0
    for seed in range(20):
        strip = LabelledStrip(np.full((192, 96), 0.4, np.float32), np.zeros((192, 96), np.uint8))
        painter(Canvas(np.random.RandomState(seed), strip, 85, np.full((192, 96), 0.1, np.float32)))
        change, is_mark = np.abs(strip.pixels - 0.4), classes.KIND_OF[strip.classes] >= 0
        if is_mark.any() and (strip.classes == classes.HEALTHY).any():
            labelled += 1
            assert change[is_mark].mean() > 2 * change[strip.classes == classes.HEALTHY].mean()
    assert labelled >= 12


def test_the_same_seed_draws_the_same_examples(examples):
    first, second = ([examples.draw(random, 192) for _ in range(150)] for random in map(np.random.RandomState, (1, 1)))
    assert all(np.array_equal(one.strip, other.strip) for one, other in zip(first, second))
    assert {each.strip.pixels.shape for each in first} == {(192, 96)}


def test_a_trained_trunk_becomes_a_bundle_that_gives_its_map(examples, tmp_path):
    torch.manual_seed(0)
    trunk = StripTrunk()
    fit(trunk, Batches(examples, 4, 0), 25, "cpu", 0)
    graphs, manifest = trunk_graphs(trunk, examples), starter_manifest()
    strip = REFERENCE_TILES.reshape(1, -1, 96, 1)
    expected = trunk(torch.from_numpy(strip / np.float32(255)).permute(0, 3, 1, 2)).detach().permute(0, 2, 3, 1).numpy()
    outputs = OnnxRuntimeEngine(graphs["fp32"], INPUT, "fp32").features(strip)
    np.testing.assert_allclose(outputs.reshape(expected.shape), expected, atol=2e-3)

    labels = np.arange(240) % len(classes.NAMES)
    features = np.random.RandomState(0).rand(240, manifest.features).astype(np.float16)
    write_strip_bundle(tmp_path, manifest, graphs, REFERENCE_TILES, ForestRows(features, labels, 0 * labels))
    with Inspector(tmp_path, precision="fp32") as inspector:
        assert inspector.bundle.manifest.class_names == classes.NAMES


def test_the_trolley_is_labelled_in_its_training_frames_only():
    with Path(real_strips.__file__).with_name("trolley_marks.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["class"] for row in rows} <= {*classes.NAMES, "unsure"}
    frames = shared("data/trolley")
    assert {row["file"] for row in rows} == {
        each.relative_to(frames).as_posix() for each in frames.glob("train/*/*.jpg")
    }
