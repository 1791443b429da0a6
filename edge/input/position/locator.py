"""This module gives each frame the position of the moment at which it was captured."""

import datetime
import logging
import os
import time
from typing import Dict, Optional, Sequence

from edge.core.fix import Geotag, PositionError, Track
from edge.core.frame import CUT_SHORT, UNREADABLE, Frame
from edge.input.files import is_video
from edge.input.position.camera_clock import camera_clock
from edge.input.position.embedded import OwnPositions, own_positions
from edge.input.position.files import SUBTITLES, read_positions
from edge.input.position.live import LiveReceiver, is_live
from edge.input.position.settings import WITH_THE_LOG, PositionSettings
from edge.input.position.subtitles import without_repeats
from edge.input.position.video_start import Previous, Recording, UnknownStartError, VideoStart, start_of
from edge.input.video.mp4 import Mp4

log = logging.getLogger(__name__)

_LAST_CUE_S = 1.0  # subtitles come at least this often
_CLOCK_IS_SET = 1_767_225_600  # 2026. A board with no battery starts in 1970, or on the day its system was built.
_ROLLOVER_S = 1024 * 7 * 86400  # old receivers wrap their count of weeks
_NO_ZONE = "the log's times name no zone, or no certain date"
_NO_ZONE_REMEDY = "Give --start-time log if both began together, or --clock-offset from UTC to the log's clock"


def iso_time(seconds: float) -> str:
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(seconds, 3))
    return moment.isoformat(timespec="milliseconds") + "Z"


class _Video:
    """This is the video that is being read."""

    def __init__(self, recording: Recording, start: Optional[VideoStart], own_track: Optional[Track]) -> None:
        self._recording, self.start, self.own_track = recording, start, own_track
        self.path, self.speed = recording.path, recording.speed or 1.0
        self._latest_s = self._period_s = 0.0
        self.has_lost_time = False
        self.clock: Optional[float] = None

    def reach(self, time_s: float) -> None:
        self._period_s, self._latest_s = max(time_s - self._latest_s, 0.0), time_s

    def as_previous(self) -> Previous:
        if self.has_lost_time or self.start is None:
            return Previous(self._recording, self.start, None)
        return Previous(self._recording, self.start, self.start.time + (self._latest_s + self._period_s) * self.speed)


class Locator:
    """Geotags one stream's frames, which must come in order and from one thread.

    With no `paths`, they come from a camera. It shares the log or the receiver of the locator `beside`.
    """

    def __init__(
        self, options: PositionSettings, paths: Optional[Sequence[str]], beside: "Optional[Locator]" = None
    ) -> None:
        self._options, self._offset = options, options.clock_offset or 0.0
        self._live = paths is None
        self._receiver: Optional[LiveReceiver] = None
        self._log: Optional[Track] = None  # in UTC
        self._is_log_utc = True
        self._given_subtitles: Optional[Track] = None  # in the video's own time
        self._video: Optional[_Video] = None
        self.known_starts: Dict[str, Optional[float]] = {}  # from a survey that is being resumed
        self._complaint: Optional[str] = None
        if beside and not beside._given_subtitles:
            self._receiver, self._log, self._is_log_utc = beside._receiver, beside._log, beside._is_log_utc
        elif options.source:
            self._open(options.source, paths)

    @property
    def failed(self) -> bool:
        """Tells whether positions were given, but could not be matched to some input."""
        return self._complaint is not None

    def _open(self, source: str, paths: Optional[Sequence[str]]) -> None:
        if is_live(source) != self._live:
            wanted = "a receiver: gpsd, a serial port or mavlink:..." if self._live else "the log that was made with it"
            raise PositionError(f"{source} cannot place this input. Give --positions {wanted}.")
        if self._live:
            self._receiver = LiveReceiver(source, self._options.max_gap_s)
            return
        kind, reports, is_utc = read_positions(source)
        if not any(report and report.time is not None for report in reports):
            raise PositionError(f"{source} holds no fix with a time. Give another log, or leave out --positions.")
        if kind != SUBTITLES:
            self._log, self._is_log_utc = Track(reports, self._options.max_gap_s), is_utc
        elif paths and len(paths) == 1 and not os.path.isdir(paths[0]):
            self._given_subtitles = Track(without_repeats(reports), self._options.max_gap_s)
        else:
            raise PositionError("Subtitles belong to one video. Put each beside its video, and leave out --positions.")

    def locate(self, frame: Frame) -> Geotag:
        if self._receiver:
            fix, utc = self._receiver.at(frame.captured + self._offset)
            return Geotag(fix, _system_time(frame) if utc is None else utc)
        if self._live:
            return Geotag(None, _system_time(frame))
        if frame.reason in (UNREADABLE, CUT_SHORT) and frame.picture is None:
            self._lose_time(frame.source)
            return self._way_of_lost_video(frame.source) if frame.time_s is None else self._end_of_missing_part(frame)
        return self._of_photo(frame) if frame.time_s is None else self._in_video(frame.source, frame.time_s)

    def _way_of_lost_video(self, path: str) -> Geotag:
        """A video that has lost its index shows nothing, but its subtitles still tell where it went."""
        track = self._own_track(own_positions(Mp4(path), quiet=True)) if is_video(path) else None
        ends = (track.at(track.times[0]), track.at(track.times[-1])) if track and len(track.times) > 1 else ()
        return Geotag(lost_way=tuple(filter(None, ends)))

    def _own_track(self, own: Optional[OwnPositions]) -> Optional[Track]:
        if not own or self._options.source:
            return self._given_subtitles
        return Track(own.reports if own.utcs else without_repeats(own.reports), self._options.max_gap_s)

    def _end_of_missing_part(self, frame: Frame) -> Geotag:
        """Tells how far a video went that has broken off: by the length that its index states, or by its subtitles."""
        video = self._video
        if not video or video.path != frame.source or frame.time_s is None:
            return Geotag()
        last_cue_s = video.own_track.times[-1] if video.own_track and video.own_track.times else None
        end_s = Mp4(video.path).shown_s or last_cue_s
        if end_s is None or end_s <= frame.time_s:
            return Geotag()
        if last_cue_s is not None and 0 < end_s - last_cue_s <= _LAST_CUE_S:
            end_s = last_cue_s
        geotag = self._in_video(video.path, end_s)
        return geotag._replace(promised_s=end_s) if geotag.fix else Geotag()

    def _of_photo(self, frame: Frame) -> Geotag:
        fix, utc, clock = frame.tags or (None, None, None)
        if utc is None and self._options.clock_offset is not None:
            utc = clock
        utc = None if utc is None else utc + self._offset
        if self._log and not self._can_compare(is_utc=True):
            if frame.picture and not fix:
                self._complain(frame.source, _NO_ZONE, "Give --clock-offset, the seconds from UTC to the log's clock")
            return Geotag(fix, utc, clock=clock)
        logged = None if self._log is None or utc is None else self._log.at(self._in_logs_epoch(utc))
        if self._log and frame.picture and not (logged or fix) and (utc is None or not self._is_logged(utc)):
            cause = "its time names no zone" if clock and utc is None else "it has no time within the log"
            self._complain(frame.source, cause, "Give --clock-offset, the seconds from the camera's clock to UTC")
        return Geotag(logged or fix, utc if self._is_log_utc else None, clock=clock)

    def _in_video(self, path: str, time_s: float) -> Geotag:
        if self._video is None or path != self._video.path:
            self._video = self._begin_video(path)
        video = self._video
        video.reach(time_s)
        utc = None if video.start is None else video.start.time + time_s * video.speed + self._offset
        if video.own_track:
            fix = video.own_track.at(time_s + self._offset / video.speed)
        else:
            fix = self._log.at(self._in_logs_epoch(utc)) if self._log and utc is not None else None
        return Geotag(fix, utc if self._is_log_utc else None, video.start and video.start.time, clock=video.clock)

    def _begin_video(self, path: str) -> "_Video":
        index = Mp4(path)
        own = own_positions(index, quiet=bool(self._options.source))
        recording, track = Recording(index, own), self._own_track(own)
        start = None
        try:
            start = self._start_of(recording)
        except UnknownStartError as error:
            if self._log:
                self._complain(path, error.cause, error.remedy)
        if start and self._log:
            speed = "" if recording.speed == 1 else f" Each of its seconds stands for {recording.speed:.3g}."
            into_s = start.time + self._offset - self._log.times[0]
            when = f"at {iso_time(start.time)}" if self._is_log_utc else f"{into_s:.1f} s into the log"
            log.info("%s starts %s, %s.%s", path, when, start.reason, speed)
        video = _Video(recording, start, track)
        video.clock = camera_clock(index, self._options.source if self._given_subtitles else None)
        return video

    def _start_of(self, recording: Recording) -> Optional[VideoStart]:
        known, given = self.known_starts.get(os.path.abspath(recording.path)), self._options.start_time
        if known is not None:
            return VideoStart(known, "as when the survey began")
        if given == WITH_THE_LOG:
            given = self._log.times[0] if self._log else None
        previous = self._video.as_previous() if self._video else None
        start = start_of(recording, given if isinstance(given, (int, float)) else None, previous)
        if self._log is None:  # a stamp that nothing confirms is not shown as UTC
            return None if start.is_stamp else start
        if self._options.start_time != WITH_THE_LOG and not self._can_compare(start.is_utc):
            cause = "a GoPro's header is in local time" if self._is_log_utc else _NO_ZONE
            raise UnknownStartError(cause, "Give --start-time" if self._is_log_utc else _NO_ZONE_REMEDY)
        time, (first, last) = start.time + self._offset, (self._log.times[0], self._log.times[-1])
        if start.is_stamp and not self._is_logged(time):
            raise UnknownStartError(
                f"it starts at {iso_time(start.time)}, {start.reason}, and the log at {iso_time(first)}"
            )
        if time > last and not self._is_logged(time):
            self._complain(recording.path, f"the log ends before it starts, at {iso_time(last)}", "Check both")
        return start

    def _can_compare(self, is_utc: bool) -> bool:
        return (is_utc and self._is_log_utc) or self._options.clock_offset is not None

    def _lose_time(self, path: str) -> None:
        """A video that is unreadable or cut short has lasted for an unknown time."""
        if is_video(path):
            self._video = self._video or _Video(Recording(Mp4(path)), None, None)
            self._video.has_lost_time = True

    def _in_logs_epoch(self, utc: float) -> float:
        return utc - _ROLLOVER_S * round((utc - self._log.times[0]) / _ROLLOVER_S) if self._log else utc

    def _is_logged(self, utc: float) -> bool:
        slack = self._options.max_gap_s
        return self._log is not None and self._log.times[0] - slack <= self._in_logs_epoch(utc) <= self._log.times[-1]

    def _complain(self, source: str, cause: str, remedy: str) -> None:
        if cause != self._complaint:
            log.error("%s gets no position: %s. %s.", source, cause, remedy)
        self._complaint = cause

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()


def _system_time(frame: Frame) -> Optional[float]:
    now = time.time()
    return now - (time.perf_counter() - frame.captured) if now > _CLOCK_IS_SET else None
