"""These rules give a piece of a picture its class from boxes. Training and evaluation share them."""

import logging
import math
from typing import List, Optional, Sequence, Tuple

from edge.core.classes import HEALTHY, ROLES, TrackClass, class_key, sound_class
from edge.tools.dataset.sample import IGNORED, Box, LabelledFile
from engines.picture import Picture, Rect

log = logging.getLogger(__name__)

_ENOUGH_OF_A_BOX = 0.6
_MARGIN = 0.1
_LEAST_SIDE = 16
Region = Tuple[Rect, str]


def scorable(samples: Sequence[LabelledFile], classes: Sequence[TrackClass]) -> List[LabelledFile]:
    """Leave out the pictures with no box if the model has no healthy class, since it can never get them right."""
    if any(each.role == HEALTHY for each in classes):
        return list(samples)
    kept = [sample for sample in samples if sample.label or sample.boxes]
    if len(kept) < len(samples):
        log.warning("No class is healthy, so %d photos with no box are left out.", len(samples) - len(kept))
    return kept


def box_in_tile(boxes: Sequence[Box], tile: Rect, size: Tuple[int, int]) -> Tuple[bool, Optional[Box]]:
    """Return whether the tile's class is clear, and the box that gives it. It is clear too if no box touches it."""
    touching, shown = set(), None
    for box in boxes:
        across = _share(box.left * size[0], box.right * size[0], tile.x, tile.width)
        down = _share(box.top * size[1], box.bottom * size[1], tile.y, tile.height)
        if across > 0 and down > 0:
            touching.add(class_key(box.label))
            shown = box if across * down >= _ENOUGH_OF_A_BOX else shown
    return not touching or (len(touching) == 1 and shown is not None and shown.label != IGNORED), shown


def _share(start: float, end: float, tile_start: int, tile_length: int) -> float:
    overlap = min(end, tile_start + tile_length) - max(start, tile_start)
    return overlap / max(min(end - start, tile_length), 1e-6)


def whole_and_boxes(boxes: Sequence[Box], picture: Picture, classes: Sequence[TrackClass]) -> List[Region]:
    """Return the picture, with the class of its most serious and then largest box, and a close-up of each box."""
    role_of = {class_key(name): ROLES.index(role) for name, role in classes}
    known = [box for box in boxes if box.label != IGNORED]
    if not known:
        return [] if boxes else [(picture.whole, sound_class(classes))]
    worst = min(known, key=lambda b: (role_of[class_key(b.label)], (b.left - b.right) * (b.bottom - b.top)))
    return [(picture.whole, worst.label), *((_close_up(box, picture), box.label) for box in known)]


def _close_up(box: Box, picture: Picture) -> Rect:
    spans = []
    for start, end, length in ((box.left, box.right, picture.size[0]), (box.top, box.bottom, picture.size[1])):
        side = min(max(math.ceil((end - start) * length * (1 + 2 * _MARGIN)), _LEAST_SIDE), length)
        spans.append((min(max(round(((start + end) * length - side) / 2), 0), length - side), side))
    (x, width), (y, height) = spans
    return Rect(x, y, width, height)
