"""What export and refitting need to know of the photos, so that they can do without them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from edge.model.quality import QualityLimits
from training.fit import Rows
from training.photos import Photos

CALIBRATION_TILES = 256
_MEASURED_TILES = 2000
_HELD_OUT_BYTES = 300_000_000


def _unknown() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Evidence:
    features: np.ndarray  # of training photos
    labels: np.ndarray
    calibration_tiles: np.ndarray  # training tiles, taking the classes in turn
    held_out_tiles: np.ndarray
    held_out_labels: np.ndarray
    quality_limits: np.ndarray
    # Which photo each came from, so that one that is given again replaces itself. Format 1 has none.
    digests: np.ndarray = field(default_factory=_unknown)
    held_out_digests: np.ndarray = field(default_factory=_unknown)
    outsider_features: np.ndarray = field(default_factory=_unknown)  # of made-up pictures that are no rail

    @classmethod
    def gather(cls, train: Photos, held_out: Photos, rows: Rows) -> "Evidence":
        measured = train.tiles(range(0, len(train), 1 + len(train) // _MEASURED_TILES))
        kept = np.sort(held_out.spread(_HELD_OUT_BYTES // measured[0].size))
        return cls(
            rows.features,
            rows.labels,
            train.tiles(train.spread(CALIBRATION_TILES)),
            held_out.tiles(kept) if len(kept) else measured[:0],
            held_out.labels[kept],
            np.array(QualityLimits.fit(measured)),
            rows.digests,
            held_out.digests[kept],
        )

    def with_later(self, later: "Evidence") -> "Evidence":
        again = np.concatenate([later.digests, later.held_out_digests])
        digests, held_digests = (
            np.resize(self.digests, len(self.labels)),
            np.resize(self.held_out_digests, len(self.held_out_labels)),
        )
        rows, held = ~np.isin(digests, again), ~np.isin(held_digests, again)
        newer = later.calibration_tiles[: CALIBRATION_TILES // 4]
        return Evidence(
            np.concatenate([self.features[rows], later.features]),
            np.concatenate([self.labels[rows], later.labels]),
            np.concatenate([self.calibration_tiles[: CALIBRATION_TILES - len(newer)], newer]),
            np.concatenate([self.held_out_tiles[held], later.held_out_tiles]),
            np.concatenate([self.held_out_labels[held], later.held_out_labels]),
            self.quality_limits,  # one blurred picture in a review must not widen them
            np.concatenate([digests[rows], later.digests]),
            np.concatenate([held_digests[held], later.held_out_digests]),
            self.outsider_features,
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Evidence":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)
