"""This module reads a position file of any kind, which is known by what it holds."""

import json
import re
from typing import List, NamedTuple

from edge.core.fix import PositionError, Report
from edge.core.text import read_bytes
from edge.input import formats
from edge.input.position.embedded import tracks_inside, unreadable_track
from edge.input.position.subtitles import CUE, read_subtitles
from edge.input.video.mp4 import Mp4

MAX_BYTES = 500_000_000
SUBTITLES = "srt"
_SNIFF = 20_000
_AS_GPX = "Convert it to GPX with GPSBabel"
_REMEDIES = {
    formats.ZIP: "Unpack it, and give the log inside. If it is a KMZ, convert it to GPX with GPSBabel",
    formats.GZIP: "Unpack it, and give the log inside",
    formats.SPREADSHEET: "Save it as CSV",
    formats.UTF_16: "Save it as UTF-8",
    formats.KML: f"{_AS_GPX} if its points have times. A line without times goes to --centreline",
    formats.SHAPEFILE: "A line without times goes to --centreline",
    formats.FIT: _AS_GPX,
    formats.TCX: _AS_GPX,
    formats.UBX: "Convert it with gpsd: gpsdecode < FILE > log.json",
    formats.DJI_RECORD: "Export it as CSV with Airdata or PhantomHelp, or use the video's subtitles",
}
_GIVE_THE_LOG = "Give the log that the receiver wrote"


class PositionLog(NamedTuple):
    """This is what a file of positions holds. The times of `SUBTITLES` count from the start of their video."""

    kind: str
    reports: List[Report]
    is_utc: bool = True  # if not, only the spacing of its times is known


def read_positions(path: str) -> PositionLog:
    try:
        if formats.format_at(path) == formats.VIDEO:
            return _from_video(Mp4(path))
        return _read(path, read_bytes(path, MAX_BYTES))
    except PositionError as error:
        raise PositionError(f"Cannot read positions from {path}: {error}.") from error


def _from_video(video: Mp4) -> PositionLog:
    tracks = list(tracks_inside(video))
    if not tracks:
        advice = unreadable_track(video) or _GIVE_THE_LOG
        raise PositionError(f"it is a video with no GPMF or subtitle track. {advice.rstrip('.')}")
    track = max(tracks, key=lambda each: any(each.reports))
    if not track.utcs:
        return PositionLog(SUBTITLES, track.reports, is_utc=False)
    return PositionLog("gpmf", [fix and fix._replace(time=utc) for fix, utc in zip(track.reports, track.utcs)])


def _read(path: str, content: bytes) -> PositionLog:
    real_format = formats.format_of(content)
    if real_format == formats.DATAFLASH:
        from edge.input.position.dataflash import read_dataflash

        return PositionLog("ardupilot", read_dataflash(path))
    if real_format == formats.ULOG:
        from edge.input.position.ulog import read_ulog

        return PositionLog("px4", read_ulog(content))
    if path.lower().endswith(".tlog"):
        from edge.input.position.mavlink import read_tlog

        return PositionLog("mavlink", list(read_tlog(content)))
    # Only ASCII matters in these formats, and a serial log may have binary between its lines.
    text = content.decode("utf-8-sig", "replace")
    has_nmea = re.search(r"\$[A-Z]{5},", text)
    if real_format and not (has_nmea and real_format in (formats.UBX, formats.DJI_RECORD, formats.UTF_16)):
        raise PositionError(f"it is {real_format}. {_REMEDIES.get(real_format, _GIVE_THE_LOG)}")
    start = text[:_SNIFF]
    if "<gpx" in start:
        from edge.input.position.gpx import read_gpx

        return PositionLog("gpx", list(read_gpx(text)))
    if any(map(CUE.match, start.splitlines())):
        return PositionLog(SUBTITLES, list(read_subtitles(text.splitlines())), is_utc=False)
    if re.search(r'"class"\s*:\s*"TPV"', text):
        from edge.input.position.gpsd import read_gpsd

        return PositionLog("gpsd", list(read_gpsd(_json_lines(text))))
    if has_nmea:
        from edge.input.position.nmea import read_nmea

        return PositionLog("nmea", list(read_nmea(text.splitlines())))
    if "\0" not in start and re.search(r"lat.*[,;\t|].*(lon|lng)|(lon|lng).*[,;\t|].*lat", start[:4000], re.IGNORECASE):
        from edge.input.position.flight_csv import read_flight_csv

        return PositionLog("csv", *read_flight_csv(path, text))
    kinds = "subtitles, NMEA, gpsd's JSON, GPX, an autopilot's log, or a table with latitude, longitude and time"
    raise PositionError(f"{f'it is not {kinds}' if content.strip() else 'it is empty'}. {_GIVE_THE_LOG}")


def _json_lines(text: str) -> List[str]:
    """gpsd writes an object to a line, and jq and its like turn that into one array."""
    if not text.lstrip().startswith("["):
        return text.splitlines()
    try:
        return [json.dumps(message) for message in json.loads(text)]
    except ValueError as error:
        raise PositionError(f"it is not valid JSON ({error}). Give the log that gpspipe wrote") from error
