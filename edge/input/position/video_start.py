"""This module decides when each video started, and how fast its clock runs. Nothing else reads a video's stamps."""

import contextlib
import math
import os
import statistics
from typing import NamedTuple, Optional, Tuple

from edge.input.position.embedded import OwnPositions
from edge.input.video.chapters import chapter_of, earlier_chapters, is_next_part
from edge.input.video.mp4 import Mp4

_SAME_STAMP_S, _FOLLOWS_ON_S = 1.0, 2.0  # stamps have whole seconds
_SPED_UP, _SLOW_MOTION_FPS = 1.25, 100
_BY_ITSELF = "Inspect it by itself, with its --start-time"


class UnknownStartError(Exception):
    """Any start for this video would be a guess. Both texts are without a full stop."""

    def __init__(self, cause: str, remedy: str = "Give --start-time") -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


class VideoStart(NamedTuple):
    """This is the time of a video's first frame in seconds since 1970, and why it is taken to be that."""

    time: float
    reason: str
    is_utc: bool = True  # if not, it is on a camera's clock in an unknown zone
    is_stamp: bool = False  # it rests on the header's stamp, which an editor or an unset clock may have falsified


class Recording:
    """A recording tells what one video file says of its own time.

    `own` are its positions, whose receiver may have recorded UTC.
    """

    def __init__(self, video: Mp4, own: Optional[OwnPositions] = None) -> None:
        self.path, self._video, self._tags = video.path, video, video.tags
        self.stamp = video.creation_time
        pairs = zip(own.reports, own.utcs) if own else ()
        self._clock = [(fix.time, utc) for fix, utc in pairs if fix and fix.time is not None and utc]
        self._is_gopros = b"FIRM" in video.maker_notes
        self.speed = self._speed()  # real seconds for each second of the video; None for a time-lapse that hides it

    def _speed(self) -> Optional[float]:
        if self._clock and self._clock[-1][0] - self._clock[0][0] > 2:
            # Medians, here and for the start, because a GoPro's first second can carry a stale time.
            pairs = zip(self._clock, self._clock[len(self._clock) // 2 :])
            speed = statistics.median([(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairs if b[0] > a[0]] or [1.0])
            return 1.0 if 1 / _SPED_UP < speed < _SPED_UP else speed if speed > 0 else None
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):
            captured_fps = float(self._tags["com.android.capture.fps"])
            speed = self._video.video_frames / (self._video.shown_s or 0.0) / captured_fps
            # In dim light a phone records fewer frames than it states, which is no slow motion.
            if math.isfinite(speed) and (
                speed > _SPED_UP or (0 < speed < 1 / _SPED_UP and captured_fps >= _SLOW_MOTION_FPS)
            ):
                return speed
        is_silent_gopro = self._is_gopros and not any(track.handler == "soun" for track in self._video.tracks)
        return None if is_silent_gopro or "lapse" in self._tags.get("com.apple.photos.captureMode", "").lower() else 1.0

    def stated_start(self) -> VideoStart:
        """Returns the best start that the file and its earlier chapters state. Raises UnknownStartError."""
        speed = self.speed or 1.0
        if self._clock:
            return VideoStart(statistics.median(utc - speed * at for at, utc in self._clock), "by its own GPS track")
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            stated = self._tags["com.apple.quicktime.creationdate"]
            from dateutil.parser import isoparse  # it is slow to load, and only Apple's videos need it

            taken = isoparse(stated.strip("\0 "))
            if taken.tzinfo and 1970 < taken.year < 2100:
                return VideoStart(taken.timestamp(), "by the phone's own tag")
        if self.stamp is None:
            raise UnknownStartError("its start is not known")
        if "com.android.version" in self._tags:
            if not self._video.shown_s:
                raise UnknownStartError("Android has stamped its end, and it states no length")
            time, reason = self.stamp - speed * self._video.shown_s, "since Android stamps a clip's end"
        else:
            time, reason = self._after_earlier_chapters(self.stamp)
        return VideoStart(time, reason, is_utc=not self._is_gopros, is_stamp=True)

    def _after_earlier_chapters(self, stamp: float) -> Tuple[float, str]:
        time, reason = stamp, "by its header"
        for path in reversed(earlier_chapters(self.path)):
            chapter = Mp4(path)
            if chapter.creation_time is None or chapter.shown_s is None:
                name = os.path.basename(path)
                cause = f"it is a later chapter, which carries the time of the first, and {name} is missing or broken"
                raise UnknownStartError(cause, "Put that chapter beside it, or give --start-time")
            if abs(chapter.creation_time - stamp) > _SAME_STAMP_S:  # this camera stamps each chapter anew
                break
            time, reason = time + chapter.shown_s, "by its header and the lengths of its earlier chapters"
        return time, reason

    def stated_time(self) -> Optional[VideoStart]:
        try:
            return self.stated_start()
        except UnknownStartError:
            return None


class Previous(NamedTuple):
    """This is the video that was read before. Its times are None if they are not known."""

    recording: Recording
    start: Optional[VideoStart]
    end: Optional[float]


def start_of(video: Recording, given: Optional[float], previous: Optional[Previous]) -> VideoStart:
    """Returns the video's start, or raises UnknownStartError. `given` is the user's start for the first video."""
    if video.speed is None:
        raise UnknownStartError(
            "it is a time-lapse that does not state its rate", "Record at normal speed, or take photos at intervals"
        )
    if previous is None:
        return video.stated_start() if given is None else VideoStart(given, "as --start-time says")
    before = previous.recording
    stated, stated_before = video.stated_time(), before.stated_time()
    if given is None and stated and (not stated.is_stamp or chapter_of(video.path)):
        return stated
    shares_stamp = video.stamp is not None and video.stamp == before.stamp
    if is_next_part(before.path, video.path) and (shares_stamp or given is not None):
        return _following_on(previous)
    if stated and stated_before and stated.time == stated_before.time:
        name = os.path.basename(before.path)
        raise UnknownStartError(
            f"it carries the same time as {name}, so it may be that one's next part or another camera's",
            "Inspect each camera by itself, or end the names of parts in part1, part2 and so on",
        )
    if given is None:
        return video.stated_start()
    if stated and stated_before and stated.is_stamp == stated_before.is_stamp and previous.start:
        # The camera's clock may be wrong, but it still tells how long the pause was.
        time = previous.start.time + stated.time - stated_before.time
        if previous.end is None or abs(time - previous.end) > _FOLLOWS_ON_S:
            return VideoStart(time, "by --start-time and the time between the two videos' stamps")
    elif chapter_of(video.path):
        raise UnknownStartError("it does not carry on from the video before it", _BY_ITSELF)
    return _following_on(previous)


def _following_on(previous: Previous) -> VideoStart:
    if previous.start is None or previous.end is None:
        raise UnknownStartError("a part before it is broken", _BY_ITSELF)
    return previous.start._replace(time=previous.end, reason="following on from the video before it")
