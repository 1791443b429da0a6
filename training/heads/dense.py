"""The dense head is the comparative study's: two hidden layers, which are trained together with the trunk."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import nn

from edge.model.heads import DENSE
from training.heads.base import FeatureRows, TrainedHead
from training.recipes import TrainingRecipe

_FILE = "dense.npz"


class TrainedDense(TrainedHead):
    """This head holds the weights and biases of fully connected layers."""

    kind, is_neural = DENSE, True

    def __init__(self, layers: Mapping[str, np.ndarray]) -> None:
        self._layers = layers

    @staticmethod
    def network(features: int, classes: int) -> nn.Sequential:
        first = [nn.Linear(features, 256), nn.ReLU(), nn.Dropout(0.5)]
        return nn.Sequential(*first, nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, classes))

    @classmethod
    def fit(cls, network: nn.Sequential, rows: FeatureRows, recipe: TrainingRecipe, seed: int) -> "TrainedDense":
        linear = [layer for layer in network if isinstance(layer, nn.Linear)]
        layers = {}
        for number, layer in enumerate(linear):
            layers[f"weights{number}"] = np.ascontiguousarray(layer.weight.detach().cpu().numpy().T)
            layers[f"bias{number}"] = layer.bias.detach().cpu().numpy()
        return cls(layers)

    @classmethod
    def load(cls, folder: Path) -> "TrainedDense":
        with np.load(folder / _FILE, allow_pickle=False) as arrays:
            return cls(dict(arrays))

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, **self._layers)  # type: ignore[arg-type]

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self._layers

    def describe(self, features: int, vote: str) -> str:
        return f"dense layers on {features} features"


HEAD = TrainedDense
