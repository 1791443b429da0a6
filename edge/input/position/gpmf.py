"""This module reads the positions in a GoPro video's GPMF track."""

import contextlib
import datetime
import struct
from typing import Dict, Iterable, Iterator, List, Optional, Tuple

from edge.core.fix import Report, checked

_YEAR_2000 = 946_684_800
_WORST_DILUTION = 2000  # in hundredths. A GoPro that has lost the sky can go on claiming a fix.
_GPS5, _GPS9 = struct.Struct(">5i"), struct.Struct(">7i2H")
Timed = Tuple[float, Report]  # seconds into the video, and a fix whose own time is UTC


def read_gpmf(payloads: Iterable[Tuple[float, float, bytes]]) -> Iterator[Timed]:
    """Takes each payload's start, length and bytes. Its fixes are spread evenly over its length."""
    for start_s, length_s, payload in payloads:
        streams = [
            dict(_entries(stream))
            for key, device in _entries(payload)
            for inner, stream in (_entries(device) if key == b"DEVC" else ())
            if inner == b"STRM"
        ]
        reports: List[Report] = []
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError, struct.error):
            reports = _reports(streams, length_s)
        for index, report in enumerate(reports):
            yield start_s + length_s * index / len(reports), report


def _reports(streams: List[Dict[bytes, bytes]], length_s: float) -> List[Report]:
    """A HERO11 writes both kinds of stream, and the newer one says more."""
    newer, older = ([each for each in streams if key in each] for key in (b"GPS9", b"GPS5"))
    return _gps9(newer[0]) if newer else _gps5(older[0], length_s) if older else []


def _entries(content: bytes) -> Iterator[Tuple[bytes, bytes]]:
    """Each entry is a key, a type, the size and count of its items, and then those, padded to four bytes."""
    at = 0
    while at + 8 <= len(content):
        key, size, count = struct.unpack_from(">4sxBH", content, at)
        yield key, content[at + 8 : at + 8 + size * count]
        at += 8 + (size * count + 3) // 4 * 4


def _gps5(stream: Dict[bytes, bytes], length_s: float) -> List[Report]:
    rows = list(_GPS5.iter_unpack(stream[b"GPS5"]))
    kind, dilution = (int.from_bytes(stream.get(key, b""), "big") for key in (b"GPSF", b"GPSP"))
    first = _utc(stream.get(b"GPSU", b""))
    times = [first and first + length_s * index / len(rows) for index in range(len(rows))]
    return [_fix(stream, row, time, kind, dilution) for row, time in zip(rows, times)]


def _gps9(stream: Dict[bytes, bytes]) -> List[Report]:
    return [
        _fix(stream, row, _YEAR_2000 + row[5] * 86400 + row[6] / 1000 if 0 < row[5] < 36525 else None, row[8], row[7])
        for row in _GPS9.iter_unpack(stream[b"GPS9"])
    ]


def _fix(stream: Dict[bytes, bytes], row: Tuple[int, ...], time: Optional[float], kind: int, dilution: int) -> Report:
    north, east = struct.unpack_from(">2i", stream[b"SCAL"])
    return checked(time, row[0] / north, row[1] / east) if kind >= 2 and dilution <= _WORST_DILUTION else None


def _utc(text: bytes) -> Optional[float]:
    try:
        return datetime.datetime.strptime(text.decode() + "+0000", "%y%m%d%H%M%S.%f%z").timestamp()
    except ValueError:
        return None
