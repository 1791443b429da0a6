"""What export needs to know of the photos, so that a run can be exported without them."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from edge.model.quality import QualityLimits
from training.photos import Photos

_CALIBRATION_TILES = 256


@dataclass(frozen=True)
class Evidence:
    features: np.ndarray  # of training photos
    labels: np.ndarray
    calibration_tiles: np.ndarray  # training tiles, taking the classes in turn
    held_out_tiles: np.ndarray
    held_out_labels: np.ndarray
    quality_limits: np.ndarray

    @classmethod
    def gather(cls, train: Photos, held_out: Photos, features: np.ndarray, labels: np.ndarray) -> "Evidence":
        turn = np.empty(len(train))
        for label in np.unique(train.labels):
            members = train.labels == label
            turn[members] = np.random.default_rng(0).permutation(members.sum())
        chosen = np.argsort(turn, kind="stable")[:_CALIBRATION_TILES]
        limits = np.array(QualityLimits.fit(train.tiles))
        return cls(features, labels, np.array(train.tiles[chosen]), np.array(held_out.tiles), held_out.labels, limits)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Evidence":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)
