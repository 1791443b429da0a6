"""This module turns a user's labelled pictures into rows for the forest of a strip bundle."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.view import View
from edge.inspector import Inspector
from edge.model.strip.stretch import Stretch, stretches
from edge.model.strip_map import pooling
from edge.model.strip_map.layout import GAP
from edge.tools.dataset.sample import Box
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.picture import Picture
from engines.preprocess import cut_tiles

_MOST_SHIFT = 4  # pixels of the strip
_NEAR_THE_MIDDLE = 0.25  # of a reviewed picture's length
Row = tuple[np.ndarray, str]


class Lesson(NamedTuple):
    """A lesson is a picture with what its user says of it: one class, or boxes."""

    picture: Picture
    view: View
    label: str | None
    boxes: Sequence[Box] = ()
    is_reviewed: bool = False  # a survey's picture, whose mark lies in its middle


class _Place(NamedTuple):
    """This is a blob or an unmarked piece of a strip. `left` and the others are shares of the picture's sides."""

    row: np.ndarray
    is_blob: bool
    is_gap: bool
    left: float
    top: float
    right: float
    bottom: float

    @property
    def strength(self) -> tuple[bool, float]:
        return self.is_blob, float(self.row[-1])

    def meets(self, box: Box) -> bool:
        return self.left < box.right and box.left < self.right and self.top < box.bottom and box.top < self.bottom


class RowMaker:
    """A row maker pools each picture several times, mirrored, shifted and exposed a little differently."""

    def __init__(self, inspector: Inspector, sound: Sequence[str], unboxed_is_healthy: bool, seed: int) -> None:
        """`sound` names the healthy classes, the usual one first."""
        assert isinstance(inspector.engine, OnnxRuntimeEngine)
        self._engine, self._spec = inspector.engine, inspector.bundle.manifest.input
        self._sound, self._unboxed_is_healthy, self._random = sound, unboxed_is_healthy, np.random.default_rng(seed)

    def rows(self, lesson: Lesson, copies: int) -> Iterator[Row]:
        picture = lesson.picture
        parts = [each for rail in lesson.view.rails for each in stretches(rail, picture.whole)]
        strips = [np.concatenate(cut_tiles(picture, each.pieces, self._spec))[:, :, 0] for each in parts]
        for copy in range(copies):
            places = [place for each in zip(parts, strips) for place in self._places(*each, picture.size, copy)]
            yield from self._by_boxes(lesson, places) if lesson.label is None else self._by_class(lesson, places)

    def _by_class(self, lesson: Lesson, places: list[_Place]) -> Iterator[Row]:
        assert lesson.label
        if lesson.label in self._sound:
            yield from self._as_sound(places, lesson.label)
            return
        middle = Box("", 0, 0.5 - _NEAR_THE_MIDDLE, 1, 0.5 + _NEAR_THE_MIDDLE)
        near = [each for each in places if each.meets(middle)] if lesson.is_reviewed else places
        yield max(near or places, key=lambda each: each.strength).row, lesson.label

    def _by_boxes(self, lesson: Lesson, places: list[_Place]) -> Iterator[Row]:
        for box in lesson.boxes:
            inside = [each for each in places if each.meets(box)]
            if box.label in self._sound:
                yield from self._as_sound(inside, box.label)
            elif box.label and inside:
                yield max(inside, key=lambda each: each.strength).row, box.label
        if self._unboxed_is_healthy:
            yield from self._as_sound(
                [each for each in places if not any(map(each.meets, lesson.boxes))], self._sound[0]
            )

    def _as_sound(self, places: list[_Place], label: str) -> Iterator[Row]:
        # Sound track has joints. Were they learned as healthy, a clean break would be healthy too.
        return ((each.row, label) for each in places if not each.is_gap)

    def _places(self, stretch: Stretch, strip: np.ndarray, size: tuple[int, int], copy: int) -> Iterator[_Place]:
        flips = (-1 if copy & 2 else 1), (-1 if copy & 1 else 1)
        outputs = self._engine.features(self._varied(strip[:: flips[0], :: flips[1]], copy)[None, :, :, None])

        def place(row: np.ndarray, kind: int | None, columns: Sequence[float], rows: Sequence[float]) -> _Place:
            along, across = (
                [each if flip > 0 else 1 - each for each in ends] for ends, flip in zip((rows, columns), flips)
            )
            corners = np.array([stretch.in_picture(x, y) for x in across for y in along]) / size
            return _Place(row, kind is not None, kind == GAP, *corners.min(axis=0), *corners.max(axis=0))

        blobs = pooling.find_blobs(pooling.as_map(outputs, self._spec))
        for blob in blobs:
            columns = np.array([blob.left, blob.left + blob.inside.shape[1]]) * pooling.SUBCELL / strip.shape[1]
            yield place(blob.row, blob.kind, columns.tolist(), [each / len(strip) for each in blob.rows])
        for number, row in enumerate(pooling.tile_rows(outputs, self._spec)):
            top, bottom = number * self._spec.height, (number + 1) * self._spec.height
            if not any(blob.kind == GAP and blob.rows[0] < bottom and top < blob.rows[1] for blob in blobs):
                yield place(row, None, (0, 1), (top / len(strip), bottom / len(strip)))

    def _varied(self, strip: np.ndarray, copy: int) -> np.ndarray:
        if not copy:
            return strip
        shift = np.column_stack([np.eye(2), self._random.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2)])
        moved = cv2.warpAffine(strip, shift, strip.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        return cv2.convertScaleAbs(moved, alpha=self._random.uniform(0.8, 1.2))
