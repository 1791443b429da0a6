"""This module reads logs that are tables, from Airdata, Litchi, PhantomHelp, DatCon, and phones' GPS loggers."""

import datetime
import functools
import math
import re
import warnings
from typing import Dict, Iterable, List, NamedTuple, Optional, Pattern, Tuple

from dateutil import parser

from edge.core.fix import PositionError, Report, checked
from edge.core.text import Row, read_table

COORDINATES = {
    "latitude": ("latitude", "lat", "latitudedeg", "latdeg", "osdlatitude", "gpslat", "gpslatitude"),
    "longitude": (
        "longitude",
        "lon",
        "long",
        "lng",
        "longitudedeg",
        "londeg",
        "osdlongitude",
        "gpslon",
        "gpslong",
        "gpslongitude",
    ),
}
_BEFORE_TIME = r"custom|gps|osd|fly|flight|update|offset|elapsed|unix|local|utc|\W|_"
_TIME = re.compile(rf"^({_BEFORE_TIME})*(date|time|utc|epoch)(?!zone)")
_SATELLITES, _FIX_KIND = re.compile(r"satellites|gpsnum|numsats|numsv|^n?sats$"), re.compile(r"fix.?type")
# Some loggers write the coordinates without a sign, and their hemispheres in columns like N/S or GPSLatitudeRef.
_HEMISPHERES = {
    "latitude": (re.compile(r"^n\W?s$|lat.*(dir|ref|hemi)"), ("S", "SOUTH")),
    "longitude": (re.compile(r"^e\W?w$|lon.*(dir|ref|hemi)"), ("W", "WEST")),
}
_OFFSET = re.compile(r"(?:utc|gmt) ?([-+]\d\d?)(?::?(\d\d))?(?!\d)", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+([.,]\d*)?([eE]\+?\d{1,2})?")
_CLOCK, _SECONDS = re.compile(r"\d:\d\d"), re.compile(r"\d:\d\d:\d\d")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d|[A-Za-z]{3} \d\d?,? \d{4}")
_YEAR_2000, _YEAR_2100 = 946_684_800, 4_102_444_800
_SPREADSHEET_1970, _DAY_S = 25569, 86400
_FEWEST_SATELLITES = 4


class _Times(NamedTuple):
    """This is one way to read the rows' times, in seconds."""

    values: List[Optional[float]]
    is_dated: bool  # they count from 1970, and not from the start of the log
    is_utc: bool

    @property
    def steps(self) -> int:
        return len(set(self.values) - {None})


def read_flight_csv(path: str, text: str) -> Tuple[List[Report], bool]:
    """Returns a report for each row, and whether their times are known to be UTC."""
    rows = list(read_table(path, text, COORDINATES, tuple(COORDINATES), keep_others=True))
    if not rows:
        return [], False
    times = _best_times(rows)
    satellites, fix_kind = (_heading(rows[0], pattern) for pattern in (_SATELLITES, _FIX_KIND))
    if satellites and _counts_nothing(rows, satellites):
        satellites = None
    hemispheres = {name: _heading(rows[0], pattern) for name, (pattern, _) in _HEMISPHERES.items()}
    reports: List[Report] = []
    for row, time in zip(rows, times.values):
        is_void = _is_below(row, satellites, _FEWEST_SATELLITES) or _is_below(row, fix_kind, 2)
        if is_void or any(row.cells[name].lower() in ("", "nan", "n/a", "na", "null", "-") for name in COORDINATES):
            reports.append(None)
            continue
        latitude, longitude = (_degrees(row, name, hemispheres[name]) for name in COORDINATES)
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise row.error(f"{latitude:g}, {longitude:g} is not a latitude and longitude in degrees. Convert it")
        reports.append(checked(time, latitude, longitude))
    return reports, times.is_utc


def _heading(row: Row, pattern: Pattern[str]) -> Optional[str]:
    return next((heading for heading in row.cells if pattern.search(heading.lower())), None)


def _counts_nothing(rows: List[Row], satellites: str) -> bool:
    """A phone that is not told the number of satellites writes 0 throughout, while its position moves."""
    is_always_zero = all(row.cells[satellites] in ("", "0") for row in rows)
    return is_always_zero and len({tuple(row.cells[name] for name in COORDINATES) for row in rows}) > 2


def _degrees(row: Row, name: str, hemisphere: Optional[str]) -> float:
    is_negative = hemisphere is not None and row.cells[hemisphere].upper() in _HEMISPHERES[name][1]
    return -abs(row.number(name)) if is_negative else row.number(name)


def _is_below(row: Row, heading: Optional[str], least: int) -> bool:
    return heading is not None and row.cells[heading].isdecimal() and float(row.cells[heading]) < least


def _best_times(rows: List[Row]) -> _Times:
    """Takes the best clock, and a count of elapsed time for the fractions of a second that the clock may lack."""
    columns = {name: [row.cells[name] for row in rows] for name in rows[0].cells if _TIME.search(name.lower())}
    found = [times for times in _readings(rows, columns) if times.steps]
    clock = max((each for each in found if each.is_dated), key=lambda each: (each.is_utc, each.steps), default=None)
    elapsed = max((each for each in found if not each.is_dated), key=lambda each: each.steps, default=None)
    if clock and elapsed and elapsed.steps > clock.steps:
        leads = [a - b for a, b in zip(clock.values, elapsed.values) if a is not None and b is not None]
        if leads and max(leads) - min(leads) < 2:  # the two agree, and the clock was rounded down
            return clock._replace(values=[None if each is None else each + max(leads) for each in elapsed.values])
    best = clock or elapsed
    if best is None or best.steps == 1 < len(rows):
        raise PositionError(
            "no column gives each row's time to the second. "
            "Give the file as it was exported, or add a column `time` like 2027-05-04T09:00:00Z"
        )
    return best


def _readings(rows: List[Row], columns: Dict[str, List[str]]) -> Iterable[_Times]:
    examples = {name: next(filter(None, cells), "") for name, cells in columns.items()}
    days = next((name for name, each in examples.items() if _DATE.search(each) and not _CLOCK.search(each)), None)
    for name, cells in columns.items():
        zone = _zone_in(name)
        if _NUMBER.fullmatch(examples[name]):
            yield from _from_numbers(name.lower(), cells, zone)
        elif _SECONDS.search(examples[name]) and _DATE.search(examples[name]):
            yield _from_texts(rows, cells, zone)
        elif _SECONDS.search(examples[name]):
            dates = columns[days] if days else ["2000-01-01"] * len(cells)
            times = _from_texts(rows, [cell and f"{date} {cell}" for date, cell in zip(dates, cells)], zone)
            yield times if days else _Times(_across_midnight(times.values), is_dated=False, is_utc=False)


def _zone_in(heading: str) -> Optional[float]:
    """Returns the seconds by which a column's times are ahead of UTC, if its heading says."""
    offset = _OFFSET.search(heading)
    if offset:
        hours, minutes = offset.groups("0")
        return math.copysign(abs(int(hours)) * 3600 + int(minutes) * 60, float(hours))
    return 0.0 if re.search("utc|gmt|gps", heading.lower()) and "local" not in heading.lower() else None


def _from_numbers(heading: str, cells: List[str], zone: Optional[float]) -> Iterable[_Times]:
    numbers = [float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None for cell in cells]
    largest = max(number for number in numbers if number is not None)

    def scaled(factor: float, offset: float = 0.0) -> List[Optional[float]]:
        values = (None if number is None else (number - offset) * factor for number in numbers)
        return [value if value is not None and abs(value) < _YEAR_2100 else None for value in values]

    factor = next((each for each in (1, 1e-3, 1e-6, 1e-9) if _YEAR_2000 < largest * each < _YEAR_2100), None)
    is_days = _YEAR_2000 < (largest - _SPREADSHEET_1970) * _DAY_S < _YEAR_2100 and "date" in heading
    if re.search(r"micro|us\b", heading) and not (factor and factor <= 1e-6):
        yield _Times(scaled(1e-6), is_dated=False, is_utc=False)
    elif factor:
        yield _Times(scaled(factor), is_dated=True, is_utc=True)
    elif is_days:
        yield _Times(scaled(_DAY_S, _SPREADSHEET_1970 + (zone or 0) / _DAY_S), is_dated=True, is_utc=zone is not None)
    elif re.search(r"milli|ms\b", heading):
        yield _Times(scaled(1e-3), is_dated=False, is_utc=False)
    elif re.search(r"sec|[\W_]s\b|offsettime", heading):  # without a unit, a number could be anything
        yield _Times(scaled(1), is_dated=False, is_utc=False)


def _from_texts(rows: List[Row], cells: List[str], zone: Optional[float]) -> _Times:
    pairs = {found.groups() for found in map(re.compile(r"(\d\d?)([-/.])(\d\d?)\2").match, cells) if found}
    is_day_first = any(int(first) > 12 or mark == "." for first, mark, _ in pairs)
    # 04/05 is another day in America. The rows then keep their order and spacing, but their date is not trusted.
    is_sure = is_day_first or all(first == second for first, _, second in pairs) or any(int(p[2]) > 12 for p in pairs)
    values: List[Optional[float]] = []
    has_zone = True
    for row, cell in zip(rows, cells):
        try:
            moment = _parsed(cell, is_day_first) if cell else None
            values.append(_timestamp(moment, zone or 0) if moment else None)
        except (ValueError, ArithmeticError, TypeError):
            if row is not rows[-1]:  # the last row may be cut off
                raise row.error(f"`{cell}` is not a time. Write it like 2027-05-04T09:00:00Z") from None
            values.append(None)
            continue
        has_zone = has_zone and (moment is None or moment.tzinfo is not None)
    values = [value if value is not None and _YEAR_2000 <= value < _YEAR_2100 else None for value in values]
    return _Times(values, is_dated=True, is_utc=is_sure and (zone is not None or has_zone))


def _timestamp(moment: datetime.datetime, zone: float) -> float:
    return moment.timestamp() if moment.tzinfo else moment.replace(tzinfo=datetime.timezone.utc).timestamp() - zone


@functools.lru_cache(maxsize=64)
def _parsed(text: str, is_day_first: bool) -> datetime.datetime:
    if not (_DATE.search(text) and _SECONDS.search(text)):  # dateutil would fill in today
        raise ValueError(text)
    # dateutil takes UTC+2 for two hours behind UTC, as POSIX does. A logger means ahead.
    text = _OFFSET.sub(lambda offset: "{}:{}".format(*offset.groups("00")), text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a zone's name that it does not know, which then counts as none
        return parser.parse(text, dayfirst=is_day_first and not re.match(r"\d{4}", text))


def _across_midnight(values: List[Optional[float]]) -> List[Optional[float]]:
    first = next((value for value in values if value is not None), 0.0)
    return [None if value is None else (value - first) % _DAY_S for value in values]
