"""This module runs the trained trunk over new examples, and labels what it outlines, for the forest to learn from."""

from collections.abc import Callable, Iterator

import numpy as np

from edge.model.strip_map import pooling
from edge.model.strip_map.pooling import SUBCELL
from training.starter.classes import HEALTHY, KIND_OF, SIDE, UNSURE
from training.starter.examples import INPUT, NOT_RAIL, Examples

Trunk = Callable[[np.ndarray], np.ndarray]  # from uint8 strips to the outputs for their pieces
_TILES_LONG = 1, 3, 4
_TILES_KEPT = 0.2  # of those with no mark, which are many and alike
_MARKED, _MOSTLY_SOUND, _MISSED = 0.15, 0.6, 25  # shares of a blob; and the subcells of a mark in a tile


def forest_rows(trunk: Trunk, examples: Examples, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the forest's rows and their classes, from `count` examples."""
    random = np.random.RandomState([seed, count])
    labelled: list[tuple[np.ndarray, int]] = []
    for number in range(count):
        example = examples.draw(random, SIDE * _TILES_LONG[number % len(_TILES_LONG)])
        if example.source != NOT_RAIL and not example.is_blurred:
            outputs = trunk(example.strip.pixels[None, :, :, None])
            labelled += _labelled_rows(
                random, outputs, example.strip.classes[SUBCELL // 2 :: SUBCELL, SUBCELL // 2 :: SUBCELL]
            )
    rows, labels = zip(*labelled)
    return np.array(rows, np.float32), np.array(labels)


def _labelled_rows(
    random: np.random.RandomState, outputs: np.ndarray, truth: np.ndarray
) -> Iterator[tuple[np.ndarray, int]]:
    blobs, side = pooling.find_blobs(pooling.as_map(outputs, INPUT)), SIDE // SUBCELL
    is_outlined = np.zeros(len(truth), bool)
    for blob in blobs:
        height, width = blob.inside.shape
        under = truth[blob.top : blob.top + height, blob.left : blob.left + width][blob.inside]
        is_outlined[blob.top : blob.top + height] = True
        own = under[KIND_OF[under] == blob.kind]
        own = own if len(own) >= _MARKED * len(under) else under[KIND_OF[under] >= 0]
        if len(own) >= _MARKED * len(under):
            yield blob.row, int(np.bincount(own).argmax())
        elif (under == HEALTHY).mean() >= _MOSTLY_SOUND:
            yield blob.row, HEALTHY
    for number, row in enumerate(pooling.tile_rows(outputs, INPUT)):
        tile = slice(number * side, (number + 1) * side)
        marks = truth[tile][KIND_OF[truth[tile]] >= 0]
        if not is_outlined[tile].any() and random.rand() < _TILES_KEPT:
            if len(marks) >= _MISSED:
                yield row, int(np.bincount(marks).argmax())
            elif not len(marks) and (truth[tile] == UNSURE).mean() < 0.2:
                yield row, HEALTHY
