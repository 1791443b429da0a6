"""This module defines a position, and a track of positions over time."""

import bisect
import math
from array import array
from typing import Iterable, NamedTuple, Optional, Tuple

from engines.errors import RailedgeError

MAX_GAP_S = 5.0
_AHEAD_S = 1.5  # a receiver reports once a second, and a little late
_SAME_MOMENT_S = 0.05
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999e-3
QUALITIES = ("gnss", "differential", "rtk float", "rtk")


class PositionError(RailedgeError):
    """Positions cannot be read, or cannot be matched to the input."""


class Fix(NamedTuple):
    """A fix is one position from a receiver, in degrees on WGS 84."""

    time: Optional[float]  # seconds: since 1970 in UTC, or for subtitles since the video's start
    latitude: float
    longitude: float
    quality: str = "gnss"


class Geotag(NamedTuple):
    """A geotag holds the position and time at which a frame was captured, as far as they are known."""

    fix: Optional[Fix] = None
    utc: Optional[float] = None  # seconds since 1970
    video_start: Optional[float] = None  # the UTC of the video's first frame, which a survey needs to resume
    promised_s: Optional[float] = None  # for a video that breaks off, the later time in it that `fix` belongs to
    lost_way: Tuple[Fix, ...] = ()  # for a video that cannot be opened, the first and the last fix of its subtitles
    clock: Optional[float] = None  # when its file begins by the camera's own clock, whose zone is not known


# A reader gives None where the receiver said that it had no fix, so that nothing is drawn across the hole.
Report = Optional[Fix]


def checked(time: Optional[float], latitude: float, longitude: float, quality: str = "gnss") -> Report:
    """Returns the fix, or None if it is out of range or 0, 0, which receivers say when they have none."""
    if abs(latitude) < 90 and abs(longitude) <= 180 and (latitude or longitude):
        return Fix(time, float(latitude), float(longitude), quality)
    return None


def metres_per_degree(latitude: float) -> Tuple[float, float]:
    """Returns the metres in a degree east and in a degree north, on WGS 84."""
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    across = math.radians(_EQUATOR_M / math.sqrt(flattening))
    return across * math.cos(math.radians(latitude)), across * (1 - _ECCENTRICITY_SQUARED) / flattening


def wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def offset_m(start: Tuple[float, float], end: Tuple[float, float]) -> Tuple[float, float]:
    """Returns the metres east and north between two nearby points, each a latitude and a longitude."""
    east, north = metres_per_degree((start[0] + end[0]) / 2)
    return wrapped(end[1] - start[1]) * east, (end[0] - start[0]) * north


class Track:
    """Holds timed fixes, and gives the position at any moment between them."""

    def __init__(self, reports: Iterable[Report] = (), max_gap_s: float = MAX_GAP_S) -> None:
        self._max_gap_s = max_gap_s
        self.times, self._latitudes, self._longitudes = array("d"), array("d"), array("d")
        self._qualities, self._lost_after = bytearray(), bytearray()
        self._added = -1
        for report in reports:
            self.add(report)

    def add(self, report: Report) -> None:
        if report is None:
            if self.times:
                self._lost_after[self._added] = True
        elif report.time is not None:
            index = self._added = bisect.bisect_left(self.times, report.time)
            quality = QUALITIES.index(report.quality)
            if index < len(self.times) and self.times[index] == report.time:
                self._qualities[index] = max(self._qualities[index], quality)
                return
            for column, value in zip(self._columns(), (report.time, report.latitude, report.longitude, quality, False)):
                column.insert(index, value)

    def _columns(self) -> tuple:
        return self.times, self._latitudes, self._longitudes, self._qualities, self._lost_after

    def keep_last(self, count: int) -> None:
        for column in self._columns():
            del column[:-count]
        self._added = len(self.times) - 1

    def at(self, time: float) -> Optional[Fix]:
        """Returns the position between two close fixes, or just past the newest at its last speed; or else None."""
        after = bisect.bisect_right(self.times, time)
        before = after - 1
        if self._joined(before):
            return self._along(before, time)
        for index in (before, after):
            if 0 <= index < len(self.times) and abs(time - self.times[index]) <= _SAME_MOMENT_S:
                return Fix(time, self._latitudes[index], self._longitudes[index], QUALITIES[self._qualities[index]])
        is_newest = after == len(self.times) and self._joined(before - 1) and not self._lost_after[before]
        return self._along(before - 1, time) if is_newest and time - self.times[before] <= _AHEAD_S else None

    def _joined(self, index: int) -> bool:
        if not 0 <= index < len(self.times) - 1:
            return False
        return not self._lost_after[index] and self.times[index + 1] - self.times[index] <= self._max_gap_s

    def _along(self, index: int, time: float) -> Fix:
        share = (time - self.times[index]) / (self.times[index + 1] - self.times[index])
        (south, north), (west, east) = self._latitudes[index : index + 2], self._longitudes[index : index + 2]
        quality = QUALITIES[min(self._qualities[index : index + 2])]
        return Fix(time, south + share * (north - south), wrapped(west + share * wrapped(east - west)), quality)
