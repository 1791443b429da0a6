"""This module defines the interface that every engine has."""

import abc
import contextlib
import os
from typing import Iterator, NamedTuple, Optional, Sequence

import numpy as np

from engines.patch import Region
from engines.picture import Picture, Rect

INPUT_NAME = "tiles"
FEATURES_NAME = "features"
FEATURE_MAP_NAME = "feature_map"
MAX_TILES = 16  # in one run on a GPU, and so in one strip


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Extraction(NamedTuple):
    """An extraction holds the tiles that an engine cut, and their features. The arrays belong to the caller."""

    features: np.ndarray  # float32 (tile, feature)
    tiles: np.ndarray  # uint8 (tile, row, column, channel), as the trunk saw them
    preprocess_s: float
    trunk_s: float


class Cut(NamedTuple):
    """A cut names a picture, and the regions of it that become tiles."""

    picture: Picture
    regions: Sequence[Region]


def joined(parts: Sequence[Extraction]) -> Extraction:
    if len(parts) == 1:
        return parts[0]
    features, tiles, preprocess_s, trunk_s = zip(*parts)
    return Extraction(np.concatenate(features), np.concatenate(tiles), sum(preprocess_s), sum(trunk_s))


class Engine(abc.ABC):
    """An engine is a network built for one device and precision: a bundle's trunk, or one of the rail finder's."""

    backend: str
    precision: str
    workers: int  # how many threads it takes to keep this engine busy
    uploads = False  # it has to copy a picture before it can read it

    @abc.abstractmethod
    def extract(self, picture: Picture, regions: Sequence[Region]) -> Extraction:
        """Cut a tile from each region, and run the network on them. The picture is only read, and is not kept.

        Any thread may call this, several at once. A failure raises EngineError.
        """

    def extract_all(self, cuts: Sequence[Cut]) -> Extraction:
        """Extract the tiles of several pictures, one after another."""
        return joined([self.extract(*cut) for cut in cuts])

    @contextlib.contextmanager
    def uploaded(self, picture: Picture, box: Rect) -> Iterator[None]:
        """Within the block, this thread's extractions from that box need no copy, on any engine of the same GPU."""
        yield

    @abc.abstractmethod
    def feature_map(self, tile: Picture) -> Optional[np.ndarray]:
        """Return one tile's features before the pooling, as (feature, row, column), or None if the trunk hides them."""

    def close(self) -> None:  # noqa: B027 - most engines hold nothing that needs it
        """Release what the garbage collector cannot."""
