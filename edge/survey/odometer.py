"""The odometer tells where along the track each frame lies, counted in tiles.

It goes by the pictures. Where they have too little grain to tell, it goes by the positions.
"""

import math
from typing import NamedTuple, Optional, Tuple

from edge.core.fix import offset_m
from edge.core.result import Result
from edge.core.texture import Texture
from edge.vision.motion import shift_between

TOO_FAST, DROPPED, UNCONFIRMED = "too fast", "dropped frames", "overlap not confirmed"
_COAST_S = 0.25  # no vehicle changes its speed much in this time
_SURE_OVERLAP = 0.9
_FRAME_BITS = 32
_PARALLAX_SMOOTHING = 0.2
_SPEED_WINDOW_S = 1.0  # a receiver's steps and noise average out over this long
_Sample = Tuple[float, float, float]  # a time, a latitude and a longitude


class OdometerReading(NamedTuple):
    """The odometer at one frame. Its lengths are in tiles."""

    leg: int = 0
    position: float = 0.0  # of the edge of the view
    moved: Optional[float] = None  # since the frame before; None if that is not known
    gap: Optional[str] = None  # why track may have passed unseen since then
    speed: Optional[float] = None  # tiles a second
    measured_s: float = 0.0  # when the speed was last measured
    is_guess: bool = False  # `position` only keeps the frames in order, and measures nothing
    by_positions: bool = False  # `moved` was not seen in the pictures
    parallax: Optional[float] = None  # how many times faster than the ground the head has been seen to move
    fixes: Tuple[_Sample, ...] = ()  # two earlier ones, from which the speed over the ground is taken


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

    def advance(
        self, result: Result, source: int, tile_m: Optional[float], known: Optional[OdometerReading] = None
    ) -> OdometerReading:
        """`tile_m` is the best estimate of a tile's length. A `known` reading is taken over, as on resuming."""
        self.pass_over(result)
        self.reading = known or self._next(result, source, tile_m)._replace(fixes=self._fixes(result, source))
        self._texture, self._source, self._time_s = result.texture, source, result.frame.time_s or 0.0
        self._dropped = False
        return self.reading

    def _next(self, result: Result, source: int, tile_m: Optional[float]) -> OdometerReading:
        before, time_s = self.reading, result.frame.time_s or 0.0
        # Named after the frame that it begins with, so that a resumed survey names it alike.
        new_leg = OdometerReading(leg=(source << _FRAME_BITS) + result.frame.number, parallax=before.parallax)
        if self._texture is None or result.texture is None:
            return new_leg
        elapsed = time_s - self._time_s if source == self._source else 0.0
        shift = shift_between(self._texture, result.texture, before.parallax)
        if shift is not None:
            moved = shift.share * result.view.tiles_long
            parallax = _smoothed(before.parallax, shift.parallax)
            return self._moved(moved)._replace(
                speed=moved / elapsed if elapsed else None, measured_s=time_s, parallax=parallax
            )
        if not elapsed:  # another recording altogether
            return new_leg
        longest = _SURE_OVERLAP * max(rail.starts[-1] + 1 - rail.starts[0] for rail in result.view.rails)
        if (
            before.speed is not None
            and time_s - before.measured_s <= _COAST_S
            and abs(before.speed * elapsed) <= longest
        ):
            return self._moved(before.speed * elapsed)
        metres_a_second = None if self._texture.has_grain and result.texture.has_grain else self._ground_speed(result)
        if tile_m and metres_a_second is not None and metres_a_second * elapsed / tile_m <= longest:
            moved = math.copysign(metres_a_second * elapsed / tile_m, before.speed or 1)
            return self._moved(moved)._replace(by_positions=True)
        if result.view.along_rail:
            return new_leg._replace(gap=DROPPED if self._dropped else TOO_FAST)
        # A camera that looks ahead sees no plain shift. Take neighbouring frames to show the same defect.
        return OdometerReading(
            before.leg, before.position + 0.5, gap=DROPPED if self._dropped else UNCONFIRMED, is_guess=True
        )

    def _moved(self, tiles: float) -> OdometerReading:
        before = self.reading
        return before._replace(
            position=before.position + tiles, moved=tiles, gap=None, is_guess=False, by_positions=False
        )

    def _fixes(self, result: Result, source: int) -> Tuple[_Sample, ...]:
        fix, time_s = result.geotag.fix, result.frame.time_s
        if fix is None or time_s is None:
            return ()
        fixes = self.reading.fixes if source == self._source else ()
        is_due = not fixes or time_s - fixes[-1][0] >= _SPEED_WINDOW_S
        return (*fixes[-1:], (time_s, fix.latitude, fix.longitude)) if is_due else fixes

    def _ground_speed(self, result: Result) -> Optional[float]:
        fix, time_s = result.geotag.fix, result.frame.time_s or 0.0
        if fix is None or not self.reading.fixes or time_s <= self.reading.fixes[0][0]:
            return None
        then_s, latitude, longitude = self.reading.fixes[0]
        return math.hypot(*offset_m((latitude, longitude), (fix.latitude, fix.longitude))) / (time_s - then_s)


def _smoothed(before: Optional[float], now: Optional[float]) -> Optional[float]:
    return before + _PARALLAX_SMOOTHING * (now - before) if before and now else before or now
