"""A position file of any kind, known by what it holds."""

import json
import re
from typing import List, NamedTuple

from edge.core.fix import PositionError, Report
from edge.core.text import read_bytes
from edge.input.position.srt import CUE, read_srt

MAX_BYTES = 500_000_000
_SNIFF = 20_000


class PositionLog(NamedTuple):
    kind: str
    reports: List[Report]


def read_positions(path: str) -> PositionLog:
    content = read_bytes(path, MAX_BYTES)
    try:
        return _read(path, content)
    except PositionError as error:
        raise PositionError(f"Cannot read positions from {path}: {error}.") from error


def _read(path: str, content: bytes) -> PositionLog:
    if path.lower().endswith(".tlog"):
        from edge.input.position.mavlink import read_tlog

        return PositionLog("mavlink", list(read_tlog(content)))
    # Only ASCII matters in these formats, and a serial log may have binary between its lines.
    text = content.decode("utf-8-sig", "replace")
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise PositionError("it is UTF-16 text. Save it as UTF-8")
    start = text[:_SNIFF]
    if "<gpx" in start:
        from edge.input.position.gpx import read_gpx

        return PositionLog("gpx", list(read_gpx(text)))
    if any(map(CUE.match, start.splitlines())):
        return PositionLog("srt", list(read_srt(text.splitlines())))
    if re.search(r'"class"\s*:\s*"TPV"', text):
        from edge.input.position.gpsd import read_gpsd

        return PositionLog("gpsd", list(read_gpsd(_json_lines(text))))
    if re.search(r"\$[A-Z]{5},", text):
        from edge.input.position.nmea import read_nmea

        return PositionLog("nmea", list(read_nmea(text.splitlines())))
    cause = "it is not DJI subtitles, NMEA, gpsd's JSON, GPX or a .tlog" if content.strip() else "it is empty"
    raise PositionError(f"{cause}. Give the log that the receiver wrote")


def _json_lines(text: str) -> List[str]:
    """gpsd writes an object to a line, and jq and its like turn that into one array."""
    if not text.lstrip().startswith("["):
        return text.splitlines()
    try:
        return [json.dumps(message) for message in json.loads(text)]
    except ValueError as error:
        raise PositionError(f"it is not valid JSON ({error}). Give the log that gpspipe wrote") from error
