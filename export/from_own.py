"""This module reads a user's own ONNX trunk and scikit-learn forest."""

from collections.abc import Mapping
from pathlib import Path

import joblib
import numpy as np
import treelite
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from calibration.scores import Scores
from edge.core.classes import class_key, with_roles
from edge.model.manifest import input_from_json
from edge.model.votes import AVERAGE
from engines.errors import RailedgeError, brief
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec
from export.model import ExportModel
from export.own_trunk import load_own_trunk
from export.settings import OwnModel
from training.architectures import IMAGENET
from training.dataset import Dataset, check_enough
from training.framing import choose_tiling
from training.heads.base import FeatureRows
from training.heads.forest import TrainedForest
from training.retained import RetainedData

_ABOVE_CHANCE = 0.15
_USUAL_INPUT = {1: ("grey", (0.449,), (0.226,)), 3: ("rgb", *IMAGENET)}


def model_from_own(own: OwnModel, roles: Mapping[str, str]) -> tuple[ExportModel, int]:
    """Return the model, and the number of photos that could not be read."""
    graph, shape = load_own_trunk(own.onnx, own.size)
    spec = _input_spec(shape, own)
    forest = _load_forest(own.forest)
    own_names = [name for name in forest.classes_.tolist() if isinstance(name, str)]
    pairs = zip(map(class_key, own.classes or ()), map(class_key, own_names))
    if any(given != stored and given in map(class_key, own_names) for given, stored in pairs):
        raise RailedgeError(f"--classes would swap the forest's own: {', '.join(own_names)}. Leave it out.")
    dataset = Dataset(own.data.paths, own.data.new_names, own.data.every)
    tiling = choose_tiling(dataset.preview(), own.data.framing)
    names = own.classes or own_names or dataset.class_names(tiling)
    if len(names) != forest.n_classes_:
        raise RailedgeError(
            f"The forest has {forest.n_classes_} classes, but there are {len(names)} names: "
            f"{', '.join(names)}. Give its classes in order with --classes."
        )
    classes = with_roles(names, roles)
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
    retained = RetainedData.gather(train, held_out, FeatureRows(features, train.labels, train.digests))
    model = ExportModel(
        graph=graph,
        input=spec,
        tiling=tiling,
        classes=classes,
        head=TrainedForest(treelite.sklearn.import_model(forest)),
        vote=AVERAGE,
        retained=retained,
        about={"arch": own.onnx.name, "data": Path(own.data.paths[0]).resolve().name, "training_photos": len(train)},
        is_calibrated=False,
    )
    return model, dataset.unreadable


def _input_spec(shape: tuple[int, int, int], own: OwnModel) -> InputSpec:
    depth, height, width = shape
    spec = InputSpec(width, height, *_USUAL_INPUT[depth])._asdict()
    for name in ("mean", "std"):
        if values := getattr(own, name):
            spec[name] = values * depth if len(values) == 1 else values
    if own.bgr and depth == 3:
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
