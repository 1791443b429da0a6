"""How unlike the training pictures a tile is: far from every class, or close to made-up pictures of other things."""

from typing import NamedTuple

import numpy as np

_MAX_AXES = 256
_SHRINKAGE = 0.01


class Novelty(NamedTuple):
    whitening: np.ndarray  # (feature, axis)
    centres: np.ndarray  # (class, axis)
    outsider: np.ndarray = np.zeros(0, np.float32)  # weights, then a bias: above 0, a tile is no rail. May be empty.

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray) -> "Novelty":
        present, class_of = np.unique(labels, return_inverse=True)
        means = np.array([features[labels == label].mean(axis=0) for label in present])
        within = (features - means[class_of]).astype(np.float64)
        variances, axes = np.linalg.eigh(within.T.dot(within) / len(within))
        floor = _SHRINKAGE * variances.mean() + 1e-12
        whitening = (axes / np.sqrt(np.maximum(variances, 0) + floor))[:, -_MAX_AXES:].astype(np.float32)
        return cls(whitening, means.dot(whitening).astype(np.float32))

    def is_outsider(self, features: np.ndarray) -> np.ndarray:
        return features.dot(self.outsider[:-1]) > -self.outsider[-1] if len(self.outsider) else np.zeros(len(features))

    def distance(self, features: np.ndarray) -> np.ndarray:
        """Mahalanobis's, to the nearest class."""
        offsets = features.dot(self.whitening)[:, None] - self.centres
        return np.sqrt(np.einsum("tca,tca->tc", offsets, offsets).min(axis=1))
