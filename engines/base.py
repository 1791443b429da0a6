"""The interface that every engine has."""

import abc
import os
from typing import NamedTuple, Optional, Sequence

import numpy as np

from engines.picture import Picture, Rect

INPUT_NAME = "tiles"
FEATURES_NAME = "features"
FEATURE_MAP_NAME = "feature_map"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Extraction(NamedTuple):
    """What an engine made of one picture. The arrays belong to the caller."""

    features: np.ndarray  # float32 (tile, feature)
    tiles: np.ndarray  # uint8 (tile, row, column, channel), as the trunk saw them
    preprocess_s: float
    trunk_s: float


class Cut(NamedTuple):
    picture: Picture
    rects: Sequence[Rect]
    turned: bool = False  # swap each tile's rows and columns


def joined(parts: Sequence[Extraction]) -> Extraction:
    if len(parts) == 1:
        return parts[0]
    features, tiles, preprocess_s, trunk_s = zip(*parts)
    return Extraction(np.concatenate(features), np.concatenate(tiles), sum(preprocess_s), sum(trunk_s))


class Engine(abc.ABC):
    """A trunk built for one device and precision."""

    backend: str
    precision: str
    workers: int  # how many threads it takes to keep this engine busy

    @abc.abstractmethod
    def extract(self, picture: Picture, rects: Sequence[Rect], turned: bool = False) -> Extraction:
        """`turned` swaps each tile's rows and columns.

        Any thread may call this, several at once. A failure raises EngineError.
        """

    def extract_all(self, cuts: Sequence[Cut]) -> Extraction:
        """The tiles of several pictures, one after another."""
        return joined([self.extract(*cut) for cut in cuts])

    @abc.abstractmethod
    def feature_map(self, tile: Picture) -> Optional[np.ndarray]:
        """(feature, row, column) for a picture that is one tile, before the pooling. None if the trunk has none."""

    def close(self) -> None:  # noqa: B027 - most engines hold nothing that needs it
        """Release what the garbage collector cannot."""
