"""This module reads GPX tracks."""

import datetime
from typing import Any, Iterator

import gpxpy

from edge.core.fix import PositionError, Report, checked
from engines.errors import brief


def parse_gpx(text: str) -> Any:
    try:
        return gpxpy.parse(text.lstrip())
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise PositionError(f"it is not whole GPX ({brief(error)}). Export it again") from error


def read_gpx(text: str) -> Iterator[Report]:
    """Waypoints and routes are plans, not places where the receiver was."""
    for track in parse_gpx(text).tracks:
        for segment in track.segments:
            for point in segment.points:
                time = point.time and point.time.replace(tzinfo=point.time.tzinfo or datetime.timezone.utc).timestamp()
                yield None if point.type_of_gpx_fix == "none" else checked(time, point.latitude, point.longitude)
            yield None
