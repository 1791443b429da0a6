"""This module describes what a position file holds."""

import logging
from typing import Any, Dict

from edge.core.fix import Fix
from edge.input.position.files import SUBTITLES, read_positions
from edge.input.position.locator import iso_time

log = logging.getLogger(__name__)


def describe_positions(path: str) -> Dict[str, Any]:
    kind, reports, is_utc = read_positions(path)
    fixes = [report for report in reports if report]
    timed = [fix for fix in fixes if fix.time is not None]
    if not fixes:
        log.warning("%s holds no position. Record with the receiver on, and wait for its fix.", path)

    def described(fix: Fix) -> Dict[str, Any]:
        utc = iso_time(fix.time) if is_utc and fix.time is not None else None
        time = {"time_s": fix.time} if kind == SUBTITLES else {"utc": utc}
        return {"latitude": fix.latitude, "longitude": fix.longitude, "quality": fix.quality, **time}

    ends = {"first": fixes[:1], "first_timed": timed[:1], "last": fixes[-1:]}
    shown = {name: described(found[0]) if found else None for name, found in ends.items()}
    return {"format": kind, "fixes": len(fixes), "timed": len(timed), **shown}


def positions_text(found: Dict[str, Any]) -> str:
    lines = ["{format}: {fixes} fixes, {timed} with a time".format(**found)]
    for name in ("first", "last") if found["fixes"] else ():
        latitude, longitude, quality, time = found[name].values()
        when = (
            "no time in UTC" if time is None else f"{time} s into the video" if found["format"] == SUBTITLES else time
        )
        lines.append(f"{name}: {latitude:.6f}, {longitude:.6f} ({quality}), {when}")
    return "\n".join(lines)
