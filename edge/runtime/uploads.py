"""This module chooses the part of a frame that is copied to the GPU once, for all the bundles that judge it."""

from typing import Callable, Optional, Sequence

from edge.core.tiling import RAIL
from edge.core.view import View
from edge.inspector import Inspector
from edge.runtime.task import Task
from engines.picture import Picture, Rect

BoxChooser = Callable[[Picture, View], Optional[Rect]]


def shared_box(inspector: Inspector, tasks: Sequence[Task]) -> Optional[BoxChooser]:
    """Returns what chooses the box, or None if there is no copy to share."""
    tilings = [task.inspector.bundle.manifest.tiling for task in tasks if task.inspector]
    if not (tilings and inspector.engine.uploads):
        return None
    if any(tiling.mode != RAIL for tiling in tilings):
        return lambda picture, view: picture.whole
    # It leaves room for the widest of the bundles' tiles, and for the pieces of a strip.
    margin = inspector.bundle.manifest.tiling.rail_share / min(tiling.rail_share for tiling in tilings) / 2

    def around_the_rails(picture: Picture, view: View) -> Optional[Rect]:
        ends = -margin, 1 + margin
        boxes = [tile.part(ends, ends).source_box(picture.size) for tile in view.patches]
        return Rect.around(boxes) if boxes else None

    return around_the_rails
