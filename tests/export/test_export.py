import json
import shutil
import subprocess
from dataclasses import replace

import joblib
import numpy as np
import onnx
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier

from edge.input.photo.reader import read_photo
from edge.inspector import Inspector
from edge.model.bundle import Bundle
from edge.survey.reader import Survey
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec, cut_tiles, normalise
from export import precisions
from export.from_run import model_from_run
from export.write_bundle import write_bundle
from tests.edge.test_forest import FOREST_MAIN
from tests.edge.test_stored import FORMATS, unpacked
from tests.helpers import errors, json_lines, program, run, write_classes
from training.heads.forest import fit_forest
from training.recipes import PRESETS
from training.run import Run


@pytest.fixture(scope="module")
def bundle(trained_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "line-7"
    assert "of your photos" not in run("edge-export", trained_run, "--out", folder).stdout
    return folder


def test_the_bundle_scores_as_its_run_did(bundle, rendered_classes):
    report = json.loads(run("edge-eval", rendered_classes, "--model", bundle, "--json").stdout)
    assert report["precision"] == "int8" and report["macro_f1"] > 0.95
    assert "| joint | defect |" in (bundle / "MODEL_CARD.md").read_text()


def test_eval_gives_the_model_cards_scores_on_the_photos_that_were_held_out(tmp_path):
    data = tmp_path / "data"
    write_classes(data / "train", 8)
    write_classes(data / "val", 4, first_seed=50)
    (data / "val/damage/50.jpg").rename(data / "val/joint/mislabelled.jpg")  # so that the classes' scores differ
    run("edge-train", data, "--out", tmp_path / "run", "--epochs", 12, "--size", 32)
    run("edge-export", tmp_path / "run", "--out", tmp_path / "b")
    stored = Bundle(tmp_path / "b").manifest.about["scores"]["fp32"]
    report = json.loads(run("edge-eval", data, "--model", tmp_path / "b", "--precision", "fp32", "--json").stdout)
    assert 0.4 < report["macro_f1"] < 1
    for name, scores in stored["per_class"].items():
        assert {key: report["per_class"][name][key] for key in scores} == scores
    row = "| fp32 | {accuracy:.3f} | {macro_f1:.3f} |".format(**report)
    assert row in (tmp_path / "b" / "MODEL_CARD.md").read_text()


def test_the_graphs_suit_the_oldest_runtimes(bundle):
    for path in bundle.glob("*.onnx"):
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        assert model.ir_version <= 8
        assert [(each.domain, each.version) for each in model.opset_import] == [("", 13)]
        assert [each.name for each in model.graph.output] == ["features", "feature_map"]
        assert model.graph.input[0].type.tensor_type.shape.dim[0].dim_param


def test_forest_c_embeds_in_a_program(bundle, tmp_path):
    reference = Bundle(bundle).reference
    (tmp_path / "main.c").write_text(FOREST_MAIN)
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsanitize=address,undefined"]
    subprocess.run([program("cc"), *strict, "-I", bundle, tmp_path / "main.c", "-o", tmp_path / "main"], check=True)
    output = subprocess.check_output([tmp_path / "main"], input=reference.features.tobytes())
    np.testing.assert_array_equal(np.frombuffer(output), reference.probabilities.ravel())


def test_a_quantised_trunk_that_loses_accuracy_is_left_out(trained_run, tmp_path, monkeypatch):
    def ruin(graph, batches):
        ruined = precisions.quantise_for_cpu(graph, batches)
        weights = max(ruined.graph.initializer, key=lambda tensor: len(tensor.raw_data))
        weights.raw_data = b"\x40" * len(weights.raw_data)
        return ruined

    monkeypatch.setitem(precisions._QUANTISERS, "int8", ruin)
    manifest = write_bundle(model_from_run(trained_run, {}), tmp_path, "bad")
    assert "int8" not in manifest.trunks and "macro-F1 fell" in manifest.about["left_out"]["int8"]
    assert Inspector(tmp_path).engine.precision == "fp32"


@pytest.mark.parametrize("name", ["run.json", "trunk.safetensors", "forest.treelite", "evidence.npz"])
def test_a_damaged_run_is_named(trained_run, tmp_path, name):
    shutil.copytree(trained_run, tmp_path / "run")
    (tmp_path / "run" / name).write_bytes((trained_run / name).read_bytes()[:100])
    with pytest.raises(Exception, match="is damaged"):
        model_from_run(tmp_path / "run", {})


class OwnTrunk(torch.nn.Module):
    def __init__(self, style):
        super().__init__()
        self.style = style
        self.layers = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 5, 2), torch.nn.Hardswish())

    def forward(self, x):
        x = self.layers(x.permute(0, 3, 1, 2) if self.style == "channels last" else x)
        if self.style == "feature map":
            return x
        return x.mean((2, 3)) if self.style == "channels last" else x.mean((2, 3), keepdim=True).view(1, -1)


@pytest.mark.parametrize("style, opset", [("fixed batch", 18), ("channels last", 14), ("feature map", 11)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_users_own_trunk_and_forest_keep_their_answers(rendered_classes, tmp_path, style, opset):
    torch.manual_seed(0)
    trunk, spec = OwnTrunk(style).eval(), InputSpec(48, 40, "rgb", (0.5,) * 3, (0.2, 0.3, 0.4))
    paths = sorted(rendered_classes.rglob("*.jpg"))
    pictures = [read_photo(str(path)) for path in paths]
    inputs = [torch.from_numpy(normalise(cut_tiles(each, [each.whole], spec), spec)) for each in pictures]
    inputs = [each.permute(0, 2, 3, 1) for each in inputs] if style == "channels last" else inputs
    rows = np.array([trunk(each).detach().reshape(16, -1).mean(1).numpy() for each in inputs])
    labels = [path.parent.name for path in paths]
    forest = RandomForestClassifier(20, random_state=0).fit(
        rows, labels if opset > 11 else np.unique(labels, False, True)[1]
    )
    joblib.dump(forest, tmp_path / "forest.joblib")
    torch.onnx.export(trunk, inputs[0], tmp_path / "trunk.onnx", dynamo=False, opset_version=opset)

    own = ["--onnx", tmp_path / "trunk.onnx", "--forest", tmp_path / "forest.joblib", "--data", rendered_classes]
    run("edge-export", *own, "--mean", "0.5", "--std", "0.2,0.3,0.4", "--out", tmp_path / "bundle")
    lines = json_lines(run("edge-infer", *paths, "--model", tmp_path / "bundle", "--precision", "fp32", "--json"))
    found = [list(line["tiles"][0]["probabilities"].values()) for line in lines]
    np.testing.assert_allclose(found, forest.predict_proba(rows), atol=1e-4)
    assert [line["label"] for line in lines] == labels

    if opset == 18:
        swapped = run("edge-export", *own, "--classes", "healthy,damage,joint", "--out", tmp_path / "other", code=1)
        assert "would swap" in errors(swapped)[0]
    if opset == 14:
        assert "chance" in errors(run("edge-export", *own, "--std", "0.004", "--out", tmp_path / "other", code=1))[0]
    if opset == 11:
        joblib.dump(forest.fit(rows[:, :5], labels), tmp_path / "forest.joblib")
        (message,) = errors(run("edge-export", *own, "--out", tmp_path / "other", code=1))
        assert "gives 16 features a picture, but the forest takes 5" in message


def test_a_requirement_that_is_not_met_writes_no_bundle(trained_run, tmp_path):
    run("edge-export", trained_run, "--out", tmp_path / "met", "--require", "Damage:recall=0.7", "--require", "f1=.5")
    shutil.copytree(trained_run, tmp_path / "run")
    retained = dict(np.load(trained_run / "evidence.npz"))
    retained["held_out_labels"][retained["held_out_labels"].argmax()] = 0
    np.savez(tmp_path / "run" / "evidence.npz", **retained)
    done = run("edge-export", tmp_path / "run", "--out", tmp_path / "b", "--require", "damage:recall=0.99", code=1)
    assert "recall of damage is 0." in errors(done)[0] and not (tmp_path / "b").exists()


def test_an_alarm_budget_sets_the_threshold_of_tiles_and_surveys(trained_run, rendered_classes, tmp_path):
    run("edge-export", trained_run, "--out", tmp_path / "b", "--alarm-budget", "0%")
    alarm = Bundle(tmp_path / "b").manifest.thresholds.alarm
    lines = json_lines(
        run("edge-infer", rendered_classes, "--model", tmp_path / "b", "--jointed", "--json", "--out", tmp_path / "s")
    )
    tiles = [line["tiles"][0] for line in lines if not line["reason"]]
    assert 0 < alarm < 0.5 and Survey(tmp_path / "s").meta["severity"]["damage"]["threshold"] == alarm
    assert all((tile["outcome"] == "finding") == (tile["probabilities"]["damage"] >= alarm) for tile in tiles)


def test_a_worse_model_does_not_replace_a_better_one(bundle, trained_run, tmp_path):
    shutil.copytree(bundle, tmp_path / "b")
    worse = Run.load(trained_run)
    labels = (worse.retained.labels + 1) % 3
    (tmp_path / "run").mkdir()
    replace(worse, head=fit_forest(worse.retained.features, labels, PRESETS["railedge"], 0)).save(tmp_path / "run")
    export = ("edge-export", tmp_path / "run", "--out", tmp_path / "b", "--overwrite")
    assert "is worse" in errors(run(*export, code=1))[0]
    assert Bundle(tmp_path / "b").manifest == Bundle(bundle).manifest
    run(*export, "--even-if-worse")
    assert Bundle(tmp_path / "b.previous").manifest == Bundle(bundle).manifest != Bundle(tmp_path / "b").manifest


def test_runs_are_compared(trained_run):
    (row,) = json.loads(run("edge-compare", trained_run, "--json").stdout)
    assert row["arch"] == "rail-s" and row["macro_f1"] > 0.9 and 1 < row["mb"] < 3 and row["fps"] > 0
    assert row["gflop"] == pytest.approx(0.028, abs=0.005)


@pytest.mark.parametrize("number", FORMATS)
def test_a_stored_run_exports_as_it_did_and_can_be_refitted(number, tmp_path, rendered_classes):
    stored = unpacked(number, tmp_path)
    model, reference = model_from_run(stored / "run", {}), Bundle(stored / "bundle").reference
    features = OnnxRuntimeEngine(model.graph.SerializeToString(), model.input, "fp32").features(reference.tiles)
    np.testing.assert_allclose(features, reference.features, atol=1e-3)
    write_bundle(model, stored, "again")
    run("edge-train", rendered_classes, "--refit", stored / "run", "--out", tmp_path / "refitted")
    assert Run.load(tmp_path / "refitted").about["scores"]["macro_f1"] > 0.9
