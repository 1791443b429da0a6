"""A gap is track that passed while there was nothing to judge. It runs from the last good frame to the next."""

from typing import List, Optional

from edge.core.view import AT_THE_EDGE, View
from edge.input.camera.live import CAMERA_LOST
from edge.survey.mark import GAP, FramePosition, Mark
from edge.survey.odometer import OdometerReading

FROZEN = "frozen picture"
_FRAMES_TO_CHANGE_REASON = 5


class GapFinder:
    """Finds the track that passed with nothing to judge.

    Give it every frame of a stream, in order. It returns the gap that leads up to each frame, if there is one.
    """

    def __init__(self) -> None:
        self._previous: Optional[FramePosition] = None
        self._still_since: Optional[FramePosition] = None  # the frame whose picture the latest ones have repeated
        self._reason: Optional[str] = None  # of the gap that is open
        self._differing = 0

    def unseen(self, position: FramePosition, reason: str, is_error: bool) -> List[Mark]:
        previous = self._step(position)
        still_since, self._still_since = self._still_since, None
        self._differing = self._differing + 1 if self._reason not in (None, reason) else 0
        # A bad stretch flickers between reasons, and should stay one row.
        is_flicker = not is_error and position.time_s is not None and self._differing < _FRAMES_TO_CHANGE_REASON
        self._reason = self._reason if self._reason and is_flicker else reason
        # A camera is given up only after it has been frozen for a while.
        return [gap_between(still_since if still_since and reason == CAMERA_LOST else previous, position, self._reason)]

    def seen(self, position: FramePosition, reading: OdometerReading, view: View) -> List[Mark]:
        previous = self._step(position)
        gaps = self._on_all_rails(previous, position, reading)
        return gaps + [
            gap_between(previous, position, AT_THE_EDGE)._replace(rail=rail.number) for rail in view.unjudged
        ]

    def _on_all_rails(self, previous: FramePosition, position: FramePosition, reading: OdometerReading) -> List[Mark]:
        open_reason, self._reason = self._reason, None
        still_since = self._still_since
        is_still = reading.moved == 0 and not open_reason and previous is not position
        self._still_since = (still_since or previous) if is_still else None
        if open_reason:
            return [gap_between(previous, position, open_reason)]
        if reading.gap and still_since:  # no vehicle leaps out of a standstill, so it was the picture that stood
            return [gap_between(still_since, position, FROZEN)]
        return [gap_between(previous, position, reading.gap)] if reading.gap else []

    def _step(self, position: FramePosition) -> FramePosition:
        """Returns the frame before, or this one at the start of a source."""
        previous, self._previous = self._previous, position
        if previous is None or previous.source != position.source:
            self._reason = self._still_since = None
            return position
        return previous


def gap_between(first: FramePosition, last: FramePosition, reason: str) -> Mark:
    return Mark(kind=GAP, reason=reason, first=first, last=last, best=first, frames=last.frame - first.frame + 1)
