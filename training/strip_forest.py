"""This module fits the forest of a strip bundle, from rows that the bundle keeps so that it can be fitted again."""

from dataclasses import astuple, dataclass

import numpy as np
import treelite
from sklearn.ensemble import RandomForestClassifier

from edge.model.novelty import Novelty
from edge.model.strip_map.layout import UNMARKED
from edge.model.strip_map.pooling import SHAPE_FEATURES
from training.heads.forest import TrainedForest

ROWS_FILE = "rows.npz"
_TREES, _LEAF, _ROWS_A_TREE = 50, 4, 12_000
_FAMILIAR_PERCENT, _MARGIN = 99.5, 1.3


@dataclass(frozen=True)
class ForestRows:
    """These are pooled marks and tiles. They hold no pictures."""

    features: np.ndarray
    labels: np.ndarray
    origins: np.ndarray  # the digest of the user's picture that a row came from, or 0 for the starter's own

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "features": self.features.astype(np.float16),
            "labels": self.labels.astype(np.int16),
            "origins": self.origins,
        }

    def with_later(self, later: "ForestRows", most: int) -> "ForestRows":
        """Add a user's rows. A picture that is given again replaces itself. Past `most`, the user's are thinned."""
        kept = ~np.isin(self.origins, later.origins)
        features, labels, origins = (
            np.concatenate([old[kept], new]) for old, new in zip(astuple(self), astuple(later))
        )
        users = np.flatnonzero(origins)
        chosen = np.union1d(np.flatnonzero(origins == 0), users[:: -(-len(users) // most)])
        return ForestRows(features[chosen].astype(np.float16), labels[chosen], origins[chosen])

    def forest(self, seed: int) -> TrainedForest:
        forest = RandomForestClassifier(
            _TREES,
            min_samples_leaf=_LEAF,
            max_samples=min(_ROWS_A_TREE, len(self.labels)),
            random_state=seed,
            n_jobs=-1,
        )
        return TrainedForest(treelite.sklearn.import_model(forest.fit(self.features.astype(np.float32), self.labels)))

    def novelty(self) -> tuple[Novelty, float]:
        """Return the novelty detector, and the distance past which no class fits a mark."""
        features, is_mark = self.features.astype(np.float32), self.features[:, -SHAPE_FEATURES] != UNMARKED
        # A class that has only whole tiles still needs a centre.
        chosen = is_mark | ~np.isin(self.labels, self.labels[is_mark])
        novelty = Novelty.fit(features[chosen], self.labels[chosen])
        return novelty, _MARGIN * float(np.percentile(novelty.distance(features[is_mark]), _FAMILIAR_PERCENT))
