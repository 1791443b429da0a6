"""Labelled photos, decoded once: the tiles that are scored, and the windows that training draws."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from training.shelf import Shelf

BATCH = 32
_Items = TypeVar("_Items", range, list, np.ndarray)


def batched(items: _Items) -> list[_Items]:
    return [items[start : start + BATCH] for start in range(0, len(items), BATCH)]


class Tile(NamedTuple):
    """Exactly what the deployed trunk would see."""

    pixels: int  # a key to the shelf
    label: int


class Window(NamedTuple):
    """A tile's place on a sheet: a picture at twice the tile's scale, for augmentation to cut from."""

    sheet: int
    x: float  # of its centre
    y: float
    label: int
    weight: float = 1.0  # the windows over one defect share its weight
    reach: float | None = None  # on a length of rail: how far from the centre its box extends, or 0 with none


@dataclass(frozen=True)
class Photo:
    source: str  # for people
    name: str  # neighbours in this order were taken together
    recording: str
    original: str  # the same for the copies that Roboflow made of one photo; else empty
    digest: int
    sketch: np.ndarray  # alike for near-copies
    tiles: tuple[Tile, ...]
    windows: tuple[Window, ...]


class Photos:
    def __init__(self, photos: Iterable[Photo], shelf: Shelf) -> None:
        self.each, self.shelf = list(photos), shelf
        self._tiles = [tile for photo in self.each for tile in photo.tiles]
        self.labels = np.array([tile.label for tile in self._tiles], int)

    def __len__(self) -> int:
        """The number of tiles."""
        return len(self.labels)

    @property
    def epoch(self) -> int:
        """How many windows make an epoch: one for each photo, or on a length of rail for each tile."""
        return sum(1 if photo.windows[0].reach is None else len(photo.tiles) for photo in self.each)

    def only(self, chosen: Iterable[bool]) -> "Photos":
        return Photos((photo for photo, keep in zip(self.each, chosen) if keep), self.shelf)

    def split(self, digests: np.ndarray) -> tuple["Photos", "Photos"]:
        """The photos that are among `digests`, and the others."""
        known = set(digests.tolist())
        is_known = np.array([photo.digest in known for photo in self.each], bool)
        return self.only(is_known), self.only(~is_known)

    @cached_property
    def windows(self) -> list[Window]:
        return [window for photo in self.each for window in photo.windows]

    @cached_property
    def digests(self) -> np.ndarray:
        """Of each tile's photo."""
        return np.array([photo.digest for photo in self.each for _ in photo.tiles], np.int64)

    def tiles(self, indexes: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.stack([self.shelf[self._tiles[index].pixels] for index in indexes])

    def batches(self) -> Iterator[np.ndarray]:
        return map(self.tiles, batched(range(len(self))))

    def spread(self, most: int) -> np.ndarray:
        """The indexes of up to `most` tiles, taking the classes in turn."""
        turn = np.empty(len(self))
        for label in np.unique(self.labels):
            members = self.labels == label
            turn[members] = np.random.default_rng(0).permutation(members.sum())
        return np.argsort(turn, kind="stable")[:most]
