"""This module reads gpsd's JSON from a file or the daemon."""

import json
from typing import Iterable, Iterator

from dateutil.parser import isoparse

from edge.core.fix import Report, checked
from edge.input.position.nmea import read_nmea

# Statuses 5, 7 and 8 are dead reckoning, a surveyed position and a simulation: no fix.
_QUALITIES = {0: "gnss", 1: "gnss", 2: "differential", 3: "rtk", 4: "rtk float", 6: "gnss", 9: "gnss"}


def read_gpsd(lines: Iterable[str]) -> Iterator[Report]:
    void = False
    for line in lines:
        if line.startswith("$"):
            # gpsd 3.22 passes a void fix on as good if satellites are in view, so the receiver's own word counts.
            for report in read_nmea([line], live=True):
                void = report is None
            continue
        try:
            message = json.loads(line)
            if message["class"] != "TPV":
                continue
            quality = _QUALITIES.get(message.get("status", 1))
            if int(message["mode"]) < 2 or void or quality is None:
                yield None
            else:
                time = isoparse(message["time"]).timestamp() if "time" in message else None
                yield checked(time, float(message["lat"]), float(message["lon"]), quality)
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            OverflowError,
        ):  # a line cut off, or without a position
            continue
