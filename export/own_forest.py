"""This module reads a user's scikit-learn forest, also from inside a search or behind the steps of a pipeline."""

import copy
import warnings
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
import treelite
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)

from engines.base import FEATURES_NAME
from engines.errors import RailedgeError, brief
from export.graph_editing import GraphWriter, remove_unused
from training.heads.forest import TrainedForest

_LINEAR_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_FOLDED = (*_LINEAR_SCALERS, PowerTransformer, QuantileTransformer, SelectorMixin)
_PROJECTIONS = (PCA, IncrementalPCA, TruncatedSVD, LinearDiscriminantAnalysis)
_PROBED_ROWS = 256


class OwnForest:
    """This holds a user's estimator, taken apart into the steps that a bundle can carry.

    Scalers and selections just before the forest are folded into its nodes, and cost nothing. Any step before those
    becomes part of the trunk.
    """

    def __init__(self, path: Path) -> None:
        try:
            self._estimator = joblib.load(path)
        except Exception as error:  # unpickling can raise anything
            raise RailedgeError(f"Cannot read {path} ({brief(error)}). Save the forest with joblib.dump.") from error
        *steps, forest = _steps(self._estimator, path) or [None]
        if (
            not isinstance(forest, RandomForestClassifier | ExtraTreesClassifier)
            or getattr(forest, "n_outputs_", 0) != 1
        ):
            raise RailedgeError(
                f"{path} holds a {type(forest).__name__}. "
                "Save a RandomForestClassifier or ExtraTreesClassifier that was fitted on one column of labels."
            )
        self.classes: list[Any] = forest.classes_.tolist()
        forest = copy.deepcopy(forest)
        while steps and isinstance(steps[-1], _FOLDED):
            _fold(steps.pop(), forest)
        for step in steps:
            is_l2 = isinstance(step, Normalizer) and step.norm == "l2"
            if not (is_l2 or isinstance(step, (*_LINEAR_SCALERS, *_PROJECTIONS, SelectorMixin))):
                raise RailedgeError(
                    f"The pipeline in {path} has a {type(step).__name__}, which a bundle cannot carry. Fit it again "
                    "with only linear scalers, feature selection, PCA or an L2 Normalizer before the forest."
                )
        self._trunk_steps = steps
        self.features: int = [*steps, forest][0].n_features_in_
        self.head = TrainedForest(treelite.sklearn.import_model(forest))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the probabilities that the user's own estimator gives."""
        return _quietly(self._estimator.predict_proba, features)

    def extended(self, trunk: onnx.ModelProto) -> onnx.ModelProto:
        """Return the trunk with the steps that are not folded. Those part the features from their map, so it goes."""
        if not self._trunk_steps:
            return trunk
        trunk = copy.deepcopy(trunk)
        writer, graph, rows = GraphWriter(trunk.graph, "pipeline"), trunk.graph, "pipeline/features"
        for node in graph.node:
            node.output[:] = [rows if name == FEATURES_NAME else name for name in node.output]
        writer.nodes += graph.node
        for step in self._trunk_steps:
            rows = _add_step(step, rows, writer)
        writer.add("Identity", rows, into=[FEATURES_NAME])
        writer.finish()
        del graph.output[1:]
        graph.output[0].type.tensor_type.shape.dim[1].Clear()
        remove_unused(graph)
        return onnx.shape_inference.infer_shapes(trunk)


def _steps(estimator: Any, path: Path) -> list[Any]:
    """Return the transformers and the classifier that an estimator applies when it predicts."""
    if isinstance(estimator, Pipeline):
        # A sampler of imbalanced-learn acts only while fitting.
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return [inner for step in steps if not hasattr(step, "fit_resample") for inner in _steps(step, path)]
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_, path)
    if type(estimator).__name__.endswith("SearchCV"):
        raise RailedgeError(f"The search in {path} kept no best model. Fit it with refit=True, and save it again.")
    return [estimator]


def _quietly(method: Any, rows: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an estimator that was fitted on a DataFrame misses its columns
        return np.asarray(method(rows))


def _fold(step: Any, forest: RandomForestClassifier) -> None:
    """Change the forest so that it takes the step's input. A scaler keeps each feature's order, and so every split."""
    for tree in (each.tree_ for each in forest.estimators_):
        splits = np.flatnonzero(tree.children_left >= 0)
        if isinstance(step, SelectorMixin):
            tree.feature[splits] = step.get_support(indices=True)[tree.feature[splits]]
        elif len(splits):
            # A scaler takes whole rows, so the nth threshold of each feature goes into the nth row.
            splits = splits[np.argsort(tree.feature[splits])]
            columns = tree.feature[splits]
            rows = np.arange(len(columns)) - np.searchsorted(columns, columns)
            scaled = np.zeros((rows.max() + 1, step.n_features_in_))
            scaled[rows, columns] = tree.threshold[splits]
            tree.threshold[splits] = _quietly(step.inverse_transform, scaled)[rows, columns]
    forest.n_features_in_ = step.n_features_in_


def _add_step(step: Any, rows: str, writer: GraphWriter) -> str:
    if isinstance(step, SelectorMixin):
        return writer.add("Gather", rows, step.get_support(indices=True), axis=1)
    width = step.n_features_in_
    if isinstance(step, _LINEAR_SCALERS):
        at_zero, at_one = _quietly(step.inverse_transform, np.repeat([[0.0], [1.0]], width, axis=1))
        return writer.add("Div", writer.add("Sub", rows, at_zero), at_one - at_zero)
    if isinstance(step, Normalizer):
        squares = writer.add("MatMul", writer.add("Mul", rows, rows), np.ones((width, 1)))
        return writer.add("Div", rows, writer.add("Max", writer.add("Sqrt", squares), 1e-12))
    # A projection is affine, so its matrix is what it does to each axis.
    offset = _quietly(step.transform, np.zeros((1, width)))[0]
    axes = (np.eye(min(_PROBED_ROWS, width - start), width, start) for start in range(0, width, _PROBED_ROWS))
    matrix = np.concatenate([_quietly(step.transform, each) for each in axes]) - offset
    return writer.add("Add", writer.add("MatMul", rows, matrix), offset)
