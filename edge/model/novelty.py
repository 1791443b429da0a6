"""This module tells how unlike the training pictures a tile is."""

from typing import Mapping, NamedTuple, Tuple

import numpy as np

_MAX_AXES = 256
_SHRINKAGE = 0.01
_WIDEST_COVARIANCE = 4096
_BOUNDARY_KEY = "outsider"  # its name in a bundle


class Novelty(NamedTuple):
    """A tile is novel if its features are far from every class, or like those of out-of-distribution tiles."""

    whitening: np.ndarray  # (feature, axis)
    centres: np.ndarray  # (class, axis)
    # A linear classifier's weights, then its bias: above 0, a tile is no rail. It is empty if none was fitted.
    ood_boundary: np.ndarray = np.zeros(0, np.float32)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Novelty":
        novelty = cls(arrays["whitening"], arrays["centres"])
        return novelty._replace(ood_boundary=arrays.get(_BOUNDARY_KEY, novelty.ood_boundary))

    def arrays(self) -> Mapping[str, np.ndarray]:
        return {"whitening": self.whitening, "centres": self.centres, _BOUNDARY_KEY: self.ood_boundary}

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray) -> "Novelty":
        present, class_of = np.unique(labels, return_inverse=True)
        means = np.array([features[labels == label].mean(axis=0) for label in present])
        within = (features - means[class_of]).astype(np.float64)
        variances, axes = _principal_axes(within)
        floor = _SHRINKAGE * (variances.sum() / within.shape[1]) + 1e-12
        whitening = (axes / np.sqrt(np.maximum(variances, 0) + floor))[:, -_MAX_AXES:].astype(np.float32)
        return cls(whitening, means.dot(whitening).astype(np.float32))

    def is_out_of_distribution(self, features: np.ndarray) -> np.ndarray:
        if not len(self.ood_boundary):
            return np.zeros(len(features), bool)
        return features.dot(self.ood_boundary[:-1]) > -self.ood_boundary[-1]

    def distance(self, features: np.ndarray) -> np.ndarray:
        """Return each row's Mahalanobis distance to the centre of the nearest class."""
        offsets = features.dot(self.whitening)[:, None] - self.centres
        return np.sqrt(np.einsum("tca,tca->tc", offsets, offsets).min(axis=1))


def _principal_axes(centred: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """Return the variances in rising order, and their axes as columns."""
    if centred.shape[1] <= _WIDEST_COVARIANCE:
        variances, axes = np.linalg.eigh(centred.T.dot(centred) / len(centred))
        return variances, axes
    # A flattened feature map is so wide that its covariance would take gigabytes.
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    return singular[::-1] ** 2 / len(centred), axes[::-1].T
