"""This module defines what every kind of head offers to training and export."""

import abc
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import nn

from edge.model.heads import head_class
from edge.model.heads.base import Head
from training.recipes import TrainingRecipe


class FeatureRows(NamedTuple):
    """These are the training tiles as a head sees them: one row of features and one class index each."""

    features: np.ndarray
    labels: np.ndarray
    digests: np.ndarray  # of each row's photo


class TrainedHead(abc.ABC):
    """A trained head is a head as a run holds it. It does not change once it is fitted."""

    kind: str  # one of HEAD_KINDS: what it is stored and deployed as
    is_neural = False  # whether it is itself the network under which the trunk is fine-tuned

    @staticmethod
    def network(features: int, classes: int) -> nn.Sequential:
        """Build the layers under which the trunk is fine-tuned."""
        return nn.Sequential(nn.Linear(features, classes))

    @classmethod
    @abc.abstractmethod
    def fit(cls, network: nn.Sequential, rows: FeatureRows, recipe: TrainingRecipe, seed: int) -> "TrainedHead":
        """Make the head from the fine-tuned `network`, or from the trunk's features in `rows`."""

    @classmethod
    @abc.abstractmethod
    def load(cls, folder: Path) -> "TrainedHead":
        """Read the head from a run's folder. Raise OSError or ValueError if its file is damaged."""

    @abc.abstractmethod
    def save(self, folder: Path) -> None:
        """Write the head into a run's folder, without pickling anything."""

    @abc.abstractmethod
    def arrays(self) -> Mapping[str, np.ndarray]:
        """Return the arrays that a bundle stores, and that the device's `Head.load` takes."""

    @abc.abstractmethod
    def describe(self, features: int, vote: str) -> str:
        """Say what the head is, for the model card."""

    def check(self, features: np.ndarray) -> None:  # noqa: B027 - a head need not have a reference
        """Raise AssertionError if the deployed head disagrees with the library that fitted it."""

    def source_files(self, vote: str) -> dict[str, str]:
        """Return source code by file name, which a bundle carries for users to embed and never loads itself."""
        return {}

    def deployed(self, features: int, vote: str) -> Head:
        """Return the head as a device would load it from a bundle."""
        return head_class(self.kind).load(self.arrays(), features, vote)

    def predict(self, features: np.ndarray, vote: str) -> np.ndarray:
        """Return the class probabilities that the deployed head would give, before calibration."""
        return self.deployed(features.shape[1], vote).predict(features)
