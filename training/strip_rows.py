"""This module turns a user's labelled pictures into rows for the forest of a strip bundle."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.classes import DEFECT, HEALTHY, TrackClass
from edge.core.verdict import Defect, Verdict
from edge.core.view import View
from edge.inspector import Inspector
from edge.model.strip.stretch import Stretch, stretches
from edge.model.strip_map import pooling
from edge.model.strip_map.layout import GAP
from edge.survey.class_names import is_gap
from edge.tools.dataset.sample import Box
from engines.onnx_runtime import OnnxRuntimeEngine
from engines.picture import Picture
from engines.preprocess import cut_tiles

_MOST_SHIFT = 4  # pixels of the strip
_LEAST_OVERLAP, _NEARLY_AS_GOOD = 0.1, 0.7
Row = tuple[np.ndarray, str]


class Focus(NamedTuple):
    """This is where the mark that was reviewed lies: the box around its outline, or else the picture's middle."""

    box: Box
    is_outlined: bool

    def overlap(self, other: "Box | _Place") -> float:
        """Return the area that lies in both, as a share of the area that lies in either."""
        box = self.box
        width = max(0.0, min(other.right, box.right) - max(other.left, box.left))
        both = width * max(0.0, min(other.bottom, box.bottom) - max(other.top, box.top))
        areas = sum((each.right - each.left) * (each.bottom - each.top) for each in (other, box))
        return both / max(areas - both, 1e-12)

    def defect_in(self, verdict: Verdict, size: tuple[int, int]) -> Defect | None:
        """Return the mark of a verdict that lies where the reviewed one did."""

        def overlap(defect: Defect) -> float:
            corners = np.array(defect.outline) / size
            return self.overlap(Box("", *corners.min(axis=0), *corners.max(axis=0)))

        return max(
            (each for each in verdict.defects or () if overlap(each) >= _LEAST_OVERLAP), key=overlap, default=None
        )


class Lesson(NamedTuple):
    """A lesson is a picture with what its user says of it: one class, or boxes."""

    picture: Picture
    view: View
    label: str | None
    boxes: Sequence[Box] = ()
    focus: Focus | None = None
    origin: int = 0  # the digest of the picture that the user labelled


class _Place(NamedTuple):
    """This is a blob or an unmarked piece of a strip. `left` and the others are shares of the picture's sides."""

    row: np.ndarray
    is_blob: bool
    is_gap: bool
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, box: Box) -> bool:
        return self.left < box.right and box.left < self.right and self.top < box.bottom and box.top < self.bottom


def _as_outlined(places: list[_Place], focus: Focus) -> list[_Place]:
    """An answer is about one outline. A real defect beside a rejected mark must not be learned as sound."""
    blobs = [each for each in places if each.is_blob]
    least = max(_LEAST_OVERLAP, _NEARLY_AS_GOOD * max(map(focus.overlap, blobs), default=0.0))
    own = [each for each in blobs if focus.overlap(each) >= least]
    return places if len(own) == len(blobs) else own


class RowMaker:
    """A row maker pools each picture several times, mirrored, shifted and exposed a little differently."""

    def __init__(
        self, inspector: Inspector, classes: Sequence[TrackClass], unboxed_is_healthy: bool, seed: int
    ) -> None:
        assert isinstance(inspector.engine, OnnxRuntimeEngine)
        self._engine, self._spec = inspector.engine, inspector.bundle.manifest.input
        self._roles, self._sound = dict(classes), [name for name, role in classes if role == HEALTHY]
        self._unboxed_is_healthy, self._random = unboxed_is_healthy, np.random.default_rng(seed)

    def rows(self, lesson: Lesson, copies: int) -> Iterator[Row]:
        picture = lesson.picture
        parts = [each for rail in lesson.view.rails for each in stretches(rail, picture.whole)]
        strips = [np.concatenate(cut_tiles(picture, each.pieces, self._spec))[:, :, 0] for each in parts]
        for copy in range(copies):
            places = [place for each in zip(parts, strips) for place in self._places(*each, picture.size, copy)]
            yield from self._by_boxes(lesson, places) if lesson.label is None else self._by_class(lesson, places)

    def _by_class(self, lesson: Lesson, places: list[_Place]) -> Iterator[Row]:
        assert lesson.label
        focus = lesson.focus
        if focus and focus.is_outlined:
            tiles = [] if lesson.label in self._sound else [each for each in places if not each.is_blob]
            places = _as_outlined(places, focus) or tiles
        if lesson.label in self._sound:
            yield from self._as_sound(places, lesson.label)
            return
        near = [each for each in places if focus and each.meets(focus.box)]
        yield from self._as_mark(near or places, lesson.label)

    def _by_boxes(self, lesson: Lesson, places: list[_Place]) -> Iterator[Row]:
        for box in lesson.boxes:
            inside = [each for each in places if each.meets(box)]
            if box.label in self._sound:
                yield from self._as_sound(inside, box.label)
            elif box.label:
                yield from self._as_mark(inside, box.label)
        if self._unboxed_is_healthy:
            yield from self._as_sound(
                [each for each in places if not any(map(each.meets, lesson.boxes))], self._sound[0]
            )

    def _as_mark(self, places: list[_Place], label: str) -> Iterator[Row]:
        """Yield the strongest mark of the class's kind, since a joint often lies beside a defect."""
        names_a_gap = is_gap(label)
        if not names_a_gap and self._roles[label] != DEFECT:  # or else a break would become harmless
            places = [each for each in places if not each.is_gap]
        if places:
            yield max(places, key=lambda each: (each.is_blob, each.is_gap == names_a_gap, each.row[-1])).row, label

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
