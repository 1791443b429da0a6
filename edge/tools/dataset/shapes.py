"""This module turns the shapes of any label format, in pixels, into boxes on the upright photo.

A photo may be stored on its side, with an EXIF tag that turns it. Some tools show it turned and some do not, and some
show it turned but state its stored size, so a set's sizes and shapes together have to tell which it was.
"""

import contextlib
import logging
import math
import os
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from edge.core.frame import UnreadableError
from edge.input.photo.pillow import ORIENTATIONS, size_and_orientation
from edge.tools.dataset.sample import Box, LabelledFile
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

Point = Tuple[float, float]
Size = Tuple[float, float]
_UPRIGHT, _STORED = "upright", "stored"
_SLACK = 1.02  # tools let a shape run a little past the edge


class Shape(NamedTuple):
    """A shape is a labelled outline, in pixels."""

    label: str
    points: Sequence[Point]


class Annotation(NamedTuple):
    """An annotation is what one label file says of one photo."""

    photo: str
    label_file: str
    shapes: Sequence[Shape]
    size: Optional[Size] = None  # the width and height that the file states, if it does
    is_mask: bool = False  # so its size is beyond doubt that of the picture on which it was drawn


@contextlib.contextmanager
def reading(path: str, form: str) -> Iterator[None]:
    """Turn whatever a malformed label file raises into one error that names the file and its format."""
    try:
        yield
    except KeyError as error:
        raise RailedgeError(f"{path} is not whole {form}: it lacks {error}. Export it again.") from error
    except (ValueError, TypeError, AttributeError, ArithmeticError, LookupError, SyntaxError, RecursionError) as error:
        raise RailedgeError(f"{path} is not valid {form} ({brief(error)}). Export it again.") from error


def number(value: Any) -> float:
    """Read a number of pixels or degrees, which may be text with a decimal comma. Raise ValueError if it is none."""
    result = float(value.replace(",", ".") if isinstance(value, str) else value)
    if not abs(result) < 1e9:
        raise ValueError(f"{value} is no number of pixels")
    return result


def stated_size(width: Any, height: Any) -> Optional[Size]:
    """Return the size that a file states, or None where a tool left it out or wrote 0."""
    size = number(width or 0), number(height or 0)
    if min(size) < 0:
        raise ValueError("a picture's size is negative")
    return size if min(size) >= 1 else None


def shape(label: Any, points: Sequence[Sequence[Any]]) -> Shape:
    """Make a shape of a file's own values. Raise ValueError if it has no class or no point."""
    if not isinstance(label, (str, int)) or not str(label).strip() or not points:
        raise ValueError("a shape has no class, or no points")
    return Shape(str(label).strip(), [(number(x), number(y)) for x, y in points])


def rectangle(label: Any, corners: Sequence[Any], degrees: Any = 0) -> Shape:
    """Make the shape of (left, top, right, bottom), turned clockwise about its centre."""
    left, top, right, bottom = map(number, corners)
    angle = math.radians(number(degrees or 0))
    centre, turn = complex(left + right, top + bottom) / 2, complex(math.cos(angle), math.sin(angle))
    turned = [centre + (complex(x, y) - centre) * turn for x in (left, right) for y in (top, bottom)]
    return shape(label, [(round(each.real, 6), round(each.imag, 6)) for each in turned])


def labelled_files(annotations: Sequence[Annotation]) -> List[LabelledFile]:
    """Return each photo with the upright box around each of its shapes."""
    coordinates = [value for each in annotations for one in each.shapes for point in one.points for value in point]
    if coordinates and max(coordinates) <= 1 and not annotations[0].is_mask:
        raise RailedgeError(f"The boxes of {annotations[0].label_file} are shares of the picture. Give them in pixels.")
    placed = [_OnPhoto(each) for each in annotations]
    usual = {each.view for each in placed if each.view}
    boxes: Dict[str, List[Box]] = {}
    for each in placed:
        boxes.setdefault(each.photo, []).extend(each.boxes(each.view or each.view_like_the_others(usual)))
    assumed = [each.photo for each in placed if each.is_turned and not each.view and boxes[each.photo]]
    if assumed and len(usual) != 1:
        message = (
            "EXIF turns %d photos, like %s. Their boxes are taken to be drawn upright, as today's tools show them."
        )
        log.warning(message, len(assumed), assumed[0])
    if _STORED in usual:
        log.warning("Labels were drawn on photos as they are stored. They are turned upright with them, as EXIF says.")
    return [LabelledFile(path, os.path.basename(path), None, tuple(dict.fromkeys(own))) for path, own in boxes.items()]


class _OnPhoto:
    """This pairs an annotation with its photo's header. `view` is how its tool showed the photo, if it can tell."""

    def __init__(self, annotation: Annotation) -> None:
        self._annotation, self.photo = annotation, annotation.photo
        try:
            size, orientation = size_and_orientation(self.photo)
        except (OSError, ValueError, SyntaxError, UnreadableError):  # it is named as unreadable later
            self._stored, orientation = annotation.size or (1e9, 1e9), 1
        else:
            self._stored = size
        self.is_turned = orientation in ORIENTATIONS
        self._swaps, self._flip = ORIENTATIONS.get(orientation, (False, None))
        self._stated = annotation.size or (self._stored[::-1] if self._swaps else self._stored)
        self._is_stated_as_stored = self._swaps and _wider_by(self._stated) * _wider_by(self._stored) > 0
        if not self._swaps and annotation.shapes and _is_transposed(self._stated, self._stored):
            raise RailedgeError(
                f"{annotation.label_file} labels a picture of {_text(self._stated)}, but {self.photo} is "
                f"{_text(self._stored)}. It was turned, or lost its EXIF tag, after labelling. Use the original photo."
            )
        self.view = self._own_view() if self._swaps and _wider_by(self._stored) else None

    def _own_view(self) -> Optional[str]:
        annotation = self._annotation
        if annotation.size and not self._is_stated_as_stored:
            return _UPRIGHT
        if annotation.is_mask:
            return _STORED
        stored, upright = self._fits(self._canvas(_STORED)), self._fits(self._canvas(_UPRIGHT))
        return None if stored == upright else _STORED if stored else _UPRIGHT

    def view_like_the_others(self, usual: Set[str]) -> str:
        if len(usual) == 1:
            return next(iter(usual))
        if self._is_stated_as_stored and self._annotation.shapes:
            raise RailedgeError(
                f"EXIF turns {self.photo}, and {self._annotation.label_file} states its unturned size, so its boxes "
                "may lie either way. If your tool showed it upright, swap the width and height there. If not, remove "
                "the photos' tags: exiftool -Orientation= FOLDER"
            )
        return _UPRIGHT

    def _canvas(self, view: str) -> Size:
        """Return the size of the picture on which the shapes were drawn, if the tool showed it in this view."""
        is_other_way = self._swaps and (view == _STORED) != self._is_stated_as_stored
        return self._stated[::-1] if is_other_way else self._stated

    def _fits(self, size: Size) -> bool:
        points = (point for each in self._annotation.shapes for point in each.points)
        return all(x <= size[0] * _SLACK and y <= size[1] * _SLACK for x, y in points)

    def boxes(self, view: str) -> Iterator[Box]:
        width, height = self._canvas(view)
        for label, points in self._annotation.shapes:
            xs, ys = _span([x for x, _ in points], width), _span([y for _, y in points], height)
            if xs[0] >= xs[1] or ys[0] >= ys[1]:
                raise RailedgeError(
                    f"A box of {label} in {self._annotation.label_file} lies outside {self.photo}, which it takes to "
                    f"be {_text((width, height))}. Correct the box or the size."
                )
            if view == _STORED:
                xs, ys = (ys, xs) if self._swaps else (xs, ys)
                xs = (1 - xs[1], 1 - xs[0]) if self._flip in (1, -1) else xs
                ys = (1 - ys[1], 1 - ys[0]) if self._flip in (0, -1) else ys
            yield Box(label, xs[0], ys[0], xs[1], ys[1])


def _span(values: List[float], length: float) -> Tuple[float, float]:
    """Return the part of `length` that the values cover, in shares. A line or a point is given a pixel."""
    start, end = min(values), max(values)
    margin = max(0.0, 1 - (end - start)) / 2
    return max(0.0, (start - margin) / length), min(1.0, (end + margin) / length)


def _wider_by(size: Size) -> float:
    """Return a number that is positive for a landscape picture, and negative for a portrait."""
    return size[0] - size[1]


def _is_transposed(size: Size, other: Size) -> bool:
    return _wider_by(size) * _wider_by(other) < 0 and math.isclose(size[0] / size[1], other[1] / other[0], rel_tol=0.01)


def _text(size: Size) -> str:
    return "{:g}x{:g}".format(*size)
