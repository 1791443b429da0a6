"""This module reads PX4's logs through pyulog."""

import contextlib
import io
from typing import Any, List, Mapping, Optional

from pyulog import ULog

from edge.core.fix import PositionError, Report, checked
from edge.input.position.mavlink import QUALITIES
from engines.errors import brief

_TOPICS = ["vehicle_gps_position", "sensor_gps"]  # the receiver that was in use, and then each by itself
_EXTRAPOLATED = 8
_LATEST_S = 2**32


class _EndsOnce(io.BytesIO):
    """This file stays at its end once it has reached it.

    In a damaged log, pyulog would seek back from there and loop for ever.
    """

    _has_ended = False

    def read(self, size: Optional[int] = -1) -> bytes:
        data = b"" if self._has_ended else super().read(size)
        self._has_ended = self._has_ended or len(data) < (size or 0)
        return data


def read_ulog(content: bytes) -> List[Report]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its warnings
            topics = sorted(ULog(_EndsOnce(content), _TOPICS).data_list, key=lambda topic: _TOPICS.index(topic.name))
        receivers = [_reports(topic.data) for topic in topics]
    except Exception as error:  # pyulog raises whatever its parsing runs into
        raise PositionError(f"it is a PX4 log that is damaged ({brief(error)}). Download it again") from error
    return next(filter(any, receivers), [])


def _reports(columns: Mapping[str, Any]) -> List[Report]:
    is_newer = "latitude_deg" in columns
    latitudes = columns["latitude_deg"] if is_newer else columns["lat"] / 1e7
    longitudes = columns["longitude_deg"] if is_newer else columns["lon"] / 1e7
    rows = zip(
        *(each.tolist() for each in (columns["time_utc_usec"] / 1e6, latitudes, longitudes, columns["fix_type"]))
    )
    return [
        checked(time if 0 < time < _LATEST_S else None, latitude, longitude, QUALITIES[kind])
        if kind in QUALITIES and kind != _EXTRAPOLATED
        else None
        for time, latitude, longitude, kind in rows
    ]
