"""A run retains what export and refitting need to know of its photos, so that they can do without them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from edge.model.quality import QualityLimits
from training.heads.base import FeatureRows
from training.photos import Photos

CALIBRATION_TILES = 256
_MEASURED_TILES = 2000
_HELD_OUT_BYTES = 300_000_000
_STORED_NAMES = {"ood_features": "outsider_features"}


def _unknown() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class RetainedData:
    """Retained data are the training photos' features, and the tiles on which precisions are calibrated and gated."""

    features: np.ndarray  # of training photos
    labels: np.ndarray
    calibration_tiles: np.ndarray  # training tiles, taking the classes in turn
    held_out_tiles: np.ndarray
    held_out_labels: np.ndarray
    quality_limits: np.ndarray
    # Which photo each came from, so that one that is given again replaces itself. Format 1 has none.
    digests: np.ndarray = field(default_factory=_unknown)
    held_out_digests: np.ndarray = field(default_factory=_unknown)
    ood_features: np.ndarray = field(default_factory=_unknown)  # of synthetic out-of-distribution tiles

    @classmethod
    def gather(cls, train: Photos, held_out: Photos, rows: FeatureRows) -> "RetainedData":
        measured = train.tiles(range(0, len(train), 1 + len(train) // _MEASURED_TILES))
        kept = np.sort(held_out.balanced_indexes(_HELD_OUT_BYTES // measured[0].size))
        return cls(
            features=rows.features,
            labels=rows.labels,
            calibration_tiles=train.tiles(train.balanced_indexes(CALIBRATION_TILES)),
            held_out_tiles=held_out.tiles(kept) if len(kept) else measured[:0],
            held_out_labels=held_out.labels[kept],
            quality_limits=np.array(QualityLimits.fit(measured)),
            digests=rows.digests,
            held_out_digests=held_out.digests[kept],
        )

    def merged_with(self, later: "RetainedData") -> "RetainedData":
        """Add the data of a refit. A photo that is given again replaces its earlier rows."""
        again = np.concatenate([later.digests, later.held_out_digests])
        digests, held_digests = (
            np.resize(self.digests, len(self.labels)),
            np.resize(self.held_out_digests, len(self.held_out_labels)),
        )
        rows, held = ~np.isin(digests, again), ~np.isin(held_digests, again)
        newer = later.calibration_tiles[: CALIBRATION_TILES // 4]
        return RetainedData(
            features=np.concatenate([self.features[rows], later.features]),
            labels=np.concatenate([self.labels[rows], later.labels]),
            calibration_tiles=np.concatenate([self.calibration_tiles[: CALIBRATION_TILES - len(newer)], newer]),
            held_out_tiles=np.concatenate([self.held_out_tiles[held], later.held_out_tiles]),
            held_out_labels=np.concatenate([self.held_out_labels[held], later.held_out_labels]),
            quality_limits=self.quality_limits,  # one blurred picture in a review must not widen them
            digests=np.concatenate([digests[rows], later.digests]),
            held_out_digests=np.concatenate([held_digests[held], later.held_out_digests]),
            ood_features=self.ood_features,
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{_STORED_NAMES.get(name, name): array for name, array in asdict(self).items()})

    @classmethod
    def load(cls, path: Path) -> "RetainedData":
        with np.load(path, allow_pickle=False) as arrays:
            field_names = {stored: name for name, stored in _STORED_NAMES.items()}
            return cls(**{field_names.get(key, key): array for key, array in arrays.items()})
