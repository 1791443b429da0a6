"""Labelled photos, decoded once and split into those to train on and those to hold out."""

import contextlib
import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from edge.dataset import UNSPLIT, Sample, class_key, read_splits
from edge.evaluation import class_indexes
from edge.model.manifest import Tiling
from edge.sources.frame import UnreadableError
from edge.sources.photo import read_photo
from engines.base import usable_cores
from engines.errors import RailedgeError
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles
from training.framing import training_tile

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
_PREVIEWED = 64
_GREY_SPREAD = 2.0


@dataclass(frozen=True)
class Photos:
    paths: np.ndarray
    labels: np.ndarray
    tiles: np.ndarray  # exactly what the deployed trunk would see
    large: np.ndarray  # at twice that size, for augmentation to cut from

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray) -> "Photos":
        indexes = np.arange(len(self))[chosen]
        tiles, large = (_on_disk(len(indexes), array.shape[1:]) for array in (self.tiles, self.large))
        for target, source in enumerate(indexes):
            tiles[target], large[target] = self.tiles[source], self.large[source]
        return Photos(self.paths[chosen], self.labels[chosen], tiles, large)


class Dataset:
    """A folder of labelled photos. A `test` split is left for edge-eval."""

    def __init__(self, root: str, names: Sequence[str] = ()) -> None:
        splits = read_splits(root)
        self._train, self._val = splits.get("train") or splits.get(UNSPLIT, []), splits.get("val", [])
        if not self._train:
            raise RailedgeError(f"{root} has split folders, but no photos under `train`. Add them there.")
        spellings = {class_key(sample.label): sample.label for sample in reversed(self._train)}
        self.names = list(names) or sorted(spellings.values())
        if len(self.names) < 2:
            raise RailedgeError(f"{root} has only the class {self.names[0]}. Add a folder for each other class.")
        self.unreadable = 0

    def preview(self) -> Iterator[Picture]:
        """Some training photos, from all through the set."""
        for sample in self._train[:: max(1, len(self._train) // _PREVIEWED)]:
            with contextlib.suppress(UnreadableError):  # named when all are read
                yield read_photo(sample.path)

    def is_grey(self) -> bool:
        coloured = (picture.pixels[::8, ::8] for picture in self.preview() if picture.pixels.ndim == 3)
        return all(np.ptp(pixels, axis=2).mean() <= _GREY_SPREAD for pixels in coloured)

    def load(self, spec: InputSpec, tiling: Tiling, seed: int) -> tuple[Photos, Photos]:
        """The photos to train on, and those held out."""
        train = self._read(self._train, spec, tiling)
        if self._val:
            held_out = self._read(self._val, spec, tiling)
        else:
            chosen = _hold_out(train, seed)
            train, held_out = train[~chosen], train[chosen]
        for index, name in enumerate(self.names):
            if not (train.labels == index).any():
                raise RailedgeError(f"The class {name} has no readable photo to train on. Add some, or remove it.")
        if not len(held_out):
            raise RailedgeError("No photo is left to test on. Give each class at least two different photos.")
        return train, held_out

    def _read(self, samples: Sequence[Sample], spec: InputSpec, tiling: Tiling) -> Photos:
        labels = class_indexes(samples, self.names)
        doubled = spec._replace(width=2 * spec.width, height=2 * spec.height)
        tiles, large = _on_disk(len(samples), spec.tile_shape), _on_disk(len(samples), doubled.tile_shape)

        def read(index: int) -> str:
            try:
                picture = read_photo(samples[index].path, spec.grey)
                rect, turned = training_tile(picture, tiling)
            except UnreadableError as error:
                return f"{samples[index].path}: {error}"
            tiles[index] = cut_tiles(picture, [rect], spec, turned)[0]
            large[index] = cut_tiles(picture, [rect], doubled, turned)[0]
            return ""

        with ThreadPoolExecutor(usable_cores()) as pool:
            failures = list(tqdm(pool.map(read, range(len(samples))), "reading", len(samples), unit="photo"))
        for failure in filter(None, failures):
            log.error("%s", failure)
        good = np.array([not failure for failure in failures])
        self.unreadable += int((~good).sum())
        photos = Photos(np.array([sample.path for sample in samples]), labels, tiles, large)
        return photos if good.all() else photos[good]


def _on_disk(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """An array that the system can page out, so that a large set does not need to fit in memory."""
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=(max(count, 1), *shape))[:count]


def _hold_out(photos: Photos, seed: int) -> np.ndarray:
    """One unbroken stretch of each class, since photos with neighbouring names are often near copies."""
    random = np.random.default_rng(seed)
    chosen = np.zeros(len(photos), bool)
    for label in np.unique(photos.labels):
        members = np.flatnonzero(photos.labels == label)
        count = min(max(1, round(HELD_OUT_SHARE * len(members))), len(members) - 1)
        start = random.integers(len(members) - count + 1)
        chosen[members[start : start + count]] = True
    # Copies of a training photo go back to training: identical ones, and those that Roboflow augmented.
    identical = np.array([hashlib.sha256(tile.tobytes()).hexdigest() for tile in photos.tiles])
    originals = np.array([os.path.normpath(path).split(".rf.")[0] for path in photos.paths])
    for copies in (identical, originals):
        chosen &= ~np.isin(copies, copies[~chosen])
    return chosen
