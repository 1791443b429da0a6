"""The odometer tells where along the track each frame lies, counted in tiles, from the pictures alone."""

from typing import NamedTuple, Optional

from edge.core.result import Result
from edge.vision.motion import Texture, shift_between

TOO_FAST, DROPPED, UNCONFIRMED = "too fast", "dropped frames", "overlap not confirmed"
_COAST_S = 0.25  # no vehicle changes its speed much in this time
_SURE_OVERLAP = 0.9
_FRAME_BITS = 32


class OdometerReading(NamedTuple):
    """The odometer at one frame. Its lengths are in tiles."""

    leg: int = 0
    position: float = 0.0  # of the edge of the view
    moved: Optional[float] = None  # since the frame before; None if that is not known
    gap: Optional[str] = None  # why track may have passed unseen since then
    speed: Optional[float] = None  # tiles a second
    measured_s: float = 0.0  # when the speed was last measured
    is_guess: bool = False  # `position` only keeps the frames in order, and measures nothing


class Odometer:
    """Give it every frame of one stream, in order."""

    def __init__(self) -> None:
        self.reading = OdometerReading()
        self._texture: Optional[Texture] = None
        self._source, self._time_s = 0, 0.0
        self._dropped = False

    def pass_over(self, result: Result) -> None:
        """Takes note of a frame that shows no track."""
        self._dropped |= bool(result.frame.dropped)

    def advance(self, result: Result, source: int, known: Optional[OdometerReading] = None) -> OdometerReading:
        self.pass_over(result)
        self.reading = known or self._next(result, source)
        self._texture, self._source, self._time_s = result.texture, source, result.frame.time_s or 0.0
        self._dropped = False
        return self.reading

    def _next(self, result: Result, source: int) -> OdometerReading:
        before, time_s = self.reading, result.frame.time_s or 0.0
        # Named after the frame that it begins with, so that a resumed survey names it alike.
        new_leg = OdometerReading(leg=(source << _FRAME_BITS) + result.frame.number)
        if self._texture is None or result.texture is None:
            return new_leg
        length = result.view.tiles_long
        elapsed = time_s - self._time_s if source == self._source else 0.0
        shift = shift_between(self._texture, result.texture)
        if shift is not None:
            moved = shift * length
            return OdometerReading(
                before.leg, before.position + moved, moved, None, moved / elapsed if elapsed else None, time_s
            )
        if not elapsed:  # another recording altogether
            return new_leg
        if before.speed is not None and time_s - before.measured_s <= _COAST_S:
            moved = before.speed * elapsed
            if abs(moved) <= _SURE_OVERLAP * length:
                return before._replace(position=before.position + moved, moved=moved, gap=None)
        if result.view.along_rail:
            return new_leg._replace(gap=DROPPED if self._dropped else TOO_FAST)
        # A camera that looks ahead sees no plain shift. Take neighbouring frames to show the same defect.
        return OdometerReading(
            before.leg, before.position + 0.5, gap=DROPPED if self._dropped else UNCONFIRMED, is_guess=True
        )
