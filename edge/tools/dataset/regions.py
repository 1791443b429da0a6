"""These rules give a piece of a picture its class from boxes. Training and evaluation share them."""

import logging
import math
from typing import List, Optional, Sequence, Tuple

from edge.core.classes import HEALTHY, STORED_ROLES, TrackClass, class_key, sound_class
from edge.core.fastenings import OF_FASTENINGS
from edge.core.tiling import Tiling
from edge.tools.dataset.sample import IGNORED, Box, LabelledFile
from engines.patch import Patch
from engines.picture import Picture, Rect

log = logging.getLogger(__name__)

_ENOUGH_OF_A_BOX = 0.6
_MARGIN, _SLEEPER_SHOWN = 0.1, 1.15
_LEAST_SIDE = 16
LabelledRect = Tuple[Rect, str]
Span = Tuple[float, float]


def suited_to(tiling: Tiling, samples: Sequence[LabelledFile]) -> List[LabelledFile]:
    """A survey has pictures of rail and of fastenings, and a model is for one or the other."""
    if tiling != OF_FASTENINGS:
        return [sample for sample in samples if not sample.is_fastening]
    return [sample for sample in samples if sample.is_fastening is not False and (sample.label or sample.boxes)]


def scorable(
    samples: Sequence[LabelledFile], classes: Sequence[TrackClass], unboxed_is_healthy: bool
) -> List[LabelledFile]:
    """Leave out the pictures with no box, unless they are known to be healthy and the model has such a class."""
    if unboxed_is_healthy and any(each.role == HEALTHY for each in classes):
        return list(samples)
    kept = [sample for sample in samples if sample.label or sample.boxes]
    if len(kept) < len(samples):
        cause = "No class is healthy" if unboxed_is_healthy else "Unboxed track is not known to be healthy"
        log.warning("%s, so %d photos with no box are left out.", cause, len(samples) - len(kept))
    return kept


def box_in_tile(boxes: Sequence[Box], tile: Patch, size: Tuple[int, int]) -> Tuple[bool, Optional[Box]]:
    """Return whether the tile's class is clear, and the box that gives it. It is clear too if no box touches it."""
    touching, shown = set(), None
    for box in boxes:
        across, along = (_share(*span) for span in _spans(box, tile, size))
        if across > 0 and along > 0:
            touching.add(class_key(box.label))
            shown = box if across * along >= _ENOUGH_OF_A_BOX else shown
    return not touching or (len(touching) == 1 and shown is not None and shown.label != IGNORED), shown


def touches(box: Box, tile: Patch, size: Tuple[int, int]) -> bool:
    """Tell whether the middle of the box lies in the tile."""
    return all(0 <= start + end <= 2 for start, end in _spans(box, tile, size))


def span_along(box: Box, tile: Patch, size: Tuple[int, int]) -> Span:
    return _spans(box, tile, size)[1]


def _spans(box: Box, tile: Patch, size: Tuple[int, int]) -> List[Span]:
    """Return where the box lies across and along the tile, in shares of its sides.

    A slanted tile meets the ellipse inside the box, since the box's corners are then beside the defect.
    """
    x, y = (box.left + box.right) * size[0] / 2 - tile.x, (box.top + box.bottom) * size[1] / 2 - tile.y
    half_width, half_height = (box.right - box.left) * size[0] / 2, (box.bottom - box.top) * size[1] / 2
    spans = []
    for edge_x, edge_y in (tile[2:4], tile[4:6]):
        middle, half = x * edge_x + y * edge_y, math.hypot(half_width * edge_x, half_height * edge_y)
        spans.append(((middle - half) / (edge_x**2 + edge_y**2), (middle + half) / (edge_x**2 + edge_y**2)))
    return spans


def _share(start: float, end: float) -> float:
    return (min(end, 1) - max(start, 0)) / max(min(end - start, 1), 1e-6)


def whole_and_boxes(boxes: Sequence[Box], picture: Picture, classes: Sequence[TrackClass]) -> List[LabelledRect]:
    """Return the picture, with the class of its most serious and then largest box, and a close-up of each box."""
    role_of = {class_key(name): STORED_ROLES.index(role) for name, role in classes}
    known = [box for box in boxes if box.label != IGNORED]
    if not known:
        return [] if boxes else [(picture.whole, sound_class(classes))]
    worst = min(known, key=lambda b: (role_of[class_key(b.label)], (b.left - b.right) * (b.bottom - b.top)))
    return [(picture.whole, worst.label), *((_close_up(box, picture), box.label) for box in known)]


def around_fastenings(boxes: Sequence[Box], picture: Picture) -> List[LabelledRect]:
    """Return a close-up of each box, and a square with some of the sleeper, as the fastener task cuts it."""
    (width, height), regions = picture.size, []
    for box in (each for each in boxes if each.label != IGNORED):
        half = _SLEEPER_SHOWN * max((box.right - box.left) * width, (box.bottom - box.top) * height) / 2
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        square = Box(box.label, x - half / width, y - half / height, x + half / width, y + half / height)
        regions += [(_close_up(each, picture), box.label) for each in (box, square)]
    return regions


def _close_up(box: Box, picture: Picture) -> Rect:
    spans = []
    for start, end, length in ((box.left, box.right, picture.size[0]), (box.top, box.bottom, picture.size[1])):
        side = min(max(math.ceil((end - start) * length * (1 + 2 * _MARGIN)), _LEAST_SIDE), length)
        spans.append((min(max(round(((start + end) * length - side) / 2), 0), length - side), side))
    (x, width), (y, height) = spans
    return Rect(x, y, width, height)
