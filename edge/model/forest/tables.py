"""This module holds a forest as flat arrays, which are checked before anything walks them."""

from typing import Mapping, NamedTuple

import numpy as np

from edge.model.votes import AVERAGE

MAX_NODES = 4_000_000
MAX_FEATURES = 65_535
_TYPES = {
    "roots": np.int32,
    "left": np.int32,
    "feature": np.int32,
    "threshold": np.float32,
    "missing_left": np.bool_,
    "leaves": np.float64,
}


class ForestTables(NamedTuple):
    """A row goes to node `left` when its feature is <= the threshold, else to `left + 1`.

    At a leaf, `left` is -1 - the leaf's row in `leaves`.
    """

    roots: np.ndarray  # per tree: its first node
    left: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray  # where NaN goes
    leaves: np.ndarray  # (leaf, class) probabilities
    features: int

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], features: int) -> "ForestTables":
        """Build the tables. Raise ValueError unless every walk stays inside them and ends at a leaf."""
        for name, kind in _TYPES.items():
            if arrays[name].dtype != kind or arrays[name].ndim != (2 if name == "leaves" else 1):
                raise ValueError(f"the forest's `{name}` table has the wrong type or shape")
        tables = cls(features=features, **{name: arrays[name] for name in _TYPES})
        tables._check()
        return tables

    def _check(self) -> None:
        nodes = len(self.left)
        if nodes > MAX_NODES or not 0 < self.features <= MAX_FEATURES:
            raise ValueError(
                f"the forest has {nodes:,} nodes and {self.features:,} features; "
                f"the limits are {MAX_NODES:,} and {MAX_FEATURES:,}"
            )
        if not len(self.roots) or any(len(a) != nodes for a in (self.feature, self.threshold, self.missing_left)):
            raise ValueError("the forest's tables are empty or differ in length")
        splits = np.flatnonzero(self.left >= 0)
        if (self.left[splits] <= splits).any():
            raise ValueError("the forest's tables loop")
        for indexes, limit in (
            (self.roots, nodes),
            (self.left[splits], nodes - 1),
            (-1 - self.left[self.left < 0], len(self.leaves)),
            (self.feature, self.features),
        ):
            if ((indexes < 0) | (indexes >= limit)).any():
                raise ValueError("the forest's tables point outside themselves")
        if np.isnan(self.threshold).any() or not (np.isfinite(self.leaves) & (self.leaves >= 0)).all():
            raise ValueError("the forest holds numbers that are not valid")

    @property
    def classes(self) -> int:
        return self.leaves.shape[1]

    def arrays(self) -> Mapping[str, np.ndarray]:
        return {name: getattr(self, name) for name in _TYPES}

    def voting(self, vote: str) -> "ForestTables":
        """Return tables whose average is that vote. For a majority, each leaf gives all to its best class."""
        if vote == AVERAGE:
            return self
        best = self.leaves.argmax(axis=1).astype(np.int32)
        left = self.left.copy()
        at_leaf = left < 0
        left[at_leaf] = -1 - best[-1 - left[at_leaf]]
        return self._replace(left=left, leaves=np.eye(self.classes))
