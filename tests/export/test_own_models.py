"""Users' own trunks and forests. The graphs have the forms that Keras 3 and PyTorch's exporter write."""

import joblib
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC

from edge.input.photo.reader import read_photo
from edge.model.novelty import Novelty
from engines.errors import RailedgeError
from engines.onnx_runtime import open_session
from engines.preprocess import InputSpec, cut_tiles, normalise
from export.opsets import boards_lost, opset_of
from export.own_forest import OwnForest
from export.own_trunk import load_own_trunks
from export.tensorrt_rules import tensorrt_problems
from tests.helpers import json_lines, run

RANDOM = np.random.default_rng(0)
PICTURES = RANDOM.uniform(-1, 1, (5, 3, 32, 32)).astype(np.float32)
WEIGHTS = {"w": (7, 3, 3, 3), "dense": (7, 7), "last": (7, 3), "gain": (7,), "token": (1, 1, 7)}
WEIGHTS = {name: RANDOM.normal(size=shape).astype(np.float32) for name, shape in WEIGHTS.items()}
CONV = "c = Conv <strides = [4, 4]> ({}, w)\nm = Relu (c)\n"
PYTORCH = "float[1, 3, 32, 32] x", CONV.format("x"), 20
KERAS = "float[n, 32, 32, 3] x", "t = Transpose <perm = [0, 3, 1, 2]> (x)\n" + CONV.format("t"), 15


def ints(name, *values):
    return f"{name} = Constant <value = int64[{len(values)}] {{{', '.join(map(str, values))}}}> ()\n"


def pooled(tensor):
    return ints("hw", -1, -2) + f"y = ReduceMean <keepdims = 0, noop_with_empty_axes = 0> ({tensor}, hw)\n"


def save(path, framework, body, outputs="float[?, ?] y"):
    given, start, opset = framework
    header = f'<ir_version: 10, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(f"{header} trunk ({given}) => ({outputs}) {{ {start}{body} }}")
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in WEIGHTS.items())
    onnx.save(model, path, save_as_external_data=framework is PYTORCH, location=path.name + ".data", size_threshold=99)
    return path


def original(path, pictures, output="y"):
    session = open_session(onnx.load(path).SerializeToString())
    fed = pictures if session.get_inputs()[0].shape[1] == 3 else pictures.transpose(0, 2, 3, 1)
    return np.concatenate([session.run([output], {"x": each[None]})[0] for each in fed])


def features(graph, pictures=PICTURES):
    return open_session(graph.SerializeToString()).run(["features"], {"tiles": pictures})[0]


GRAPHS = {
    "an uneven split": (
        PYTORCH,
        "a, b = Split <axis = 1, num_outputs = 2> (m)\nj = Concat <axis = 1> (b, a)\n" + pooled("j"),
    ),
    "a channel shuffle": (
        PYTORCH,
        ints("s", 1, 7, 2, 32)
        + ints("z", 1, 14, 4, 8)
        + "r = Reshape <allowzero = 1> (m, s)\np = Transpose <perm = [0, 2, 1, 3]> (r)\n"
        + "q = Reshape <allowzero = 1> (p, z)\n"
        + pooled("q"),
    ),
    "new activations": (
        PYTORCH,
        'a = Gelu (c)\nb = Mish (a)\nd = Gelu <approximate = "tanh"> (b)\ne = HardSwish (d)\n' + pooled("e"),
    ),
    "a class token": (
        PYTORCH,
        ints("s", 1, 7, 64)
        + ints("one", 1)
        + "r = Reshape (m, s)\np = Transpose <perm = [0, 2, 1]> (r)\nj = Concat <axis = 1> (token, p)\n"
        + "n = LayerNormalization (j, gain, gain)\ny = ReduceMax <keepdims = 0> (n, one)",
    ),
    "pooling with every attribute": (
        PYTORCH,
        "p = AveragePool <kernel_shape = [2, 2], dilations = [1, 1], ceil_mode = 0> (m)\n" + pooled("p"),
    ),
    "keras flatten": (
        KERAS,
        ints("rest", 448)
        + "p = Transpose <perm = [0, 2, 3, 1]> (m)\nb = Shape <end = 1> (m)\n"
        + "s = Concat <axis = 0> (b, rest)\ny = Reshape (p, s)",
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_default_exports_reach_the_nano_with_their_features(tmp_path, name):
    path = save(tmp_path / "t.onnx", *GRAPHS[name])
    expected = original(path, PICTURES)
    (trunk,) = load_own_trunks(path, None, expected.shape[1])
    assert (opset_of(trunk.graph), trunk.graph.ir_version, tensorrt_problems(trunk.graph)) == (13, 8, [])
    np.testing.assert_allclose(features(trunk.graph), expected, atol=1e-4)


def test_the_erfc_of_keras_and_its_maps(tmp_path):
    body = "e = Erfc (c)\ny = Transpose <perm = [0, 2, 3, 1]> (e)"
    path = save(tmp_path / "t.onnx", KERAS, body, "float[?, ?, ?, ?] y")
    expected = 1 - original(save(tmp_path / "u.onnx", KERAS, body.replace("Erfc", "Erf"), "float[?,?,?,?] y"), PICTURES)
    for rows in (expected.mean((1, 2)), expected.reshape(5, -1)):
        (trunk,) = load_own_trunks(path, None, rows.shape[1])
        np.testing.assert_allclose(features(trunk.graph), rows, atol=1e-4)


def forest():
    return RandomForestClassifier(10, random_state=0)


ESTIMATORS = {
    "search": GridSearchCV(forest(), {"max_depth": [2, 4]}, cv=2),
    "scaler": make_pipeline(StandardScaler(), forest()),
    "search of a pipeline": GridSearchCV(
        make_pipeline(MinMaxScaler(), "passthrough", SelectKBest(), ExtraTreesClassifier(10, random_state=0)),
        {"selectkbest__k": [3, 5]},
        cv=2,
    ),
    "quantiles": make_pipeline(QuantileTransformer(n_quantiles=50), forest()),
    "power": make_pipeline(SelectKBest(k=5), PowerTransformer(), forest()),
    "pca": make_pipeline(RobustScaler(), SelectKBest(k=6), PCA(4, whiten=True), StandardScaler(), forest()),
    "normaliser": make_pipeline(Normalizer(), forest()),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_wrapped_forest_keeps_its_answers_on_new_pictures(tmp_path, name):
    path = save(tmp_path / "t.onnx", PYTORCH, pooled("m"))
    pictures = np.random.default_rng(1).uniform(-1, 1, (300, 3, 32, 32)).astype(np.float32)
    rows = original(path, pictures)
    labels = (rows[:, 1] > np.median(rows[:, 1])) * 1 + (rows[:, 5] > np.median(rows[:, 5]))
    joblib.dump(ESTIMATORS[name].fit(rows[:200], labels[:200]), tmp_path / "f.joblib")
    own = OwnForest(tmp_path / "f.joblib")
    graph = own.extended(load_own_trunks(path, None, own.features)[0].graph)
    found = own.head.predict(features(graph, pictures[200:]), "average")
    np.testing.assert_allclose(found, ESTIMATORS[name].predict_proba(rows[200:]), atol=1e-6)
    assert tensorrt_problems(graph) == [] and len(graph.graph.output) == (1 if name in ("pca", "normaliser") else 2)


@pytest.mark.parametrize(
    "estimator, cause",
    [
        (make_pipeline(StandardScaler(), SVC()), "holds a SVC"),
        (make_pipeline(PolynomialFeatures(), forest()), "has a PolynomialFeatures"),
        (GridSearchCV(forest(), {}, cv=2, refit=False), "refit=True"),
    ],
)
def test_an_estimator_that_a_bundle_cannot_carry_is_named(tmp_path, estimator, cause):
    joblib.dump(estimator.fit(np.eye(4), [0, 1, 0, 1]), tmp_path / "f.joblib")
    with pytest.raises(RailedgeError, match=cause):
        OwnForest(tmp_path / "f.joblib")


def test_a_trunk_that_cannot_be_used_says_what_to_do(tmp_path):
    def refusal(path):
        with pytest.raises(RailedgeError) as caught:
            load_own_trunks(path, None, 7)
        return str(caught.value)

    assert "model.export(" in refusal(tmp_path / "model.keras") and "torch.onnx" in refusal(tmp_path / "model.pt")
    picked = "k = Constant <value = int64[1, 7] {0, 64, 128, 192, 256, 320, 384}> ()\n"
    path = save(tmp_path / "t.onnx", PYTORCH, ints("all", -1) + picked + "r = Reshape (m, all)\ny = Gather (r, k)")
    assert "dynamic_shapes" in refusal(path)
    (tmp_path / "t.onnx.data").unlink()
    assert "t.onnx.data, which is not beside it" in refusal(path)
    lost = KERAS[0] + ", float[1] normalization_mean", *KERAS[1:]
    assert "--saved-model" in refusal(save(tmp_path / "k.onnx", lost, "y = Flatten (m)"))


CLASSIFIER = pooled("m") + "d = MatMul (y, dense)\nh = Relu (d)\nlogits = MatMul (h, last)"
WRAPPED = ints("pads", 0, 0, 1, 1, 0, 0, 1, 1) + 'p = Pad <mode = "wrap"> (m, pads)\n' + pooled("p")
DILATED = "p = AveragePool <kernel_shape = [2, 2], dilations = [2, 2]> (m)\n" + pooled("p")


@pytest.mark.parametrize(
    "body, outputs, said",
    [
        (CLASSIFIER, "float[1, 3] logits, float[1, 7] h, float[1, 7] y", "from the tensor y"),
        (CLASSIFIER, "float[1, 3] logits", "from the tensor y"),
        (DILATED, "float[1, 7] y", "not through TensorRT on the Nano, nor on an Orin with JetPack 5 or 6.0."),
    ],
    ids=["a later output", "no output", "a newer opset"],
)
def test_the_bundle_gives_the_users_own_answers(tmp_path, rendered_classes, body, outputs, said):
    paths, spec = sorted(rendered_classes.rglob("*.jpg")), InputSpec(32, 32, "rgb", (0.5,) * 3, (0.25,) * 3)
    tiles = [cut_tiles(picture, [picture.whole], spec) for picture in map(read_photo, map(str, paths))]
    rows = original(save(tmp_path / "plain.onnx", PYTORCH, body), normalise(np.concatenate(tiles), spec))
    estimator = make_pipeline(StandardScaler(), forest()).fit(rows, [path.parent.name for path in paths])
    joblib.dump(estimator, tmp_path / "f.joblib")
    own = ["--onnx", save(tmp_path / "t.onnx", PYTORCH, body, outputs), "--forest", tmp_path / "f.joblib"]
    done = run("edge-export", *own, "--data", rendered_classes, "--mean", 0.5, "--std", 0.25, "--out", tmp_path / "b")
    assert said in done.stderr and ("the Nano" in (tmp_path / "b/MODEL_CARD.md").read_text()) == (body == DILATED)
    lines = json_lines(run("edge-infer", *paths, "--model", tmp_path / "b", "--precision", "fp32", "--json"))
    found = [list(line["tiles"][0]["probabilities"].values()) for line in lines]
    np.testing.assert_allclose(found, estimator.predict_proba(rows), atol=1e-4)


def test_a_wrapping_pad_is_not_passed_off_as_an_older_one(tmp_path):
    (trunk,) = load_own_trunks(save(tmp_path / "t.onnx", PYTORCH, WRAPPED), None, 7)
    assert len(boards_lost(opset_of(trunk.graph))) == 2


def test_novelty_of_a_flattened_map_needs_no_covariance():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(60, 5)) @ random.normal(size=(5, 25_088))).astype(np.float32)
    novelty = Novelty.fit(rows[:50], np.arange(50) % 2)
    assert novelty.distance(rows[50:]).max() < novelty.distance(20 * rows[50:]).min()
