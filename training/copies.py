"""This module finds duplicates and near-copies among photos."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from engines.picture import Picture
from engines.preprocess import resize
from training.photos import Photo

_SIDE = 16
_ALIKE = 0.95
_BLOCK = 512


def perceptual_hash(picture: Picture) -> np.ndarray:
    """Return a unit vector of the picture's fine layout, which is nearly the same for its copies.

    Stripes and lighting, which all pictures of rail share, are taken out.
    """
    small = resize(picture.grey(picture.whole), 6 * _SIDE, 6 * _SIDE).astype(np.float32)  # rounding would drown it
    levels = np.log(resize(small, _SIDE, _SIDE) + 8)
    levels -= cv2.blur(levels, (3, 1))
    levels -= cv2.blur(levels, (1, 3))
    return levels / max(float(np.linalg.norm(levels)), 1e-3)


def copies(photos: Sequence[Photo], others: Sequence[Photo]) -> Iterator[tuple[int, int]]:
    """Yield the indexes of each photo and another of which it is a copy, perhaps mirrored, re-exposed or saved anew."""
    if not (photos and others):
        return
    by_origin: dict[object, int] = {}
    for index, other in enumerate(others):
        for origin in _origins(other):
            by_origin.setdefault(origin, index)
    for index, photo in enumerate(photos):
        yield from ((index, by_origin[origin]) for origin in _origins(photo) if origin in by_origin)
    known = np.stack([other.perceptual_hash.ravel() for other in others])
    for start in range(0, len(photos), _BLOCK):
        block = np.stack([photo.perceptual_hash for photo in photos[start : start + _BLOCK]])
        for mirrored in (block, block[:, ::-1], block[:, :, ::-1], block[:, ::-1, ::-1]):
            alike = mirrored.reshape(len(block), -1) @ known.T >= _ALIKE
            # The first and the last are enough to chain a crowd of copies together.
            for row in np.flatnonzero(alike.any(axis=1)).tolist():
                yield from ((start + row, column) for column in np.flatnonzero(alike[row])[[0, -1]].tolist())


def _origins(photo: Photo) -> list[object]:
    return [photo.digest, photo.original] if photo.original else [photo.digest]
