"""This module reads a user's own ONNX trunk and scikit-learn forest."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from calibration.scores import Scores
from edge.core.classes import class_key, with_roles
from edge.model.manifest import input_from_json
from edge.model.votes import AVERAGE
from engines.errors import RailedgeError
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.preprocess import InputSpec
from export.model import ExportModel
from export.opsets import boards_lost, opset_of
from export.own_forest import OwnForest
from export.own_input import OwnInput
from export.own_trunk import OwnTrunk, load_own_trunks
from export.settings import OwnModel
from training.architectures import IMAGENET
from training.dataset import Dataset, check_enough
from training.heads.base import FeatureRows
from training.photos import Photos
from training.retained import RetainedData

log = logging.getLogger(__name__)

_ABOVE_CHANCE = 0.15
_MOST_CHANGE = 1e-3  # of the mean probability: rounding may move a row across a threshold, but rarely
_USUAL_INPUT = {1: ("grey", (0.449,), (0.226,)), 3: ("rgb", *IMAGENET)}


def model_from_own(own: OwnModel, roles: Mapping[str, str]) -> tuple[ExportModel, int]:
    """Return the model, and the number of photos that could not be read."""
    forest = OwnForest(own.forest)
    trunks = load_own_trunks(own.onnx, own.size, forest.features)
    spec = _input_spec(trunks[0].input, own)
    own_names = [name for name in forest.classes if isinstance(name, str)]
    pairs = zip(map(class_key, own.classes or ()), map(class_key, own_names))
    if any(given != stored and given in map(class_key, own_names) for given, stored in pairs):
        raise RailedgeError(f"--classes would swap the forest's own: {', '.join(own_names)}. Leave it out.")
    dataset = Dataset(own.data)
    tiling = dataset.choose_tiling()
    names = own.classes or own_names or dataset.class_names(tiling)
    if len(names) != len(forest.classes):
        raise RailedgeError(
            f"The forest has {len(forest.classes)} classes, but there are {len(names)} names: "
            f"{', '.join(names)}. Give its classes in order with --classes."
        )
    classes = with_roles(names, roles)
    train, held_out = dataset.load(spec, tiling, classes, seed=0)
    check_enough(classes, train.labels, held_out.labels)
    trunk, original = _trunk_that_fits(trunks, forest, spec, train, len(classes))
    graph = forest.extended(trunk.graph)
    features = _features(graph, spec, train)
    if np.abs(forest.head.predict(features, AVERAGE) - original).mean() > _MOST_CHANGE:
        raise RailedgeError(
            f"The steps before the forest in {own.forest} cannot be carried exactly. Fit it without them."
        )
    about = {"arch": own.onnx.name, "data": Path(own.data.paths[0]).resolve().name, "training_photos": len(train)}
    if trunk.obstacle:
        about["boards_lost"] = lost = boards_lost(opset_of(graph))
        message = "The trunk needs opset %d (%s). The bundle runs on a CPU, but not through TensorRT on %s."
        log.warning(message, opset_of(graph), trunk.obstacle, ", nor on ".join(lost))
    retained = RetainedData.gather(train, held_out, FeatureRows(features, train.labels, train.digests))
    model = ExportModel(
        graph=graph,
        input=spec,
        tiling=tiling,
        classes=classes,
        head=forest.head,
        vote=AVERAGE,
        retained=retained,
        about=about,
        is_calibrated=False,
    )
    return model, dataset.unreadable


def _features(graph: onnx.ModelProto, spec: InputSpec, photos: Photos) -> np.ndarray:
    engine = OnnxRuntimeEngine(graph.SerializeToString(), spec, "fp32")
    features = np.concatenate([engine.features(batch) for batch in photos.batches()])
    if not np.isfinite(features).all():
        raise RailedgeError("The trunk's features are not finite on these photos. Check --mean and --std.")
    return features


def _trunk_that_fits(
    trunks: list[OwnTrunk], forest: OwnForest, spec: InputSpec, photos: Photos, classes: int
) -> tuple[OwnTrunk, np.ndarray]:
    """Return the trunk on whose features the user's estimator does best, and the probabilities that it gives there."""
    predictions = [forest.predict(_features(each.graph, spec, photos)) for each in trunks]
    recalls = [Scores.of(photos.labels, each.argmax(axis=1), classes).recall.mean() for each in predictions]
    best = int(np.argmax(recalls))
    if recalls[best] < 1 / classes + _ABOVE_CHANCE:
        raise RailedgeError(
            f"The trunk and forest do little better than chance on these photos (mean recall {recalls[best]:.2f}). "
            "Check --mean, --std, --bgr, --size and the order of --classes. A trunk that takes pixels from 0 to 1 "
            "needs --mean 0 --std 1, and one that takes 0 to 255, as many of Keras do, --mean 0 --std 0.0039216."
        )
    if len(trunks) > 1 or trunks[best].is_inner:
        log.warning("The features are taken from the tensor %s, which suits the forest best.", trunks[best].tensor)
    return trunks[best], predictions[best]


def _input_spec(own_input: OwnInput, own: OwnModel) -> InputSpec:
    depth = own_input.depth
    spec = InputSpec(own_input.width, own_input.height, *_USUAL_INPUT[depth])._asdict()
    for name in ("mean", "std"):
        if values := getattr(own, name):
            spec[name] = values * depth if len(values) == 1 else values
    if own.bgr and depth == 3:
        spec["channels"] = "bgr"
    try:
        return input_from_json(spec)
    except ValueError as error:
        raise RailedgeError(f"Check --mean, --std and --size: {error}.") from error
