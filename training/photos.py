"""Labelled photos are decoded once, into the tiles that are scored and the windows that training draws."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from training.disk_cache import DiskCache

BATCH = 32


def batched[Items: (range, list, np.ndarray)](items: Items) -> list[Items]:
    return [items[start : start + BATCH] for start in range(0, len(items), BATCH)]


class Tile(NamedTuple):
    """A tile is exactly what the deployed trunk would see, with its class index."""

    pixels: int  # a key to the cache
    label: int


class TrainingWindow(NamedTuple):
    """A window is a tile's place on a canvas, in the canvas's pixels.

    The canvas is a picture at twice the tile's scale, from which augmentation cuts its views.
    """

    canvas: int
    x: float  # of its centre
    y: float
    label: int
    weight: float = 1.0  # the windows over one defect share its weight
    reach: float | None = None  # on a length of rail: how far from the centre its box extends, or 0 with none


@dataclass(frozen=True)
class Photo:
    """A photo is one decoded picture or video frame. Its pixels are in the disk cache."""

    source: str  # for people
    name: str  # neighbours in this order were taken together
    recording: str
    original: str  # the same for the copies that Roboflow made of one photo; else empty
    digest: int
    perceptual_hash: np.ndarray  # alike for near-copies
    tiles: tuple[Tile, ...]
    windows: tuple[TrainingWindow, ...]
    is_frame: bool = False  # it has several tiles and one label; each tile has one window
    is_weak: bool = False  # a frame whose label holds for at least one of its tiles, but perhaps not for all


class Photos:
    """This is one side of a split. Indexes, labels and digests count tiles, of which a photo may give several."""

    def __init__(self, photos: Iterable[Photo], cache: DiskCache) -> None:
        self.items, self.cache = list(photos), cache
        self._tiles = [tile for photo in self.items for tile in photo.tiles]
        self.labels = np.array([tile.label for tile in self._tiles], int)

    def __len__(self) -> int:
        """Return the number of tiles."""
        return len(self.labels)

    @property
    def epoch_size(self) -> int:
        """An epoch has one window for each close-up, a few for each frame, and on boxed rail one for each tile."""
        return sum(
            round(sum(each.weight for each in photo.windows)) if photo.windows[0].reach is None else len(photo.tiles)
            for photo in self.items
        )

    @property
    def example_labels(self) -> np.ndarray:
        """These are the labels as their owner would count them: one for a whole frame, and else one for each tile."""
        return np.array([t.label for photo in self.items for t in photo.tiles[: 1 if photo.is_frame else None]], int)

    def weighted(self, weights: np.ndarray) -> "Photos":
        """Return the same photos, with a new weight for each window."""
        remaining = iter(weights.tolist())
        changed = (tuple(each._replace(weight=next(remaining)) for each in photo.windows) for photo in self.items)
        return Photos((replace(photo, windows=windows) for photo, windows in zip(self.items, changed)), self.cache)

    def subset(self, chosen: Iterable[bool]) -> "Photos":
        return Photos((photo for photo, keep in zip(self.items, chosen) if keep), self.cache)

    def split(self, digests: np.ndarray) -> tuple["Photos", "Photos"]:
        """Return the photos that are among `digests`, and the others."""
        known = set(digests.tolist())
        is_known = np.array([photo.digest in known for photo in self.items], bool)
        return self.subset(is_known), self.subset(~is_known)

    @cached_property
    def windows(self) -> list[TrainingWindow]:
        return [window for photo in self.items for window in photo.windows]

    @cached_property
    def digests(self) -> np.ndarray:
        """Each tile has the digest of its photo."""
        return np.array([photo.digest for photo in self.items for _ in photo.tiles], np.int64)

    def tiles(self, indexes: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.stack([self.cache[self._tiles[index].pixels] for index in indexes])

    def batches(self) -> Iterator[np.ndarray]:
        return map(self.tiles, batched(range(len(self))))

    def balanced_indexes(self, most: int) -> np.ndarray:
        """Return the indexes of up to `most` tiles, taking the classes in turn."""
        turn = np.empty(len(self))
        for label in np.unique(self.labels):
            members = self.labels == label
            turn[members] = np.random.default_rng(0).permutation(members.sum())
        return np.argsort(turn, kind="stable")[:most]
