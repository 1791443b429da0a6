"""This module gathers examples into batches, with the targets that the trunk's map is trained on."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch

from edge.model.strip_map.layout import BAND, CELL, GAP, KINDS, SUBCELLS
from training.starter.classes import HEALTHY, KIND_OF, SIDE, UNSURE
from training.starter.examples import NOT_RAIL, Example, Examples

_TILES_LONG = 1, 3, 2, 4, 1, 3  # of each batch's strips, in turn
_SUBCELL = CELL // SUBCELLS
_USUAL_AREA = 40  # subcells; a smaller mark's weigh more, and a larger one's less


class Batch(NamedTuple):
    pixels: torch.Tensor  # uint8 (strip, 1, row, column)
    marks: torch.Tensor  # (strip, kind, row, column) in subcells: a mark's weight, 0 for none, or -1 where it is unsure
    classes: torch.Tensor  # (strip, row, column) in subcells
    flaws: torch.Tensor  # (strip, 2): whether it is no rail, and whether it is blurred, or -1 where that is unsure


class Batches(torch.utils.data.IterableDataset):
    """This is an endless stream of batches of `tiles` tiles each. Each worker of a loader draws its own."""

    def __init__(self, examples: Examples, tiles: int, seed: int) -> None:
        self._examples, self._tiles, self._seed = examples, tiles, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = torch.utils.data.get_worker_info()
        number = worker.id if worker else 0
        random = np.random.RandomState([self._seed, number])
        cv2.setNumThreads(0)
        for length in itertools.islice(itertools.cycle(_TILES_LONG), number, None):
            drawn = [_targets(self._examples.draw(random, length * SIDE)) for _ in range(self._tiles // length)]
            yield Batch(*(torch.from_numpy(np.stack(parts)) for parts in zip(*drawn)))


def _targets(example: Example) -> tuple[np.ndarray, ...]:
    classes = np.ascontiguousarray(example.strip.classes[_SUBCELL // 2 :: _SUBCELL, _SUBCELL // 2 :: _SUBCELL])
    kinds, marks = KIND_OF[classes], np.zeros((len(KINDS), *classes.shape), np.float32)
    for kind, plane in zip(KINDS, marks):
        if kind != GAP or example.source == NOT_RAIL:
            plane[(classes != HEALTHY) if kind == BAND else (classes == UNSURE)] = -1
        inside = kinds == kind
        if inside.any():
            _, parts, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
            plane[inside] = np.clip((_USUAL_AREA / stats[parts[inside], cv2.CC_STAT_AREA]) ** 0.5, 0.4, 2.5)
    is_rail = example.source != NOT_RAIL
    blurred = example.is_blurred if is_rail and not example.is_narrow else -1
    not_rail = -1 if example.is_blurred or (kinds == GAP).mean() > 0.5 else not is_rail
    return example.strip.pixels[None], marks, classes, np.array([not_rail, blurred], np.float32)
