"""The odometer tells where along the track each frame lies, counted in tiles.

It goes by the pictures. Only where they have too little grain to tell does it go by the last speed or the positions.
"""

import math
from typing import NamedTuple, Optional, Tuple

from edge.core.fix import Fix
from edge.core.result import Result
from edge.core.view import View
from edge.survey.distance import apart_m
from edge.survey.repeats import RecentPictures
from edge.vision.motion import shift_between
from edge.vision.overlap import shares_track

TOO_FAST, DROPPED, UNCONFIRMED = "too fast", "dropped frames", "overlap not confirmed"
VIEW_CHANGED = "view changed"
_COAST_S = 0.25  # no vehicle changes its speed much in this time
_SURE_OVERLAP = 0.9
_MATCHES_PROVE_GRAIN = 3
_FRAME_BITS = 32
_PARALLAX_SMOOTHING, _PARALLAX_EVERY = 0.2, 8  # a share, and frames
_SPEED_WINDOW_S = 1.0  # a receiver's steps and noise average out over this long
_LEAP = 1.5  # views between two frames' positions, which neither their noise nor a rough scale explains
_ZOOM, _TILT_RADIANS = 1.15, math.radians(5)
_Sample = Tuple[float, float, float]  # a time, a latitude and a longitude


class OdometerReading(NamedTuple):
    """This is what the odometer shows at one frame. Its lengths are in tiles."""

    leg: int = 0
    position: float = 0.0  # of the edge of the view
    moved: Optional[float] = None  # since the frame before; None if that is not known
    gap: Optional[str] = None  # why track may have passed unseen since then
    speed: Optional[float] = None  # tiles a second
    measured_s: float = 0.0  # when the speed was last measured
    is_guess: bool = False  # `position` only keeps the frames in order, and measures nothing
    by_positions: bool = False  # `moved` was not seen in the pictures
    parallax: Optional[float] = None  # how many times faster than the ground the head has been seen to move
    matches: int = 0  # how many frames in a row were seen to overlap
    fixes: Tuple[_Sample, ...] = ()  # two earlier ones, from which the speed over the ground is taken


class _Step(NamedTuple):
    """A step holds what is known of the way between two frames that did not match."""

    seconds: float
    view_tiles: float  # the most that can pass with some overlap left
    tiles_by_speed: Optional[float]  # None unless the pictures showed motion just before
    tiles_by_positions: Optional[float]  # since the picture last changed


class Odometer:
    """Counts the tiles that pass. Give it every frame of one stream, in order."""

    def __init__(self) -> None:
        self.reading = OdometerReading()
        self._before: Optional[Result] = None
        self._source = 0
        self._fix_at_last_motion: Optional[Fix] = None
        self._dropped = False
        self._recent = RecentPictures()

    def pass_over(self, result: Result) -> None:
        """Takes note of a frame that shows no track."""
        self._dropped |= bool(result.frame.dropped)

    def advance(
        self, result: Result, source: int, tile_m: Optional[float], known: Optional[OdometerReading] = None
    ) -> OdometerReading:
        """`tile_m` is the best estimate of a tile's length. A `known` reading is taken over, as on resuming."""
        self.pass_over(result)
        leg = self.reading.leg
        self.reading = known or self._next(result, source, tile_m)._replace(fixes=self._fixes(result, source))
        if self.reading.moved != 0:
            self._fix_at_last_motion = result.geotag.fix
        if self.reading.leg != leg:
            self._recent.clear()
        self._recent.add(result, self.reading.position)
        self._before, self._source, self._dropped = result, source, False
        return self.reading

    def _next(self, result: Result, source: int, tile_m: Optional[float]) -> OdometerReading:
        before, earlier, time_s = self.reading, self._before, result.frame.time_s or 0.0
        # Named after the frame that it begins with, so that a resumed survey names it alike.
        new_leg = OdometerReading(leg=(source << _FRAME_BITS) + result.frame.number, parallax=before.parallax)
        if earlier is None:
            return new_leg
        seconds = time_s - (earlier.frame.time_s or 0.0) if source == self._source else 0.0
        shift = result.shift
        if shift is None and earlier.texture and result.texture:
            # Ground that has not shown the parallax in the first frames, as when it is unlit, seldom will in the next.
            is_sought = before.parallax is None and before.matches < _PARALLAX_EVERY
            with_parallax = is_sought or result.frame.number % _PARALLAX_EVERY == 0
            shift = shift_between(earlier.texture, result.texture, with_parallax)
        if shift is not None:
            moved = shift.given(before.parallax).share * result.view.tiles_long
            parallax = _smoothed(before.parallax, shift.parallax)
            speed, matches = moved / seconds if seconds else None, before.matches + 1
            return self._moved(moved)._replace(speed=speed, measured_s=time_s, parallax=parallax, matches=matches)
        if not (seconds and earlier.texture and result.texture):  # another recording altogether, or a photo
            return new_leg
        repeated = None if before.is_guess else self._recent.position_of(result)
        if repeated is not None:
            return self._moved(repeated - before.position)
        step = self._step(earlier, result, seconds, tile_m)
        expected = step.tiles_by_speed
        if expected and shares_track(earlier.texture, result.texture, expected / result.view.tiles_long):
            return self._moved(expected)._replace(measured_s=time_s, matches=before.matches + 1)
        # Frames with grain that share any track are seen to. If they are not, some track may lie between them.
        # On a head that has never matched, what looks like grain may be only the sensor's noise.
        is_real = before.speed is not None or bool(earlier.texture.ground.spectra and result.texture.ground.spectra)
        has_grain = is_real and earlier.texture.has_grain and result.texture.has_grain
        has_grain |= before.matches >= _MATCHES_PROVE_GRAIN
        reckoned = None if has_grain else self._reckoned(result, step, tile_m)
        if reckoned:
            return reckoned
        if result.view.along_rail:
            gap = DROPPED if self._dropped else _cause(earlier, result, step)
            return new_leg._replace(gap=gap, speed=before.speed, measured_s=before.measured_s)
        # A camera that looks ahead sees no plain shift. Take neighbouring frames to show the same defect.
        gap = DROPPED if self._dropped else UNCONFIRMED
        return OdometerReading(before.leg, before.position + 0.5, gap=gap, is_guess=True)

    def _step(self, earlier: Result, result: Result, seconds: float, tile_m: Optional[float]) -> _Step:
        before, then, now = self.reading, self._fix_at_last_motion, result.geotag.fix
        is_recent = (result.frame.time_s or 0.0) - before.measured_s <= _COAST_S
        metres_a_second = self._ground_speed(earlier)
        if is_recent and before.speed and metres_a_second:  # the two speeds tell the scale better than the head's width
            tile_m = metres_a_second / abs(before.speed)
        return _Step(
            seconds=seconds,
            view_tiles=_SURE_OVERLAP * max(rail.tiles_long for rail in result.view.rails),
            tiles_by_speed=before.speed * seconds if before.speed and is_recent else None,
            tiles_by_positions=apart_m(then[1:3], now[1:3]) / tile_m if then and now and tile_m else None,
        )

    def _reckoned(self, result: Result, step: _Step, tile_m: Optional[float]) -> Optional[OdometerReading]:
        """Returns the reading by the last speed, or else by the positions, if that leaves the frames overlapping."""
        # After a picture that stood, all the way since it last changed has to lie within one view.
        most_views = 1.0 if self.reading.moved == 0 else _LEAP
        if (step.tiles_by_positions or 0.0) > most_views * step.view_tiles:
            return None
        if step.tiles_by_speed and abs(step.tiles_by_speed) <= step.view_tiles and not self.reading.gap:
            return self._moved(step.tiles_by_speed)
        metres_a_second = self._ground_speed(result)
        if tile_m and metres_a_second is not None and metres_a_second * step.seconds / tile_m <= step.view_tiles:
            moved = math.copysign(metres_a_second * step.seconds / tile_m, self.reading.speed or 1)
            return self._moved(moved)._replace(by_positions=True)
        return None

    def _moved(self, tiles: float) -> OdometerReading:
        before = self.reading
        return before._replace(
            position=before.position + tiles, moved=tiles, gap=None, is_guess=False, by_positions=False, matches=0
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
        return apart_m((latitude, longitude), (fix.latitude, fix.longitude)) / (time_s - then_s)


def _cause(earlier: Result, later: Result, step: _Step) -> str:
    """Says why two frames did not match. It is the speed only if nothing speaks against that."""
    by_speed, by_positions = step.tiles_by_speed, step.tiles_by_positions
    if by_positions is not None and by_positions > _LEAP * step.view_tiles:
        return TOO_FAST
    if _has_changed(earlier.view, later.view):
        return VIEW_CHANGED
    flaw = next((tile.reason for each in (later, earlier) for tile in each.verdict.tiles if not tile.label), None)
    if flaw:
        return flaw
    tiles = abs(by_speed) if by_speed else by_positions
    return UNCONFIRMED if tiles is not None and tiles <= step.view_tiles else TOO_FAST


def _has_changed(earlier: View, later: View) -> bool:
    """Tells whether the camera has zoomed, risen or tilted."""
    before, now = earlier.rails[0], later.rails[0]
    if not (before.points and now.points):
        return False
    first, second = (math.atan2(*(b - a for a, b in zip(rail.points[0], rail.points[-1]))) for rail in (before, now))
    ratios = now.width / before.width, later.tiles_long / earlier.tiles_long
    return abs(math.sin(second - first)) > _TILT_RADIANS or any(max(each, 1 / each) > _ZOOM for each in ratios)


def _smoothed(before: Optional[float], now: Optional[float]) -> Optional[float]:
    return before + _PARALLAX_SMOOTHING * (now - before) if before and now else before or now
