"""This module defines what every kind of head offers on the device."""

import abc
from typing import Mapping

import numpy as np


class Head(abc.ABC):
    """A head turns features into class probabilities. It does not change once loaded, so threads may share it."""

    file_name: str  # the archive of arrays that holds it in a bundle
    implementation: str  # what computes it, as edge-bench reports
    description: str  # what it is, in the line that a command prints as it starts

    def __init__(self, features: int, classes: int) -> None:
        self._features, self.classes = features, classes

    @classmethod
    @abc.abstractmethod
    def load(cls, arrays: Mapping[str, np.ndarray], features: int, vote: str) -> "Head":
        """Build the head from a bundle's arrays. Raise ValueError or KeyError if they are not safe to use."""

    def fastest(self) -> "Head":
        """Return the fastest form of this head on this machine, which gives the same answers. It may compile code."""
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Turn features of the shape (row, feature) into a new array of probabilities of the shape (row, class)."""
        rows = np.ascontiguousarray(rows, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self._features:
            raise ValueError(f"the head takes rows of {self._features} features, not the shape {rows.shape}")
        return self._predict(rows)

    @abc.abstractmethod
    def _predict(self, rows: np.ndarray) -> np.ndarray: ...
