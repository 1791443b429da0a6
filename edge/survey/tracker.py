"""This module follows one stream from frame to frame: its motion, its chainage, its rails and its counts."""

from typing import Dict, Optional

from edge.core.result import Result
from edge.core.verdict import FINDING, UNUSABLE
from edge.input.camera.live import CAMERA_LOST
from edge.survey.chainage import ChainageCounter, ChainageReference
from edge.survey.checkpoint import FrameCounts, StreamState
from edge.survey.inputs import StreamInput
from edge.survey.mark import FramePosition
from edge.survey.odometer import Odometer, OdometerReading
from edge.survey.rails import RailsInView
from edge.survey.settings import SurveySettings
from edge.survey.vehicle import Vehicle, at_the_camera
from edge.vision.scale import tile_from_head_m


class StreamTracker:
    """Follows one stream's motion, chainage and rails.

    Give it every result of one stream, in order. `resume_from` is the state at the frame that comes first.
    Several streams share a `vehicle`.
    """

    def __init__(
        self,
        reference: ChainageReference,
        settings: SurveySettings,
        stream: StreamInput,
        vehicle: Optional[Vehicle] = None,
        resume_from: Optional[StreamState] = None,
    ) -> None:
        self._reference, self._view_m, self._given_rail = reference, settings.view_length_m, stream.rail or ""
        self._stream, self._vehicle = stream, vehicle
        self._counted_at = resume_from.position.utc if resume_from else None
        self._odometer = Odometer()
        self._resume_from = resume_from
        self.state = resume_from or StreamState()

    def advance(self, result: Result, source: int, path: str) -> StreamState:
        """Returns the state after this frame. `source` and `path` are the survey's number and name for its source."""
        frame, before = result.frame, self.state
        is_repeat = bool(self._resume_from) and before.position.order[:2] == (source, frame.number)
        if is_repeat:
            self._resume_from = None
        known = before.reading._replace(gap=None) if is_repeat and before.reading else None
        if _shows_track(result):
            reading: Optional[OdometerReading] = self._odometer.advance(result, source, self._tile_m(result), known)
        else:
            reading = None
            self._odometer.pass_over(result)
        state = before._replace(reading=reading) if is_repeat else self._next(result, source, path, reading)
        self.state = _with_odometer(state, reading) if reading else state
        return self.state

    def rail_names(self, state: StreamState) -> Dict[int, str]:
        return state.rails.names(state.chainage.rising_sign(self._reference), self._given_rail)

    def _tile_m(self, result: Result) -> Optional[float]:
        given = self._view_m and self._view_m / result.view.tiles_long
        return given or self.state.chainage.scale.tile_m or tile_from_head_m(result.view)

    def _next(self, result: Result, source: int, path: str, reading: Optional[OdometerReading]) -> StreamState:
        frame, geotag, before = result.frame, result.geotag, self.state
        fix, rails, tile_m = geotag.fix, before.rails, None
        if reading:
            follows_on = frame.time_s is not None and before.position.time_s is not None
            rails = (rails if follows_on else RailsInView()).after(result.view)
            tile_m = self._view_m and self._view_m / rails.tiles_long
        chainage = self._counted_on(result, reading, tile_m)
        position = FramePosition(
            source=source,
            frame=frame.number,
            time_s=geotag.promised_s or frame.time_s,
            utc=geotag.utc,
            latitude=fix.latitude if fix else None,
            longitude=fix.longitude if fix else None,
            quality=fix.quality if fix else None,
            chainage=chainage.chainage,
            sequence=before.position.sequence + 1,
        )
        if self._stream.offset_m:
            position = at_the_camera(position, self._stream.offset_m, chainage, self._reference)
        return StreamState(
            path=path,
            position=position,
            reading=reading,
            chainage=chainage,
            rails=rails,
            counts=self._counted(result, source),
            video_start=geotag.video_start,
            tiler=None if frame.time_s is None else result.view.tiler_state or before.tiler,
        )

    def _counted_on(
        self, result: Result, reading: Optional[OdometerReading], tile_m: Optional[float]
    ) -> ChainageCounter:
        counter, fix = self.state.chainage, result.geotag.fix
        if result.frame.reason == CAMERA_LOST and not self.state.path:  # the others have set off without it
            counter = counter._replace(pictures=counter.pictures._replace(is_broken=True))
        now = result.frame.time_s if self._stream.paths is None else result.geotag.utc
        if not (self._vehicle and fix and now is not None):
            return counter.after(self._reference, fix, reading, tile_m)
        counter = self._vehicle.caught_up(counter, self._counted_at, now).after(self._reference, fix, reading, tile_m)
        self._vehicle.note(counter.positions, now)
        self._counted_at = now
        return counter

    def _counted(self, result: Result, source: int) -> FrameCounts:
        frame, before, counts = result.frame, self.state.position, self.state.counts
        is_read = not frame.error
        goes_on = is_read and before.source == source and frame.time_s is not None
        return FrameCounts(
            frames=counts.frames + is_read,
            dropped=counts.dropped + frame.dropped,
            video_frames=counts.video_frames + goes_on,
            video_s=counts.video_s + goes_on * ((frame.time_s or 0.0) - (before.time_s or 0.0)),
            without_position=counts.without_position + (is_read and result.geotag.fix is None),
        )


def _shows_track(result: Result) -> bool:
    """A wide gap can make all its tiles dark, and is a finding all the same."""
    tiles, defects = result.verdict.tiles, result.verdict.defects or ()
    return any(tile.outcome != UNUSABLE for tile in tiles) or any(each.outcome == FINDING for each in defects)


def _with_odometer(state: StreamState, reading: OdometerReading) -> StreamState:
    odometer = None if reading.is_guess else reading.position + state.rails.tiles_long / 2
    return state._replace(position=state.position._replace(leg=reading.leg, odometer=odometer))
