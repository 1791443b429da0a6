"""Each frame's position at the moment of its capture."""

import datetime
import logging
import os
import time
from typing import Dict, Optional, Sequence

from edge.core.fix import Geotag, PositionError, Track
from edge.core.frame import CUT_SHORT, UNREADABLE, Frame
from edge.input.files import VIDEO_SUFFIXES, suffix
from edge.input.position.files import read_positions
from edge.input.position.live import LiveReceiver, is_live
from edge.input.position.settings import WITH_THE_LOG, PositionSettings
from edge.input.position.srt import without_repeats
from edge.input.video.mp4 import Mp4
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_CLOCK_IS_SET = 1_767_225_600  # 2026. A board with no battery starts in 1970, or on the day its system was built.
_ROLLOVER_S = 1024 * 7 * 86400  # old receivers wrap their count of weeks


def iso_time(seconds: float) -> str:
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(seconds, 3))
    return moment.isoformat(timespec="milliseconds") + "Z"


class Locator:
    """Give it the frames in order. With no `paths`, they come from a camera."""

    def __init__(self, options: PositionSettings, paths: Optional[Sequence[str]]) -> None:
        self._options, self._offset = options, options.clock_offset or 0.0
        self._live = paths is None
        self._receiver: Optional[LiveReceiver] = None
        self._log: Optional[Track] = None  # in UTC
        self._subtitles: Optional[Track] = None  # in the video's own time
        self._subtitles_given = False
        self._video: Optional[str] = None
        self._video_start: Optional[float] = None
        self.known_starts: Dict[str, Optional[float]] = {}  # from a survey that is being resumed
        self._last_s, self._period_s = 0.0, 0.0
        self._created: Optional[float] = None
        self._time_was_lost = False
        self._complaint: Optional[str] = None
        if options.source:
            self._open(options.source, paths)

    @property
    def failed(self) -> bool:
        """Positions were given, but could not be matched to some input."""
        return self._complaint is not None

    def _open(self, source: str, paths: Optional[Sequence[str]]) -> None:
        if is_live(source) != self._live:
            wanted = "a receiver: gpsd, a serial port or mavlink:..." if self._live else "the log that was made with it"
            raise PositionError(f"{source} cannot place this input. Give --positions {wanted}.")
        if self._live:
            self._receiver = LiveReceiver(source, self._options.max_gap_s)
            return
        kind, reports = read_positions(source)
        if not any(report and report.time is not None for report in reports):
            raise PositionError(f"{source} holds no fix with a time. Give another log, or leave out --positions.")
        if kind != "srt":
            self._log = Track(reports, self._options.max_gap_s)
        elif paths and len(paths) == 1 and not os.path.isdir(paths[0]):
            self._subtitles, self._subtitles_given = Track(without_repeats(reports), self._options.max_gap_s), True
        else:
            raise PositionError("Subtitles belong to one video. Put each beside its video, and leave out --positions.")

    def locate(self, frame: Frame) -> Geotag:
        if self._receiver:
            fix, utc = self._receiver.at(frame.captured + self._offset)
            return Geotag(fix, _system_time(frame) if utc is None else utc)
        if self._live:
            return Geotag(None, _system_time(frame))
        if frame.reason in (UNREADABLE, CUT_SHORT) and frame.picture is None:
            self._time_was_lost |= suffix(frame.source) in VIDEO_SUFFIXES
            return self._end_of_missing_part(frame)
        return self._of_photo(frame) if frame.time_s is None else self._in_video(frame.source, frame.time_s)

    def _end_of_missing_part(self, frame: Frame) -> Geotag:
        """Subtitles that go on after their video has broken off tell how far it went."""
        subtitles = self._subtitles if frame.source == self._video else None
        if frame.time_s is None or not subtitles or not subtitles.times or subtitles.times[-1] <= frame.time_s:
            return Geotag()
        end_s = subtitles.times[-1]
        return Geotag(subtitles.at(end_s), None, self._video_start, promised_s=end_s)

    def _of_photo(self, frame: Frame) -> Geotag:
        fix, utc, clock = frame.tags or (None, None, None)
        if utc is None and self._options.clock_offset is not None:
            utc = clock
        utc = None if utc is None else utc + self._offset
        logged = None if self._log is None or utc is None else self._log.at(self._in_logs_epoch(utc))
        if self._log and frame.picture and not (logged or fix) and (utc is None or not self._is_logged(utc)):
            cause = "its time names no zone" if clock and utc is None else "it has no time within the log"
            self._complain(frame.source, cause, "Give --clock-offset, the seconds from the camera's clock to UTC")
        return Geotag(logged or fix, utc)

    def _in_video(self, path: str, time_s: float) -> Geotag:
        if path != self._video:
            self._begin_video(path)
        self._period_s, self._last_s = max(time_s - self._last_s, 0.0), time_s
        utc = None if self._video_start is None else self._video_start + time_s + self._offset
        if self._subtitles:
            return Geotag(self._subtitles.at(time_s + self._offset), utc, self._video_start)
        return Geotag(
            self._log.at(self._in_logs_epoch(utc)) if self._log and utc is not None else None, utc, self._video_start
        )

    def _begin_video(self, path: str) -> None:
        created = Mp4(path).creation_time if self._log else None
        start = self.known_starts.get(os.path.abspath(path)) or self._start_of(path, created)
        self._video, self._video_start, self._last_s = path, start, 0.0
        self._created, self._time_was_lost = created, self._time_was_lost and start is None
        if self._log is None and not self._subtitles_given:
            self._subtitles = self._subtitles_beside(path)

    def _start_of(self, path: str, created: Optional[float]) -> Optional[float]:
        given = self._options.start_time
        # Some cameras stamp every part of a split recording with the time of the first.
        is_next_part = given is not None or (created is not None and created == self._created)
        if is_next_part and self._time_was_lost:
            if self._log:
                self._complain(path, "a part before it is broken", "Inspect it by itself, with its --start-time")
            return None
        if is_next_part and self._video_start is not None:
            return self._video_start + self._last_s + self._period_s
        if self._log is None:
            return given if isinstance(given, float) else None
        start = self._log.times[0] if given == WITH_THE_LOG else given or created
        if isinstance(start, (int, float)) and (given or self._is_logged(start + self._offset)):
            if start + self._offset > self._log.times[-1] and not self._is_logged(start + self._offset):
                self._complain(path, f"the log ends before it starts, at {iso_time(self._log.times[-1])}", "Check both")
            return start
        cause = f"it says that it starts at {iso_time(start)}" if isinstance(start, float) else "its start is not known"
        self._complain(path, f"{cause}, and the log starts at {iso_time(self._log.times[0])}", "Give --start-time")
        return None

    def _in_logs_epoch(self, utc: float) -> float:
        return utc - _ROLLOVER_S * round((utc - self._log.times[0]) / _ROLLOVER_S) if self._log else utc

    def _is_logged(self, utc: float) -> bool:
        slack = self._options.max_gap_s
        return self._log is not None and self._log.times[0] - slack <= self._in_logs_epoch(utc) <= self._log.times[-1]

    def _subtitles_beside(self, video: str) -> Optional[Track]:
        names = (os.path.splitext(video)[0] + suffix for suffix in (".SRT", ".srt", ".Srt"))
        path = next(filter(os.path.isfile, names), None)
        if path is None:
            return None
        try:
            track = Track(without_repeats(read_positions(path).reports), self._options.max_gap_s)
        except RailedgeError as error:
            log.warning("%s", error)
            return None
        if not track.times:
            log.warning("%s holds no position, so its video has none.", path)
        return track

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
