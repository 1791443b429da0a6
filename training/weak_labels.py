"""A frame's class says only that the defect is somewhere on its rail. This module works out where.

It is multiple-instance learning: every tile begins with the frame's class, and the tiles in which the model sees that
class most clearly gradually take the frame's whole weight.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from training.photos import Photo, Photos

_SHARPNESS = 4
# It takes batches of tiles, and returns each tile's probability of each class.
Classify = Callable[[Iterator[np.ndarray]], np.ndarray]


def _classified(photos: Photos, classify: Classify) -> Iterator[tuple[Photo, np.ndarray | None]]:
    weak = photos.subset(photo.is_weak for photo in photos.items)
    ends = np.cumsum([len(photo.tiles) for photo in weak.items])
    rows = iter(np.split(classify(weak.batches()), ends[:-1]) if weak.items else ())
    return ((photo, next(rows) if photo.is_weak else None) for photo in photos.items)


def window_weights(photos: Photos, classify: Classify) -> np.ndarray:
    """Return a weight for each window, with those of weakly labelled frames shared out anew."""
    weights = []
    for photo, probabilities in _classified(photos, classify):
        own, label = np.array([window.weight for window in photo.windows]), photo.tiles[0].label
        if probabilities is not None and label < probabilities.shape[1]:  # a refit may bring a class that is new
            shares = (probabilities[:, label].astype(float) + 0.01) ** _SHARPNESS
            own = own.sum() * shares / shares.sum()
        weights.append(own)
    return np.concatenate(weights)


def with_deciding_tiles(photos: Photos, classify: Classify, healthy: Sequence[int]) -> Photos:
    """Keep of each weakly labelled frame the tile that would give it its verdict. The label plays no part."""
    kept = []
    for photo, probabilities in _classified(photos, classify):
        if probabilities is not None:
            index = int(np.delete(probabilities, healthy, axis=1).max(axis=1).argmax())
            photo = replace(photo, tiles=photo.tiles[index : index + 1], windows=photo.windows[index : index + 1])
        kept.append(photo)
    return Photos(kept, photos.cache)
