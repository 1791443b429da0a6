"""The heads: a neural one that the trunk is trained under, and the forest that usually replaces it."""

import numpy as np
import torch
import treelite
from sklearn.ensemble import RandomForestClassifier
from torch import nn

from edge.model.dense import DenseHead
from edge.model.forest.predictors import NumpyForest
from training.forest_tables import tables_from_treelite
from training.recipes import DENSE, Recipe

_L2 = 0.01
_TREES = 100
_MOST_ROWS_A_TREE = 20_000  # so that the forest's size and time level off
Layers = dict[str, np.ndarray]


def neural_head(kind: str, features: int, classes: int) -> nn.Sequential:
    if kind != DENSE:
        return nn.Sequential(nn.Linear(features, classes))
    first = [nn.Linear(features, 256), nn.ReLU(), nn.Dropout(0.5)]
    return nn.Sequential(*first, nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, classes))


def _linear(head: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in head if isinstance(layer, nn.Linear)]


def penalty(head: nn.Sequential) -> torch.Tensor | float:
    """On the hidden layers, which only the dense head has."""
    return _L2 * sum(layer.weight.square().sum() for layer in _linear(head)[:-1])


def as_layers(head: nn.Sequential, classes: int) -> Layers:
    """Without the outsiders' class."""
    last = _linear(head)[-1]
    last.weight, last.bias = nn.Parameter(last.weight[:classes]), nn.Parameter(last.bias[:classes])
    return {
        f"{name}{number}": np.ascontiguousarray(tensor.detach().cpu().numpy())
        for number, layer in enumerate(_linear(head))
        for name, tensor in (("weights", layer.weight.T), ("bias", layer.bias))
    }


def fit_forest(features: np.ndarray, labels: np.ndarray, recipe: Recipe, seed: int) -> treelite.Model:
    # A very rare class must still be able to fill a leaf of its own.
    counts = np.bincount(labels)
    leaf = int(np.clip(counts.min() // 4, 1, recipe.forest_leaf))
    # Full balance would nearly double the false alarms.
    balance = 1.0 if recipe.weighs_rare_classes else 0.5 if recipe.draws_rare_classes else 0.0
    forest = RandomForestClassifier(
        _TREES,
        min_samples_leaf=leaf,
        class_weight=dict(enumerate((counts.mean() / counts) ** balance)),
        max_samples=_MOST_ROWS_A_TREE if len(labels) > _MOST_ROWS_A_TREE else None,
        random_state=seed,
        n_jobs=-1,
    )
    return treelite.sklearn.import_model(forest.fit(features, labels))


def predict(head: treelite.Model | Layers, vote: str, features: np.ndarray) -> np.ndarray:
    """As a bundle would."""
    if isinstance(head, dict):
        return DenseHead(head, features.shape[1]).predict(features)
    return NumpyForest(tables_from_treelite(head).voting(vote)).predict(features)
