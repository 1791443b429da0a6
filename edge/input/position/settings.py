"""These settings hold what the operator says of positions, clocks and chainage."""

import datetime
from typing import NamedTuple, Optional, Union

from edge.core.chainage import Chainage, parse_chainage
from edge.core.fix import MAX_GAP_S
from engines.errors import RailedgeError, UsageError

WITH_THE_LOG = "log"
_FIRST_YEAR, _LAST_YEAR = 1970, 2200


class PositionSettings(NamedTuple):
    """Says where positions come from, and how their clock relates to the frames'."""

    source: Optional[str] = None  # a log, or a receiver
    start_time: Union[float, str, None] = None  # of the first video: seconds since 1970, or WITH_THE_LOG
    clock_offset: Optional[float] = None  # seconds that are added to a frame's time to give the receiver's
    max_gap_s: float = MAX_GAP_S


def read_start_time(given: Union[str, datetime.datetime]) -> Union[float, str]:
    """Returns the value for `PositionSettings.start_time`, or raises UsageError."""
    from dateutil.parser import isoparse

    if isinstance(given, str) and given.lower() == WITH_THE_LOG:
        return WITH_THE_LOG
    try:
        moment = isoparse(given.strip()) if isinstance(given, str) else given
    except (ValueError, OverflowError):
        raise UsageError(f"{given!r} is not a time. Write it like 2027-05-04T09:00:00Z") from None
    if moment.tzinfo is None:
        raise UsageError(f"{given} names no zone. End it with Z for UTC, or with one like +02:00")
    if not _FIRST_YEAR <= moment.year <= _LAST_YEAR:
        raise UsageError(f"{given} is not in the years {_FIRST_YEAR} to {_LAST_YEAR}. Check its year")
    return moment.timestamp()


def read_chainage(given: Union[str, float]) -> Chainage:
    """Reads a chainage such as `12+345`, or a number of metres. Raises UsageError."""
    try:
        return parse_chainage(given) if isinstance(given, str) else Chainage(given)
    except RailedgeError as error:
        raise UsageError(str(error)) from None
