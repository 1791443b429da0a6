"""This module finds the marks on a strip's map, and pools the map over each mark and each tile for the forest.

A row for the forest has the mean features, then the mark's kind, breadth, length, distance from the middle, and
strongest logit. A map has the shape (row, column, channel).
"""

import functools
from typing import List, NamedTuple, Sequence, Tuple

import cv2
import numpy as np

from edge.model.strip_map.layout import CELL, FIRST_FEATURE, KINDS, MARK_CHANNELS, SPOT, SUBCELLS, UNMARKED
from engines.preprocess import InputSpec

SHAPE_FEATURES = 5
SUBCELL = CELL // SUBCELLS
# A mark is outlined where its logit passes the first. The second is low, since the forest still has its say.
_OUTLINED, _LEAST_PEAK = -0.7, -0.3
_LONGEST_COUNTED = 48  # subcells; a longer mark's length tells more of the view than of the mark
_JOINED = np.ones((3, 1), np.uint8)  # pieces that follow each other this closely along the rail are one mark
_MOST_MARKS = 64  # of one kind on a strip; the largest are kept


class Blob(NamedTuple):
    """A blob is a connected part of one kind's map. Its box is counted in subcells."""

    kind: int
    left: int
    top: int
    inside: np.ndarray  # bool, over its box
    logits: np.ndarray  # over its box
    row: np.ndarray  # for the forest

    @property
    def rows(self) -> Tuple[int, int]:
        """Gives its first row and the one after its last, in the strip's pixels."""
        return SUBCELL * self.top, SUBCELL * (self.top + len(self.inside))

    def outline(self) -> np.ndarray:
        """Return a polygon of (column, row) in the strip's pixels, drawn between the subcells by their logits."""
        height, width = self.inside.shape
        levels = np.full((height + 2, width + 2), _OUTLINED - 2, np.float32)
        levels[1:-1, 1:-1] = np.where(self.inside, np.clip(self.logits, _OUTLINED + 1, _OUTLINED + 2), _OUTLINED - 2)
        fine = cv2.resize(levels, None, fx=SUBCELL, fy=SUBCELL, interpolation=cv2.INTER_LINEAR) > _OUTLINED
        contours = cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        whole = contours[0] if len(contours) == 1 else cv2.convexHull(np.concatenate(contours))
        corners = cv2.approxPolyDP(whole, 0.9, True)[:, 0] if len(whole) > 8 else whole[:, 0]
        return corners + (SUBCELL * (self.left - 1) + 0.5, SUBCELL * (self.top - 1) + 0.5)  # noqa: RUF005


def map_width(features: int, spec: InputSpec) -> int:
    """Return how many numbers the trunk gives for each piece of a strip, if the forest takes so many `features`."""
    return (spec.width // CELL) * (spec.height // CELL) * (FIRST_FEATURE + features - SHAPE_FEATURES)


def as_map(outputs: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Return the map of a strip, given the trunk's outputs for its pieces."""
    return outputs.reshape(len(outputs) * spec.height // CELL, spec.width // CELL, -1)


def mark_logits(cells: np.ndarray) -> np.ndarray:
    """Return each kind's logits, as (kind, row, column) in subcells."""
    rows, columns, _ = cells.shape
    logits = cells[:, :, MARK_CHANNELS].reshape(rows, columns, len(KINDS), SUBCELLS, SUBCELLS)
    return logits.transpose(2, 0, 3, 1, 4).reshape(len(KINDS), rows * SUBCELLS, columns * SUBCELLS)


def pooled_windows(cells: np.ndarray, windows: Sequence[Tuple[int, int]]) -> np.ndarray:
    """Return the mean of every channel between each pair of rows, followed by the shape features of no mark."""
    rows, columns, channels = cells.shape
    across, along = _weights(rows, columns, tuple(windows))
    peaks = np.maximum.reduce(cells[:, :, MARK_CHANNELS].reshape(rows, -1), axis=1).tolist()
    pooled = np.zeros((len(windows), channels + SHAPE_FEATURES), np.float32)
    pooled[:, :channels] = along.dot(np.matmul(across, cells))
    pooled[:, channels], pooled[:, -1] = UNMARKED, [max(peaks[first:last]) for first, last in windows]
    return pooled


@functools.lru_cache(maxsize=16)
def _weights(rows: int, columns: int, windows: Tuple[Tuple[int, int], ...]) -> Tuple[np.ndarray, np.ndarray]:
    """Return the weights that take the mean across a map, and then along each window."""
    along = np.zeros((len(windows), rows), np.float32)
    for weights, (first, last) in zip(along, windows):
        weights[first:last] = 1 / (min(last, rows) - first)
    return np.full(columns, 1 / columns, np.float32), along


def tile_rows(outputs: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Return the forest's row for each whole piece of a strip."""
    side = spec.height // CELL
    windows = [(first, first + side) for first in range(0, side * len(outputs), side)]
    return pooled_windows(as_map(outputs, spec), windows)[:, FIRST_FEATURE:]


def may_have_marks(pooled: np.ndarray) -> bool:
    """Tell from the pooled windows that cover a strip whether `find_blobs` can find anything on it."""
    return max(pooled[:, -1].tolist()) > _LEAST_PEAK


def find_blobs(cells: np.ndarray) -> List[Blob]:
    blobs = []
    for kind, logits in zip(KINDS, mark_logits(cells)):
        if logits.max() <= _LEAST_PEAK:
            continue
        marked = (logits > _OUTLINED).view(np.uint8)
        if kind != SPOT:
            marked = (
                cv2.morphologyEx(marked, cv2.MORPH_CLOSE, _JOINED, borderType=cv2.BORDER_CONSTANT, borderValue=0)
                | marked
            )
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(marked)
        largest = sorted(enumerate(stats.tolist()[1:], 1), key=lambda each: -each[1][cv2.CC_STAT_AREA])[:_MOST_MARKS]
        for number, (left, top, width, height, _) in largest:
            box = slice(top, top + height), slice(left, left + width)
            inside = numbers[box] == number
            rows, columns = inside.nonzero()
            peak = logits[box][rows, columns].max()
            if peak > _LEAST_PEAK:
                features = cells[(rows + top) // SUBCELLS, (columns + left) // SUBCELLS, FIRST_FEATURE:]
                shape = kind, width, min(height, _LONGEST_COUNTED), abs(2 * left + width - logits.shape[1]), peak
                row = np.concatenate([np.add.reduce(features) / len(rows), np.array(shape, np.float32)])
                blobs.append(Blob(kind, left, top, inside, logits[box], row))
    return blobs
