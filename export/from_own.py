"""A user's own ONNX trunk and scikit-learn forest."""

import argparse
from pathlib import Path

import joblib
import numpy as np
import treelite
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from calibration.scores import Scores
from edge.commands.data_options import new_names
from edge.core.classes import class_key, with_roles
from edge.model.manifest import WHOLE, input_from_json
from engines.errors import RailedgeError, brief
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec
from export.model import Model
from export.own_trunk import load_own_trunk
from training.dataset import Dataset, check_enough
from training.evidence import Evidence
from training.fit import Rows
from training.framing import choose_tiling

_ABOVE_CHANCE = 0.15
_IMAGENET = {1: ("grey", (0.449,), (0.226,)), 3: ("rgb", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))}


def model_from_own(arguments: argparse.Namespace) -> tuple[Model, int]:
    """The model, and how many photos could not be read."""
    graph, shape = load_own_trunk(arguments.onnx, arguments.size)
    spec = _input_spec(shape, arguments)
    forest = _load_forest(arguments.forest)
    own_names = [name for name in forest.classes_.tolist() if isinstance(name, str)]
    pairs = zip(map(class_key, arguments.classes or ()), map(class_key, own_names))
    if any(given != own and given in map(class_key, own_names) for given, own in pairs):
        raise RailedgeError(f"--classes would swap the forest's own: {', '.join(own_names)}. Leave it out.")
    dataset = Dataset([arguments.data], new_names(arguments), arguments.every)
    tiling = choose_tiling(dataset.preview(), arguments.framing or WHOLE)
    names = arguments.classes or own_names or dataset.class_names(tiling)
    if len(names) != forest.n_classes_:
        raise RailedgeError(
            f"The forest has {forest.n_classes_} classes, but there are {len(names)} names: "
            f"{', '.join(names)}. Give its classes in order with --classes."
        )
    classes = with_roles(names, dict(arguments.role))
    train, held_out = dataset.load(spec, tiling, classes, seed=0)
    check_enough(classes, train.labels, held_out.labels)
    engine = OnnxRuntimeEngine(graph.SerializeToString(), spec, "fp32")
    features = np.concatenate([engine.features(batch) for batch in train.batches()])
    if features.shape != (len(train), forest.n_features_in_):
        raise RailedgeError(
            f"The trunk gives {features.shape[-1]} features a picture, but the forest takes {forest.n_features_in_}. "
            "Give the pair that was trained together, with the trunk cut off after its pooling."
        )
    recalls = Scores.of(train.labels, forest.predict_proba(features).argmax(axis=1), len(classes)).recall
    if recalls.mean() < 1 / len(classes) + _ABOVE_CHANCE:
        raise RailedgeError(
            f"The trunk and forest do little better than chance on these photos (mean recall {recalls.mean():.2f}). "
            "Check --mean, --std, --bgr, --size and the order of --classes."
        )
    evidence = Evidence.gather(train, held_out, Rows(features, train.labels, train.digests))
    about = {"arch": arguments.onnx.name, "data": Path(arguments.data).resolve().name, "training_photos": len(train)}
    head = treelite.sklearn.import_model(forest)
    return Model(
        graph, spec, tiling, classes, head, "average", evidence, about, is_calibrated=False
    ), dataset.unreadable


def _input_spec(shape: tuple[int, int, int], arguments: argparse.Namespace) -> InputSpec:
    depth, height, width = shape
    spec = InputSpec(width, height, *_IMAGENET[depth])._asdict()
    for name in ("mean", "std"):
        if values := getattr(arguments, name):
            spec[name] = values * depth if len(values) == 1 else values
    if arguments.bgr and depth == 3:
        spec["channels"] = "bgr"
    try:
        return input_from_json(spec)
    except ValueError as error:
        raise RailedgeError(f"Check --mean, --std and --size: {error}.") from error


def _load_forest(path: Path) -> RandomForestClassifier | ExtraTreesClassifier:
    try:
        forest = joblib.load(path)
    except Exception as error:  # unpickling can raise anything
        raise RailedgeError(f"Cannot read {path} ({brief(error)}). Save the forest with joblib.dump.") from error
    if not isinstance(forest, RandomForestClassifier | ExtraTreesClassifier) or getattr(forest, "n_outputs_", 0) != 1:
        raise RailedgeError(
            f"{path} holds a {type(forest).__name__}. "
            "Save a RandomForestClassifier or ExtraTreesClassifier that was fitted on one column of labels."
        )
    return forest
