"""This module reads MAVLink from a telemetry log or an autopilot."""

import struct
from typing import Any, Iterable, Iterator, Optional, Tuple

from pymavlink.dialects.v20 import ardupilotmega as dialect

from edge.core.fix import Report, checked

QUALITIES = {2: "gnss", 3: "gnss", 4: "differential", 5: "rtk float", 6: "rtk", 8: "gnss"}
_POSITION_MESSAGES = (dialect.MAVLINK_MSG_ID_GPS_RAW_INT, dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT)
_STAMP = struct.Struct(">Q")
_VERSION_1, _VERSION_2 = 0xFE, 0xFD
_SIGNATURE_BYTES = 13
_LATEST_STAMP_S = 2**32
_FIX_STANDS_S = 3.0
Stamped = Tuple[float, Any]


def reports(messages: Iterable[Stamped]) -> Iterator[Report]:
    """Yields the receiver's fixes. The autopilot's estimate runs on without one, so it counts only beside them."""
    vehicle: Optional[int] = None
    quality, confirmed, estimated = None, 0.0, 0.0
    for time, message in messages:
        kind = message.get_msgId()
        if kind not in _POSITION_MESSAGES or vehicle not in (None, message.get_srcSystem()):
            continue
        if kind == dialect.MAVLINK_MSG_ID_GPS_RAW_INT:
            vehicle, quality, confirmed = message.get_srcSystem(), QUALITIES.get(message.fix_type), time
            if quality and time - estimated < _FIX_STANDS_S:
                continue  # the estimate is more frequent, and mixing the two would zigzag
        elif quality and time - confirmed < _FIX_STANDS_S:
            estimated = time
        else:
            continue
        yield checked(time, message.lat / 1e7, message.lon / 1e7, quality) if quality else None


def read_tlog(content: bytes) -> Iterator[Report]:
    return reports(_tlog_messages(content))


def _tlog_messages(content: bytes) -> Iterator[Stamped]:
    """Each record is a stamp in microseconds, then a packet. Only positions are decoded: the rest is most of a log."""
    link, at = dialect.MAVLink(None), 0
    while at + _STAMP.size + 8 <= len(content):
        time, start = _STAMP.unpack_from(content, at)[0] / 1e6, at + _STAMP.size
        magic, length, flags = content[start : start + 3]
        if magic not in (_VERSION_1, _VERSION_2) or time > _LATEST_STAMP_S:
            at += 1
            continue
        if magic == _VERSION_1:
            at, kind = start + length + 8, content[start + 5]
        else:
            at = start + length + 12 + _SIGNATURE_BYTES * (flags & 1)
            kind = int.from_bytes(content[start + 7 : start + 10], "little")
        if kind in _POSITION_MESSAGES:
            try:
                yield time, link.decode(bytearray(content[start:at]))
            except dialect.MAVError:
                at = start
