"""This module reads NMEA 0183 from a file or a serial port."""

import calendar
import datetime
import re
from typing import Any, Iterable, Iterator, List, Optional

import pynmea2

from edge.core.fix import Fix, Report, checked

SENTENCE = re.compile(r"\$[A-Z]{2}(?:RMC|GGA|ZDA),[^$*]*\*[0-9A-Fa-f]{2}")
_DAY_S = 86400
# Qualities 6 to 8 are estimated, typed in or simulated: no fix.
_GGA_QUALITIES = {1: "gnss", 2: "differential", 3: "gnss", 4: "rtk", 5: "rtk float", 9: "differential"}
_RMC_MODES = {"": "gnss", "A": "gnss", "P": "gnss", "D": "differential", "F": "rtk float", "R": "rtk"}


def read_nmea(lines: Iterable[str], live: bool = False) -> Iterator[Report]:
    """Yields the fixes. Only RMC and ZDA have the date, so earlier fixes wait for one, unless they are `live`."""
    latest: Optional[float] = None
    undated: List[Report] = []
    has_fix = True
    for line in lines:
        for text in SENTENCE.findall(line):
            try:
                sentence = pynmea2.parse(text, check=True)
                reports = [] if sentence.sentence_type == "ZDA" else [_report(sentence)]
                # Until it has a fix, a receiver may state any date.
                has_fix = bool(reports[0]) if reports else has_fix
                latest = (_moment(sentence) if has_fix else None) or latest
            except (ValueError, TypeError, AttributeError, OverflowError):  # a wrong checksum or a broken field
                continue
            if latest is None and not live:
                undated += reports
                continue
            for each in (*undated, *reports):
                dated = each and _dated(each, latest)
                latest = dated.time if dated and dated.time else latest
                yield dated
            undated = []
    yield from (each and each._replace(time=None) for each in undated)


def _report(sentence: Any) -> Report:
    """Returns the fix, timed by the seconds since midnight."""
    if sentence.sentence_type == "GGA":
        quality = _GGA_QUALITIES.get(sentence.gps_qual)
    else:
        quality = _RMC_MODES.get("".join(sentence.data[11:12])) if sentence.status == "A" else None
    if not (quality and sentence.lat_dir in ("N", "S") and sentence.lon_dir in ("E", "W")):
        return None
    if not (sentence.lat and sentence.lon):
        return None
    return checked(_time_of_day(sentence), sentence.latitude, sentence.longitude, quality)


def _time_of_day(sentence: Any) -> float:
    clock = sentence.timestamp
    return clock.hour * 3600 + clock.minute * 60 + clock.second + round(clock.microsecond / 1e6, 3)


def _moment(sentence: Any) -> Optional[float]:
    date = None if sentence.sentence_type == "GGA" else sentence.datestamp
    return calendar.timegm(date.timetuple()) + _time_of_day(sentence) if isinstance(date, datetime.date) else None


def _dated(fix: Fix, near: Optional[float]) -> Fix:
    """Puts the fix on the day that brings it closest to `near`, which carries it across midnight."""
    if near is None or fix.time is None:
        return fix._replace(time=None)
    return fix._replace(time=round(fix.time + _DAY_S * round((near - fix.time) / _DAY_S), 3))
