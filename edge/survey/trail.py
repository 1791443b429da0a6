"""The trail holds the few frames from which the camera's way can be told later."""

from typing import Iterator, Optional, Tuple

from edge.survey.checkpoint import StreamState
from edge.survey.mark import FramePosition

_EVERY_S = 1.0


class TrailThinner:
    """Keeps a frame each second, and the frames on both sides of any change in how the camera moves."""

    def __init__(self) -> None:
        self._kept: Optional[FramePosition] = None
        self._before: Optional[FramePosition] = None
        self._manner: Optional[Tuple[int, bool, Optional[int]]] = None

    def add(self, state: StreamState) -> Iterator[FramePosition]:
        """Yields the frames to keep. The frame before may be among them."""
        position, moved = state.position, state.reading and state.reading.moved
        direction = None if moved is None else (moved > 0) - (moved < 0)
        manner = position.source, position.latitude is None, direction
        has_changed = manner != self._manner
        if has_changed and self._before and self._before is not self._kept:
            yield self._before
        if has_changed or not self._kept or (position.time_s or 0) - (self._kept.time_s or 0) >= _EVERY_S:
            self._kept = position
            yield position
        self._before, self._manner = position, manner
